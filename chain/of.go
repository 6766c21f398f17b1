package chain

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/files/memo"
	"github.com/thence/thence/internal/plan"
)

// Of returns the chain of the given records.
func Of[K, V any](pairs ...Pair[K, V]) Chain[K, V] {
	pairs = slices.Clone(pairs)
	return Chain[K, V]{untyped: literal{typed.FlowOf[K, V](), len(pairs), func(i int, next any) bool {
		return next.(func(K, V) bool)(pairs[i].Key, pairs[i].Value)
	}}.chain()}
}

// A literal is the input of Of. A split is a range of indexes, and on a cluster
// their records too: a worker's own may be in another order, as from a Go map.
type literal struct {
	flow *typed.Flow
	len  int
	// emit passes the ith record to a func(K, V) bool.
	emit func(i int, next any) bool
}

func (literal) Describe() (kind, location string, err error) { return "Of", "", nil }

func (l literal) List(_ context.Context, settings Settings) (listing Listing, err error) {
	const assumedRecordSize, splitsPerWorker = 16, 4
	if err := l.flow.Check(); err != nil && settings.Cluster {
		return listing, fmt.Errorf("its records travel between machines as bytes: %w", err)
	}
	var spec []byte
	record := l.flow.NewRecord()
	ship := record.In(func() bool { spec, err = record.Append(spec); return err == nil })
	versioned := settings.Resume && l.flow.Check() == nil
	size := max(1, min(int(settings.SplitSize/assumedRecordSize), l.len/(splitsPerWorker*lo.Ternary(versioned, 16, settings.Workers))))
	for start := 0; start < l.len; start += size {
		end := min(start+size, l.len)
		spec = binary.AppendUvarint(binary.AppendUvarint(nil, uint64(start)), uint64(end))
		split, shipped := Split{Spec: spec}, settings.Cluster || versioned
		for i := start; shipped && i < end; i++ {
			shipped = l.emit(i, ship)
		}
		switch {
		case settings.Cluster && !shipped:
			return listing, err
		case settings.Cluster:
			split.Spec = spec
		case shipped:
			split.Version = memo.Name(string(spec))
		}
		listing.Splits = append(listing.Splits, split)
	}
	return listing, nil
}

func (l literal) chain() *untypedChain {
	return fromInput(l, l.flow, func(w *exec.Worker, op *plan.Op, next any) any {
		record, counts := l.flow.NewRecord(), w.Counts(op)
		passShipped := record.Out(next)
		return func(task exec.Task) {
			start, n := binary.Uvarint(task.Spec)
			end, m := binary.Uvarint(task.Spec[n:])
			shipped := task.Spec[n+m:]
			for i, more := int(start), true; more && i < int(end); i++ {
				counts.Records++
				if !w.Config().Cluster {
					more = l.emit(i, next)
					continue
				}
				var err error
				shipped, err = record.Decode(shipped)
				if err != nil {
					w.Fail(op, err)
					return
				}
				more = passShipped()
			}
		}
	})
}
