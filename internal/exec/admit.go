package exec

import (
	"runtime"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/plan"
)

// An admission pays for a shift's copies of its largest record.
type admission struct {
	// admitted is the size of record whose copies are paid for: by ordinary up to the usual size, and by oversized beyond.
	admitted, usual     int
	ordinary, oversized budget.Hold
	metOversized        bool
	// Above large, not every sink can keep copies of a record, so each branch sheds them before the next has its turn. larges counts such records.
	large, larges int
	// negligible is the lesser of admitted and large.
	negligible int
	// shedders lists those of an op and of what it feeds, up to the next fork.
	shedders map[*plan.Op]*shedder
}

type shedder struct {
	hook
	next *shedder
}

func (w *Worker) newAdmission() admission {
	usual := max(int(w.Config().WorkerMemory/64), w.Config().workerMemory()/16)
	large := max(int(w.Config().WorkerMemory>>10), usual/max(len(w.stageRun.stage.Sinks()), 1))
	unpaid := min(usual/32, large/8)
	return admission{
		admitted: unpaid, usual: usual, large: large, negligible: unpaid,
		ordinary: w.Hold(0), oversized: budget.HoldIn(w.Context), shedders: map[*plan.Op]*shedder{},
	}
}

// Admit is told the size of a record that the engine copies. Unless that is negligible it reserves the copies, and for an oversized one may wait for earlier tasks.
func (w *Worker) Admit(size int) {
	if size > w.negligible {
		w.admit(size)
	}
}

func (w *Worker) admit(size int) {
	switch {
	case size <= w.admitted:
	case size <= w.usual:
		w.admitted = min(size+size/4, w.usual)
		// Each sink keeps up to half of the copies, until it sheds.
		kept := int64(min(w.admitted, w.large)) * int64(len(w.stageRun.stage.Sinks())) / 2
		w.ordinary.Force(copiesOf(max(int64(w.admitted), kept)))
	default:
		w.admitted, w.metOversized = size, true
		w.stageRun.oversized.Store(int64(size))
		w.reserveCopies(int64(size))
	}
	w.negligible = min(w.admitted, w.large)
	if size > w.large {
		w.larges++
		runtime.Gosched() // Its copies are soon garbage, which piles up until a collection gets its turn and ends.
	}
}

// copiesOf allows for a record as it is read, decoded, cloned, encoded and written.
func copiesOf(size int64) int64 { return budget.OnHeap(6 * size) }

// reserveCopies leaves as much again for the first task, which would take it without waiting.
func (w *Worker) reserveCopies(size int64) {
	copies := copiesOf(size)
	if copies <= w.oversized.Size() {
		return
	}
	if w.oversized.Await(w.Context, 2*copies) != nil {
		w.halt()
	}
	w.oversized.Force(copies)
}

// AtShed has f let go of what a large record has left with op, the last registered first. That is when the branch of a fork that it lies on has returned.
func (w *Worker) AtShed(op *plan.Op, f func()) {
	w.shedders[op] = &shedder{hook{op, f}, w.shedders[op]}
}

// shedAlong has an op shed with the only one that it feeds. It comes before the op's own AtShed.
func (w *Worker) shedAlong(op, next *plan.Op) {
	if next.IsSink() { // It may add shedders as it goes.
		w.AtShed(op, func() { w.shed(next) })
	} else {
		w.shedders[op] = w.shedders[next]
	}
}

// ShedBuffers is AtShed for buffers whose bytes matter only while a sink is at work.
func (w *Worker) ShedBuffers(op *plan.Op, buffers ...*[]byte) {
	w.AtShed(op, func() {
		for _, buffer := range buffers {
			if cap(*buffer) > w.large {
				*buffer = nil
			}
		}
	})
}

// afterBranch returns the function that follows each of a fork's branches, and reports whether the task should go on.
func (w *Worker) afterBranch(branches []*plan.Op) func(i int) bool {
	larges := 0
	return func(i int) bool {
		if larges != w.larges && i < len(branches) {
			current := w.current
			w.shed(branches[i])
			w.current, larges = current, w.larges
		}
		return w.Live()
	}
}

func (w *Worker) shed(op *plan.Op) {
	for s := w.shedders[op]; s != nil && w.Live(); s = s.next {
		w.current = s.op
		s.f()
	}
}

// wideVariables is what a worker's copies of wide types take: a cell at each op and, on a record's longest way, its stack and the heap, where Go puts the widest.
func wideVariables(stage *plan.Stage) int64 {
	const narrow = 2 << 10
	var cells, longest int64
	way := map[*plan.Op]int64{}
	for _, op := range stage.Ops {
		size := op.Flow.Size() + op.AccumulatorSize
		for _, in := range op.In {
			size, way[op] = max(size, in.Flow.Size()+in.AccumulatorSize), max(way[op], way[in])
		}
		if size > narrow && ImplOf(op).Bind != nil {
			cells, way[op] = cells+budget.OnHeap(size), way[op]+copiesOf(size)
		}
		longest = max(longest, way[op])
	}
	return cells + longest
}
