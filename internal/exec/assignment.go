package exec

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// TaskMemory is the default budget on a cluster, where each task has its own.
const TaskMemory = 512 << 20

// Fallback is the Runner, if any, of executions that name none. A process that a
// cluster started sets it before main begins, so as not to repeat the driver's writes.
var Fallback Runner

// An Assignment is neighbouring tasks of one stage, which one process runs.
type Assignment struct {
	Stage int
	Tasks []Task
	// Parts is how many parts the stage's outputs have in all.
	Parts int
	// Staging is where each output's attempts go, by op ID.
	Staging map[int]string
}

// An Outcome is all that an assignment leaves, but for its shuffles' records. Its maps are by op ID.
type Outcome struct {
	Ops      map[int]OpProgress
	Attempts map[int][]Attempt
	// Buffered counts a buffer's records, for each of the assignment's tasks.
	Buffered map[int][]int64
	Counters map[string]int64
	Groups   []Group
	// Limited reports that a limit ended the stage.
	Limited bool
}

// Splits returns what an Input listed, within [Run.Transact].
func (r *Run) Splits(input *plan.Op) []Split { return r.states[input.ID].splits }

// Buffered returns, by task, the counts of a buffer's records that the run has absorbed.
func (r *Run) Buffered(buffer *plan.Op) []int64 { return r.states[buffer.ID].buffered }

// Assign returns the assignment of some tasks, within [Run.Transact].
func (r *Run) Assign(stage *plan.Stage, tasks []Task, parts int) Assignment {
	staging := lo.SliceToMap(stage.Sinks(), func(op *plan.Op) (int, string) { return op.ID, r.states[op.ID].staging })
	return Assignment{Stage: stage.ID, Tasks: tasks, Parts: parts, Staging: staging}
}

// Detach returns an empty run of the same plan, for one assignment. It must be closed.
func (r *Run) Detach(settings Settings, tuning Tuning) *Run {
	config := Config{Settings: settings, Tuning: tuning, Logger: r.Logger}
	config.Workers = int(clamp(int64(config.Workers), 1, config.Memory/config.WorkerMemory))
	return &Run{
		Config: config, Plan: r.Plan, pool: shuffle.NewPool(config.poolMemory()),
		states: make([]opState, len(r.Plan.Ops)), progress: newProgress(r.Plan),
	}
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

// Sides returns the Side ops whose values a stage needs.
func Sides(stage *plan.Stage) []*plan.Op {
	return lo.Uniq(lo.FlatMap(stage.Ops, func(op *plan.Op, _ int) []*plan.Op { return op.Sides }))
}

// Perform runs an assignment in a detached run, which has imported the stores of
// the stage's sides and sources. The stores that it writes are left for [Run.Export].
func (r *Run) Perform(ctx context.Context, a Assignment) (Outcome, error) {
	stage := r.Plan.Stages[a.Stage]
	for _, side := range Sides(stage) {
		if err := r.RunStage(ctx, side.Stage); err != nil {
			return Outcome{}, err
		}
	}
	for id, staging := range a.Staging {
		r.states[id].staging = staging
	}
	err := r.prepareSources(ctx, stage)
	if err == nil {
		err = r.RunTasks(ctx, stage, a.Tasks, a.Parts)
	}
	for _, op := range r.Plan.Ops {
		if op.Stage != stage {
			r.free(op)
		}
	}
	return r.outcome(stage, a), err
}

func (r *Run) outcome(stage *plan.Stage, a Assignment) Outcome {
	progress := r.Progress()
	o := Outcome{
		Ops: map[int]OpProgress{}, Attempts: map[int][]Attempt{}, Buffered: map[int][]int64{},
		Counters: progress.Counters, Groups: progress.Stages[stage.ID].Groups, Limited: r.limited.Load(),
	}
	for _, op := range stage.Ops {
		state := &r.states[op.ID]
		o.Ops[op.ID], o.Attempts[op.ID] = progress.Ops[op.ID], state.attempts
		if len(state.buffered) > 0 {
			o.Buffered[op.ID] = slices.Clone(state.buffered[a.Tasks[0].Index:])
		}
	}
	return o
}

// Absorb counts the outcome of one of a stage's assignments, which come in order.
func (r *Run) Absorb(stage *plan.Stage, o Outcome) {
	for _, op := range stage.Ops {
		state := &r.states[op.ID]
		state.attempts = append(state.attempts, o.Attempts[op.ID]...)
		state.buffered = append(state.buffered, o.Buffered[op.ID]...)
	}
	r.Update(func(p *Progress) {
		for id, counts := range o.Ops {
			p.Ops[id].Add(counts)
		}
		for name, n := range o.Counters {
			p.Counters[name] += n
		}
		p.Stages[stage.ID].AddGroups(o.Groups)
	})
}

// Blame returns err as op's error.
func Blame(op *plan.Op, err error) error { return &stepError{label: op.Label, err: err} }
