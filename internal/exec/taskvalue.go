package exec

import (
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/plan"
)

// A taskValue is a resource that lasts until its task ends.
type taskValue struct {
	key, value any
	cleanup    func()
	// opener takes the blame for the cleanup. lastUser is the ID of the op furthest downstream that has used the value.
	opener   *plan.Op
	lastUser int
	// madeFrom are the values that were asked for while this one was opened, which must last as long.
	madeFrom []*taskValue
}

func (v *taskValue) usedBy(op *plan.Op) {
	if op.ID > v.lastUser {
		v.lastUser = op.ID
		for _, part := range v.madeFrom {
			part.usedBy(op)
		}
	}
}

// TaskValue returns the value that open made for key in this task. Its cleanup is called when the task ends, however it does.
func (w *Worker) TaskValue(op *plan.Op, key any, open func() (value any, cleanup func())) any {
	v := w.taskValue(key)
	if v == nil {
		v = &taskValue{key: key, opener: op}
		w.open(v, open)
	}
	if w.opening != nil {
		w.opening.madeFrom = append(w.opening.madeFrom, v)
	}
	v.usedBy(op)
	return v.value
}

// AtTaskExit has f called when the task in hand ends, however it does, and before the tear-downs of later steps.
// F is told whether op may still pass records on.
func (w *Worker) AtTaskExit(op *plan.Op, f func(flush bool)) {
	w.TaskValue(op, op, func() (any, func()) { return nil, func() { f(w.Live() && !w.PastLimit(op)) } })
}

func (w *Worker) taskValue(key any) *taskValue {
	v, _ := lo.Find(w.taskValues, func(v *taskValue) bool { return v.key == key })
	return v
}

func (w *Worker) open(v *taskValue, open func() (any, func())) {
	defer func(outer *taskValue) { w.opening = outer }(w.opening)
	w.opening = v
	v.value, v.cleanup = open()
	w.taskValues = slices.Insert(w.taskValues, 0, v)
}

// endTaskValues cleans up every value, whatever any cleanup does. One may pass on records, so
// upstream values go first, and of one op's the newest. A value that is asked for after its
// cleanup is opened again.
func (w *Worker) endTaskValues() {
	w.resume()
	if len(w.taskValues) == 0 {
		return
	}
	v := lo.MinBy(w.taskValues, func(a, b *taskValue) bool { return a.lastUser < b.lastUser })
	defer func() {
		w.taskValues = lo.Without(w.taskValues, v)
		w.endTaskValues()
	}()
	w.current = v.opener
	for _, gate := range w.gates {
		gate.Open()
		defer gate.Close()
	}
	w.guard(v.cleanup)
}
