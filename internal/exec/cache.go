package exec

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/thence/thence/internal/files/memo"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A Cache is a shuffle that one execution fills, and later ones read.
type Cache struct {
	// Counts are those of the shuffle.
	Counts OpProgress
	name   string

	mu      sync.Mutex
	records CachedRecords
}

// CachedRecords are a [shuffle.Kept], or a cluster's like of one.
type CachedRecords interface{ Close() }

// Fill gives a shuffle's cache its records.
func (r *Run) Fill(op *plan.Op, records CachedRecords) {
	c, counts := ImplOf(op).Cache, r.Progress().Ops[op.ID]
	c.Counts, c.records = OpProgress{Records: counts.Records, Bytes: counts.Bytes}, records
	if r.resumer != nil {
		// A buffer's keys show how its tasks were cut, and its readers' tasks are named by ranges of them.
		c.name = nameOfAll(r.resumer.resultOf(op), memo.Name(r.Buffered(op)))
	}
}

// Release frees the records, once the executions that have begun to read them have ended.
func (c *Cache) Release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.records != nil {
		c.records.Close()
		c.records = nil
	}
}

// BorrowCaches calls borrow for each cache that the run reads, which is not released meanwhile.
func (r *Run) BorrowCaches[R CachedRecords](borrow func(op *plan.Op, records R)) error {
	for _, op := range r.Plan.Ops {
		if !op.Cached || op.Kind != plan.Shuffle {
			continue
		}
		c := ImplOf(op).Cache
		c.mu.Lock()
		records, here := c.records.(R)
		released := c.records == nil
		if here {
			borrow(op, records)
		}
		c.mu.Unlock()
		if released {
			return Blame(op, errors.New("its records have been released"))
		} else if !here {
			return Blame(op, errors.New("records that were cached on a cluster can be read only there, and others only on this machine: give both executions the same options"))
		}
		r.Update(func(p *Progress) { p.Ops[op.ID], p.Ops[op.In[0].ID] = c.Counts, c.Counts })
	}
	return nil
}

// fillCaches keeps the shuffles that later executions will read, in few enough runs for a join.
func (r *Run) fillCaches(ctx context.Context) error {
	var stop atomic.Bool
	defer context.AfterFunc(ctx, func() { stop.Store(true) })()
	for _, op := range r.Plan.Ops {
		if !op.Caches {
			continue
		}
		store := r.Store(ctx, op)
		var kept *shuffle.Kept
		err := store.Compact(r.readMemory(2), r.stageWorkers(), &stop)
		if err == nil {
			kept, err = store.Keep(r.stageWorkers(), &stop)
		}
		if err != nil {
			return Blame(op, err)
		}
		r.noteStore(op)
		r.states[op.ID].store = nil
		r.Fill(op, kept)
	}
	return nil
}
