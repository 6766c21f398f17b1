package chain

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// Bad is a record that a trap has taken.
type Bad struct {
	// Line is the record's line in its file, or 0 if it has none.
	Line int64
	// Cause is the error's message.
	Cause Raw
	// Record is the input's own text, or the key and value that a function was given, with a tab between.
	Record Raw
}

// Raw is text that may hold any bytes. Outputs write it with Go's backslash
// escapes for backslashes, control characters and bytes that are not UTF-8.
type Raw string

// MarshalText returns the escaped text.
func (r Raw) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(r))
	var text []byte
	for i := 1; i < len(quoted)-1; i++ {
		if quoted[i] == '\\' {
			i++
			if quoted[i] != '"' {
				text = append(text, '\\')
			}
		}
		text = append(text, quoted[i])
	}
	return text, nil
}

// UnmarshalText reverses MarshalText.
func (r *Raw) UnmarshalText(text []byte) error {
	unquoted, err := strconv.Unquote(`"` + strings.ReplaceAll(string(text), `"`, `\"`) + `"`)
	*r = Raw(unquoted)
	return err
}

// Trap takes the bad records of the step just before it, which must be an
// input, [Chain.Try], [Chain.TryConcurrently] or [Chain.TryReduce]. It returns the good records, and the
// bad ones in the order they were met. What a failed call emitted is discarded.
// The job fails if there are more than limit bad records, if the step is also
// used without the trap, or on a panic.
func (c Chain[K, V]) Trap(limit int64) (good Chain[K, V], bad Chain[Place, Bad]) {
	good.untyped, bad.untyped = c.untyped.trap(limit)
	return good, bad
}

func (u *untypedChain) trap(limit int64) (good, bad *untypedChain) {
	label := u.label("Trap")
	label.Detail = fmt.Sprint(limit)
	node := typed.Node(plan.Trap, label, u.flow(), nil, u.last())
	node.Count = limit
	if limit < 0 {
		node.Err = errors.New("a trap's limit cannot be negative")
	}
	return u.then(node), u.then(typed.Node(plan.Rejects, label, typed.FlowOf[Place, Bad](), nil, node))
}

// rejecter returns the function that traps op's bad records or fails the job, and reports whether to go on.
func rejecter(w *exec.Worker, op *plan.Op) func(record string, cause error) bool {
	next, _ := w.Rejects(op).(func(Place, Bad) bool)
	return func(record string, cause error) bool {
		if !w.Trap(op, record, cause) {
			return false
		}
		return next == nil || next(Place{w.Place.File, w.Place.Offset}, Bad{w.Line(op), Raw(cause.Error()), Raw(record)})
	}
}
