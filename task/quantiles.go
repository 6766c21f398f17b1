package task

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/writable"
)

// Quantiles makes the aggregator that gives, for each q from 0 to 1, the least value
// that at least that share of the values do not exceed. That is SQL's percentile_disc:
// of an even number of values, 0.5 gives the lower of the middle two.
//
// It is exact, and stays within the memory budget however many values a key has. One sort serves
// all of qs. Values are ordered as keys are, so NaN is greatest, and come back as keys do.
func Quantiles[V any](qs ...float64) func() chain.Fold[V, [2]int64, []V] {
	const total, passed = 0, 1 // The accumulator counts all values, and then those that have come in order.
	wanted, wantedErr := sharesOf("Quantiles", qs)
	return func() chain.Fold[V, [2]int64, []V] {
		codec, err := writable.Key[V]()
		if err != nil || wantedErr != nil {
			return chain.Fold[V, [2]int64, []V]{Err: cmp.Or(wantedErr, err)}
		}
		var found []V
		var left shares
		each := func(a [2]int64, key []byte, n int64) [2]int64 {
			if a[passed] == 0 {
				found, left = make([]V, len(wanted)), wanted
			}
			a[passed] += n
			for ; left.reached(a[passed], a[total]); left = left[1:] {
				v, _, err := codec.Decode(key)
				if err != nil {
					panic(err) // A fold has no other way to fail its job.
				}
				found[left[0].place] = v
			}
			return a
		}
		return chain.Fold[V, [2]int64, []V]{
			Add:   func(a [2]int64, _ V) [2]int64 { return [2]int64{total: a[total] + 1} },
			Merge: func(a, b [2]int64) [2]int64 { return [2]int64{total: a[total] + b[total]} },
			Result: func(a [2]int64) []V {
				switch {
				case a[passed] != a[total]:
					panic(errors.New("task.Quantiles was not given the values that it counted; a Fold that wraps it must pass on Distinct, with Each"))
				case a[total] == 0:
					return nil
				}
				return found
			},
			Distinct:   []chain.FoldDistinct[V, [2]int64]{{AppendKey: codec.Append, Each: each}},
			NeedsValue: true,
		}
	}
}

// A share is a quantile that was asked for, with its place in the result.
type share struct {
	q     float64
	place int
}

// shares are in ascending order.
type shares []share

func sharesOf(aggregator string, qs []float64) (shares, error) {
	if len(qs) == 0 {
		return nil, fmt.Errorf("task.%s needs at least one quantile, such as 0.5 for the median", aggregator)
	}
	if q, bad := lo.Find(qs, func(q float64) bool { return !(q >= 0 && q <= 1) }); bad {
		return nil, fmt.Errorf("task.%s was given %v, but a quantile is from 0 to 1, such as 0.95 for the 95th percentile", aggregator, q)
	}
	all := lo.Map(qs, func(q float64, place int) share { return share{q, place} })
	slices.SortFunc(all, func(a, b share) int { return cmp.Compare(a.q, b.q) })
	return all, nil
}

// reached reports whether so many values make up the first share. A quotient is rounded as q
// itself was, so 7 of 100 reach 0.07, whereas the product of 0.07 and 100 is more than 7.
func (s shares) reached(passed, total int64) bool {
	return len(s) > 0 && float64(passed)/float64(total) >= s[0].q
}
