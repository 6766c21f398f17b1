package chain

import (
	"context"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/plan"
)

// A Feed takes the records of one split from an [Input]. It is for the goroutine that called Read.
type Feed[K, V any] struct {
	untypedFeed
	next func(K, V) bool
}

type untypedFeed struct {
	worker   *exec.Worker
	reject   func(record string, cause error) bool
	counts   *exec.OpProgress
	advanced int64
	// filter is next in its parts, if that is a filter.
	filter exec.Filter
}

// File names the file that the following records come from. The function line
// gives the line number, from 1, of the current record's offset. It is called
// only when someone asks, and may be nil for a format without lines.
func (f *Feed[K, V]) File(name string, line func(offset int64) (int64, error)) {
	f.worker.Place = exec.Place{File: name, FindLine: line}
}

// At gives the offset of the record that is about to be parsed.
func (f *Feed[K, V]) At(offset int64) { f.worker.Place.Offset = offset }

// Emit passes on a record, which the receiver may keep.
// It returns false when reading should stop.
func (f *Feed[K, V]) Emit(key K, value V) bool {
	f.counts.Records++
	return f.next(key, value)
}

// EmitRows is [Feed.At] and [Feed.Emit] for each of some rows, whose offsets and keys are their numbers,
// counted on from first. It costs less, and the caller may refill the slice afterwards.
func EmitRows[V any](f *Feed[int64, V], first int64, rows []V) bool {
	w, i, filtering := f.worker, 0, false
	defer func() {
		f.counts.Records += int64(min(i+1, len(rows)))
		if filtering {
			w.Panicked(f.filter.Op, recover(), typed.Describe(f.filter.Op, first+int64(i), rows[i]))
		}
	}()
	keep, _ := f.filter.Keep.(func(int64, V) bool)
	if keep == nil {
		for ; i < len(rows); i++ {
			w.Place.Offset = first + int64(i)
			if !f.next(first+int64(i), rows[i]) {
				return false
			}
		}
		return true
	}
	// A filter drops most rows, and here that takes one call.
	for next := f.filter.Next.(func(int64, V) bool); i < len(rows); i++ {
		w.Place.Offset, filtering = first+int64(i), true
		kept := keep(first+int64(i), rows[i])
		filtering = false
		if kept && !next(first+int64(i), rows[i]) || !w.Live() {
			return false
		}
	}
	return true
}

// filterOf returns the parts of a bound step, if it is a filter.
func filterOf(w *exec.Worker, step any) exec.Filter {
	if !mem.SameClosure(w.LastFilter.Step, step) {
		return exec.Filter{}
	}
	return w.LastFilter
}

// Reject reports a bad record. It goes to the trap if there is one, and fails
// the job if not. Reject returns false when reading should stop.
func (f *Feed[K, V]) Reject(record string, cause error) bool { return f.reject(record, cause) }

// Note records a fact about the split, for [Listing.Check]. Equal notes count once.
func (f *Feed[K, V]) Note(fact string) { f.counts.Note(fact) }

// Advance reports that n more stored bytes were read, to show progress within a long split.
func (f *Feed[K, V]) Advance(n int64) {
	const publishEvery = 4 << 20
	f.advanced += n
	f.counts.Bytes += n
	if f.counts.Bytes >= publishEvery {
		f.worker.Publish()
	}
}

// From returns the chain of an input's records.
func From[K, V any](input Input[K, V]) Chain[K, V] {
	return Chain[K, V]{untyped: fromInput(input, typed.FlowOf[K, V](), bindFeed(func(next any) (*untypedFeed, splitReader) {
		feed := &Feed[K, V]{next: next.(func(K, V) bool)}
		return &feed.untypedFeed, func(ctx context.Context, settings *Settings, split *Split) error {
			return input.Read(ctx, *settings, *split, feed)
		}
	}))}
}

// A lister is the part of an Input that has no types.
type lister interface {
	Describe() (kind, location string, err error)
	List(context.Context, Settings) (Listing, error)
}

// A splitReader is an input's Read, with its feed.
type splitReader func(context.Context, *Settings, *Split) error

//go:noinline
func bindFeed(newFeed func(next any) (*untypedFeed, splitReader)) typed.Binder {
	return func(w *exec.Worker, op *plan.Op, next any) any {
		feed, read := newFeed(next)
		*feed = untypedFeed{worker: w, reject: rejecter(w, op), counts: w.Counts(op), filter: filterOf(w, next)}
		return func(task exec.Task) {
			feed.advanced = 0
			err := read(w.Context, new(settingsOf(w.Config())), &Split{task.Spec, task.Size, task.Version})
			endSplit(w, op, feed.advanced, err)
		}
	}
}

func fromInput(input lister, flow *typed.Flow, bind typed.Binder) *untypedChain {
	kind, location, err := input.Describe()
	var key keyFacts
	if keyed, ok := input.(interface{ KeyRole() KeyRole }); ok {
		key.role = keyed.KeyRole()
	}
	_, unrepeatable := input.(interface{ Unrepeatable() })
	return &untypedChain{key: key, node: &plan.Node{
		Kind: plan.Input, Label: plan.Label{Operator: kind, Detail: location, Site: plan.Site("")},
		Flow: flow, Err: err, Fallible: true, Unrepeatable: unrepeatable, Impl: exec.Impl{Bind: bind, Endpoint: input},
	}}
}

func endSplit(w *exec.Worker, op *plan.Op, advanced int64, err error) {
	if size := w.Task.Size; err != nil {
		w.Fail(op, err)
	} else if w.Live() && size > 0 {
		w.Counts(op).Bytes += size - advanced
	}
}
