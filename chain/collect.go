package chain

import (
	"context"
	"io"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// Collect executes the chain and returns its records, in order. They are held
// outside the memory budget. The chain needs no output, and any that it has is written.
func (c Chain[K, V]) Collect(ctx context.Context, options ...Option) ([]Pair[K, V], error) {
	batches, err := c.untyped.collect(ctx, options, newBatcher[K, V])
	var pairs []Pair[K, V]
	for _, batch := range batches {
		pairs = append(pairs, batch.([]Pair[K, V])...)
	}
	return pairs, err
}

// A batcher has a func(K, V) bool that adds a record to a batch, and takes the batch as a []Pair[K, V].
type batcher struct {
	add  any
	take func() any
}

//go:noinline
func newBatcher[K, V any]() batcher {
	var batch []Pair[K, V]
	return batcher{
		func(k K, v V) bool { batch = append(batch, Pair[K, V]{k, v}); return true },
		func() (taken any) { taken, batch = batch, nil; return taken },
	}
}

func (u *untypedChain) collect(ctx context.Context, options []Option, newBatcher func() batcher) (batches []any, err error) {
	var mu sync.Mutex
	byTask := map[int]any{}
	node := typed.Node(plan.Output, u.label("Collect"), u.flow(), func(w *exec.Worker, op *plan.Op, _ any) any {
		b, record, counts := newBatcher(), u.flow().NewRecord(), w.Counts(op)
		w.AtTaskEnd(op, func() {
			mu.Lock()
			defer mu.Unlock()
			byTask[w.Task.Index] = b.take()
		})
		add := record.Out(b.add)
		return record.In(func() bool {
			counts.Records++
			return add() && w.Live()
		})
	}, u.last())
	node.Local, node.Returned = true, true
	if _, err := (jobs{node}).Execute(ctx, options...); err != nil {
		return nil, err
	}
	for _, task := range slices.Sorted(maps.Keys(byTask)) {
		batches = append(batches, byTask[task])
	}
	return batches, nil
}

// All executes the chain each time it is ranged over, and yields its records in
// order as they are made, in bounded memory: Pig's DUMP. If the job fails, the
// last thing yielded is the error. Leaving the loop early cancels the job, so
// that any outputs it has may not appear.
func (c Chain[K, V]) All(ctx context.Context, options ...Option) iter.Seq2[Pair[K, V], error] {
	run := c.untyped.stream(ctx, options, newBatcher[K, V])
	return func(yield func(Pair[K, V], error) bool) {
		if err := run(func(batch any) bool {
			for _, pair := range batch.([]Pair[K, V]) {
				if !yield(pair, nil) {
					return false
				}
			}
			return true
		}); err != nil {
			yield(Pair[K, V]{}, err)
		}
	}
}

// stream returns a function that executes u and passes its batches to yield, on the caller's goroutine.
func (u *untypedChain) stream(ctx context.Context, options []Option, newBatcher func() batcher) func(yield func(batch any) bool) error {
	label, flow := u.label("All"), u.flow()
	return func(yield func(any) bool) error {
		ctx, cancel := context.WithCancel(ctx)
		batches := make(chan any)
		create := func(ctx context.Context, _ *exec.Run, _ *plan.Op, _, _ int) (io.WriteCloser, string, error) {
			return batchSender{ctx, batches, flow.NewRecord(), newBatcher()}, "", nil
		}
		node := &plan.Node{
			Kind: plan.Output, Label: label, Parents: []*plan.Node{u.last()}, Flow: flow, Err: flow.Check(),
			Local: true, Returned: true, Impl: exec.Impl{Bind: batchEncoder(flow).bind, Create: create},
		}
		var err error
		go func() {
			defer close(batches)
			_, err = jobs{node}.Execute(ctx, options...)
		}()
		defer func() {
			cancel()
			for range batches {
				// The job has cleaned up when the channel closes.
			}
		}()
		for batch := range batches {
			if !yield(batch) {
				return nil
			}
		}
		return err
	}
}

func batchEncoder(flow *typed.Flow) encoderBinder {
	return func(_ Settings, block *[]byte, err *error) (any, error) {
		record := flow.NewRecord()
		return record.In(func() bool {
			// A byte before each record lets records of empty types be counted.
			*block, *err = record.Append(append(*block, 0))
			return true
		}), nil
	}
}

// A batchSender hands an output's records to a channel. It decodes them
// itself, so that a codec's failure is the job's and not the caller's.
type batchSender struct {
	ctx     context.Context
	batches chan<- any
	record  *typed.Record
	batcher batcher
}

func (s batchSender) Write(block []byte) (n int, err error) {
	const batchSize = 1024
	add := s.record.Out(s.batcher.add)
	for rest := block; len(rest) > 0; {
		for i := 0; i < batchSize && len(rest) > 0; i++ {
			rest, err = s.record.Decode(rest[1:])
			if err != nil {
				return 0, err
			}
			add()
		}
		select {
		case s.batches <- s.batcher.take():
		case <-s.ctx.Done():
			return 0, s.ctx.Err()
		}
	}
	return len(block), nil
}

func (batchSender) Close() error { return nil }
