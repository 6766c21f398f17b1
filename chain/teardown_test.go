package chain_test

import (
	"errors"
	"iter"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
)

// A batch holds records back, until it is full or its task ends.
type batch[K, V any] struct {
	pending []chain.Pair[K, V]
	emit    func(K, V)
}

func newBatches[K, V any]() chain.Side[*batch[K, V]] {
	return chain.PerTask(func(*chain.Context) (*batch[K, V], error) { return new(batch[K, V]), nil }, (*batch[K, V]).flush)
}

func (b *batch[K, V]) add(k K, v V, emit func(K, V), size int) error {
	b.pending, b.emit = append(b.pending, pair(k, v)), emit
	if len(b.pending) < size {
		return nil
	}
	return b.flush()
}

func (b *batch[K, V]) flush() error {
	for _, p := range b.pending {
		b.emit(p.Key, p.Value)
	}
	b.pending = nil
	return nil
}

func batched[K, V any](c chain.Chain[K, V], size int, trapped bool) chain.Chain[K, V] {
	batches := newBatches[K, V]()
	c = c.Try(func(ctx *chain.Context, k K, v V, emit func(K, V)) error {
		return batches.Get(ctx).add(k, v, emit, size)
	})
	if trapped {
		c, _ = c.Trap(0)
	}
	return c
}

func TestATearDownMayFlush(t *testing.T) {
	c := numbers(1000)
	want := lo.Must(c.Collect(t.Context()))
	for _, trapped := range []bool{false, true} {
		// The second step is set up before the first is torn down, or only then.
		for _, size := range []int{64, 5000} {
			twice := batched(batched(c, size, trapped), 50, trapped)
			assertGives(t, twice, want...)
			assertGives(t, twice.AggregateAll(task.Count).KeyBy(unchanged), pair[int64, int64](1000, 1000))
			assertGives(t, batched(twice.Limit(990), 7, trapped), want[:990]...)
		}
	}
	batches := newBatches[int, int]()
	reduced, _ := c.TryReduce(func(ctx *chain.Context, k int, _ iter.Seq[int], emit func(int, int)) error {
		return batches.Get(ctx).add(k, k, emit, 64)
	}).Trap(0)
	assertGives(t, batched(reduced, 50, false), want...)
}

func TestAFlushPastALimitIsDropped(t *testing.T) {
	batches := newBatches[int, int]()
	c := numbers(1).Try(func(ctx *chain.Context, _, _ int, emit func(int, int)) error {
		emit(1, 1)
		return batches.Get(ctx).add(0, 0, emit, 64)
	})
	assertGives(t, c.MapValues(func(v int) int { return 1 / v }).Limit(1), pair(1, 1))
}

func TestASharedSideLastsUntilItsLastStepEnds(t *testing.T) {
	type connection struct{ closed bool }
	opened := 0
	socket := chain.PerTask(func(*chain.Context) (*connection, error) { opened++; return new(connection), nil },
		func(c *connection) error { c.closed = true; return nil })
	client := chain.PerTask(func(ctx *chain.Context) (*connection, error) { return socket.Get(ctx), nil },
		func(c *connection) error { return lo.Ternary(c.closed, errors.New("its socket is closed"), nil) })
	use := func(c *connection, k, v int) (int, int) { assert.False(t, c.closed); return k, v }
	c := batched(numbers(1000).MapWith(client, use), 64, false).MapWith(client, use)
	got, report, err := collectReport(t, c, chain.Workers(1))
	require.NoError(t, err)
	assert.Len(t, got, 1000)
	assert.Equal(t, report.Stages[0].Tasks, opened)
}

func TestASideIsSetUpAgainForRecordsThatComeAfterItsTearDown(t *testing.T) {
	shared := newBatches[int, int]()
	first := numbers(1000).Try(func(ctx *chain.Context, k, v int, emit func(int, int)) error {
		return shared.Get(ctx).add(k, v, emit, 64)
	})
	c := batched(first, 50, false).MapWith(shared, func(_ *batch[int, int], k, v int) (int, int) { return k, v })
	assertGives(t, c, lo.Must(numbers(1000).Collect(t.Context()))...)
}
