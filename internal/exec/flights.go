package exec

import (
	"context"
	"math"
	"reflect"
	"sync"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/mem/clone"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/plan"
)

// Calls say what a step does with each record. A record is a pointer to a struct of a key and a value.
type Calls struct {
	// Make is called for many records at once, on goroutines of their own.
	Make func(ctx context.Context, lane *Lane, record any, emit func(record any)) error
	// The rest are called by the worker, in the records' order: Begin, Pass for each record emitted, End with Make's error,
	// and Reject unless End reports success.
	Begin    func()
	Pass     func(record any)
	End      func(error) bool
	Reject   func(described string, cause error) bool
	Describe func(record any) string
}

// Flights are one task's calls, up to some number of them at once.
//
// Only the worker starts calls and passes on what they leave: records, counts and failures, all in
// the order of their records. So the job sees what it would if they were made one by one. Calls
// that have ended behind a slow one wait in the queue, and others start for as long as that has memory.
type Flights struct {
	worker *Worker
	op     *plan.Op
	calls  Calls
	// most bounds the calls that are running, and longest the queue.
	most, longest int
	ctx           context.Context
	cancel        context.CancelFunc
	goroutines    sync.WaitGroup

	mu sync.Mutex
	// progress wakes the worker, and room the calls that wait to emit.
	progress, room sync.Cond
	queue          []*flight
	idle           []*Lane
	running        int
	// held is the bytes of the queue's records.
	held int
	hold budget.Hold
	// mayFail is how many more calls can fail before the job must. Past that, none is started.
	mayFail int64
}

// A flight is one call. Its lane owns counters, err and fatal until it has ended.
type flight struct {
	record any
	place  Place
	// size is the bytes of record, and emittedSize those of emitted.
	size, emittedSize int
	emitted           []any
	// begun says that the worker has started to pass it on, and blocked that it waits for that.
	begun, blocked, ended bool
	counters              map[string]int64
	err                   error
	// fatal is a failure that no trap takes.
	fatal *stepError
}

// NewFlights returns op's calls, which are all of one task. None outlasts it.
func (w *Worker) NewFlights(op *plan.Op, most int, calls Calls) *Flights {
	f := &Flights{worker: w, op: op, calls: calls, most: most, longest: math.MaxInt}
	f.progress.L, f.room.L = &f.mu, &f.mu
	if op.Trapped {
		f.mayFail = op.TrapLimit
	}
	// Calls past a limit are wasted, so it keeps them from running far ahead.
	for next := op; len(next.Out) == 1 && next.Stage == op.Stage; next = next.Out[0] {
		if next.Kind == plan.Limit {
			f.longest = min(f.longest, max(most, int(min(next.Count, math.MaxInt32))))
		}
	}
	return f
}

