package codec

import (
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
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
		tests := lo.FilterMap(slices.Collect(t.Fields()), func(field reflect.StructField, _ int) (NilTest, bool) {
			inner, offset := open.of(field.Type), field.Offset
			return func(a mem.Address) bool { return inner(a.Plus(offset)) }, inner != nil && field.Type.Size() > 0
		})
		if flag, ok := presenceFlag(t); ok {
			tests = append(tests, func(a mem.Address) bool { return !*mem.At[bool](a.Plus(flag)) })
		}
		return tests
	default:
	}
	return nil
}

// presenceFlag returns where a Maybe, or a null of database/sql, says that it has its value.
func presenceFlag(t reflect.Type) (offset uintptr, ok bool) {
	if schema.IsMaybe(t) || t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null") {
		return t.Field(1).Offset, true
	}
	return 0, false
}

// optionalKey is the fields of such a value. An absent one is the zero, whatever was left in it.
type optionalKey struct {
	*program
	flag uintptr
	zero mem.Address
}

func (p optionalKey) encode(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error) {
	if !*mem.At[bool](a.Plus(p.flag)) {
		a = p.zero
	}
	return p.program.encode(e, dst, a, d)
}
