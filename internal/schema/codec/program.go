package codec

import (
	"encoding/binary"
	"reflect"

	"github.com/thence/thence/internal/mem"
)

// A program encodes and decodes one type. Nested structs are flattened into
// one list of ops, each of which handles the field at its offset and takes at
// least one byte. Programs are immutable once compiled, and shared.
type program struct {
	role role
	typ  reflect.Type
	ops  []op
	// minBytes is a lower bound on the encoding, not counting what lies behind
	// pointers, slices and maps.
	minBytes int
}

// An op is a scalar, a pointer or a part.
type op struct {
	offset  uintptr
	scalar  scalar
	pointee *program
	part    part
}

func (o op) isPlain() bool {
	switch o.part.(type) {
	case timeKey, timeValue, byteArray:
		return true
	default:
		return o.scalar != notScalar && o.scalar != scalarBytes
	}
}

// A part handles a field that is neither a scalar nor a pointer.
type part interface {
	encode(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error)
	// decode fills the zero value at a, and returns the rest of src.
	decode(d *decoder, src []byte, a mem.Address, nesting int) ([]byte, error)
}

// Marks for a pointer and for each element of a slice key. Absent sorts first.
const (
	markAbsent  = 0
	markPresent = 1
)

// encode follows a pointer in the last op by looping, so that a linked list
// takes no stack. The whole loop counts as one level of nesting, since a part
// may recurse from inside it.
func (p *program) encode(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error) {
	var err error
	outer := d.nesting
	for i := 0; i < len(p.ops); i++ {
		o := &p.ops[i]
		field := a.Plus(o.offset)
		switch {
		case o.scalar == scalarInt64 && p.role == asValue:
			dst = binary.AppendVarint(dst, *mem.At[int64](field))
		case o.scalar != notScalar && p.role == asKey:
			dst = appendKeyScalar(dst, o.scalar, field)
		case o.scalar != notScalar:
			dst = appendValueScalar(dst, o.scalar, field)
		case o.part != nil:
			dst, err = o.part.encode(e, dst, field, d)
		case mem.At[mem.Address](field).IsNil():
			dst = append(dst, markAbsent)
		case i == len(p.ops)-1:
			dst = append(dst, markPresent)
			p, a, i = o.pointee, *mem.At[mem.Address](field), -1
			d, err = e.descend(depth{d.steps, outer}, p.typ, a, 1)
		default:
			dst, err = o.pointee.encodeElements(e, append(dst, markPresent), *mem.At[mem.Address](field), 1, d)
		}
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// encodeElements encodes the n values that a pointer or a slice refers to.
func (p *program) encodeElements(e *encoder, dst []byte, first mem.Address, n int, d depth) ([]byte, error) {
	if len(p.ops) == 0 {
		return dst, nil
	}
	d, err := e.descend(d, p.typ, first, n)
	size := p.typ.Size()
	for i := 0; i < n && err == nil; i++ {
		dst, err = p.encode(e, dst, first.Index(i, size), d)
	}
	return dst, err
}

func (p *program) decode(d *decoder, src []byte, a mem.Address, nesting int) ([]byte, error) {
	if nesting > maxNesting && len(p.ops) > 0 {
		return nil, errDamaged
	}
	var err error
	outer := nesting
	for i := 0; i < len(p.ops); i++ {
		o := &p.ops[i]
		field := a.Plus(o.offset)
		switch {
		case o.scalar != notScalar:
			var n int
			if p.role == asKey {
				n = d.keyScalar(src, o.scalar, field)
			} else {
				n = d.valueScalar(src, o.scalar, field)
			}
			if n == 0 {
				return nil, errDamaged
			}
			src = src[n:]
		case o.part != nil:
			src, err = o.part.decode(d, src, field, nesting)
		case d.startsWith(src, markAbsent):
			*mem.At[mem.Address](field), src = mem.Address{}, src[1:]
		case !d.startsWith(src, markPresent) || !d.claim(1, o.pointee.minBytes):
			return nil, errDamaged
		default:
			target := mem.New(o.pointee.typ)
			*mem.At[mem.Address](field) = target
			if i == len(p.ops)-1 {
				p, a, i, src, nesting = o.pointee, target, -1, src[1:], outer+1
			} else {
				src, err = o.pointee.decode(d, src[1:], target, nesting+1)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return src, nil
}
