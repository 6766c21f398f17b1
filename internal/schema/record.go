package schema

import (
	"cmp"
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
	// Partitions are the columns that the files' folders have, with slashes between them.
	Partitions string
}

// WritesKey reports whether the key means something, and the value cannot be trusted to hold it.
func (r Record) WritesKey(format Format) bool {
	return r.Key.Size() > 0 && !r.Position && (r.Grouped || !r.Open && !Of(r.Value, format).isRow())
}

// Row returns what is written of a struct of the key and the value, and where in it that starts:
// the value alone, or one row of the key's columns and then the value's. It lacks
// the columns that folders have, unless that would leave none.
func (r Record) Row(format Format) (_ *Type, offset uintptr, _ error) {
	row, offset, err := r.wholeRow(format)
	if err != nil || r.Partitions == "" {
		return row, offset, err
	}
	return cmp.Or(r.WithoutFolders(row), row), offset, nil
}

// WithoutFolders returns a row without the columns that folders have, or nil if it has no others.
func (r Record) WithoutFolders(row *Type) *Type {
	columns := row.namedColumns()
	omitted := lo.Map(lo.Compact(r.among(columns)), func(c *Column, _ int) string { return c.Name })
	switch len(omitted) {
	case 0:
		return row
	case len(columns):
		return nil
	}
	without := *row
	without.omitted = omitted
	if row.Kind == Pointer {
		target := *row.Elem
		target.omitted, without.Elem = omitted, &target
	}
	return &without
}

// InFolders returns the row with all its columns, and for each level of folders the column that it has too, or nil.
func (r Record) InFolders(format Format) (row *Type, offset uintptr, columns []*Column) {
	row, offset, err := r.wholeRow(format)
	if err != nil {
		return nil, 0, nil
	}
	return row, offset, r.among(row.namedColumns())
}

// among gives each level of folders the column with the closest name.
func (r Record) among(columns []Column) []*Column {
	return lo.Map(strings.Split(r.Partitions, "/"), func(folder string, _ int) (closest *Column) {
		least := 0
		for i, c := range columns {
			if distance := Distance(c.Name, folder); !c.Open && distance > 0 && (least == 0 || distance < least) {
				closest, least = &columns[i], distance
			}
		}
		return closest
	})
}

// namedColumns returns the outermost columns that the type's format writes for a row, if that has several.
func (t *Type) namedColumns() (columns []Column) {
	switch {
	case !t.isRow():
	case t.format == CSV:
		columns, _ = t.Columns(false)
	case t.format == JSON && t.inner().Writes == Struct && t.Kind == Pointer:
		columns, _ = wrap(t, Field{Path: "Value", Embedded: true}).Members("", false)
	case t.Kind == Struct && (t.format != JSON || t.Writes == Struct):
		columns, _ = t.Members("", false)
	}
	return lo.Reject(columns, func(c Column, _ int) bool { return c.Blank })
}

func (r Record) wholeRow(format Format) (_ *Type, offset uintptr, _ error) {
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
		columns, err := half.walk("", false, format == CSV || format == DB)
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
