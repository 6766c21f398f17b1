package chain

import (
	"context"
	"encoding/binary"
	"io"
	"iter"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/plan"
)

// Collect executes the chain and returns copies of its records, in order. They are held
// outside the memory budget. The chain needs no output, and any that it has is written.
func (c Chain[K, V]) Collect(ctx context.Context, options ...Option) ([]Pair[K, V], error) {
	pairs, err := c.untyped.collect(ctx, options, []Pair[K, V](nil))
	return pairs.([]Pair[K, V]), err
}

// newBatch returns a variable for more of what none is: a []Pair[K, V].
func newBatch(none any) reflect.Value { return reflect.New(reflect.TypeOf(none)).Elem() }

func (u *untypedChain) collect(ctx context.Context, options []Option, none any) (pairs any, err error) {
	var mu sync.Mutex
	byTask := map[int]any{}
	node := typed.Node(plan.Output, u.label("Collect"), u.flow(), func(w *exec.Worker, op *plan.Op, _ any) any {
		return keeping(w, op, none, func(batch any) {
			mu.Lock()
			defer mu.Unlock()
			byTask[w.Task.Index] = batch
		})
	}, u.last())
	node.Local, node.Returned = true, true
	if _, err := (jobs{node}).Execute(ctx, options...); err != nil {
		return none, err
	}
	all := newBatch(none)
	all.Grow(lo.SumBy(lo.Values(byTask), func(batch any) int { return reflect.ValueOf(batch).Len() }))
	for _, task := range slices.Sorted(maps.Keys(byTask)) {
		all = reflect.AppendSlice(all, reflect.ValueOf(byTask[task]))
	}
	return all.Interface(), nil
}

// keeping returns the func(K, V) bool of a sink that gives keep a batch of copies at the end of each task.
func keeping(w *exec.Worker, op *plan.Op, none any, keep func(batch any)) any {
	record, counts, batch := typed.FlowOfNode(op.Node).NewRecord(), w.Counts(op), newBatch(none)
	w.AtTaskEnd(op, func() { keep(batch.Interface()); batch.SetZero() })
	detach := record.Detacher()
	return record.In(func() bool {
		counts.Records++
		detach()
		record.AppendPair(batch)
		return w.Live()
	})
}

// All executes the chain each time it is ranged over, and yields its records in
// order as they are made, in bounded memory: Pig's DUMP. If the job fails, the
// last thing yielded is the error. Leaving the loop early cancels the job, so
// that any outputs it has may not appear.
//
//go:noinline
func (c Chain[K, V]) All(ctx context.Context, options ...Option) iter.Seq2[Pair[K, V], error] {
	run := c.untyped.stream(ctx, options, []Pair[K, V](nil))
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
func (u *untypedChain) stream(ctx context.Context, options []Option, none any) func(yield func(batch any) bool) error {
	label, flow := u.label("All"), u.flow()
	return func(yield func(any) bool) error {
		ctx, cancel := context.WithCancel(ctx)
		config := exec.Configure(ctx, exec.Join(options...))
		batches := make(chan any)
		var bind typed.Binder
		var newReader func() blockReader
		if flow.Check() == nil {
			bind, newReader = batchEncoder(flow).bind, func() blockReader { return batchDecoder(flow.NewRecord(), none) }
		} else {
			parked := &parkedBatches{none: none}
			bind, newReader = parked.bind, func() blockReader { return parked.read }
		}
		create := func(ctx context.Context, _ *exec.Run, _ *plan.Op, _, _ int) (io.WriteCloser, string, error) {
			return batchSender{ctx, batches, newReader()}, "", nil
		}
		node := &plan.Node{
			Kind: plan.Output, Label: label, Parents: []*plan.Node{u.last()}, Flow: flow,
			Local: true, Returned: true, Impl: exec.Impl{Bind: bind, Create: create},
		}
		var err error
		go func() {
			defer close(batches)
			_, err = exec.Execute(ctx, jobs{node}, config, transact)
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

// A blockReader takes one batch from the front of a block.
type blockReader func(block []byte) (batch any, rest []byte, err error)

func batchDecoder(record *typed.Record, none any) blockReader {
	const batchSize = 1024
	return func(block []byte) (_ any, _ []byte, err error) {
		batch := newBatch(none)
		for i := 0; i < batchSize && len(block) > 0; i++ {
			block, err = record.Decode(block[1:])
			if err != nil {
				return nil, nil, err
			}
			record.AppendPair(batch)
		}
		return batch.Interface(), block, nil
	}
}

// parkedBatches carry records that cannot be encoded. A block holds only the
// ticket of a batch of copies, and weighs as much as they do.
type parkedBatches struct {
	none     any
	tickets  atomic.Uint64
	byTicket sync.Map
}

func (p *parkedBatches) bind(w *exec.Worker, op *plan.Op, _ any) any {
	blocks, record := w.NewBlockWriter(op), typed.FlowOfNode(op.Node).NewRecord()
	detach := record.Detacher()
	var batch reflect.Value
	return record.In(func() bool {
		if len(blocks.Block) == 0 {
			ticket := p.tickets.Add(1)
			blocks.Block, batch = binary.AppendUvarint(blocks.Block, ticket), newBatch(p.none)
			p.byTicket.Store(ticket, batch)
		}
		blocks.Heap += budget.OnHeap(detach())
		record.AppendPair(batch)
		return blocks.Added()
	})
}

func (p *parkedBatches) read(block []byte) (any, []byte, error) {
	ticket, _ := binary.Uvarint(block)
	b, _ := p.byTicket.LoadAndDelete(ticket)
	return b.(reflect.Value).Interface(), nil, nil
}

// A batchSender hands an output's records to a channel. It decodes them
// itself, so that a codec's failure is the job's and not the caller's.
type batchSender struct {
	ctx     context.Context
	batches chan<- any
	read    blockReader
}

func (s batchSender) Write(block []byte) (n int, err error) {
	for rest := block; len(rest) > 0; {
		var batch any
		batch, rest, err = s.read(rest)
		if err != nil {
			return 0, err
		}
		select {
		case s.batches <- batch:
		case <-s.ctx.Done():
			return 0, s.ctx.Err()
		}
	}
	return len(block), nil
}

func (batchSender) Close() error { return nil }
