package task

import (
	"cmp"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/writable"
)

func same[T any](v T) T { return v }

// Count is the aggregator that counts values.
func Count[V any]() chain.Fold[V, int64, int64] {
	return chain.Fold[V, int64, int64]{Add: func(n int64, _ V) int64 { return n + 1 }, Merge: Add[int64], Result: same[int64]}
}

// CountDistinct is the aggregator that counts different values, exactly and
// within the memory budget. Values compare as keys do.
func CountDistinct[V any]() chain.Fold[V, int64, int64] {
	fold := chain.Fold[V, int64, int64]{Add: func(n int64, _ V) int64 { return n }, Merge: Add[int64], Result: same[int64]}
	codec, err := writable.Key[V]()
	fold.Err = err
	if err == nil {
		fold.Distinct = []chain.FoldDistinct[V, int64]{{AppendKey: codec.Append, Set: func(_, n int64) int64 { return n }}}
	}
	return fold
}

// Total is the aggregator that adds values. Floats are added exactly and rounded
// once, so their order does not matter. The job fails if a total of integers or decimals overflows V.
func Total[V Summable]() chain.Fold[V, Summation, V] {
	a := arithmeticOf[V]()
	return chain.Fold[V, Summation, V]{Add: a.add, Merge: a.merge, Result: a.total}
}

// Mean is the aggregator that divides the exact sum of the values by their number.
func Mean[V Summable]() chain.Fold[V, Summation, float64] {
	a := arithmeticOf[V]()
	return chain.Fold[V, Summation, float64]{Add: a.add, Merge: a.merge, Result: a.mean, NeedsValue: true}
}

// On makes an aggregator of one that takes a part of each value, as in On(price, task.Mean).
func On[V, W, A, R any](part func(V) W, newFold func() chain.Fold[W, A, R]) func() chain.Fold[V, A, R] {
	return func() chain.Fold[V, A, R] {
		inner := newFold()
		fold := chain.Fold[V, A, R]{
			Add:   func(a A, v V) A { return inner.Add(a, part(v)) },
			Merge: inner.Merge, Result: inner.Result, NeedsValue: inner.NeedsValue, Err: inner.Err,
		}
		for _, count := range inner.Distinct {
			fold.Distinct = append(fold.Distinct, chain.FoldDistinct[V, A]{
				AppendKey: func(dst []byte, v V) ([]byte, error) { return count.AppendKey(dst, part(v)) },
				Each:      count.Each,
				Set:       count.Set,
			})
		}
		return fold
	}
}

// Two holds the accumulators, or the results, of [Both].
type Two[A, B any] struct {
	First  A
	Second B
}

// Both makes one aggregator of two, which run in one pass. [Fields] takes any number, and names their results.
func Both[V, A, R, B, S any](first func() chain.Fold[V, A, R], second func() chain.Fold[V, B, S]) func() chain.Fold[V, Two[A, B], Two[R, S]] {
	return func() chain.Fold[V, Two[A, B], Two[R, S]] {
		f, g := first(), second()
		fold := chain.Fold[V, Two[A, B], Two[R, S]]{
			Add: func(a Two[A, B], v V) Two[A, B] {
				a.First = f.Add(a.First, v)
				a.Second = g.Add(a.Second, v)
				return a
			},
			Merge: func(a, b Two[A, B]) Two[A, B] {
				return Two[A, B]{f.Merge(a.First, b.First), g.Merge(a.Second, b.Second)}
			},
			Result:     func(a Two[A, B]) Two[R, S] { return Two[R, S]{f.Result(a.First), g.Result(a.Second)} },
			NeedsValue: f.NeedsValue || g.NeedsValue,
			Err:        cmp.Or(f.Err, g.Err),
		}
		fold.Distinct = append(
			within(f.Distinct, func(a Two[A, B]) A { return a.First }, func(a Two[A, B], first A) Two[A, B] { return Two[A, B]{first, a.Second} }),
			within(g.Distinct, func(a Two[A, B]) B { return a.Second }, func(a Two[A, B], second B) Two[A, B] { return Two[A, B]{a.First, second} })...)
		return fold
	}
}

// within returns what a fold asks for when its accumulator is a part of another, which get reads and put replaces.
func within[V, Part, Whole any](asked []chain.FoldDistinct[V, Part], get func(Whole) Part, put func(Whole, Part) Whole) []chain.FoldDistinct[V, Whole] {
	all := make([]chain.FoldDistinct[V, Whole], len(asked))
	for i, d := range asked {
		all[i].AppendKey = d.AppendKey
		if d.Each != nil {
			all[i].Each = func(a Whole, key []byte, n int64) Whole { return put(a, d.Each(get(a), key, n)) }
		}
		if d.Set != nil {
			all[i].Set = func(a Whole, n int64) Whole { return put(a, d.Set(get(a), n)) }
		}
	}
	return all
}
