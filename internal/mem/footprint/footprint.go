// Package footprint estimates the heap memory that a value keeps alive.
package footprint

import (
	"reflect"
	"sync"
	"time"
)

// Indirect reports whether a value of the type can refer to other memory.
func Indirect(t reflect.Type) bool {
	if known, ok := indirect.Load(t); ok {
		return known.(bool)
	}
	found := reaches(t, map[reflect.Type]bool{}, func(t reflect.Type) bool {
		return t.Kind() > reflect.Complex128 && t.Kind() != reflect.Array && t.Kind() != reflect.Struct
	})
	indirect.Store(t, found)
	return found
}

var indirect sync.Map

// HoldsText reports whether a value of the type can refer to a string or a
// byte slice, either of which may be a small part of a large input block.
func HoldsText(t reflect.Type) bool {
	return reaches(t, map[reflect.Type]bool{zone: true}, func(t reflect.Type) bool {
		return t.Kind() == reflect.String || t.Kind() == reflect.Interface || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
	})
}

// Times share their zones.
var zone = reflect.TypeFor[time.Location]()

func reaches(t reflect.Type, seen map[reflect.Type]bool, wanted func(reflect.Type) bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	if wanted(t) {
		return true
	}
	switch t.Kind() {
	case reflect.Map:
		return reaches(t.Key(), seen, wanted) || reaches(t.Elem(), seen, wanted)
	case reflect.Array, reflect.Slice, reflect.Pointer:
		return reaches(t.Elem(), seen, wanted)
	case reflect.Struct:
		for field := range t.Fields() {
			if reaches(field.Type, seen, wanted) {
				return true
			}
		}
	default:
	}
	return false
}

// Of returns the bytes that a value refers to, beyond its own size. Memory that is
// reached twice counts twice, and counting stops past limit, so cycles end too.
func Of(value reflect.Value, limit int) int {
	total := 0
	var few [16]reflect.Value // Tables are measured again when the heap has grown, so measuring should not make it grow.
	for pending := append(few[:0], value); len(pending) > 0 && total <= limit; {
		v := pending[len(pending)-1]
		var n int
		n, pending = visit(v, pending[:len(pending)-1])
		total += n
	}
	return total
}

// AtLeast returns bytes that a value surely refers to. Of each slice, array and map it enters one element,
// and it follows no pointer or interface, since those often lead to what is shared, locked or cyclic.
func AtLeast(value reflect.Value) int { return atLeast(value, 4) }

func atLeast(v reflect.Value, depth int) (n int) {
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Struct:
		for i := range v.NumField() {
			n += atLeast(v.Field(i), depth)
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice {
			n = v.Len() * int(v.Type().Elem().Size())
		}
		if v.Len() > 0 && depth > 0 {
			n += atLeast(v.Index(0), depth-1)
		}
	case reflect.Map:
		n = v.Len() * int(v.Type().Key().Size()+v.Type().Elem().Size())
		if entries := v.MapRange(); depth > 0 && entries.Next() {
			n += atLeast(entries.Value(), depth-1)
		}
	default:
	}
	return n
}

const allocation = 8 // what rounding up to a size class costs, on average

// visit returns the size of what v refers to directly, and adds the parts of that to pending.
func visit(v reflect.Value, pending []reflect.Value) (int, []reflect.Value) {
	switch t := v.Type(); t.Kind() {
	case reflect.String:
		return v.Len() + allocation, pending
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() || v.Elem().Type() == zone {
			return 0, pending
		}
		return int(v.Elem().Type().Size()) + allocation, append(pending, v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if kind := v.Field(i).Kind(); kind > reflect.Complex128 {
				pending = append(pending, v.Field(i))
			}
		}
	case reflect.Slice, reflect.Array:
		if v.Len() > 0 && Indirect(t.Elem()) {
			for i := range v.Len() {
				pending = append(pending, v.Index(i))
			}
		}
		if t.Kind() == reflect.Slice && v.Cap() > 0 {
			return v.Cap()*int(t.Elem().Size()) + allocation, pending
		}
	case reflect.Map:
		if v.IsNil() {
			return 0, pending
		}
		if Indirect(t.Key()) || Indirect(t.Elem()) {
			for entries := v.MapRange(); entries.Next(); {
				pending = append(pending, entries.Key(), entries.Value())
			}
		}
		const header, fewestSlots = 48, 8
		return header + max(fewestSlots, 2*v.Len())*int(1+t.Key().Size()+t.Elem().Size()), pending
	default:
	}
	return 0, pending
}
