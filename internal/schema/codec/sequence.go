package codec

import (
	"encoding/binary"
	"math"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
)

// descending inverts a key's bytes, which reverses the order of a prefix-free encoding.
type descending struct{ inner *program }

func (p descending) encode(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error) {
	out, err := p.inner.encode(e, dst, a, d)
	if err == nil {
		invertBytes(out[len(dst):])
	}
	return out, err
}

func (p descending) decode(d *decoder, src []byte, a mem.Address, nesting int) ([]byte, error) {
	d.invert = ^d.invert
	rest, err := p.inner.decode(d, src, a, nesting)
	d.invert = ^d.invert
	return rest, err
}

// byteArray is that many bytes, as they are.
type byteArray int

func (p byteArray) encode(_ *encoder, dst []byte, a mem.Address, _ depth) ([]byte, error) {
	return append(dst, a.Bytes(int(p))...), nil
}

func (p byteArray) decode(d *decoder, src []byte, a mem.Address, _ int) ([]byte, error) {
	return d.read(a.Bytes(int(p)), src)
}

// array is its elements, one after another.
type array struct {
	elem   *program
	length int
}

func (p array) encode(e *encoder, dst []byte, a mem.Address, d depth) (_ []byte, err error) {
	size := p.elem.typ.Size()
	for i := 0; i < p.length && err == nil; i++ {
		dst, err = p.elem.encode(e, dst, a.Index(i, size), d)
	}
	return dst, err
}

func (p array) decode(d *decoder, src []byte, a mem.Address, nesting int) (_ []byte, err error) {
	size := p.elem.typ.Size()
	for i := 0; i < p.length && err == nil; i++ {
		src, err = p.elem.decode(d, src, a.Index(i, size), nesting)
	}
	return src, err
}

// valueSlice is 0 for nil, or the length plus one and the elements.
type valueSlice struct {
	typ     reflect.Type
	elem    *program
	numbers *numberLoop
}

func (p valueSlice) encode(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error) {
	s := mem.At[mem.Slice](a)
	if s.Data.IsNil() {
		return append(dst, 0), nil
	}
	dst = binary.AppendUvarint(dst, uint64(s.Len)+1)
	if p.numbers != nil {
		return p.numbers.encode(dst, s.Data, s.Len), nil
	}
	return p.elem.encodeElements(e, dst, s.Data, s.Len, d)
}

func (p valueSlice) decode(d *decoder, src []byte, a mem.Address, nesting int) ([]byte, error) {
	length, src, err := d.length(src, p.elem.minBytes)
	if err != nil || length < 0 {
		return src, err
	}
	s := mem.At[mem.Slice](a)
	if length == 0 || p.elem.typ.Size() == 0 {
		*s = mem.Slice{Data: mem.Nowhere, Len: length, Cap: length}
		return src, nil
	}
	a.Value(p.typ).Grow(length)
	s.Len, s.Cap = length, length
	if p.numbers == nil {
		return array{p.elem, length}.decode(d, src, s.Data, nesting+1)
	}
	src = p.numbers.decode(src, s.Data, length)
	return src, lo.Ternary(src == nil, errDamaged, nil)
}

// length reads the length of a slice or a map, which is -1 for nil.
func (d *decoder) length(src []byte, minBytes int) (length int, rest []byte, err error) {
	count, n := binary.Uvarint(src)
	if n <= 0 || count > 0 && (count-1 > math.MaxInt || !d.claim(count-1, minBytes)) {
		return 0, nil, errDamaged
	}
	return int(count - 1), src[n:], nil
}

// keySlice has markPresent before each element and markAbsent at the end, so a
// slice sorts before those that extend it.
type keySlice struct {
	typ  reflect.Type
	elem *program
}

func (p keySlice) encode(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error) {
	s := mem.At[mem.Slice](a)
	d, err := e.descend(d, p.elem.typ, s.Data, s.Len)
	size := p.elem.typ.Size()
	for i := 0; i < s.Len && err == nil; i++ {
		dst, err = p.elem.encode(e, append(dst, markPresent), s.Data.Index(i, size), d)
	}
	return append(dst, markAbsent), err
}

func (p keySlice) decode(d *decoder, src []byte, a mem.Address, nesting int) (_ []byte, err error) {
	s := mem.At[mem.Slice](a)
	size := p.elem.typ.Size()
	for !d.startsWith(src, markAbsent) {
		if !d.startsWith(src, markPresent) || !d.claim(1, p.elem.minBytes) {
			return nil, errDamaged
		}
		if s.Len == s.Cap {
			a.Value(p.typ).Grow(max(2, s.Len))
		}
		s.Len++
		src, err = p.elem.decode(d, src[1:], s.Data.Index(s.Len-1, size), nesting+1)
		if err != nil {
			return nil, err
		}
	}
	s.Cap = s.Len
	return src[1:], nil
}
