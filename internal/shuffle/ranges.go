package shuffle

import (
	"slices"
	"strings"

	"github.com/samber/lo"
)

// A Range is the groups from Start up to, but not including, End.
// An empty bound is no bound.
type Range struct{ Start, End []byte }

// A Sample says that so much work lies from a key on, up to some later sample.
// Its key is fit to be a range's bound.
type Sample struct {
	Key    string
	Weight int64
}

// Samples describes where the store's records lie.
func (s *Store) Samples() []Sample {
	var samples []Sample
	for _, r := range s.runs {
		for i, m := range r.index {
			next := r.weight
			if i+1 < len(r.index) {
				next = r.index[i+1].weight
			}
			samples = append(samples, Sample{m.key, next - m.weight})
		}
	}
	return samples
}

// SeekWeight estimates the work that opening a range wastes, on records before its start.
func (s *Store) SeekWeight() int64 {
	return lo.SumBy(s.runs, func(r *run) int64 { return r.weight / int64(len(r.index)) })
}

// Cut returns ranges, of about the given weight, that cover all keys in order. It sorts samples.
func Cut(samples []Sample, weight int64) []Range {
	slices.SortFunc(samples, func(a, b Sample) int { return strings.Compare(a.Key, b.Key) })
	var ranges []Range
	var start string
	var sum int64
	for _, sample := range samples {
		if sum >= weight && sample.Key > start {
			ranges = append(ranges, Range{[]byte(start), []byte(sample.Key)})
			start, sum = sample.Key, 0
		}
		sum += sample.Weight
	}
	return append(ranges, Range{Start: []byte(start)})
}

// groupRange returns the range that holds one group alone.
func groupRange(key []byte) Range {
	end := lo.DropRightWhile(key, func(b byte) bool { return b == 0xff })
	if len(end) > 0 {
		end[len(end)-1]++
	}
	return Range{key, end}
}
