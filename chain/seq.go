package chain

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"reflect"

	"github.com/dustin/go-humanize"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/plan"
)

// FromSeq returns the chain of an iterator's pairs, in order. Each execution ranges over it
// once, on one goroutine, and stops it at a Limit, a failure or a cancel. It may refill what it has yielded.
// If V is error, as in the iterator that [Chain.All] returns, one that is not nil fails the job.
//
// On a cluster it is ranged over in the calling process before any work, and its records travel
// with the tasks. They may take an eighth of the memory budget, and at most 64 MiB.
func FromSeq[K, V any](seq iter.Seq2[K, V]) Chain[K, V] {
	return Chain[K, V]{untyped: newSequence(typed.FlowOf[K, V](), (*V)(nil), func(yield any) { seq(yield.(func(K, V) bool)) })}
}

// A sequence is the input of FromSeq. It has one split, and on a cluster splits that hold its records.
type sequence struct {
	flow *typed.Flow
	// ofErrors says that the values are errors, which are all nil and need not travel.
	ofErrors bool
	// each ranges over the iterator with a func(K, V) bool.
	each func(yield any)
}

func newSequence(flow *typed.Flow, value any, each func(yield any)) *untypedChain {
	s := sequence{flow, reflect.TypeOf(value).Elem() == reflect.TypeFor[error](), each}
	return fromInput(s, flow, s.bind)
}

func (sequence) Describe() (kind, location string, err error) { return "FromSeq", "", nil }

func (sequence) Unrepeatable() {}

// run puts each pair in the record, and calls f until that returns false.
func (s sequence) run(record *typed.Record, f func() bool) (err error) {
	more := true
	s.each(record.In(func() bool {
		if more && s.ofErrors {
			err = *mem.At[error](record.Value.Address())
		}
		more = more && err == nil && f()
		return more
	}))
	return err
}

func (s sequence) shipped(record *typed.Record) *typed.Record {
	if s.ofErrors {
		return &typed.Record{Key: record.Key, Value: typed.NewCell(new(struct{}))}
	}
	return record
}

// tooLongToShip comes with a listing whose last split fails, in place of the records that were left.
type tooLongToShip struct{ error }

func (s sequence) tooLong(settings Settings) (most int64, _ error) {
	most = min(settings.Memory/8, 64<<20)
	return most, tooLongToShip{fmt.Errorf("on a cluster an iterator's records travel with the tasks, and these take more than %s: "+
		"write them to files in an execution on this machine, and read those", humanize.IBytes(uint64(most)))}
}

func (s sequence) List(ctx context.Context, settings Settings) (listing Listing, err error) {
	if !settings.Cluster {
		return Listing{Splits: []Split{{}}}, nil
	}
	record := s.flow.NewRecord()
	shipped := s.shipped(record)
	if err := shipped.Check(); err != nil {
		return listing, fmt.Errorf("its records travel between machines as bytes: %w", err)
	}
	var spec []byte
	room, tooLong := s.tooLong(settings)
	cut := func() {
		listing.Splits = append(listing.Splits, Split{Spec: spec, Size: int64(len(spec))})
		room, spec = room-int64(len(spec)), nil
	}
	failure := s.run(record, func() bool {
		spec, err = shipped.Append(append(spec, 0)) // The byte lets records of empty types be counted.
		if int64(len(spec)) >= min(settings.SplitSize, 1<<20, room) {
			cut()
		}
		return err == nil && room > 0 && ctx.Err() == nil
	})
	if spec != nil {
		cut()
	}
	if failure != nil || err != nil || room > 0 {
		return listing, cmp.Or(failure, err)
	}
	cut()
	return listing, tooLong
}

func (s sequence) bind(w *exec.Worker, op *plan.Op, next any) any {
	const publishEvery = 1 << 14
	record, counts := s.flow.NewRecord(), w.Counts(op)
	out, shipped := record.Out(next), s.shipped(record)
	pass := func() bool {
		counts.Records++
		if counts.Records >= publishEvery {
			w.Publish()
		}
		return out() && w.Live()
	}
	return func(task exec.Task) {
		var err error
		switch {
		case !w.Config().Cluster:
			err = s.run(record, pass)
		case len(task.Spec) == 0:
			_, err = s.tooLong(settingsOf(w.Config()))
		}
		for rest, more := task.Spec, true; more && len(rest) > 0; {
			rest, err = shipped.Decode(rest[1:])
			more = err == nil && pass()
		}
		endSplit(w, op, 0, err)
	}
}
