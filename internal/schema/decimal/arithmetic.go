package decimal

import (
	"cmp"
	"math/big"
)

func aligned(a, b Amount) (Amount, Amount) {
	scale := max(a.Scale, b.Scale)
	a, _ = a.Rescale(scale)
	b, _ = b.Rescale(scale)
	return a, b
}

// Add returns a + b.
func (a Amount) Add(b Amount) Amount {
	a, b = aligned(a, b)
	if sum := a.small + b.small; a.large == nil && b.large == nil && (sum < a.small) == (b.small < 0) {
		return Amount{small: sum, Scale: a.Scale}
	}
	return ofBig(new(big.Int).Add(a.big(), b.big()), a.Scale)
}

// Mul returns a × b.
func (a Amount) Mul(b Amount) Amount {
	product := a.small * b.small
	if a.large == nil && b.large == nil && a.Fits(SmallDigits) && b.Fits(SmallDigits) && (a.small == 0 || product/a.small == b.small) {
		return Amount{small: product, Scale: a.Scale + b.Scale}
	}
	return ofBig(new(big.Int).Mul(a.big(), b.big()), a.Scale+b.Scale)
}

// Over returns the exact quotient. It panics if b is zero.
func (a Amount) Over(b Amount) *big.Rat {
	a, b = aligned(a, b)
	return new(big.Rat).SetFrac(a.big(), b.big())
}

// Cmp returns the sign of a - b.
func (a Amount) Cmp(b Amount) int {
	a, b = aligned(a, b)
	if a.large == nil && b.large == nil {
		return cmp.Compare(a.small, b.small)
	}
	return a.big().Cmp(b.big())
}
