package exec

import (
	"cmp"
	"slices"

	"github.com/thence/thence/internal/mem/clone"
	"github.com/thence/thence/internal/plan"
)

// A Caller is what a user's function can reach of whoever calls it: a [Worker], or a [Lane].
type Caller interface {
	Count(name string, n int64)
	Where() Place
	Line(op *plan.Op) int64
	TaskValue(op *plan.Op, key any, open func() (value any, cleanup func())) any
	Fail(op *plan.Op, err error) bool
}

// Count adds to one of the user's counters.
func (w *Worker) Count(name string, n int64) { w.Counters[name] += n }

// Where returns the current record's place.
func (w *Worker) Where() Place { return w.Place }

// A Lane makes one of a worker's [Flights] at a time. It keeps what the call does to its
// Caller until that call's turn comes, and has task values of its own, which the call may change.
type Lane struct {
	flights *Flights
	flight  *flight
	cloner  clone.Cloner
	values  map[any]any
	// cleanups are those of the values, oldest first.
	cleanups []func()
}

// Count implements Caller.
func (l *Lane) Count(name string, n int64) {
	if l.flight.counters == nil {
		l.flight.counters = map[string]int64{}
	}
	l.flight.counters[name] += n
}

// Where implements Caller.
func (l *Lane) Where() Place { return l.flight.place }

// Line implements Caller.
func (l *Lane) Line(*plan.Op) int64 {
	line, _ := l.flight.place.FindLine(0) // A kept place does not fail.
	return line
}

// TaskValue implements Caller.
func (l *Lane) TaskValue(_ *plan.Op, key any, open func() (any, func())) any {
	if _, opened := l.values[key]; !opened {
		value, cleanup := open()
		l.values[key], l.cleanups = value, append(l.cleanups, cleanup)
	}
	return l.values[key]
}

// Fail implements Caller.
func (l *Lane) Fail(op *plan.Op, err error) bool {
	l.flight.fatal = cmp.Or(l.flight.fatal, &stepError{label: op.Label, err: err})
	return false
}

// close cleans up every value, whatever any cleanup does. It is for the worker's goroutine.
func (l *Lane) close() {
	w, op := l.flights.worker, l.flights.op
	l.flight = &flight{place: w.KeptPlace(op)}
	for _, cleanup := range slices.Backward(l.cleanups) {
		if failure, failed := Guard(op.Label, func() error { cleanup(); return nil }).(*stepError); failed { //nolint:errorlint // Guard made it.
			l.flight.fatal = cmp.Or(l.flight.fatal, failure)
		}
	}
	l.flights.settle(l.flight)
}
