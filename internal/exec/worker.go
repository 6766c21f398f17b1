package exec

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A Worker runs tasks of one stage on one goroutine.
//
// Errors do not travel through the functions that pass records on. Whoever
// meets one tells the worker and returns false, which ends the task.
type Worker struct {
	// Context ends when the worker should stop.
	Context context.Context
	// Task is the task in hand.
	Task Task
	// Place is where the current record came from, or zero after a shuffle.
	Place Place
	// Counters are the user's, for the task in hand.
	Counters map[string]int64

	stageRun *stageRun
	stop     atomic.Bool
	cancel   context.CancelFunc
	// position is the index in stageRun.tasks of the task in hand.
	position atomic.Int64
	// reached are the limits that have ended the stage.
	reached []*plan.Op

	shift
	notes  map[*plan.Op]*int
	counts map[*plan.Op]*OpProgress
	// counted are the ops with counts, but for sources, each of which counts only in its own tasks.
	counted []opCounts
	// current takes the blame for a panic that no op has claimed.
	current *plan.Op
	// taskValues are open, newest first, and opening is about to be.
	taskValues []*taskValue
	opening    *taskValue

	_ [128]byte // Keeps the fields that change with every record off another worker's cache lines.
}

// A shift is one binding of a stage's steps. It lasts until the tasks run out, or one has had an
// oversized record: a new shift then leaves behind all the buffers that the record made grow.
// Where tasks are kept for the next run, each has a shift of its own.
type shift struct {
	// LastFilter is the filter that was bound last.
	LastFilter Filter

	fed                                       map[*plan.Op]any
	drainers, taskEnders, finishers, cleanups []hook
	gates                                     []*Gate
	draft                                     *draft
	admission
}

// A Filter is a bound Step in its parts, each a func(K, V) bool, for an input that runs them in its own loop.
type Filter struct {
	Op               *plan.Op
	Step, Keep, Next any
}

type opCounts struct {
	op     *plan.Op
	counts *OpProgress
}

type hook struct {
	op *plan.Op
	f  func()
}

func newWorker(ctx context.Context, s *stageRun) *Worker {
	w := &Worker{
		stageRun: s, Counters: map[string]int64{}, current: s.stage.Sources[0],
		notes: map[*plan.Op]*int{}, counts: map[*plan.Op]*OpProgress{},
	}
	w.Context, w.cancel = context.WithCancel(s.run.account.Context(ctx, w.isFirst))
	w.position.Store(afterTasks)
	return w
}

func (w *Worker) work() {
	defer w.cancel()
	defer context.AfterFunc(w.Context, w.halt)()
	defer w.halt() // A function may have kept a way to pass records on.
	defer func() { w.shift = shift{} }()
	for w.runShift() {
	}
}

// runShift reports whether tasks are left.
func (w *Worker) runShift() (more bool) {
	w.shift = shift{fed: map[*plan.Op]any{}, admission: w.newAdmission()}
	defer w.ordinary.Release()
	defer w.oversized.Release()
	defer w.Publish()
	defer w.cleanUp()
	defer w.endTaskValues()
	w.guard(func() { more = w.runTasks() })
	return more && w.Live()
}

// guard makes a panic or Goexit in f the failure of the current op.
func (w *Worker) guard(f func()) {
	returned := false
	defer func() {
		if !returned {
			w.Panicked(w.current, recover(), "")
		}
	}()
	f()
	returned = true
}

// cleanUp calls the cleanups, last first, whatever any of them does.
func (w *Worker) cleanUp() {
	for _, gate := range w.gates {
		for gate.depth > 0 {
			gate.Close()
		}
	}
	for _, h := range w.cleanups {
		defer w.guard(func() { w.current = h.op; h.f() })
	}
}

func (w *Worker) call(hooks []hook) {
	for _, h := range hooks {
		if w.Live() {
			w.current = h.op
			h.f()
		}
	}
}

func (w *Worker) runTasks() (more bool) {
	s := w.stageRun
	if s.entries == nil {
		lo.ForEach(s.stage.Sources, func(source *plan.Op, _ int) { w.bind(source) })
	}
	w.resume()
	for w.Live() && w.reached == nil && !more {
		position := s.claimed.Add(1) - 1
		if position >= int64(len(s.tasks)) {
			break
		}
		w.moveTo(position)
		w.Task = s.tasks[position]
		source := s.stage.Sources[w.Task.Source]
		w.current = source
		if s.entries != nil && w.reuse() {
			continue
		}
		run := w.bind(source).(func(Task))
		w.current = source
		// A task that waited only once it had met such a record would hold that meanwhile.
		if size := s.oversized.Load(); size > 0 {
			w.reserveCopies(size)
		}
		if w.Live() {
			run(w.Task)
		}
		w.Place = Place{}
		w.endTaskValues()
		w.call(w.drainers)
		w.call(w.taskEnders)
		w.Publish()
		if !w.metOversized && w.oversized.Size() > 0 {
			s.oversized.Store(0)
			w.oversized.Release()
		}
		more = w.metOversized && !s.stage.Serial || s.entries != nil
	}
	if !more {
		w.moveTo(afterTasks)
	}
	if !s.failed() {
		w.call(w.finishers)
		if w.draft != nil && w.Live() {
			w.save()
		}
	}
	return more
}

