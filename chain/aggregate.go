package chain

import (
	"cmp"
	"errors"
	"math"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/writable"
)

// A Fold aggregates values of type V, through accumulators of type A, into a
// result of type R. Package task has the usual ones. Each goroutine makes a Fold
// of its own, so its functions may share scratch space.
//
// The zero A is the accumulator of no values. Values are added in any order and
// to any number of accumulators, which are then merged in any order; the result
// must not depend on either. Add and Merge may change and return their first argument.
type Fold[V, A, R any] struct {
	// Add returns the accumulator with one more value.
	Add func(A, V) A
	// Merge returns the accumulator of both arguments' values.
	Merge func(A, A) A
	// Result is called once, with the accumulator of all the values.
	Result func(A) R
	// NeedsValue says that no values have no result, as they have no minimum.
	NeedsValue bool
	// Distinct asks for the distinct values, or their number. The engine finds them
	// by sorting, so that no accumulator has to hold a set that could outgrow memory.
	Distinct []FoldDistinct[V, A]
	// Err, if set, says why the fold cannot be used, and stops the job before it starts.
	Err error
}

// A FoldDistinct is one sort of its values that a [Fold] asks for. Each and Set,
// either of which may be nil, are given the merged accumulator before Result is.
type FoldDistinct[V, A any] struct {
	// AppendKey appends the key by which values are told apart, from a [writable.Key] codec.
	AppendKey func(dst []byte, v V) ([]byte, error)
	// Each is called for every distinct key, in ascending order, with the number of values that have it. The key lasts only for the call.
	Each func(a A, key []byte, n int64) A
	// Set is then called with the number of distinct keys.
	Set func(A, int64) A
}

// Aggregate gives each key, in ascending order, the result of a fold over its
// values. It takes the function that makes the fold, as in Aggregate(task.Mean).
func (c Chain[K, V]) Aggregate[A, R any](newFold func() Fold[V, A, R]) Chain[K, R] {
	return Chain[K, R]{untyped: aggregate[K](c.untyped, "Aggregate", newFold, false)}
}

// AggregateAll gives one record: the result of a fold over all values. An empty
// chain gives the result for no values, or no record if the fold needs a value.
func (c Chain[K, V]) AggregateAll[A, R any](newFold func() Fold[V, A, R]) Chain[writable.Null, R] {
	unkeyed := c.untyped.step("AggregateAll", typed.FlowOf[writable.Null, V](), func(_ *exec.Worker, _ *plan.Op, untyped any) any {
		next := untyped.(func(writable.Null, V) bool)
		return func(_ K, v V) bool { return next(writable.Null{}, v) }
	})
	return Chain[writable.Null, R]{untyped: aggregate[writable.Null](unkeyed, "AggregateAll", newFold, true)}
}

func aggregate[K, V, A, R any](u *untypedChain, operator string, newFold func() Fold[V, A, R], whole bool) *untypedChain {
	shuffle := typed.Folded(u.label(operator), u.last(), func() typed.Folding { return folding[K](newFold()) })
	shuffle.Err = cmp.Or(checkFold(newFold()), shuffle.Err)
	node := typed.Node(plan.Gather, shuffle.Label, typed.FlowOf[K, R](), func(w *exec.Worker, op *plan.Op, untyped any) any {
		next, key, fold := untyped.(func(K, R) bool), new(K), newFold()
		groups, merger, counts := typed.NewGroups(w, op, key), typed.NewMerger(fold.Merge), make([]int64, len(fold.Distinct))
		result := merger.Into.(*A)
		merged := groups.Folded(*merger, func(i int, key []byte, n int64) {
			counts[i]++
			if each := fold.Distinct[i].Each; each != nil {
				*result = each(*result, key, n)
			}
		})
		finish := func(accumulator A) {
			for i, n := range counts {
				if set := fold.Distinct[i].Set; set != nil {
					accumulator = set(accumulator, n)
				}
			}
			clear(counts)
			next(*key, fold.Result(accumulator))
		}
		empty := true
		each := groups.Each(func() {
			empty = false
			if merged() {
				finish(*result)
			}
		})
		return func(task exec.Task) {
			// An empty key cannot be cut into ranges, so the whole chain's aggregate is one task.
			each(task)
			if whole && empty && !fold.NeedsValue && w.Live() {
				finish(*new(A))
			}
		}
	}, shuffle)
	node.Keys = plan.Unique
	return u.then(node)
}

func checkFold[V, A, R any](f Fold[V, A, R]) error {
	switch {
	case f.Err != nil:
		return f.Err
	case f.Add == nil || f.Merge == nil || f.Result == nil:
		return errors.New("a Fold needs Add, Merge and Result")
	case len(f.Distinct) > math.MaxUint8:
		return errors.New("a Fold can have at most 255 distinct counts and sets of exact quantiles")
	}
	return nil
}

func folding[K, V, A, R any](f Fold[V, A, R]) typed.Folding {
	folding := typed.Folding{Adder: typed.NewAdder[K](f.Add, false)}
	if f.Merge != nil {
		folding.Unbox(*typed.NewMerger(f.Merge))
	}
	for _, distinct := range f.Distinct {
		folding.Repeats = folding.Repeats || distinct.Each != nil
		folding.Distinct = append(folding.Distinct, func(dst []byte, v any) ([]byte, error) { return distinct.AppendKey(dst, *v.(*V)) })
	}
	return folding
}
