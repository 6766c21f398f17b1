package task

import (
	"fmt"
	"iter"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema/decimal"
)

func addDecimal(s Summation, n decimal.Number) Summation {
	s.count++
	s.more().decimals = s.decimals().Add(n.Amount())
	return s
}

func sumOfDecimals(values iter.Seq[decimal.Number]) decimal.Number {
	var s Summation
	values(func(n decimal.Number) bool { s = addDecimal(s, n); return true })
	return totalOfDecimals(s)
}

func mergeDecimals(s, other Summation) Summation {
	s.count += other.count
	s.more().decimals = s.decimals().Add(other.decimals())
	return s
}

func (s Summation) decimals() decimal.Amount { return lo.FromPtr(s.rest).decimals }

func totalOfDecimals(s Summation) decimal.Number {
	total, err := s.decimals().Number()
	if err != nil {
		panic(fmt.Errorf("the sum %v %w", s.decimals(), err))
	}
	return total
}

func meanOfDecimals(s Summation) float64 {
	mean, _ := s.decimals().Over(decimal.Of(s.count, false, 0)).Float64()
	return mean
}

func floatOfDecimal(n decimal.Number) float64 {
	f, _ := n.Amount().Float(64)
	return f
}
