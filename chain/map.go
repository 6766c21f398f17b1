package chain

import (
	"errors"
	"fmt"
	"iter"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// Map replaces each record by f's result.
func (c Chain[K, V]) Map[K2, V2 any](f func(K, V) (K2, V2)) Chain[K2, V2] {
	return Chain[K2, V2]{untyped: c.untyped.step("Map", typed.FlowOf[K2, V2](), mapping(f))}
}

// MapValues replaces each value by f's result.
func (c Chain[K, V]) MapValues[V2 any](f func(V) V2) Chain[K, V2] {
	return Chain[K, V2]{untyped: c.untyped.step("MapValues", typed.FlowOf[K, V2](), mapping(func(k K, v V) (K, V2) { return k, f(v) }))}
}

// KeyBy gives each value the key that f derives from it.
func (c Chain[K, V]) KeyBy[K2 any](f func(V) K2) Chain[K2, V] {
	return Chain[K2, V]{untyped: c.untyped.step("KeyBy", typed.FlowOf[K2, V](), mapping(func(_ K, v V) (K2, V) { return f(v), v }))}
}

// A step's deferred function points to the value, since a copy for each record would cost more than most steps do.
//
//go:noinline
func mapping[K, V, K2, V2 any](f func(K, V) (K2, V2)) typed.Binder {
	return func(w *exec.Worker, op *plan.Op, untyped any) any {
		next := untyped.(func(K2, V2) bool)
		return func(k K, v V) bool {
			returned, value := false, &v
			defer func() {
				if !returned {
					w.Panicked(op, recover(), typed.Describe(op, k, *value))
				}
			}()
			k2, v2 := f(k, v)
			returned = true
			return next(k2, v2)
		}
	}
}

// FlatMap replaces each record by those that f yields. A nil sequence is an empty one.
func (c Chain[K, V]) FlatMap[K2, V2 any](f func(K, V) iter.Seq2[K2, V2]) Chain[K2, V2] {
	return Chain[K2, V2]{untyped: c.untyped.step("FlatMap", typed.FlowOf[K2, V2](), flatMapping(f))}
}

//go:noinline
func flatMapping[K, V, K2, V2 any](f func(K, V) iter.Seq2[K2, V2]) typed.Binder {
	return func(w *exec.Worker, op *plan.Op, untyped any) any {
		next, counts := untyped.(func(K2, V2) bool), w.Counts(op)
		return func(k K, v V) bool {
			returned, value := false, &v
			defer func() {
				if !returned {
					w.Panicked(op, recover(), typed.Describe(op, k, *value))
				}
			}()
			counts.Taken++
			drain(f(k, v), next)
			returned = true
			return w.Live()
		}
	}
}

func drain[K, V any](records iter.Seq2[K, V], next func(K, V) bool) {
	if records != nil {
		records(next)
	}
}

// Filter keeps the records for which keep returns true.
func (c Chain[K, V]) Filter[F ~func(K, V) bool](keep F) Chain[K, V] {
	return Chain[K, V]{untyped: c.untyped.filter(filtering[K, V]((func(K, V) bool)(keep)))}
}

//go:noinline
func filtering[K, V any](untypedKeep any) typed.Binder {
	return func(w *exec.Worker, op *plan.Op, untyped any) any {
		keep, next, counts := untypedKeep.(func(K, V) bool), untyped.(func(K, V) bool), w.Counts(op)
		step := func(k K, v V) bool {
			returned, value := false, &v
			defer func() {
				if !returned {
					w.Panicked(op, recover(), typed.Describe(op, k, *value))
				}
			}()
			counts.Taken++
			kept := keep(k, v)
			returned = true
			if !kept {
				return w.Live()
			}
			return next(k, v)
		}
		w.LastFilter = exec.Filter{Op: op, Step: step, Keep: keep, Next: next}
		return step
	}
}

//go:noinline
func (u *untypedChain) filter(bind typed.Binder) *untypedChain {
	return u.step("Filter", u.flow(), bind)
}

// Limit keeps the first n records. Reading stops there, so errors and counts
// past them do not count, unless another branch of the job needs those records.
// The steps in the same pass as a Limit run on one worker.
func (c Chain[K, V]) Limit(n int64) Chain[K, V] { return Chain[K, V]{untyped: c.untyped.limit(n)} }

func (u *untypedChain) limit(n int64) *untypedChain {
	node := typed.Node(plan.Limit, u.label("Limit"), u.flow(), func(w *exec.Worker, op *plan.Op, untyped any) any {
		record := u.flow().NewRecord()
		next, left := record.Out(untyped), n
		if left == 0 {
			w.StopAtLimit(op)
		}
		return record.In(func() bool {
			if left == 0 || !w.Live() {
				return false
			}
			left--
			if next() && left == 0 {
				w.StopAtLimit(op)
			}
			return w.Live()
		})
	}, u.last())
	node.Count, node.Detail = n, fmt.Sprint(n)
	if n < 0 {
		node.Err = errors.New("a limit cannot be negative")
	}
	return u.then(node)
}
