package clone

import (
	"reflect"
	"slices"
	"time"

	"github.com/samber/lo"
)

// Mutable reports whether a value of the type can refer to memory that a function may refill.
func Mutable(t reflect.Type) bool {
	return slices.ContainsFunc(within(t), func(t reflect.Type) bool {
		return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface}, t.Kind())
	})
}

// CanKeep reports whether a keeper can refer to the mutable memory of a value, or to a part of that.
func CanKeep(keeper, value reflect.Type) bool {
	parts := within(value)
	return Mutable(value) && slices.ContainsFunc(within(keeper), func(target reflect.Type) bool {
		switch target.Kind() {
		case reflect.Interface:
			return true
		case reflect.Pointer, reflect.Slice:
			target = target.Elem()
		case reflect.Map:
		default:
			return false
		}
		for target.Kind() == reflect.Array {
			target = target.Elem()
		}
		return slices.ContainsFunc(parts, func(part reflect.Type) bool {
			return part.Kind() == reflect.Interface || part.Kind() == target.Kind() && part.ConvertibleTo(target)
		})
	})
}

// within lists root and the types that it holds or refers to.
func within(root reflect.Type) (all []reflect.Type) {
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		if slices.Contains(all, t) || t == reflect.TypeFor[*time.Location]() {
			return
		}
		all = append(all, t)
		switch t.Kind() {
		case reflect.Struct:
			for _, field := range fieldsOf(t) {
				visit(field.Type)
			}
		case reflect.Map:
			visit(t.Key())
			visit(t.Elem())
		case reflect.Pointer, reflect.Slice, reflect.Array:
			visit(t.Elem())
		default:
		}
	}
	visit(root)
	return all
}

// fieldsOf leaves out the fields of handles, and those tagged `clone:"-"`, whose memory no function can refill.
func fieldsOf(t reflect.Type) []reflect.StructField {
	return lo.Reject(slices.Collect(t.Fields()), func(field reflect.StructField, _ int) bool {
		return t.PkgPath() == "unique" || field.Tag.Get("clone") == "-"
	})
}

// hasIdentity reports whether a pointer leads to an object that a copy could not stand in for.
func hasIdentity(pointer reflect.Type) bool {
	t := pointer.Elem()
	return t.Size() == 0 || t == reflect.TypeFor[time.Location]() || pointer.Implements(reflect.TypeFor[error]()) || holdsLock(t) ||
		slices.Contains([]string{"container/list", "internal/abi", "os", "reflect", "regexp"}, t.PkgPath())
}

func holdsLock(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && (t.PkgPath() == "sync" || t.PkgPath() == "sync/atomic" ||
		slices.ContainsFunc(fieldsOf(t), func(field reflect.StructField) bool { return holdsLock(field.Type) }))
}