// Start makes the call for a record, which nothing else refers to, once there is room. It reports whether to go on.
func (f *Flights) Start(record any) bool {
	const overhead = 256
	w := f.worker
	if f.ctx == nil {
		f.hold = w.Hold(int(clamp(w.Config().Memory/8, budget.Least, math.MaxInt32)))
		f.ctx, f.cancel = context.WithCancel(w.Context)
		context.AfterFunc(f.ctx, f.wake)
		w.AtTaskExit(f.op, f.land)
	}
	call := &flight{record: record, place: w.KeptPlace(f.op), size: overhead + footprint.Of(reflect.ValueOf(record), math.MaxInt32)}
	if !f.passUntil(func() bool {
		return len(f.queue) == 0 || f.running < f.most && len(f.queue) < f.longest && f.mayFail >= 0 && f.fits(call.size)
	}) {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var lane *Lane
	if n := len(f.idle); n > 0 {
		lane, f.idle = f.idle[n-1], f.idle[:n-1]
	} else {
		lane = &Lane{flights: f, cloner: clone.Cloner{Text: true}, values: map[any]any{}}
	}
	lane.flight, f.queue, f.held = call, append(f.queue, call), f.held+call.size
	f.running++
	f.goroutines.Go(func() { f.fly(lane, call) })
	return true
}

func (f *Flights) fits(more int) bool { return f.hold.Fits(budget.OnHeap(f.held + more)) }

func (f *Flights) fly(lane *Lane, call *flight) {
	gate, returned := &Gate{worker: f.worker, op: f.op}, false
	defer func() {
		if !returned {
			if failure := panicError(f.op.Label, recover()); call.fatal == nil {
				failure.record, call.fatal = f.calls.Describe(call.record), failure
			}
		}
		gate.Close()
		f.mu.Lock()
		defer f.mu.Unlock()
		if call.fatal != nil {
			f.mayFail = -1
		} else if call.err != nil {
			f.mayFail--
		}
		call.ended, f.idle = true, append(f.idle, lane)
		f.running--
		f.progress.Signal()
	}()
	gate.Open()
	call.err = f.calls.Make(f.ctx, lane, call.record, func(record any) {
		if gate.Enter() {
			defer gate.Leave()
			f.emit(call, record, &lane.cloner)
		}
	})
	returned = true
}

// emit keeps a copy of a record. With no memory left, it waits for the worker to take that, which it does at once from the first call.
func (f *Flights) emit(call *flight, record any, cloner *clone.Cloner) {
	const overhead = 32
	value := reflect.ValueOf(record).Elem()
	size := overhead + int(value.Type().Size()) + cloner.Detach(value)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil {
		return
	}
	call.emitted, call.emittedSize, f.held = append(call.emitted, record), call.emittedSize+size, f.held+size
	for len(call.emitted) > 0 && !f.fits(0) && f.ctx.Err() == nil {
		call.blocked = true
		f.progress.Signal()
		f.room.Wait()
	}
	call.blocked = false
}

// passUntil passes on what is due until done, which is called under the lock. It reports whether to go on.
func (f *Flights) passUntil(done func() bool) bool {
	for f.worker.Live() {
		due, emitted, ended := f.await(done)
		if due == nil {
			break
		}
		f.pass(due, emitted, ended)
	}
	if f.ctx.Err() != nil {
		f.worker.halt()
	}
	return f.worker.Live()
}

// await takes what the first call has left, or returns nil if it has nothing and there is no need to wait.
func (f *Flights) await(done func() bool) (due *flight, emitted []any, ended bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.ctx.Err() == nil {
		if len(f.queue) > 0 && (f.queue[0].ended || f.queue[0].blocked) {
			due = f.queue[0]
			emitted, f.held = due.emitted, f.held-due.emittedSize
			due.emitted, due.emittedSize, due.blocked = nil, 0, false
			if due.ended {
				f.queue[0], f.queue, f.held = nil, f.queue[1:], f.held-due.size
			}
			f.room.Broadcast()
			return due, emitted, due.ended
		}
		if done() {
			break
		}
		f.progress.Wait()
	}
	return nil, nil, false
}

func (f *Flights) pass(call *flight, emitted []any, ended bool) {
	w := f.worker
	defer func(current Place) { w.Place = current }(w.Place)
	w.Place, w.current = call.place, f.op
	if !call.begun {
		call.begun = true
		f.calls.Begin()
	}
	for _, record := range emitted {
		f.calls.Pass(record)
	}
	if ended {
		f.settle(call)
		if !f.calls.End(call.err) {
			f.calls.Reject(f.calls.Describe(call.record), call.err)
		}
		w.Publish()
	}
}

// settle gives the worker the counts and the fatal failure of a call that has ended.
func (f *Flights) settle(call *flight) {
	f.count(call)
	if call.fatal != nil {
		f.worker.fail(call.fatal, call.place)
	}
}

func (f *Flights) count(call *flight) {
	for name, n := range call.counters {
		f.worker.Count(name, n)
	}
}

func (f *Flights) wake() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.progress.Signal()
	f.room.Broadcast()
}

// land passes on all that the calls give, or cancels them, and waits for them either way.
func (f *Flights) land(flush bool) {
	defer func() {
		f.cancel()
		f.goroutines.Wait()
		if len(f.queue) > 0 && f.queue[0].begun { // It reached a limit before it had ended.
			f.count(f.queue[0])
		}
		f.hold.Release()
		for _, lane := range f.idle {
			lane.close()
		}
	}()
	if flush {
		f.passUntil(func() bool { return len(f.queue) == 0 })
	}
}
