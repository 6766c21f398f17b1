package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// pairOf returns the struct of a key and a value, laid out as Go does one.
func pairOf(key, value *Type) *Type {
	pair := reflect.StructOf([]reflect.StructField{{Name: "Key", Type: key.Go}, {Name: "Value", Type: value.Go}})
	return &Type{Go: pair, Size: pair.Size(), Kind: Struct, Reads: Struct, Writes: Struct, format: value.format, isPair: true, Fields: []Field{
		{Type: key, Name: "key", Path: "Key"}, {Type: value, Name: "value", Path: "Value", Offset: pair.Field(1).Offset},
	}}
}

// Entry returns a map's key and value as a struct.
func (t *Type) Entry() *Type { return pairOf(t.Key, t.Elem) }

// inner looks through pointers and Maybes.
func (t *Type) inner() *Type {
	for range 2 {
		if t.Kind == Pointer || t.Kind == Maybe {
			t = t.Elem
		}
	}
	return t
}

// isRow reports whether values of the type have names for their parts, in its format.
func (t *Type) isRow() bool {
	inner := t.inner()
	hasFields := inner.Kind == Struct && len(inner.Fields) > 0
	if t.format == JSON {
		return hasFields && !inner.Writes.IsScalar() || inner.Writes == Map
	}
	return hasFields && (t == inner || inner.Writes == Struct)
}

// Key returns the columns of a key, as a struct at the key's address: those of its
// fields, exported or not, or else one called "key". They lose nothing that told keys apart.
func Key(t reflect.Type, format Format) *Type {
	key := builder{types: map[typeKey]*Type{}, unexported: true}.build(typeKey{Go: t, format: format})
	if len(key.Fields) == 1 && key.Fields[0].descending {
		key = key.Fields[0].Type
	}
	return wrap(key, Field{Name: "key", Path: "Key", Embedded: key.inner().Writes == Struct})
}

// Value returns a type as a row: itself if it is a struct, and otherwise the column "value".
func Value(t *Type) *Type {
	if t.Kind == Struct && t.isRow() {
		return t
	}
	return wrap(t, Field{Name: "value", Path: "Value"})
}

func wrap(t *Type, only Field) *Type {
	only.Type = t
	return &Type{Go: reflect.StructOf([]reflect.StructField{{Name: only.Path, Type: t.Go}}), Size: t.Size,
		Kind: Struct, Reads: Struct, Writes: Struct, format: t.format, Fields: []Field{only}}
}

// A Record is the types that an output is given, and what is known of its keys.
type Record struct {
	Key, Value reflect.Type
	// Position marks an input's own key, and Grouped a value that was folded by its key.
	Position, Grouped bool
	// Open marks a value whose names are known only from each value, as those of an io.Row are.
	Open bool
}

// WritesKey reports whether the key means something, and the value cannot be trusted to hold it.
func (r Record) WritesKey(format Format) bool {
	return r.Key.Size() > 0 && !r.Position && (r.Grouped || !r.Open && !Of(r.Value, format).isRow())
}

// Row returns what is written of a struct of the key and the value, and where in it that starts:
// the value alone, or one row of the key's columns and then the value's.
func (r Record) Row(format Format) (_ *Type, offset uintptr, _ error) {
	value := Of(r.Value, format)
	record := pairOf(Key(r.Key, format), value)
	if !r.WritesKey(format) {
		return value, lo.Ternary(value.Size > 0, record.Fields[1].Offset, 0), nil
	}
	record.Fields[0].Embedded = true
	switch field := &record.Fields[1]; {
	case value.Size == 0:
		record.Fields = record.Fields[:1]
	case r.Open || format == JSON && value.inner().Writes == Map:
		field.Embedded, field.Open = true, true
	case value.isRow() && format != JSON && value.Kind == Struct:
		fields := *value // A table's row is its fields, whatever text it has.
		fields.Writes = Struct
		field.Type, field.Embedded = &fields, true
	default:
		field.Embedded = value.inner().Writes == Struct
	}
	var names []string
	for _, field := range record.Fields {
		half := *record
		half.Fields = []Field{field}
		columns, err := half.walk("", false, format == CSV)
		if err != nil {
			return nil, 0, err
		}
		taken := names
		for _, c := range columns {
			if !c.Open && !c.Blank && slices.ContainsFunc(taken, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
				return nil, 0, fmt.Errorf("the key and the value both have the column %q: rename one, or use MapValues to make the row that you want", c.Name)
			}
			names = append(names, c.Name)
		}
	}
	return record, 0, nil
}
