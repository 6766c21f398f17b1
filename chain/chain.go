package chain

import "github.com/thence/thence/internal/plan"

// A Chain describes an ordered sequence of records, each a key and a value.
// It is immutable, and safe to execute many times, also at once.
type Chain[K, V any] struct {
	_       [0]func(K, V) // Keeps chains of different types from converting to each other.
	untyped *untypedChain
}

// A Pair is one record.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// A Step turns one chain into another. Tasks and outputs are steps.
type Step[K, V, K2, V2 any] interface {
	// Apply returns the chain that follows the given one. It runs nothing.
	Apply(Chain[K, V]) Chain[K2, V2]
}

// Then returns the chain after a step.
func (c Chain[K, V]) Then[K2, V2 any](step Step[K, V, K2, V2]) Chain[K2, V2] {
	return step.Apply(c)
}

// Named makes a reusable step of a sub-chain. Its operators carry the name in plans, reports and errors.
func Named[K, V, K2, V2 any](name string, build func(Chain[K, V]) Chain[K2, V2]) Step[K, V, K2, V2] {
	return named[K, V, K2, V2]{scope{name, plan.Site("")}, build}
}

type named[K, V, K2, V2 any] struct {
	scope scope
	build func(Chain[K, V]) Chain[K2, V2]
}

func (n named[K, V, K2, V2]) Apply(c Chain[K, V]) Chain[K2, V2] {
	return Chain[K2, V2]{untyped: n.build(Chain[K, V]{untyped: c.untyped.within(n.scope)}).untyped.leave(c.untyped)}
}

// Union returns c's records, then other's.
func (c Chain[K, V]) Union(other Chain[K, V]) Chain[K, V] {
	return Chain[K, V]{untyped: c.untyped.union(other.untyped)}
}

// Also returns the same records, in a chain whose execution runs the jobs too.
// It attaches a branch, such as a trap's output, to the chain that goes on.
func (c Chain[K, V]) Also(jobs ...Job) Chain[K, V] {
	return Chain[K, V]{untyped: c.untyped.also(rootsOf(jobs)...)}
}