func (w *Worker) moveTo(position int64) {
	w.position.Store(position)
	w.stageRun.run.account.Wake()
}

// isFirst reports whether no other worker has an earlier task in hand.
func (w *Worker) isFirst() bool {
	return w.Config().NeverWait || !slices.ContainsFunc(w.stageRun.workers, func(other *Worker) bool { return other.position.Load() < w.position.Load() })
}

// bind returns the function that feeds op, having bound all that op feeds.
func (w *Worker) bind(op *plan.Op) any {
	if fed, ok := w.fed[op]; ok {
		return fed
	}
	var next any
	if from := cmp.Or(op.StandsIn, op); !op.IsSink() && op.Kind != plan.Side {
		next = w.fork(op, op.Flow, from.Out)
		if len(from.Out) == 1 {
			w.shedAlong(op, from.Out[0])
		}
		if from.Tapped {
			next = op.Flow.Tap(&w.Counts(from).Passed, next, func(f func()) { w.AtShed(op, f) })
		}
	}
	if bind := ImplOf(op).Bind; bind != nil {
		w.current = op
		next = bind(w, op, next)
	}
	w.fed[op] = next
	return next
}

func (w *Worker) fork(from *plan.Op, flow plan.Flow, ops []*plan.Op) any {
	if len(ops) == 1 {
		return w.bind(ops[0])
	}
	return flow.Fork(w.afterBranch(ops), lo.Map(ops, func(op *plan.Op, _ int) any { return w.bind(op) }), func(f func()) { w.AtShed(from, f) })
}

// Live reports whether the task should go on.
func (w *Worker) Live() bool { return !w.stop.Load() }

// Ended reports whether the worker's stage has. Unlike most methods, it is for any goroutine.
func (w *Worker) Ended() bool {
	if w.Live() {
		return false
	}
	w.stageRun.mu.Lock()
	defer w.stageRun.mu.Unlock()
	return w.stageRun.ended
}

// StopFlag is set when Live turns false.
func (w *Worker) StopFlag() *atomic.Bool { return &w.stop }

func (w *Worker) halt() {
	w.cancel()
	w.stop.Store(true)
}

// StopAtLimit ends a serial stage, as a success. Failures in the rest of the task do not count.
func (w *Worker) StopAtLimit(limit *plan.Op) {
	w.reached = append(w.reached, limit)
	w.stageRun.run.limited.Store(true)
	w.stop.Store(true)
}

// PastLimit reports whether op feeds a limit that has had enough.
func (w *Worker) PastLimit(op *plan.Op) bool {
	// Nothing forks before a limit.
	return slices.Contains(w.reached, op) || w.reached != nil && len(op.Out) == 1 && w.PastLimit(op.Out[0])
}

// resume lets a worker that has stopped at a limit finish its work.
func (w *Worker) resume() {
	if w.reached != nil {
		w.stop.Store(false)
		if w.Context.Err() != nil {
			w.stop.Store(true)
		}
	}
}

// AtDrain has f pass on the records that op holds back, before each task ends. Ops are
// bound from downstream up, and drained from upstream down.
func (w *Worker) AtDrain(op *plan.Op, f func()) {
	w.drainers = slices.Insert(w.drainers, 0, hook{op, f})
}

// Overflow returns the function that takes a hash join's records to their shuffle.
func (w *Worker) Overflow(op *plan.Op) any {
	defer func(current *plan.Op) { w.current = current }(w.current)
	return w.bind(op.Overflow())
}

// AtTaskEnd has f called after each task that succeeds.
func (w *Worker) AtTaskEnd(op *plan.Op, f func()) { w.taskEnders = append(w.taskEnders, hook{op, f}) }

// AtFinish has f called after the worker's last task, if the stage has not failed.
func (w *Worker) AtFinish(op *plan.Op, f func()) { w.finishers = append(w.finishers, hook{op, f}) }

// AtExit has f called when the worker ends, however it does.
func (w *Worker) AtExit(op *plan.Op, f func()) { w.cleanups = append(w.cleanups, hook{op, f}) }

// Counts returns the worker's own counts for op, which Publish adds to the run's.
//
//go:noinline
func (w *Worker) Counts(op *plan.Op) *OpProgress {
	if w.counts[op] == nil {
		w.counts[op] = new(OpProgress)
		if !op.IsSource() {
			w.counted = append(w.counted, opCounts{op, w.counts[op]})
		}
	}
	return w.counts[op]
}

