package exec

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/thence/thence/internal/plan"
)

// A stepError is a failure, with all that is known of where it happened.
type stepError struct {
	label  plan.Label
	place  string
	record string
	stack  []byte
	err    error
}

func (e *stepError) Error() string {
	var b strings.Builder
	b.WriteString(e.label.Name())
	if e.label.Site != "" {
		b.WriteString(" at " + e.label.Site)
	}
	b.WriteString(": ")
	if e.place != "" {
		b.WriteString(e.place + ": ")
	}
	fmt.Fprint(&b, e.err) // Unlike a call of Error, this survives a nil pointer.
	if e.record != "" {
		const longest = 200
		fmt.Fprintf(&b, "\n\trecord: %.*q", longest, e.record)
		if len(e.record) > longest {
			fmt.Fprintf(&b, " (of %d bytes)", len(e.record))
		}
	}
	if e.stack != nil {
		fmt.Fprintf(&b, "\n\n%s", strings.TrimSpace(string(e.stack)))
	}
	return b.String()
}

func (e *stepError) Unwrap() error { return e.err }

// panicError describes what recover returned in a function that did not finish.
// It must be called while the stack is still that of the panic.
func panicError(label plan.Label, recovered any) *stepError {
	e := &stepError{label: label, stack: debug.Stack()}
	switch cause := recovered.(type) {
	case nil:
		e.err = errors.New("runtime.Goexit was called")
	case error:
		e.err = fmt.Errorf("panic: %w", cause)
	default:
		e.err = fmt.Errorf("panic: %v", cause)
	}
	return e
}

// Guard calls code that may be the user's, and returns its error, panic or Goexit as the labelled step's.
func Guard(label plan.Label, f func() error) error {
	result := make(chan error, 1)
	go func() {
		returned := false
		defer func() {
			if !returned {
				result <- panicError(label, recover())
			}
		}()
		err := f()
		returned = true
		if err != nil {
			err = &stepError{label: label, err: err}
		}
		result <- err
	}()
	return <-result
}

// Blame returns err as op's error.
func Blame(op *plan.Op, err error) error { return &stepError{label: op.Label, err: err} }

// Cancellation returns an error that matches both ctx.Err() and its cause.
func Cancellation(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return &cancelled{cause, ctx.Err()}
	}
	return context.Cause(ctx)
}

type cancelled struct{ cause, kind error }

func (c *cancelled) Error() string   { return c.cause.Error() }
func (c *cancelled) Unwrap() []error { return []error{c.cause, c.kind} }
