package task

import (
	"math"
	"math/big"
)

// A floatSum holds a sum as floats that do not overlap, in rising magnitude (Shewchuk's expansion).
type floatSum struct {
	parts expansion
	// huge sums, scaled down, the values whose partial sums could overflow.
	huge expansion
	// special sums the infinities and NaNs.
	special float64
}

// An expansion is floats whose exact sum it stands for.
type expansion []float64

const hugeFrom, hugeScale = 0x1p900, 200

// twoSum returns the rounded sum and what rounding lost (Knuth).
func twoSum(x, y float64) (sum, lost float64) {
	sum = x + y
	fromY := sum - x
	return sum, (x - (sum - fromY)) + (y - fromY)
}

func (f *floatSum) merge(other *floatSum) {
	for _, x := range other.parts {
		f.parts = expand(f.parts, x)
	}
	for _, x := range other.huge {
		f.huge = expand(f.huge, x)
	}
	f.special += other.special
}

func (f *floatSum) add(x float64) {
	switch magnitude := math.Abs(x); {
	case magnitude < hugeFrom:
		f.parts = expand(f.parts, x)
	case magnitude <= math.MaxFloat64:
		f.huge = expand(f.huge, math.Ldexp(x, -hugeScale))
	default:
		f.special += x
	}
}

// expand adds x to an expansion, with no rounding.
func expand(parts expansion, x float64) expansion {
	kept := parts[:0]
	for _, y := range parts {
		sum, lost := twoSum(x, y)
		if lost != 0 {
			kept = append(kept, lost)
		}
		x = sum
	}
	if x == 0 {
		return kept
	}
	return append(kept, x)
}

// rounded returns the float64 nearest to the sum.
func (f *floatSum) rounded() float64 {
	switch {
	case math.IsNaN(f.special):
		return math.NaN()
	case f.special != 0:
		return f.special
	}
	sum, _ := f.exact().Float64()
	return sum
}

func (f *floatSum) exact() *big.Float {
	const everyBit = 2400
	sum := new(big.Float).SetPrec(everyBit)
	for _, x := range f.huge {
		sum.Add(sum, big.NewFloat(x))
	}
	sum.SetMantExp(sum, hugeScale)
	for _, x := range f.parts {
		sum.Add(sum, big.NewFloat(x))
	}
	return sum
}
