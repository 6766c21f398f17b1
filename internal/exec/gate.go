package exec

import (
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/thence/thence/internal/plan"
)

// A Gate stands between a user's function and the worker, which is for one goroutine at a time. Whatever
// the function has kept, and on whichever goroutine, it gets through only during a call or a tear-down.
type Gate struct {
	worker *Worker
	op     *plan.Op
	state  atomic.Int32
	// depth counts what has opened the gate: a tear-down's records may lead to a call.
	depth int
}

const (
	closed = iota
	open
	inUse
)

var errClosedGate = errors.New("emit was called after its call had returned, or by two goroutines at once")

// NewGate returns a closed gate.
func (w *Worker) NewGate(op *plan.Op) *Gate {
	w.gates = append(w.gates, &Gate{worker: w, op: op})
	return w.gates[len(w.gates)-1]
}

// Open comes before a call.
func (g *Gate) Open() {
	g.depth++
	if g.depth == 1 {
		g.state.Store(open)
	}
}

// Close comes after a call, however it has ended. It waits for a goroutine that the call has left inside.
func (g *Gate) Close() {
	g.depth--
	for g.depth == 0 && !g.state.CompareAndSwap(open, closed) {
		g.worker.stageRun.fail(int(g.worker.position.Load()), Blame(g.op, errClosedGate))
		runtime.Gosched()
	}
}

// Enter reports whether the worker may be used, until Leave. If not, it has failed the job, or panics if that is too late.
func (g *Gate) Enter() bool {
	if g.state.CompareAndSwap(open, inUse) {
		return true
	}
	if !g.worker.stageRun.fail(int(g.worker.position.Load()), Blame(g.op, errClosedGate)) {
		panic(Blame(g.op, errClosedGate))
	}
	return false
}

// Leave follows an Enter that succeeded.
func (g *Gate) Leave() { g.state.Store(open) }
