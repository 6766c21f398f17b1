package exec

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thence/thence/internal/files/memo"
	"github.com/thence/thence/internal/plan"
)

// After a task fails, earlier ones may go on for so long: if one of them fails
// too, its error is the one that a single worker would have met.
const earlierErrorGrace = 500 * time.Millisecond

// afterTasks is the place in the order of a worker that has no task in hand.
const afterTasks = math.MaxInt

// A stageRun is one stage while it runs.
type stageRun struct {
	run     *Run
	stage   *plan.Stage
	tasks   []Task
	claimed atomic.Int64
	// oversized is the size of such a record, until a task has had none.
	oversized atomic.Int64
	workers   []*Worker
	windows   map[*plan.Op]*reorderWindow
	cancel    context.CancelFunc
	// entries are where each task is kept, if any is. perTask is an op that has used a per-task side.
	entries []memo.Key
	perTask atomic.Pointer[plan.Op]

	mu       sync.Mutex
	err      error
	failedAt int
	grace    *time.Timer
	ended    bool
}

// Track times, logs and checks a stage, which work runs, on this machine or elsewhere.
func (r *Run) Track(ctx context.Context, stage *plan.Stage, work func() error) error {
	start := time.Now()
	r.Update(func(p *Progress) {
		p.Stages[stage.ID].Start = start
		for _, in := range stage.Reads() {
			p.Stages[stage.ID].BytesExpected += p.Ops[in.ID].Bytes
		}
	})
	r.Logger.DebugContext(ctx, "stage started", "stage", stage.Name())
	r.limited.Store(false)
	err := work()
	for _, source := range stage.Sources {
		if check := r.Port(source).Check; check != nil && err == nil && !r.limited.Load() {
			var notes []string
			r.Update(func(p *Progress) { notes = slices.Sorted(maps.Keys(p.Ops[source.ID].Notes)) })
			err = Guard(source.Label, func() error { return check(notes) })
		}
	}
	r.Update(func(p *Progress) { p.Stages[stage.ID].End, p.Stages[stage.ID].Succeeded = time.Now(), err == nil })
	if err == nil {
		r.Logger.InfoContext(ctx, "stage finished", "stage", stage.Name(), "time", time.Since(start))
	}
	return err
}

// runStage runs all of one stage on this machine.
func (r *Run) runStage(ctx context.Context, stage *plan.Stage) error {
	return r.Track(ctx, stage, func() error {
		err := r.runSources(ctx, stage)
		for i, fallback := range stage.Fallbacks {
			if err == nil && r.Store(ctx, fallback.StandsIn.Overflow()).Stats().Records > 0 {
				err = r.runSources(ctx, stage.Fallback(i))
			}
		}
		return err
	})
}

func (r *Run) runSources(ctx context.Context, stage *plan.Stage) error {
	r.others = r.account.Sharers() - 1
	if err := r.prepareSources(ctx, stage); err != nil {
		return err
	}
	tasks := r.tasks(ctx, stage)
	r.Update(func(p *Progress) { p.Stages[stage.ID].Tasks += len(tasks) })
	return r.runTasks(ctx, stage, tasks, max(stage.Sources[0].Parts, 1))
}

// runTasks runs tasks of a stage, given in order, whose outputs have so many parts in all.
func (r *Run) runTasks(ctx context.Context, stage *plan.Stage, tasks []Task, parts int) error {
	stageCtx, cancel := context.WithCancel(r.account.Context(ctx, nil))
	defer cancel()
	s := &stageRun{run: r, stage: stage, tasks: tasks, windows: map[*plan.Op]*reorderWindow{}, cancel: cancel}
	if r.resumer != nil {
		r.nameStage(stage) // An earlier stage may have lost its name.
		s.entries = r.entriesOf(stage, tasks)
	}
	workers := clamp(len(tasks), 1, r.stageWorkers())
	if stage.Serial {
		workers = 1
	}
	if each := wideVariables(stage); each > 0 {
		room, variables := r.Memory/int64(r.others+1)/4, r.account.Hold(0)
		workers = int(clamp(room/each, 1, int64(workers)))
		variables.Force(min(int64(workers)*each, room))
		defer variables.Release()
	}
	for _, op := range stage.Sinks() {
		if op.Kind == plan.Shuffle {
			r.Store(ctx, op)
			if op.Buffers && len(tasks) > 0 {
				r.states[op.ID].buffered = make([]int64, tasks[len(tasks)-1].Index+1)
				r.states[op.ID].kept = make([]any, len(r.states[op.ID].buffered))
			}
		} else if ImplOf(op).Create != nil {
			s.windows[op] = newReorderWindow(stageCtx, s, op, parts, workers)
		}
	}
	for range workers {
		s.workers = append(s.workers, newWorker(stageCtx, s))
	}
	var running sync.WaitGroup
	for _, w := range s.workers {
		running.Go(w.work)
	}
	running.Wait()
	s.mu.Lock()
	s.ended = true
	s.mu.Unlock()
	if op := s.perTask.Load(); op != nil && r.resumer != nil {
		r.resumer.stages[stage.ID] = ""
		r.cannotReuse(op.Name() + " uses a per-task side")
	}
	return s.finish(ctx)
}

func (s *stageRun) finish(ctx context.Context) error {
	if s.grace != nil {
		s.grace.Stop()
	}
	if ctx.Err() != nil {
		s.err = Cancellation(ctx)
	}
	for _, op := range s.stage.Sinks() {
		if s.err != nil {
			s.cancel()
		}
		s.run.noteStore(op)
		if window := s.windows[op]; window != nil {
			if err := window.close(); s.err == nil {
				s.err = err
			}
			s.run.Port(op).Attempts = window.attempts
		}
	}
	return s.err
}

// fail records the failure of the task at a place in the order, and stops those after it. It reports whether it came in time.
func (s *stageRun) fail(at int, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || s.err != nil && s.failedAt <= at {
		return !s.ended
	}
	s.err, s.failedAt = err, at
	s.claimed.Store(int64(len(s.tasks)))
	for _, w := range s.workers {
		if at == afterTasks || int(w.position.Load()) >= at {
			w.halt()
		}
	}
	if s.grace == nil {
		s.grace = time.AfterFunc(earlierErrorGrace, s.cancel)
	}
	return true
}

func (s *stageRun) failed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err != nil
}