// Publish moves the worker's counts to the run's progress.
func (w *Worker) Publish() {
	source := w.stageRun.stage.Sources[w.Task.Source]
	for _, op := range source.Shares {
		w.Counts(op).Passed += w.Counts(op.Teller).takenBy(op.Teller)
	}
	w.stageRun.run.Update(func(p *Progress) {
		move := func(op *plan.Op, counts *OpProgress) {
			p.Ops[op.ID].Add(*counts)
			w.draft.count(op, *counts)
			*counts = OpProgress{}
		}
		move(source, w.Counts(source))
		for _, c := range w.counted {
			// Most steps of a wide union have had no part in the task.
			if n := c.counts; n.Taken|n.Passed|n.Trapped|n.Matched[0]|n.Matched[1] != 0 || c.op.IsSink() {
				move(c.op, c.counts)
			}
		}
		for name, n := range w.Counters {
			p.Counters[name] += n
			if w.draft != nil {
				w.draft.Counters[name] += n
			}
		}
		clear(w.Counters)
	})
}

// Config returns the run's configuration.
func (w *Worker) Config() *Config { return &w.stageRun.run.Config }

// Note returns a number that op's next shift will find as this one leaves it.
func (w *Worker) Note(op *plan.Op) *int {
	w.notes[op] = cmp.Or(w.notes[op], new(int))
	return w.notes[op]
}

// Workers is how many run the stage.
func (w *Worker) Workers() int { return len(w.stageRun.workers) }

// Hold returns an empty hold in the budget, for a buffer with the given limit.
func (w *Worker) Hold(limit int) budget.Hold { return w.stageRun.run.account.Hold(limit) }

// SinkMemory is what the worker may hold for each of its stage's sinks.
func (w *Worker) SinkMemory() int { return w.Config().sinkMemory(len(w.stageRun.stage.Sinks())) }

func (w *Worker) state(op *plan.Op) *opState { return &w.stageRun.run.states[op.ID] }

// NewBuffer returns a buffer into a Shuffle's store, which lasts as long as the worker. The caller seals it.
func (w *Worker) NewBuffer(op *plan.Op, memory int) *shuffle.Buffer {
	store := w.state(op).store
	if w.draft != nil {
		store = w.draft.stores[op]
	}
	buffer := store.NewBuffer(memory, &w.stop)
	w.AtExit(op, buffer.Close)
	return buffer
}

// NewReader returns a reader of a Shuffle's store, which lasts as long as the worker.
func (w *Worker) NewReader(op *plan.Op) *shuffle.Reader {
	reader := w.state(op).store.NewReader(w.Config().readMemory(len(w.stageRun.stage.Reads())), &w.stop)
	stage := w.stageRun.stage
	mayFallBack := slices.ContainsFunc(stage.Fallbacks, func(join *plan.Op) bool { return slices.Contains(join.In, op) })
	reader.Last = !w.Config().Cluster && !mayFallBack && stage.ReadsOnce(op) && !w.stageRun.run.Plan.ReadAfter(op, stage.ID)
	reader.Admit(w.Admit)
	w.AtExit(op, reader.Close)
	return reader
}

// NewStore returns a store for the worker's own use, which the caller closes.
func (w *Worker) NewStore() *shuffle.Store {
	return shuffle.NewStore(w.Context, w.stageRun.run.storeConfig(), false)
}

// NoteBuffered records how many positions the task in hand has filled in a buffer.
func (w *Worker) NoteBuffered(op *plan.Op, n int64) { w.state(op).buffered[w.Task.Index] = n }

// Kept has a place for each task's records, for a buffer that cannot encode them.
func (w *Worker) Kept(op *plan.Op) []any { return w.state(op).kept }

// SetSide stores a Side's value, and what frees it, if anything.
func (w *Worker) SetSide(op *plan.Op, value any, free func()) {
	w.state(op).side, w.state(op).freeSide = value, free
}

// OwnSide returns the value that a Side's Open made.
func (w *Worker) OwnSide(op *plan.Op) any { return w.state(op).side }

// SideOf returns the value of an op's first side.
func (w *Worker) SideOf(op *plan.Op) any { return w.OwnSide(op.Sides[0]) }

// Threshold returns the key that all workers of a top-n shuffle share.
func (w *Worker) Threshold(op *plan.Op) *atomic.Pointer[[]byte] {
	// A task that is kept must owe nothing to others.
	return lo.Ternary(w.draft == nil, &w.state(op).threshold, new(atomic.Pointer[[]byte]))
}

// Side returns the value of a Side that op needs.
func (w *Worker) Side(op *plan.Op, side *plan.Node) (value any, needed bool) {
	i := slices.Index(op.Needs, side)
	if i < 0 {
		return nil, false
	}
	return w.state(op.Sides[i]).side, true
}
