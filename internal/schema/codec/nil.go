package codec

import (
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
)

// A NilTest reports whether the key at an address is or holds a nil pointer or an absent value.
type NilTest func(mem.Address) bool

type absenter interface{ Absent() bool }

// NilTestOf returns the test for a type of key, or nil if no such key can be nil.
// A nil slice is an empty one, and the pointers inside a type that encodes itself are its own affair.
func NilTestOf(t reflect.Type) NilTest { return nilTests{}.of(t) }

// nilTests are those that are being worked out, since a type can lead back to itself.
type nilTests map[reflect.Type]*NilTest

func (open nilTests) of(t reflect.Type) NilTest {
	if test := open[t]; test != nil {
		return func(a mem.Address) bool { return *test != nil && (*test)(a) }
	}
	test := new(NilTest)
	open[t] = test
	defer delete(open, t)
	var tests []NilTest
	if t.Size() > 0 && standardPart(t, asKey) == nil && !ownCoder(t, asKey).Complete() {
		tests = open.ofParts(t)
	}
	// This comes last, since the method may be that of an embedded pointer.
	if reflect.PointerTo(t).Implements(reflect.TypeFor[absenter]()) {
		methods := mem.MethodsOf[absenter](t)
		tests = append(tests, func(a mem.Address) bool { return methods.On(a).Absent() })
	}
	if len(tests) > 0 {
		*test = func(a mem.Address) bool {
			return slices.ContainsFunc(tests, func(test NilTest) bool { return test(a) })
		}
	}
	return *test
}

func (open nilTests) ofParts(t reflect.Type) []NilTest {
	switch t.Kind() {
	case reflect.Pointer:
		inner := open.of(t.Elem())
		return []NilTest{func(a mem.Address) bool {
			target := *mem.At[mem.Address](a)
			return target.IsNil() || inner != nil && inner(target)
		}}
	case reflect.Array, reflect.Slice:
		if inner := open.of(t.Elem()); inner != nil {
			return []NilTest{func(a mem.Address) bool {
				v := a.Value(t)
				for i := range v.Len() {
					if inner(mem.AddressAt(v.Index(i).Addr().UnsafePointer())) {
						return true
					}
				}
				return false
			}}
		}
	case reflect.Struct:
		return lo.FilterMap(slices.Collect(t.Fields()), func(field reflect.StructField, _ int) (NilTest, bool) {
			inner, offset := open.of(field.Type), field.Offset
			if t.PkgPath() == "database/sql" && field.Name == "Valid" {
				inner = func(a mem.Address) bool { return !*mem.At[bool](a) }
			}
			return func(a mem.Address) bool { return inner(a.Plus(offset)) }, inner != nil && field.Type.Size() > 0
		})
	default:
	}
	return nil
}
