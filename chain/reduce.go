package chain

import (
	"iter"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// Reduce calls f for each key, in ascending order, with the key's values in the
// chain's order. The values stream, so there may be more than fit in memory.
// They can be ranged over many times, from one goroutine at a time, until f's
// own sequence ends. A nil sequence is an empty one.
func (c Chain[K, V]) Reduce[K2, V2 any](f func(K, iter.Seq[V]) iter.Seq2[K2, V2]) Chain[K2, V2] {
	return Chain[K2, V2]{untyped: reduce(c.untyped, "Reduce", typed.FlowOf[K2, V2](), func(_ *exec.Worker, _ *plan.Op, untyped any) func(K, iter.Seq[V]) {
		next := untyped.(func(K2, V2) bool)
		return func(k K, values iter.Seq[V]) { drain(f(k, values), next) }
	})}
}

// reduce returns the chain that ends at a reducer that is made once a worker.
func reduce[K, V any](u *untypedChain, operator string, flow *typed.Flow, bind func(w *exec.Worker, op *plan.Op, next any) func(K, iter.Seq[V]), needs ...Need) *untypedChain {
	label := u.label(operator)
	in := u.byKey(label)
	node := typed.Node(plan.Gather, label, flow, func(w *exec.Worker, op *plan.Op, next any) any {
		key := new(K)
		groups := typed.NewGroups(w, op, key)
		values, reducer := typed.Values[V](groups, 0, in.newMerger), bind(w, op, next)
		return groups.Each(func() {
			if values := values(); w.Live() {
				reducer(*key, values)
			}
		})
	}, in.shuffle)
	node.Needs = needed(needs)
	node.OnEach = func() *plan.Node {
		step := typed.Node(plan.Step, label, flow, func(w *exec.Worker, op *plan.Op, next any) any {
			return typed.AsGroups(w, op, bind(w, op, next))
		})
		step.Needs = node.Needs
		return step
	}
	return u.then(node)
}

// Combine merges each key's values into one, in ascending order of key. Most of
// the merging is done before the shuffle, in any order, so f must be associative
// and commutative. It may change and return its first argument.
func (c Chain[K, V]) Combine[F ~func(V, V) V](f F) Chain[K, V] {
	return Chain[K, V]{untyped: c.untyped.combine(func() (*typed.Adder, *typed.Merger) { return typed.NewAdder[K, V, V](f, true), typed.NewMerger[V](f) })}
}

func (u *untypedChain) combine(newCombiner func() (*typed.Adder, *typed.Merger)) *untypedChain {
	newMerger := func() typed.Merger { _, merger := newCombiner(); return *merger }
	shuffle := typed.Folded(u.label("Combine"), u.last(), func() typed.Folding { adder, _ := newCombiner(); return typed.Folding{Adder: adder} })
	combined := u.then(typed.Combined(shuffle, newMerger))
	combined.keyedShuffle = &keyedShuffle{shuffle, newMerger}
	return combined
}
