package codec

import (
	"reflect"
	"unsafe"
)

// This file holds all of the package's unsafe code. It is sound because every
// Address points into a live Go value, every offset and size comes from the
// reflect.Type of that value, and memory is read and written only as a type of
// the same layout, so the collector sees each pointer store.

// An Address is where a value is, whose type the caller knows.
type Address struct{ p unsafe.Pointer }

// AddressOf returns the address in v.
func AddressOf[T any](v *T) Address { return Address{unsafe.Pointer(v)} }

// AddressAt returns the address in p.
func AddressAt(p unsafe.Pointer) Address { return Address{p} }

// at views the value at a as a T.
func at[T any](a Address) *T { return (*T)(a.p) }

func (a Address) isNil() bool { return a.p == nil }

// plus must stay inside the value, so it is never used for a field of size 0.
func (a Address) plus(offset uintptr) Address { return Address{unsafe.Add(a.p, offset)} }

func (a Address) index(i int, size uintptr) Address { return a.plus(uintptr(i) * size) }

// identity tells heap objects apart without keeping them alive.
func (a Address) identity() uintptr { return uintptr(a.p) }

func (a Address) bytes(n int) []byte { return unsafe.Slice((*byte)(a.p), n) }

// reflected returns the settable value at a, even inside an unexported field.
func (a Address) reflected(t reflect.Type) reflect.Value { return reflect.NewAt(t, a.p).Elem() }

func allocate(t reflect.Type) Address { return Address{reflect.New(t).UnsafePointer()} }

// sliceHeader is the layout of every slice.
type sliceHeader struct {
	data     Address
	len, cap int
}

// nowhere is the data of a non-nil slice that takes no memory.
var nowhere = AddressOf(new(uint64))

// bytesOf views s as bytes, which must not be written.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// stringOf views b as a string; b must not be written while the string lives.
func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// methods presents addresses of one type as the interface I, with no lookup a call.
type methods[I any] struct{ prototype I }

// methodsOf needs *t to implement I.
func methodsOf[I any](t reflect.Type) methods[I] {
	prototype, _ := reflect.TypeAssert[I](reflect.Zero(reflect.PointerTo(t)))
	return methods[I]{prototype}
}

// on sets the data word of the interface, which for a pointer is the pointer itself.
func (m methods[I]) on(a Address) I {
	(*[2]unsafe.Pointer)(unsafe.Pointer(&m.prototype))[1] = a.p
	return m.prototype
}
