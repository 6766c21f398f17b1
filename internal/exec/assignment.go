package exec

import (
	"context"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// An Assignment is neighbouring tasks of one stage, which one process runs.
type Assignment struct {
	Stage int
	Tasks []Task
	// Parts is how many parts the stage's outputs have in all.
	Parts int
	// Staging is where each output's attempts go, by op ID.
	Staging map[int]string
}

// An Outcome is all that an assignment leaves, but for its shuffles' records.
type Outcome struct {
	// Ops are in the order of the stage's.
	Ops      []opOutcome
	Counters map[string]int64
	// Limited reports that a limit ended the stage.
	Limited bool
}

type opOutcome struct {
	Counts   OpProgress
	Attempts []string
	// Buffered counts a buffer's records, for each of the assignment's tasks.
	Buffered []int64
}

// Buffered returns, by task, the counts of a buffer's records that the run has absorbed.
func (r *Run) Buffered(buffer *plan.Op) []int64 { return r.states[buffer.ID].buffered }

// Assign returns the assignment of some tasks, within [Run.Transact].
func (r *Run) Assign(stage *plan.Stage, tasks []Task, parts int) Assignment {
	staging := lo.SliceToMap(stage.Sinks(), func(op *plan.Op) (int, string) { return op.ID, r.Port(op).Staging })
	return Assignment{Stage: stage.ID, Tasks: tasks, Parts: parts, Staging: staging}
}

// Detach returns an empty run of the same plan, for one assignment, with at most so many workers. It must be closed.
func (r *Run) Detach(portable Portable, workers int) *Run {
	config := r.Config
	config.Portable, config.shared = portable, nil
	config.Workers = workers
	config.fitWorkers()
	return newRun(config, r.Plan)
}

// Import has fill add records, in the order of their tasks, to a Shuffle's store.
func (r *Run) Import(ctx context.Context, op *plan.Op, fill func(*shuffle.Buffer) error) error {
	var stop atomic.Bool
	defer context.AfterFunc(ctx, func() { stop.Store(true) })()
	buffer := r.Store(ctx, op).NewBuffer(r.sinkMemory(1), &stop)
	defer buffer.Close()
	if err := fill(buffer); err != nil {
		return err
	}
	return buffer.Seal()
}

// Supply has fill import each range of a Shuffle when a task comes to it. The run must have one worker.
func (r *Run) Supply(ctx context.Context, op *plan.Op, fill func(shuffle.Range) error) {
	r.Store(ctx, op).Supply(r.readMemory(1), fill)
}

// Export has drain read all of a Shuffle's store, in order, and then frees the store.
func (r *Run) Export(ctx context.Context, op *plan.Op, drain func(*shuffle.Reader, shuffle.Stats) error) error {
	var stop atomic.Bool
	defer context.AfterFunc(ctx, func() { stop.Store(true) })()
	defer r.free(op)
	store := r.Store(ctx, op)
	if err := store.Compact(r.workerMemory(), r.Workers, &stop); err != nil {
		return err
	}
	reader := store.NewReader(r.workerMemory(), &stop)
	defer reader.Close()
	reader.Seek(shuffle.Range{})
	if err := drain(reader, store.Stats()); err != nil {
		return err
	}
	return reader.Err()
}

// Perform runs an assignment in a detached run, which has imported the stores of
// the stage's sides and sources. The stores that it writes are left for [Run.Export].
func (r *Run) Perform(ctx context.Context, a Assignment) (Outcome, error) {
	stage := r.Plan.Stages[a.Stage]
	for _, side := range stage.Sides() {
		if err := r.runStage(ctx, side.Stage); err != nil {
			return Outcome{}, err
		}
	}
	for id, staging := range a.Staging {
		r.states[id].Staging = staging
	}
	err := r.prepareSources(ctx, stage)
	if err == nil {
		err = r.runTasks(ctx, stage, a.Tasks, a.Parts)
	}
	progress := r.Progress()
	outcome := Outcome{Counters: progress.Counters, Limited: r.limited.Load()}
	for _, op := range r.Plan.Ops {
		if op.Stage != stage {
			r.free(op)
			continue
		}
		buffered := r.Buffered(op)
		if len(buffered) > 0 {
			buffered = buffered[a.Tasks[0].Index:]
		}
		outcome.Ops = append(outcome.Ops, opOutcome{progress.Ops[op.ID], r.Port(op).Attempts, buffered})
	}
	return outcome, err
}

// Absorb counts the outcome of one of a stage's assignments, which come in order.
func (r *Run) Absorb(stage *plan.Stage, outcome Outcome) {
	r.limited.Store(r.limited.Load() || outcome.Limited)
	r.Update(func(p *Progress) {
		for i, o := range outcome.Ops {
			id := stage.Ops[i].ID
			state := &r.states[id]
			state.Attempts, state.buffered = append(state.Attempts, o.Attempts...), append(state.buffered, o.Buffered...)
			p.Ops[id].Add(o.Counts)
		}
		for name, n := range outcome.Counters {
			p.Counters[name] += n
		}
	})
}
