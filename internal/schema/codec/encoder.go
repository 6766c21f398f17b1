package codec

import (
	"errors"
	"fmt"
	"math/bits"
	"reflect"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// maxNesting bounds recursion through pointers, slices and maps, well short of
// the stack's limit.
const maxNesting = 100_000

var errCycle = errors.New("a cycle")

// encoder is the scratch space of one codec or text form.
type encoder struct {
	marks  []visit
	buffer []byte
	// checking lists the types whose marshalling is being checked.
	checking []reflect.Type
	sorters  map[reflect.Type][]*mapSorter
}

// depth counts the references between the root of a value and the place being
// encoded: all of them, and those that took a stack frame.
type depth struct{ steps, nesting int }

// visit identifies the target of a reference.
type visit struct {
	typ     reflect.Type
	address uintptr
	length  int
}

// unwatchedLevels spares shallow values the search for cycles, which starts at step 1<<unwatchedLevels.
const unwatchedLevels = 4

// descend takes one step along a reference. It finds cycles as Brent does: the
// target of every step that is a power of two is marked, and the steps below
// it are compared with that mark.
func (e *encoder) descend(d depth, t reflect.Type, a mem.Address, length int) (depth, error) {
	d.nesting++
	if d.nesting > maxNesting {
		return d, fmt.Errorf("writable: a value of type %v is nested more than %d deep", t, maxNesting)
	}
	d.steps++
	level := bits.Len(uint(d.steps)) - 1 - unwatchedLevels
	if level < 0 {
		return d, nil
	}
	here := visit{t, a.Identity(), length}
	if d.steps&(d.steps-1) == 0 {
		e.marks = append(e.marks[:level], here)
	} else if e.marks[level] == here {
		return d, fmt.Errorf("writable: a value of type %v contains itself (%w)", t, errCycle)
	}
	return d, nil
}

// marshal calls a type's own method on a spare buffer, so that it cannot touch earlier
// output. The result is good until the next call.
func (e *encoder) marshal(coder schema.Coder, a mem.Address) ([]byte, error) {
	out, err := coder.Append(a, e.buffer[:0])
	if len(out) > cap(e.buffer) {
		// out is not kept, as it may be the value's own memory.
		e.buffer = make([]byte, 0, 2*len(out))
	}
	return out, err
}
