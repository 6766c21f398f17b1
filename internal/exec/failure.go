package exec

import (
	"fmt"

	"github.com/thence/thence/internal/plan"
)

// A Place is where a record came from.
type Place struct {
	File   string
	Offset int64
	// FindLine returns the line at an offset. It is nil where there are no lines.
	FindLine func(offset int64) (int64, error)
}

// Line returns the current record's line, or 0 if it has none. If that cannot be found, op fails.
func (w *Worker) Line(op *plan.Op) int64 {
	if w.Place.FindLine == nil {
		return 0
	}
	line, err := w.Place.FindLine(w.Place.Offset)
	if err != nil {
		w.Fail(op, fmt.Errorf("finding a line of %s: %w", w.Place.File, err))
	}
	return line
}

func (p Place) String() string {
	if p.File == "" {
		return ""
	}
	if p.FindLine != nil {
		if line, err := p.FindLine(p.Offset); err == nil && line > 0 {
			return fmt.Sprintf("%s:%d", p.File, line)
		}
	}
	return fmt.Sprintf("%s, offset %d", p.File, p.Offset)
}

// KeptPlace returns the current record's place, in a form that outlasts the record.
func (w *Worker) KeptPlace(op *plan.Op) Place {
	line := w.Line(op)
	return Place{w.Place.File, w.Place.Offset, func(int64) (int64, error) { return line, nil }}
}

// Fail ends the stage with op's error, unless the worker has stopped already. It returns false.
func (w *Worker) Fail(op *plan.Op, err error) bool {
	return w.fail(&stepError{label: op.Label, err: err}, Place{})
}

// FailRecord is Fail for an error that the current record caused.
func (w *Worker) FailRecord(op *plan.Op, record string, err error) bool {
	return w.fail(&stepError{label: op.Label, record: record, err: err}, w.Place)
}

// Panicked is FailRecord for what recover returned, in a deferred call, when op did not finish.
func (w *Worker) Panicked(op *plan.Op, recovered any, record string) {
	err := panicError(op.Label, recovered)
	err.record = record
	w.fail(err, w.Place)
}

func (w *Worker) fail(err *stepError, place Place) bool {
	if w.Live() && w.Context.Err() == nil {
		// Finding the line is the input's code, which may panic in its turn.
		_ = Guard(w.current.Label, func() error { err.place = place.String(); return nil })
		w.stageRun.fail(int(w.position.Load()), err)
		w.halt()
	}
	w.stop.Store(true)
	return false
}

// Rejects returns the function that takes op's bad records, or nil if none does.
func (w *Worker) Rejects(op *plan.Op) any {
	if !op.Trapped || len(op.Rejects) == 0 {
		return nil
	}
	defer func(current *plan.Op) { w.current = current }(w.current)
	return w.fork(op, op.Rejects[0].Flow, op.Rejects)
}

// Trap reports whether op's trap takes the current record, which is bad. If not, the stage has failed.
func (w *Worker) Trap(op *plan.Op, record string, cause error) bool {
	switch {
	case !w.Live():
		return false
	case !op.Trapped:
		return w.FailRecord(op, record, cause)
	case w.state(op).trapped.Add(1) > op.TrapLimit:
		return w.FailRecord(op, record, TooManyBad(op, cause))
	}
	w.Counts(op).Trapped++
	return true
}

// TooManyBad is the error for a bad record past op's trap's limit.
func TooManyBad(op *plan.Op, cause error) error {
	return fmt.Errorf("more bad records than the trap's limit of %d: %w", op.TrapLimit, cause)
}
