package exec

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// prepareSources makes the stores that a stage reads fit its memory.
func (r *Run) prepareSources(ctx context.Context, stage *plan.Stage) error {
	var stop atomic.Bool
	defer context.AfterFunc(ctx, func() { stop.Store(true) })()
	for _, source := range stage.Sources {
		var err error
		for _, in := range source.In {
			if err == nil {
				err = r.Store(ctx, in).Compact(r.readMemory(len(stage.Reads())), r.stageWorkers(), &stop)
			}
			r.noteStore(in)
		}
		if err == nil && ImplOf(source).Open != nil {
			err = r.openSide(ctx, source, &stop)
		}
		if err != nil {
			return Blame(source, err)
		}
	}
	return nil
}

// openSide makes a side's empty value. A broadcast side must fit, and all others share half of the pool.
func (r *Run) openSide(ctx context.Context, side *plan.Op, stop *atomic.Bool) (err error) {
	state, store := &r.states[side.ID], r.Store(ctx, side.In[0])
	// reserve evicts resident runs if they are in its way.
	reserve := func(need int64, needed bool) bool {
		for next := 0; !r.pool.Reserve(need); next++ {
			if next == len(r.states) && needed && r.pool.Insist(need) {
				break
			}
			if next == len(r.states) || need > r.poolMemory() || err != nil {
				return false
			}
			if resident := r.states[next].store; resident != nil {
				err = resident.Evict(r.stageWorkers(), stop)
				r.noteStore(r.Plan.Ops[next])
			}
		}
		state.reserved += need
		return true
	}
	paid := side.Broadcasts
	if paid {
		if need := ImplOf(side).Reserve(store.Stats()); !reserve(need, true) {
			return cmp.Or(err, SideTooLarge(need, r.Memory))
		}
	}
	var openErr error
	state.side, state.freeSide, openErr = ImplOf(side).Open(store, r.stageWorkers(), func(need int64) bool {
		if paid {
			paid = false
			return true
		}
		// A broadcast side's filter is small, and is not counted, lest it take the room of another side.
		if side.Broadcasts {
			return need <= r.poolMemory()/64
		}
		granted := r.optional+need <= r.poolMemory()/2/int64(r.others+1) && reserve(need, false)
		r.optional += lo.Ternary(granted, need, 0)
		return granted
	})
	return cmp.Or(err, openErr, store.Compact(r.readMemory(1), r.stageWorkers(), stop))
}

// SideTooLarge is the error for a broadcast side that needs more than its share of the budget.
func SideTooLarge(need, budget int64) error {
	return fmt.Errorf("the small side needs %s, and does not fit: broadcast sides share half of the memory budget of %s; raise the budget, or use a join that shuffles",
		humanize.IBytes(uint64(need)), humanize.IBytes(uint64(budget)))
}

// noteStore copies a Shuffle's counts into the run's progress.
func (r *Run) noteStore(op *plan.Op) {
	store := r.states[op.ID].store
	if store == nil {
		return
	}
	stats := store.Stats()
	r.Update(func(p *Progress) {
		o := &p.Ops[op.ID]
		o.Sorted, o.Spills, o.SpilledBytes = stats.Sorted, stats.Spills, stats.SpilledBytes
	})
}

// tasks divides a stage, whose sources are ready.
func (r *Run) tasks(ctx context.Context, stage *plan.Stage) (tasks []Task) {
	for i, source := range stage.Sources {
		first := len(tasks)
		switch {
		case source.Kind == plan.Input:
			tasks = append(tasks, r.Port(source).Tasks...)
		case source.Kind == plan.Side && ImplOf(source).Open == nil:
			tasks = append(tasks, Task{})
		case source.Parts > 1:
			tasks = inParts(r.sameRanges(ctx, source), r.Ruler(source).Parts())
		default:
			ruler := r.Ruler(source)
			for _, keys := range ruler.Align(r.sameRanges(ctx, source)) {
				tasks = append(tasks, ruler.Tasks(keys)...)
			}
		}
		for j := first; j < len(tasks); j++ {
			tasks[j].Index, tasks[j].Source = j, i
		}
	}
	return tasks
}

// ranges cuts a Gather's stores: small enough to share out and to fit the
// reorder window, and large enough that seeking every run is a small part of each.
func (r *Run) ranges(ctx context.Context, source *plan.Op) []shuffle.Range {
	var samples []shuffle.Sample
	var seek int64
	for _, in := range source.In {
		store := r.Store(ctx, in)
		samples, seek = append(samples, store.Samples()...), seek+store.SeekWeight()
	}
	weight := r.RangeWeight
	if weight == 0 {
		total := lo.SumBy(samples, func(s shuffle.Sample) int64 { return s.Weight })
		weight = min(total/int64(16*r.stageWorkers()), max(2<<20, 16*seek), int64(r.sinkMemory(len(source.Stage.Sinks()))/2))
		weight = max(weight, 2*seek)
	}
	return shuffle.Cut(samples, weight)
}
