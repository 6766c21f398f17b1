package delimited

import (
	"encoding"
	"reflect"
	"time"
	"unsafe"
)

// This file holds all of the package's unsafe code. It is sound because a
// field's offset, size and kind come from reflection on the very type whose
// memory is addressed, which Schema.variable checks, and because every access
// goes through a Go type with the field's own layout, so the collector sees
// each pointer that is stored.

// An address is where a record, or one of its fields, is.
type address struct{ p unsafe.Pointer }

func addressOf[T any](value *T) address { return address{unsafe.Pointer(value)} }

// variable returns the address in a pointer, which must be to the schema's type.
func (s *Schema) variable(pointer any) address {
	p := reflect.ValueOf(pointer)
	if p.Type() != reflect.PointerTo(s.typ) {
		panic("delimited: a " + p.Type().String() + " was given to the schema of " + s.typ.String())
	}
	return address{p.UnsafePointer()}
}

func (a address) plus(offset uintptr) address { return address{unsafe.Add(a.p, offset)} }

func as[T any](a address) *T { return (*T)(a.p) }

func (a address) target() (_ address, isNil bool) {
	p := *(*unsafe.Pointer)(a.p)
	return address{p}, p == nil
}

func (a address) pointAt(target address) { *(*unsafe.Pointer)(a.p) = target.p }

// clear zeroes the value of a field of textKind.
func (a address) clear(f *field) {
	if f.size > 0 {
		reflect.ValueOf(aimed(f.methods.unmarshaler, a)).Elem().SetZero()
	}
}

func (a address) zero(t reflect.Type) { reflect.NewAt(t, a.p).Elem().SetZero() }

// setBits stores the low bytes of an integer.
func (a address) setBits(size uintptr, bits uint64) {
	switch size {
	case 8:
		*(*uint64)(a.p) = bits
	case 4:
		*(*uint32)(a.p) = uint32(bits)
	case 2:
		*(*uint16)(a.p) = uint16(bits)
	default:
		*(*uint8)(a.p) = uint8(bits)
	}
}

func (a address) unsigned(size uintptr) uint64 {
	switch size {
	case 8:
		return *(*uint64)(a.p)
	case 4:
		return uint64(*(*uint32)(a.p))
	case 2:
		return uint64(*(*uint16)(a.p))
	default:
		return uint64(*(*uint8)(a.p))
	}
}

func (a address) signed(size uintptr) int64 {
	unused := 64 - 8*size
	return int64(a.unsigned(size)<<unused) >> unused
}

// view reads bytes as a string. The caller drops the string before the bytes change.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// textMethods holds nil pointers to a type, as the interfaces that it implements.
type textMethods struct {
	unmarshaler encoding.TextUnmarshaler
	marshaler   encoding.TextMarshaler
}

func textMethodsOf(t reflect.Type) (m textMethods) {
	pointer := reflect.Zero(reflect.PointerTo(t))
	m.unmarshaler, _ = reflect.TypeAssert[encoding.TextUnmarshaler](pointer)
	m.marshaler, _ = reflect.TypeAssert[encoding.TextMarshaler](pointer)
	return m
}

// aimed returns an interface that holds a pointer, pointing at a instead.
// Such an interface is two words, of which the second is the pointer.
func aimed[I any](pointer I, a address) I {
	(*[2]unsafe.Pointer)(unsafe.Pointer(&pointer))[1] = a.p
	return pointer
}

// slabs hand out memory for pointer fields, many values to an allocation.
// Nothing is handed out twice.
type slabs struct {
	words   []uint64
	strings []string
	times   []time.Time
	bytes   []byte
}

func take[T any](slab *[]T, n, refill int) []T {
	if len(*slab) < n || *slab == nil {
		*slab = make([]T, max(n, refill))
	}
	taken := (*slab)[:n:n]
	*slab = (*slab)[n:]
	return taken
}

func (s *slabs) newValue(f *field) address {
	switch f.kind {
	case intKind, uintKind, decimalKind, floatKind, boolKind, durationKind:
		return addressOf(&take(&s.words, 1, 128)[0])
	case stringKind:
		return addressOf(&take(&s.strings, 1, 64)[0])
	case timeKind:
		return addressOf(&take(&s.times, 1, 64)[0])
	default:
		return address{reflect.New(f.typ).UnsafePointer()}
	}
}

func (s *slabs) copyOf(text string) []byte {
	b := take(&s.bytes, len(text), 2048)
	copy(b, text)
	return b
}
