// Package mem handles Go values by their addresses, so that code which serves
// every record type needs neither reflection nor a copy for each type.
//
// That is sound because every [Address] points into a live value, every offset
// and size comes from that value's reflect.Type, and memory is allocated, read and
// written only as a type of the same layout, so the collector sees each pointer.
package mem

import (
	"reflect"
	"unsafe"
)

// An Address is where a value is, whose type the caller knows.
type Address struct{ p unsafe.Pointer }

// AddressOf returns the address in v.
func AddressOf[T any](v *T) Address { return Address{unsafe.Pointer(v)} }

// AddressAt returns the address in p.
func AddressAt(p unsafe.Pointer) Address { return Address{p} }

// New returns the address of a new zero value.
func New(t reflect.Type) Address { return Address{reflect.New(t).UnsafePointer()} }

// At views the value at a as a T.
func At[T any](a Address) *T { return (*T)(a.p) }

// IsNil reports whether a is no address.
func (a Address) IsNil() bool { return a.p == nil }

// Plus must stay inside the value, so it is never used for a last field of size 0.
func (a Address) Plus(offset uintptr) Address { return Address{unsafe.Add(a.p, offset)} }

// Index returns the address of an element of the array at a.
func (a Address) Index(i int, size uintptr) Address { return a.Plus(uintptr(i) * size) }

// Identity tells heap objects apart without keeping them alive.
func (a Address) Identity() uintptr { return uintptr(a.p) }

// Bytes views the n bytes at a.
func (a Address) Bytes(n int) []byte { return unsafe.Slice((*byte)(a.p), n) }

// Value returns the settable value at a, even inside an unexported field.
func (a Address) Value(t reflect.Type) reflect.Value { return reflect.NewAt(t, a.p).Elem() }

// SetBits stores the low bytes of an integer.
func (a Address) SetBits(size uintptr, bits uint64) {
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

// Unsigned returns the unsigned integer of so many bytes at a.
func (a Address) Unsigned(size uintptr) uint64 {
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

// Signed returns the signed integer of so many bytes at a.
func (a Address) Signed(size uintptr) int64 {
	unused := 64 - 8*size
	return int64(a.Unsigned(size)<<unused) >> unused
}

// A Slice has the layout of every slice.
type Slice struct {
	Data     Address
	Len, Cap int
}

// Nowhere is the data of a slice that is not nil and takes no memory.
var Nowhere = AddressOf(new(uint64))

// BytesOf views s as bytes, which must not be written.
func BytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// StringOf views b as a string; b must not be written while the string lives.
func StringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// SameClosure reports whether two functions are one closure, which == cannot tell.
func SameClosure(a, b any) bool {
	return (*[2]unsafe.Pointer)(unsafe.Pointer(&a))[1] == (*[2]unsafe.Pointer)(unsafe.Pointer(&b))[1]
}

// Methods presents addresses of one type as the interface I, with no lookup a call.
type Methods[I any] struct{ prototype I }

// MethodsOf needs *t to implement I.
func MethodsOf[I any](t reflect.Type) Methods[I] {
	prototype, _ := reflect.TypeAssert[I](reflect.Zero(reflect.PointerTo(t)))
	return Methods[I]{prototype}
}

// On sets the data word of the interface, which for a pointer is the pointer itself.
func (m Methods[I]) On(a Address) I {
	(*[2]unsafe.Pointer)(unsafe.Pointer(&m.prototype))[1] = a.p
	return m.prototype
}
