package codec

import (
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/thence/thence/internal/schema"
)

// refusal is the error for a type that cannot play a role. path leads from the
// root type to the field at fault, and is empty for the root itself.
func refusal(root reflect.Type, r role, path string, t reflect.Type, reason string) error {
	switch {
	case path == "" && t == root:
		return fmt.Errorf("writable: %v cannot be %v: it %s", root, r, reason)
	case path == "" || path[0] != '.':
		return fmt.Errorf("writable: %v cannot be %v: element %s (%v) %s", root, r, path, t, reason)
	default:
		return fmt.Errorf("writable: %v cannot be %v: field %s (%v) %s", root, r, path[1:], t, reason)
	}
}

// notData says why no role can take t, or is empty. It does not look inside t.
func notData(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Func:
		return "is a func, which is not data"
	case t.Kind() == reflect.Chan:
		return "is a chan, which is not data"
	case t.Kind() == reflect.Interface:
		return "is an interface, whose concrete type is not known; use a concrete type"
	case t.Kind() == reflect.UnsafePointer:
		return "is an unsafe pointer, whose target is not known"
	case t.PkgPath() == "unique":
		return "is a handle that means nothing once copied; use its value"
	case t == reflect.TypeFor[time.Location]():
		return "is a time zone that cannot be copied; use its name"
	default:
		return ""
	}
}

// keyedByIdentity reports whether t is a map whose keys hold pointers, which
// could not be looked up in a copy.
func keyedByIdentity(t reflect.Type) bool {
	return t.Kind() == reflect.Map && holds(t.Key(), func(t reflect.Type, _ bool) bool { return t.Kind() == reflect.Pointer })
}

// uncopyable reports whether t cannot be copied field by field to any other
// machine. Only then is its marshalling, which may leave something out, taken on trust.
func uncopyable(t reflect.Type) bool {
	return holds(t, func(t reflect.Type, _ bool) bool {
		return notData(t) != "" || keyedByIdentity(t) || t == reflect.TypeFor[big.Word]()
	})
}

// holdsPrivatePointer reports whether t may care which object it points at, as
// a type does that compares an interned pointer.
func holdsPrivatePointer(t reflect.Type) bool {
	return holds(t, func(t reflect.Type, private bool) bool {
		return private && t.Kind() == reflect.Pointer && standardPart(t.Elem(), asValue) == nil
	})
}

// orderIsHidden reports whether t marshals itself and shows signs that its
// fields or elements do not give its order and equality, as with big.Rat, a
// decimal or net.IP. Numbers, strings and arrays order as they do in Go.
func orderIsHidden(t reflect.Type) bool {
	if t.Kind() != reflect.Struct && t.Kind() != reflect.Slice || t == reflect.TypeFor[netip.AddrPort]() || schema.IsDecimal(t) {
		return false
	}
	if _, ok := standardMarshalling(t); !ok {
		return false
	}
	return schema.ComparesItself(t) || holds(t, func(t reflect.Type, private bool) bool {
		return private && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice)
	})
}

// holds reports whether root or a type within it matches. private says that
// the way there is through an unexported field. It does not look inside the
// types within root that see to their own encoding.
func holds(root reflect.Type, match func(t reflect.Type, private bool) bool) bool {
	type place struct {
		typ     reflect.Type
		private bool
	}
	seen := map[place]bool{}
	var walk func(t reflect.Type, private bool) bool
	walk = func(t reflect.Type, private bool) bool {
		if t.Size() == 0 || seen[place{t, private}] || standardPart(t, asValue) != nil {
			return false
		}
		seen[place{t, private}] = true
		if match(t, private) {
			return true
		}
		if _, marshals := standardMarshalling(t); t != root && (marshals || ownCoder(t, asValue).Complete()) {
			return false
		}
		switch t.Kind() {
		case reflect.Struct:
			return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool {
				return walk(f.Type, private || !f.IsExported() && !f.Anonymous)
			})
		case reflect.Map:
			return walk(t.Key(), private) || walk(t.Elem(), private)
		case reflect.Pointer, reflect.Slice, reflect.Array:
			return walk(t.Elem(), private)
		default:
			return false
		}
	}
	return walk(root, false)
}
