package chain

import (
	"context"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// Cache executes the chain, and returns a chain of the same records that later executions read without
// computing them again. If they are known to be in key order, as after a sort by key, a fold or a join,
// a join or a reducer takes them with no shuffle. The chain needs no output, and any that it has is written.
//
// All of a process's caches keep up to a quarter of the memory budget, and spill the rest. On a cluster the
// records stay on the executors. They last until release is called, which is never nil, or the process ends.
// Executions that have begun still finish, and later ones fail.
func (c Chain[K, V]) Cache(ctx context.Context, options ...Option) (cached Chain[K, V], release func(), err error) {
	cached.untyped, release, err = c.untyped.cache(ctx, options)
	return cached, release, err
}

//go:noinline
func (u *untypedChain) cache(ctx context.Context, options []Option) (*untypedChain, func(), error) {
	label, order, cache := u.label("Cache"), u.last().KeyOrder(), new(exec.Cache)
	write, read := u.flow().Buffer(label, plan.BufferOptions{})
	write.Parents = []*plan.Node{u.last()}
	if order >= plan.Ascending {
		from := u.last()
		if from.Sorts && !from.Parents[0].Secondary {
			from = from.Parents[0].Parents[0] // The cache sorts by key itself.
		}
		read = typed.SortByKey(label, from, nil)
		write = read.Parents[0]
	}
	write.Caches, write.Impl = true, exec.Impl{Bind: write.Impl.(exec.Impl).Bind, Cache: cache}
	_, err := jobs{write}.Execute(ctx, options...)
	if err != nil {
		cache.Release()
	}
	// The new chain holds nothing of the old, so a loop's chains do not grow.
	start := typed.Node(plan.Input, label, u.flow(), func(*exec.Worker, *plan.Op, any) any { return func(exec.Task) {} })
	start.Cached, start.Count, start.Err = true, cache.Counts.Bytes, err
	stored := &plan.Node{Kind: plan.Shuffle, Label: label, Parents: []*plan.Node{start}, Flow: u.flow(), Buffers: write.Buffers, Cached: true, Impl: exec.Impl{Cache: cache}}
	read.Parents, read.Keys, read.Sorts = []*plan.Node{stored}, order, false
	cached := &untypedChain{node: read, scope: u.orStart().scope, key: u.orStart().key}
	if order >= plan.Ascending {
		cached.keyedShuffle = &keyedShuffle{shuffle: stored}
	}
	return cached, cache.Release, err
}
