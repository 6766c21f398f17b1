package codec

import (
	"bytes"
	"errors"
	"slices"

	"github.com/thence/thence/internal/mem"
)

// checked handles a type that marshals itself and holds private pointers. Its
// marshalling may restore what a copy cannot (which object a pointer is), or
// may lose what a copy keeps. So each value is written by its marshalling if
// that gives the same fields back, and otherwise field by field. A mark says which.
type checked struct {
	own    marshalled
	fields *program
}

const (
	markFields     = 0
	markMarshalled = 1
)

func (p checked) encode(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error) {
	// A type inside itself is checked once, from the outside.
	if slices.Contains(e.checking, p.own.typ) {
		return p.fields.encode(e, append(dst, markFields), a, d)
	}
	e.checking = append(e.checking, p.own.typ)
	defer func() { e.checking = e.checking[:len(e.checking)-1] }()

	out, err := p.fields.encode(e, append(dst, markFields), a, d)
	// Marshalling is all that is left for fields that form a cycle.
	if errors.Is(err, errCycle) || err == nil && p.survivesMarshalling(e, a, out[len(dst)+1:], d) {
		return p.own.encode(e, append(dst, markMarshalled), a, d)
	}
	return out, err
}

func (p checked) survivesMarshalling(e *encoder, a mem.Address, fields []byte, d depth) bool {
	b, err := e.marshal(p.own.Coder, a)
	restored := mem.New(p.own.typ)
	if err != nil || p.own.readGuarded(restored, bytes.Clone(b)) != nil {
		return false
	}
	again, err := p.fields.encode(e, make([]byte, 0, len(fields)), restored, d)
	return err == nil && bytes.Equal(fields, again)
}

func (p checked) decode(d *decoder, src []byte, a mem.Address, nesting int) ([]byte, error) {
	switch {
	case d.startsWith(src, markFields):
		return p.fields.decode(d, src[1:], a, nesting)
	case d.startsWith(src, markMarshalled):
		return p.own.decode(d, src[1:], a, nesting)
	default:
		return nil, errDamaged
	}
}
