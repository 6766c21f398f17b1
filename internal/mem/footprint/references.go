package footprint

import (
	"reflect"
	"unsafe"
)

// A Reference is a part of a value that can refer to other memory. Its first word is zero if it does not.
type Reference struct {
	Offset uintptr
	Type   reflect.Type
	// element is the size of those of a slice, if they refer to nothing.
	element int
}

// References are all those that lie in values of one type.
type References []Reference

// ReferencesOf lists a type's references, without following them.
func ReferencesOf(t reflect.Type) References { return appendReferences(nil, t, 0) }

func appendReferences(all References, t reflect.Type, offset uintptr) References {
	switch {
	case t.Size() == 0 || !Indirect(t):
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			all = appendReferences(all, field.Type, offset+field.Offset)
		}
	case t.Kind() == reflect.Array:
		for i := range uintptr(t.Len()) {
			all = appendReferences(all, t.Elem(), offset+i*t.Elem().Size())
		}
	case t.Kind() == reflect.Slice && !Indirect(t.Elem()):
		all = append(all, Reference{offset, t, int(t.Elem().Size())})
	default:
		all = append(all, Reference{Offset: offset, Type: t})
	}
	return all
}

// Strings returns the offsets of the strings, and whether every other reference is a time's zone.
func (all References) Strings() (offsets []uintptr, only bool) {
	only = true
	for _, r := range all {
		if r.Type.Kind() == reflect.String {
			offsets = append(offsets, r.Offset)
		} else if r.Type != reflect.PointerTo(zone) {
			only = false
		}
	}
	return offsets, only
}

func (r Reference) isNil(value unsafe.Pointer) bool {
	return *(*uintptr)(unsafe.Add(value, r.Offset)) == 0
}

// AreNil reports whether the value at a pointer refers to nothing.
func (all References) AreNil(value unsafe.Pointer) bool {
	for _, r := range all {
		if !r.isNil(value) {
			return false
		}
	}
	return true
}

// Size is [Of] for the value at a pointer. Strings, flat slices and nils take no reflection.
func (all References) Size(value unsafe.Pointer, limit int) (total int) {
	for _, r := range all {
		switch part := unsafe.Add(value, r.Offset); {
		case r.isNil(value):
		case r.element > 0:
			total += cap(*(*[]struct{})(part))*r.element + allocation
		case r.Type.Kind() == reflect.String:
			total += len(*(*string)(part)) + allocation
		default:
			total += Of(reflect.NewAt(r.Type, part).Elem(), limit-total)
		}
	}
	return total
}
