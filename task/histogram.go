package task

import (
	"math"
	"math/bits"
	"slices"

	"github.com/thence/thence/chain"
)

// ApproxQuantiles makes the aggregator that gives what [Quantiles] would, to within 0.8% of that
// value, with no sort. The same values give the same answer, in every run and every release.
//
// It counts values by their first seven significant bits. So integers up to 128, infinities and NaN are exact. The quantiles
// 0 and 1 are exact too, as float64s, and no other lies outside them. A key takes at most 22 bytes for each
// such value that it has seen: under 5 KiB for each power of ten that its values span, and never more than 4 MiB.
func ApproxQuantiles[V Summable](qs ...float64) func() chain.Fold[V, Sketch, []float64] {
	wanted, err := sharesOf("ApproxQuantiles", qs)
	float := arithmeticOf[V]().float
	return func() chain.Fold[V, Sketch, []float64] {
		return chain.Fold[V, Sketch, []float64]{
			Add:   func(s Sketch, v V) Sketch { s.addFloat(float(v)); return s },
			Merge: mergeHistograms, Result: wanted.ofHistograms(), NeedsValue: true, Err: err,
		}
	}
}

// Buckets are in the order of their values. Changing their bounds changes users' results.
const (
	bucketBits   = 19
	bucketMask   = 1<<bucketBits - 1
	fractionBits = 6
	// mostDropped bits are rounded off a float64's fraction, and fewer if it is subnormal.
	mostDropped = 52 - fractionBits
	zeroBucket  = 1 << (bucketBits - 1)
	// infinite is how far an infinity's bucket is from zero's. The one before it has the floats that round up to 2^1024.
	infinite  = (0x7ff+mostDropped)<<fractionBits + 1
	nanBucket = zeroBucket + infinite + 1
)

func bucketOf(x float64) uint64 {
	magnitude, distance := math.Float64bits(math.Abs(x)), uint64(infinite)
	switch {
	case math.IsNaN(x):
		return nanBucket
	case !math.IsInf(x, 0):
		dropped := uint64(min(max(bits.Len64(magnitude)-1-fractionBits, 0), mostDropped))
		distance = dropped<<fractionBits + (magnitude+1<<dropped>>1)>>dropped
	}
	if x < 0 {
		return zeroBucket - distance
	}
	return zeroBucket + distance
}

// valueOf returns the value in a bucket that stands for the quantile q.
func (s *Sketch) valueOf(bucket uint64, q float64) float64 {
	sign := float64(int64(bucket - zeroBucket))
	distance := int64(math.Abs(sign))
	switch {
	case distance > infinite:
		return math.NaN()
	case distance == infinite:
		return math.Inf(int(sign))
	case q == 0:
		return s.least
	case q == 1:
		return s.greatest
	}
	dropped := min(max(distance>>fractionBits-1, 0), mostDropped)
	rounded := math.Copysign(math.Float64frombits(uint64(distance-dropped<<fractionBits)<<dropped), sign)
	return min(max(rounded, s.least), s.greatest)
}

func (s *Sketch) addFloat(x float64) {
	if s.used == 0 {
		s.least, s.greatest = math.Inf(1), math.Inf(-1)
	}
	if (x < s.least || x > s.greatest) && !math.IsInf(x, 0) {
		x += 0 // -0 is the same key as 0.
		s.least, s.greatest = min(s.least, x), max(s.greatest, x)
	}
	s.add(1<<bucketBits|bucketOf(x), bucketMask)
}

func mergeHistograms(s, other Sketch) Sketch {
	switch {
	case s.used == 0:
		other.cells = slices.Clone(other.cells)
		return other
	case other.used == 0:
		return s
	}
	s.least, s.greatest = min(s.least, other.least), max(s.greatest, other.greatest)
	s.grow(len(other.cells), bucketMask) // Buckets that come in a table's order would pile up in a smaller one.
	for _, cell := range other.cells {
		if cell != 0 {
			s.add(cell, bucketMask)
		}
	}
	return s
}

// ofHistograms returns the function, for one goroutine, that finds the shares in a histogram.
func (s shares) ofHistograms() func(Sketch) []float64 {
	const countBits = 64 - bucketBits
	var sorted []uint64 // Each has the bucket above the count.
	return func(histogram Sketch) []float64 {
		if histogram.used == 0 {
			return nil
		}
		var total, passed int64
		sorted = sorted[:0]
		for _, cell := range histogram.cells {
			if cell != 0 {
				sorted, total = append(sorted, bits.RotateLeft64(cell, countBits)), total+int64(cell>>bucketBits)
			}
		}
		slices.Sort(sorted)
		found, left := make([]float64, len(s)), s
		for _, cell := range sorted {
			passed += int64(cell % (1 << countBits))
			for ; left.reached(passed, total); left = left[1:] {
				found[left[0].place] = histogram.valueOf(cell>>countBits, left[0].q)
			}
		}
		return found
	}
}
