package chain

import (
	"cmp"
	"iter"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// A Maybe is a value that an outer join may not have found.
// Inputs and outputs treat an absent one as they do a nil pointer.
type Maybe[T any] struct {
	Value T
	OK    bool `text:"-"`
}

// Absent reports whether there is no value.
func (m Maybe[T]) Absent() bool { return !m.OK }

// Join pairs the values of c and right that have the same key: key by key in
// ascending order, each right value for each left value. A key may have more
// values than fit in memory, on either side. If both sides have a key
// that is or holds a nil, the job fails, unless it is given a [NilRule].
func (c Chain[K, V]) Join[W, R any](right Chain[K, W], f func(K, V, W) R, nils ...NilRule) Chain[K, R] {
	return Chain[K, R]{untyped: join("Join", c.untyped, right.untyped, nils, false, false, func(k K, v Maybe[V], w Maybe[W]) R { return f(k, v.Value, w.Value) })}
}

// LeftJoin is [Chain.Join] that also keeps c's values that have no match.
func (c Chain[K, V]) LeftJoin[W, R any](right Chain[K, W], f func(K, V, Maybe[W]) R, nils ...NilRule) Chain[K, R] {
	return Chain[K, R]{untyped: join("LeftJoin", c.untyped, right.untyped, nils, true, false, func(k K, v Maybe[V], w Maybe[W]) R { return f(k, v.Value, w) })}
}

// RightJoin is [Chain.Join] that also keeps right's values that have no match.
func (c Chain[K, V]) RightJoin[W, R any](right Chain[K, W], f func(K, Maybe[V], W) R, nils ...NilRule) Chain[K, R] {
	return Chain[K, R]{untyped: join("RightJoin", c.untyped, right.untyped, nils, false, true, func(k K, v Maybe[V], w Maybe[W]) R { return f(k, v, w.Value) })}
}

// FullJoin is [Chain.Join] that also keeps the values of either side that have no match.
func (c Chain[K, V]) FullJoin[W, R any](right Chain[K, W], f func(K, Maybe[V], Maybe[W]) R, nils ...NilRule) Chain[K, R] {
	return Chain[K, R]{untyped: join("FullJoin", c.untyped, right.untyped, nils, true, true, f)}
}

func join[K, V, W, R any](operator string, left, right *untypedChain, nils []NilRule, keepLeft, keepRight bool, f func(K, Maybe[V], Maybe[W]) R) *untypedChain {
	joined := coGroup(operator, left, right, func(w *exec.Worker, op *plan.Op, groups *typed.Groups, key *K, lefts func() iter.Seq[V], rights func() iter.Seq[W], next func(K, R) bool) func() {
		barred := nilRules(nils).bar(w, op, key)
		// These are made once, not once a key.
		var v Maybe[V]
		var matches iter.Seq[W]
		live := true
		withRight := func(w W) bool { live = next(*key, f(*key, v, Maybe[W]{w, true})); return live }
		withLeft := func(left V) bool {
			v = Maybe[V]{left, true}
			if matches == nil {
				return next(*key, f(*key, v, Maybe[W]{}))
			}
			matches(withRight)
			return live
		}
		return func() {
			v, matches = Maybe[V]{}, nil
			if groups.Has(0) && groups.Has(1) && (barred == nil || !barred()) {
				matches = rights()
				lefts()(withLeft)
				return
			}
			if keepLeft && groups.Has(0) && w.Live() {
				lefts()(withLeft)
				v = Maybe[V]{}
			}
			if keepRight && groups.Has(1) && w.Live() {
				rights()(withRight)
			}
		}
	})
	joined.node.Err, joined.node.Keys = cmp.Or(joined.node.Err, checkNilRules(nils)), plan.Ascending
	pairing := pairingOf(left, right, nils, keepLeft, keepRight, f)
	pairing.Feeders = [2]func(*typed.Probe) any{typed.Feeder[K, V], typed.Feeder[K, W]}
	joined.node.Join = pairing.Offer(joined.node, [2]func() typed.Merger{left.merger(), right.merger()})
	return joined
}

func pairingOf[K, V, W, R any](left, right *untypedChain, nils []NilRule, keepLeft, keepRight bool, f func(K, Maybe[V], Maybe[W]) R) typed.Pairing {
	return typed.Pairing{
		Inputs: [2]*typed.Flow{left.flow(), right.flow()}, Keeps: [2]bool{keepLeft, keepRight}, Barred: nilRules(nils).bar,
		Bind: func(keyPointer, leftPointer, rightPointer, untyped any) func(hasLeft, hasRight bool) bool {
			key, v, w, next := keyPointer.(*K), leftPointer.(*V), rightPointer.(*W), untyped.(func(K, R) bool)
			return func(hasLeft, hasRight bool) bool {
				return next(*key, f(*key, Maybe[V]{*v, hasLeft}, Maybe[W]{*w, hasRight}))
			}
		},
	}
}

// CoGroup calls f for each key that either chain has, in ascending order, with
// both chains' values. They behave as those of [Chain.Reduce] do. It pairs
// nothing, so nil is a key like any other, as it is in SQL's GROUP BY.
func (c Chain[K, V]) CoGroup[W, K2, V2 any](right Chain[K, W], f func(K, iter.Seq[V], iter.Seq[W]) iter.Seq2[K2, V2]) Chain[K2, V2] {
	return Chain[K2, V2]{untyped: coGroup("CoGroup", c.untyped, right.untyped,
		func(_ *exec.Worker, _ *plan.Op, _ *typed.Groups, key *K, lefts func() iter.Seq[V], rights func() iter.Seq[W], next func(K2, V2) bool) func() {
			return func() { drain(f(*key, lefts(), rights()), next) }
		})}
}

func coGroup[K, V, W, K2, V2 any](operator string, left, right *untypedChain,
	bind func(*exec.Worker, *plan.Op, *typed.Groups, *K, func() iter.Seq[V], func() iter.Seq[W], func(K2, V2) bool) (visit func()),
) *untypedChain {
	label := left.label(operator)
	lefts, rights := left.byKey(label), right.byKey(label)
	node := typed.Node(plan.Gather, label, typed.FlowOf[K2, V2](), func(w *exec.Worker, op *plan.Op, next any) any {
		key := new(K)
		groups := typed.NewGroups(w, op, key)
		return groups.Each(bind(w, op, groups, key, typed.Values[V](groups, 0, lefts.newMerger), typed.Values[W](groups, 1, rights.newMerger), next.(func(K2, V2) bool)))
	}, lefts.shuffle, rights.shuffle)
	refusePositions(node, left, right)
	return left.then(node)
}

// BroadcastJoin is [Chain.Join] with a small chain that is held in memory, so
// that c is not shuffled and keeps its order. The job fails if the small chain
// needs more than half of the memory budget.
func (c Chain[K, V]) BroadcastJoin[W, R any](small Chain[K, W], f func(K, V, W) R, nils ...NilRule) Chain[K, R] {
	return Chain[K, R]{untyped: broadcastJoin("BroadcastJoin", c.untyped, small.untyped, nils, false, func(k K, v Maybe[V], w Maybe[W]) R { return f(k, v.Value, w.Value) })}
}

// BroadcastLeftJoin is [Chain.BroadcastJoin] that also keeps c's values that have no match.
func (c Chain[K, V]) BroadcastLeftJoin[W, R any](small Chain[K, W], f func(K, V, Maybe[W]) R, nils ...NilRule) Chain[K, R] {
	return Chain[K, R]{untyped: broadcastJoin("BroadcastLeftJoin", c.untyped, small.untyped, nils, true, func(k K, v Maybe[V], w Maybe[W]) R { return f(k, v.Value, w) })}
}

func broadcastJoin[K, V, W, R any](operator string, large, small *untypedChain, nils []NilRule, keepLarge bool, f func(K, Maybe[V], Maybe[W]) R) *untypedChain {
	pairing := pairingOf(large, small, nils, keepLarge, false, f)
	pairing.Feeders[0] = typed.Feeder[K, V]
	joined := large.step(operator, typed.FlowOf[K, R](), pairing.Probe(0, false))
	joined.node.Stateless, joined.node.Filters = true, !keepLarge
	refusePositions(joined.node, large, small)
	label := joined.node.Label
	joined.node.Err = cmp.Or(joined.node.Err, checkNilRules(nils))
	joined.node.Needs = []*plan.Node{typed.Broadcast(label, typed.ByKey(label, small.last()))}
	return joined
}
