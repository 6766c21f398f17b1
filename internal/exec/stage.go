package exec

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thence/thence/internal/plan"
)

// After a task fails, earlier ones may go on for so long: if one of them fails
// too, its error is the one that a single worker would have met.
const earlierErrorGrace = 500 * time.Millisecond

// afterTasks is the place in the order of a worker that has no task in hand.
const afterTasks = math.MaxInt

// A pass is one stage while it runs.
type pass struct {
	run     *Run
	stage   *plan.Stage
	tasks   []Task
	claimed atomic.Int64
	workers []*Worker
	windows map[*plan.Op]*window
	cancel  context.CancelFunc

	mu       sync.Mutex
	err      error
	failedAt int
	grace    *time.Timer
}

// Track times and logs a stage, which work runs, on this machine or elsewhere.
func (r *Run) Track(ctx context.Context, stage *plan.Stage, work func() error) error {
	start := time.Now()
	r.Update(func(p *Progress) {
		p.Stages[stage.ID].Start = start
		for _, in := range stage.Reads() {
			p.Stages[stage.ID].BytesExpected += p.Ops[in.ID].Bytes
		}
	})
	r.Logger.DebugContext(ctx, "stage started", "stage", stage.Name())
	err := work()
	r.Update(func(p *Progress) { p.Stages[stage.ID].End = time.Now() })
	if err == nil {
		r.Logger.InfoContext(ctx, "stage finished", "stage", stage.Name(), "time", time.Since(start))
	}
	return err
}

// runStage runs all of one stage on this machine.
func (r *Run) runStage(ctx context.Context, stage *plan.Stage) error {
	return r.Track(ctx, stage, func() error {
		if err := r.prepareSources(ctx, stage); err != nil {
			return err
		}
		tasks := r.tasks(ctx, stage)
		r.Update(func(p *Progress) { p.Stages[stage.ID].Tasks = len(tasks) })
		return r.runTasks(ctx, stage, tasks, max(stage.Sources[0].Parts, 1))
	})
}

// runTasks runs tasks of a stage, given in order, whose outputs have so many parts in all.
func (r *Run) runTasks(ctx context.Context, stage *plan.Stage, tasks []Task, parts int) error {
	passCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := &pass{run: r, stage: stage, tasks: tasks, windows: map[*plan.Op]*window{}, cancel: cancel}
	workers := clamp(len(tasks), 1, r.Workers)
	if stage.Serial {
		workers = 1
	}
	for _, op := range stage.Sinks() {
		if op.Kind == plan.Shuffle {
			r.Store(ctx, op)
			if op.Buffers && len(tasks) > 0 {
				r.states[op.ID].buffered = make([]int64, tasks[len(tasks)-1].Index+1)
			}
		} else if ImplOf(op).Create != nil {
			p.windows[op] = newWindow(passCtx, p, op, parts, workers)
		}
	}
	for range workers {
		p.workers = append(p.workers, newWorker(passCtx, p))
	}
	var running sync.WaitGroup
	for _, w := range p.workers {
		running.Go(w.work)
	}
	running.Wait()
	return p.finish(ctx)
}

func (p *pass) finish(ctx context.Context) error {
	if p.grace != nil {
		p.grace.Stop()
	}
	if ctx.Err() != nil {
		p.err = Cancellation(ctx)
	}
	for _, op := range p.stage.Sinks() {
		if p.err != nil {
			p.cancel()
		}
		p.run.noteStore(op)
		if window := p.windows[op]; window != nil {
			if err := window.close(); p.err == nil {
				p.err = err
			}
			p.run.Port(op).Attempts = window.attempts
		}
	}
	return p.err
}

// fail records the failure of the task at a place in the order, and stops those after it.
func (p *pass) fail(at int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err != nil && p.failedAt <= at {
		return
	}
	p.err, p.failedAt = err, at
	p.claimed.Store(int64(len(p.tasks)))
	for _, w := range p.workers {
		if at == afterTasks || int(w.position.Load()) >= at {
			w.halt()
		}
	}
	if p.grace == nil {
		p.grace = time.AfterFunc(earlierErrorGrace, p.cancel)
	}
}

func (p *pass) failed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err != nil
}
