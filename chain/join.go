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
			if groups.Match(barred) {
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
	pairing := pairingOf(left, right, nils, keepLeft, keepRight, f)
	pairing.Feeders = [2]func(*typed.Probe) any{typed.Feeder[K, V], typed.Feeder[K, W]}
	return joined.offer(&pairing, left, right, nils)
}

// offer makes u's last node, which gathers two chains, a join that rewrites can work on.
//
//go:noinline
func (u *untypedChain) offer(pairing *typed.Pairing, left, right *untypedChain, nils []NilRule) *untypedChain {
	u.node.Err, u.node.Keys = cmp.Or(u.node.Err, checkNilRules(nils)), plan.Ascending
	u.node.Join = pairing.Offer(u.node, [2]func() typed.Merger{left.merger(), right.merger()})
	return u
}

// SemiJoin keeps each of c's records whose key right has, once, however often right has it: SQL's EXISTS.
// The order and the nils are those of [Chain.Join]. Right's values are not looked at, and can be of any type.
func (c Chain[K, V]) SemiJoin[W any](right Chain[K, W], nils ...NilRule) Chain[K, V] {
	return Chain[K, V]{untyped: testJoin[K, V]("SemiJoin", c.untyped, countKeys[K, W](c.untyped.label("SemiJoin"), right.untyped), nils, true)}
}

// AntiJoin keeps the records that [Chain.SemiJoin] drops: SQL's NOT EXISTS.
func (c Chain[K, V]) AntiJoin[W any](right Chain[K, W], nils ...NilRule) Chain[K, V] {
	return Chain[K, V]{untyped: testJoin[K, V]("AntiJoin", c.untyped, countKeys[K, W](c.untyped.label("AntiJoin"), right.untyped), nils, false)}
}

// countKeys returns, for a join alone, a chain whose shuffle has how many of u's records have each key.
func countKeys[K, W any](label plan.Label, u *untypedChain) *untypedChain {
	ones := typed.Node(plan.Step, label, typed.FlowOf[K, int64](), func(_ *exec.Worker, _ *plan.Op, untyped any) any {
		next := untyped.(func(K, int64) bool)
		return func(k K, _ W) bool { return next(k, 1) }
	}, u.last())
	ones.Stateless, ones.OneToOne = true, true
	add := func(a, b int64) int64 { return a + b }
	shuffle := typed.Folded(label, ones, func() typed.Folding { return typed.Folding{Adder: typed.NewAdder[K](add, true)} })
	return &untypedChain{node: ones, key: u.orStart().key, keyedShuffle: &keyedShuffle{shuffle, func() typed.Merger { return *typed.NewMerger(add) }}}
}

func testJoin[K, V any](operator string, left, counted *untypedChain, nils []NilRule, keepMatched bool) *untypedChain {
	joined := coGroup(operator, left, counted, func(w *exec.Worker, op *plan.Op, groups *typed.Groups, key *K, lefts func() iter.Seq[V], count func() iter.Seq[int64], next func(K, V) bool) func() {
		barred, counts := nilRules(nils).bar(w, op, key), w.Counts(op)
		pass, miss := func(v V) bool { return next(*key, v) }, func(n int64) bool { counts.Unmatched[1] += n; return true }
		return func() {
			matched := groups.Match(barred)
			if !matched && groups.Has(1) {
				count()(miss)
			}
			if matched == keepMatched && groups.Has(0) && w.Live() {
				lefts()(pass)
			}
		}
	})
	pairing := pairingOf(left, counted, nils, !keepMatched, false, func(_ K, v Maybe[V], _ Maybe[int64]) V { return v.Value })
	pairing.Feeders, pairing.Tests = [2]func(*typed.Probe) any{typed.Feeder[K, V], typed.Feeder[K, int64]}, true
	return joined.offer(&pairing, left, counted, nils)
}

// AsOfJoin gives f each of c's values with the latest of right's that has the same key and a time at or before
// its own, if there is one. Of right values with equal times, the last in right's order is the latest. The results
// are in order of key, then time, and then in c's order. A key may have more values than fit in memory, on either side.
//
// A time is of any type that can be a key, and writable.Descending finds the earliest at or after instead.
// The [NilRule] is for times as well as keys; with [NilMatchesNil], a nil time comes before all others.
func (c Chain[K, V]) AsOfJoin[W, T, R any](right Chain[K, W], leftTime func(V) T, rightTime func(W) T, f func(K, V, Maybe[W]) R, nils ...NilRule) Chain[K, R] {
	pairing := pairingOf(c.untyped, right.untyped, nils, true, false, func(k K, v Maybe[V], w Maybe[W]) R { return f(k, v.Value, w) })
	pairing.Feeders[1] = typed.Feeder[K, W]
	times := [2]*typed.Order{orderBy(func(_ K, v V) T { return leftTime(v) }), orderBy(func(_ K, w W) T { return rightTime(w) })}
	node := pairing.AsOf(c.untyped.label("AsOfJoin"), typed.FlowOf[K, R](), [2]*plan.Node{c.untyped.last(), right.untyped.last()}, times, nilRules(nils).barTime)
	node.Err, node.Keys = checkNilRules(nils), plan.Ascending
	refusePositions(node, c.untyped, right.untyped)
	return Chain[K, R]{untyped: c.untyped.then(node)}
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
	return large.broadcast(operator, &pairing, typed.FlowOf[K, R](), small, nils)
}

//go:noinline
func (u *untypedChain) broadcast(operator string, pairing *typed.Pairing, results *typed.Flow, small *untypedChain, nils []NilRule) *untypedChain {
	label := u.label(operator)
	node := pairing.Probe(label, results, 0, false)
	node.Parents, node.Needs = []*plan.Node{u.last()}, []*plan.Node{typed.Broadcast(label, typed.ByKey(label, small.last()))}
	node.Filters, node.Err = !pairing.Keeps[0], checkNilRules(nils)
	refusePositions(node, u, small)
	return u.then(node)
}
