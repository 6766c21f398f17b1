package codec

import (
	"cmp"
	"reflect"
	"slices"
	"sync"

	"github.com/samber/lo"
)

// layouts maps reflect.Type to *layout.
var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	cached, ok := layouts.Load(t)
	if !ok {
		c := textCompiler{root: t, open: map[reflect.Type]bool{}, nestedWriters: map[reflect.Type]*textWriter{}}
		columns := c.columns(t, column{}, "")
		names := lo.Map(columns, func(c column, _ int) string { return cmp.Or(c.name, "value") })
		plain := ownText(t) == nil && absentMethod(t) == nil
		cached, _ = layouts.LoadOrStore(t, &layout{names, columns, lo.Ternary(plain, scalarOf(t), notScalar), c.err})
	}
	return cached.(*layout)
}

// A textCompiler builds the layout of one root type. It keeps the first refusal in err.
type textCompiler struct {
	root          reflect.Type
	open          map[reflect.Type]bool // being split into columns
	nestedWriters map[reflect.Type]*textWriter
	err           error
}

// columns splits the value of type t that col leads to.
func (c *textCompiler) columns(t reflect.Type, col column, path string) []column {
	if t.Size() == 0 || c.refuses(t, path) {
		return nil
	}
	if absent := absentMethod(t); absent != nil {
		col = col.through(absent)
	}
	col.write, _ = leafWriter(t)
	if col.write != nil {
		return []column{col}
	}
	if c.open[t] || t.Kind() != reflect.Struct && t.Kind() != reflect.Pointer {
		col.write = emptyIfNil(t, c.nested(t, path))
		return []column{col}
	}
	c.open[t] = true
	defer delete(c.open, t)
	if t.Kind() == reflect.Pointer {
		return c.columns(t.Elem(), col.through(nil), path)
	}
	fields, transparent := textFields(t)
	return lo.FlatMap(fields, func(f reflect.StructField, _ int) []column {
		inner := col
		inner.offset += f.Offset
		if !transparent && !c.lendsItsFields(f) {
			inner.name = lo.Ternary(col.name == "", f.Name, col.name+"."+f.Name)
		}
		return c.columns(f.Type, inner, path+"."+f.Name)
	})
}

func (c column) through(absent func(Address) bool) column {
	c.hops, c.offset = append(slices.Clip(c.hops), hop{c.offset, absent}), 0
	return c
}

// lendsItsFields reports whether f is an embedded struct whose columns are
// named as if they were the outer struct's.
func (c *textCompiler) lendsItsFields(f reflect.StructField) bool {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if leaf, _ := leafWriter(t); !f.Anonymous || t.Kind() != reflect.Struct || leaf != nil || c.open[t] {
		return false
	}
	_, transparent := textFields(t)
	return !transparent
}

func (c *textCompiler) refuses(t reflect.Type, path string) bool {
	reason := notData(t)
	if reason == "" || textMethod(t) != nil {
		return false
	}
	if c.err == nil {
		c.err = refusal(c.root, asText, path, t, reason)
	}
	return true
}

// textFields lists the fields of t that are written. t is transparent if it
// only wraps one field, as Desc and a type with an Absent method do.
func textFields(t reflect.Type) (fields []reflect.StructField, transparent bool) {
	fields = lo.Filter(slices.Collect(t.Fields()), func(f reflect.StructField, _ int) bool {
		return f.Type.Size() > 0 && f.Name != "_" && f.Tag.Get("text") != "-"
	})
	return fields, len(fields) == 1 && (isDescending(fields[0]) || absentMethod(t) != nil)
}

// absentMethod returns nil unless t declares Absent.
func absentMethod(t reflect.Type) func(Address) bool {
	type optional interface{ Absent() bool }
	if !declares[optional](t, findAbsent) {
		return nil
	}
	m := methodsOf[optional](t)
	return func(a Address) bool { return m.on(a).Absent() }
}

// emptyIfNil relies on a pointer, a map and a slice all starting with an address.
func emptyIfNil(t reflect.Type, write textWriter) textWriter {
	if t.Kind() == reflect.Struct || t.Kind() == reflect.Array {
		return write
	}
	return func(e *encoder, dst []byte, a Address, d depth) ([]byte, error) {
		if at[Address](a).isNil() {
			return dst, nil
		}
		return write(e, dst, a, d)
	}
}
