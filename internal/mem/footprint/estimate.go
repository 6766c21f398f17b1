package footprint

import (
	"reflect"
	"unsafe"
)

// This file reads values through pointers. That is sound because each is read
// as the type that reflect says lies there, and a slice's length is the same
// word whatever its elements are.

// An Estimator guesses the bytes that the value at a pointer refers to.
type Estimator func(unsafe.Pointer) int

// EstimatorOf returns a type's estimator, or nil if its values refer to nothing
// that can be guessed. Unlike [Of], it takes a time that depends on the type
// alone: a first element stands for all, and a map's entries, interfaces and
// recursion are not followed.
func EstimatorOf(t reflect.Type) Estimator { return estimator(t, map[reflect.Type]bool{zone: true}) }

func estimator(t reflect.Type, open map[reflect.Type]bool) Estimator {
	if open[t] {
		return nil
	}
	open[t] = true
	defer delete(open, t)
	switch t.Kind() {
	case reflect.String:
		return func(p unsafe.Pointer) int { return len(*(*string)(p)) }
	case reflect.Map:
		entry := int(t.Key().Size() + t.Elem().Size())
		return func(p unsafe.Pointer) int { return entry * reflect.NewAt(t, p).Elem().Len() }
	case reflect.Pointer:
		if t.Elem() == zone {
			return nil
		}
		whole := withOwnSize(t.Elem(), open)
		return func(p unsafe.Pointer) int { return whole(*(*unsafe.Pointer)(p)) }
	case reflect.Slice:
		whole := withOwnSize(t.Elem(), open)
		return func(p unsafe.Pointer) int {
			if n := len(*(*[]struct{})(p)); n > 0 {
				return n * whole(*(*unsafe.Pointer)(p))
			}
			return 0
		}
	case reflect.Array:
		if first, n := estimator(t.Elem(), open), t.Len(); first != nil && n > 0 {
			return func(p unsafe.Pointer) int { return n * first(p) }
		}
	case reflect.Struct:
		return structEstimator(t, open)
	default:
	}
	return nil
}

func withOwnSize(t reflect.Type, open map[reflect.Type]bool) Estimator {
	size, refersTo := int(t.Size()), estimator(t, open)
	return func(p unsafe.Pointer) int {
		switch {
		case p == nil:
			return 0
		case refersTo == nil:
			return size
		}
		return size + refersTo(p)
	}
}

func structEstimator(t reflect.Type, open map[reflect.Type]bool) Estimator {
	if strings, only := ReferencesOf(t).Strings(); only && strings != nil {
		return func(p unsafe.Pointer) (n int) {
			for _, offset := range strings {
				n += len(*(*string)(unsafe.Add(p, offset)))
			}
			return n
		}
	}
	var offsets []uintptr
	var fields []Estimator
	for field := range t.Fields() {
		if e := estimator(field.Type, open); e != nil {
			offsets, fields = append(offsets, field.Offset), append(fields, e)
		}
	}
	if fields == nil {
		return nil
	}
	return func(p unsafe.Pointer) (n int) {
		for i, field := range fields {
			n += field(unsafe.Add(p, offsets[i]))
		}
		return n
	}
}
