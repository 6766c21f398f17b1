package delimited

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/samber/lo"
)

// A kind is a way to convert between a cell and a value.
type kind uint8

const (
	unsupported kind = iota
	ignoredKind      // a field called _, which stands for a column by position
	intKind
	uintKind
	decimalKind // an integer that counts a number's last places
	floatKind
	complexKind
	boolKind
	stringKind
	bytesKind
	timeKind
	durationKind
	textKind // by the type's own UnmarshalText or MarshalText
)

// A field is where one column lives in a record's memory.
type field struct {
	name    string // of the column
	path    string // of the field, for messages
	offset  uintptr
	pointer bool
	typ     reflect.Type // behind the pointer, if there is one
	size    uintptr      // of typ
	kind    kind
	layout  string
	depth   int
	methods textMethods

	tag      reflect.StructTag
	option   Option
	unsigned bool // of a decimal
	// flags are the offsets of OK in each Maybe that the field lies in.
	flags []uintptr
	// optional is set for a pointer, and for the whole value of a Maybe.
	optional bool
}

// canBeMissing reports whether the field has a value, nil, for a missing cell.
func (f *field) canBeMissing() bool { return f.optional || f.kind == bytesKind }

// A Schema is the columns of a type, worked out once for reading or for writing.
// It has no type parameter, so that its code is not compiled again for each type.
type Schema struct {
	typ    reflect.Type
	fields []field
}

var (
	timeType        = reflect.TypeFor[time.Time]()
	durationType    = reflect.TypeFor[time.Duration]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
)

// ForReading returns the columns that a type is read from, or says why it cannot be read.
func ForReading(t reflect.Type) (*Schema, error) { return schemaOf(t, unmarshalerType) }

// ForWriting returns the columns that a type is written as, or says why it cannot be written.
func ForWriting(t reflect.Type) (*Schema, error) {
	schema, err := schemaOf(t, marshalerType)
	if err == nil {
		schema.fields = named(schema.fields)
	}
	return schema, err
}

// Names returns the names of the columns.
func (s *Schema) Names() []string {
	return lo.Map(named(s.fields), func(f field, _ int) string { return f.name })
}

// KeepsText reports whether a decoded value holds parts of the text that it was read from.
func (s *Schema) KeepsText() bool {
	return slices.ContainsFunc(s.fields, func(f field) bool { return f.kind == stringKind })
}

func named(fields []field) []field {
	return lo.Filter(fields, func(f field, _ int) bool { return f.kind != ignoredKind })
}

func schemaOf(t, text reflect.Type) (*Schema, error) {
	walk := walker{text: text}
	var err error
	inner, root := unwrap(t, field{path: t.String()})
	if root.optional && walk.isGroup(inner) ||
		!root.optional && t.Kind() == reflect.Struct && slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported) {
		err = walk.fieldsOf(inner, root)
	} else {
		root.name = "value"
		err = walk.add(inner, root)
	}
	if err != nil {
		return nil, err
	}
	fields, err := dropShadowed(walk.fields)
	if err != nil {
		return nil, err
	}
	if len(named(fields)) == 0 {
		return nil, fmt.Errorf("%s has no exported fields to serve as columns", t)
	}
	return &Schema{t, fields}, nil
}

type walker struct {
	text   reflect.Type // the interface that gives a type its own text form
	fields []field
}

// unwrap moves a field that is a Maybe on to its value.
func unwrap(t reflect.Type, f field) (reflect.Type, field) {
	value, ok, isMaybe := MaybeParts(t)
	if !isMaybe {
		return t, f
	}
	f.flags, f.optional = append(slices.Clip(f.flags), f.offset+ok.Offset), true
	f.offset += value.Offset
	return unwrap(value.Type, f)
}

func (w *walker) fieldsOf(t reflect.Type, parent field) error {
	if parent.optional && w.text == unmarshalerType {
		return fmt.Errorf("%s is a Maybe of a struct, which can be written but not read; use a struct whose fields are pointers", parent.path)
	}
	for member := range t.Fields() {
		tag, option := SplitTag(member.Tag)
		typ, f := unwrap(member.Type, field{
			name:   parent.name + lo.CoalesceOrEmpty(tag, member.Name),
			path:   parent.path + "." + member.Name,
			offset: parent.offset + member.Offset,
			layout: member.Tag.Get("layout"),
			depth:  parent.depth,
			tag:    member.Tag,
			flags:  parent.flags,
		})
		var err error
		switch {
		case tag == "-":
		case member.Name == "_":
			w.fields = append(w.fields, field{kind: ignoredKind})
		case option != "" && w.isGroup(typ):
			err = fmt.Errorf("the field %s: %s does not apply to a struct", f.path, option)
		case member.Anonymous && tag == "" && w.isGroup(typ):
			f.name, f.depth = parent.name, parent.depth+1
			err = w.fieldsOf(typ, f)
		case member.IsExported() || member.Anonymous:
			err = w.add(typ, f)
		case tag != "" || option != "":
			err = fmt.Errorf("the field %s has a csv tag but is not exported", f.path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) add(t reflect.Type, f field) error {
	if w.isGroup(t) {
		before := len(w.fields)
		f.name += "."
		if err := w.fieldsOf(t, f); err != nil || len(w.fields) > before {
			return err
		}
		return fmt.Errorf(`%s has no exported fields to serve as columns; export them, implement %s, or tag it csv:"-"`, f.path, w.text)
	}
	f.typ = t
	if t.Kind() == reflect.Pointer {
		f.pointer, f.optional, f.typ = true, true, t.Elem()
	}
	f.kind, f.size = w.kindOf(f.typ), f.typ.Size()
	if f.kind == unsupported {
		return fmt.Errorf(`%s is a %s, which does not fit in a cell; implement %s, or tag it csv:"-"`, f.path, t, w.text)
	}
	if w.text == unmarshalerType && len(f.flags) > lo.Ternary(f.pointer, 0, 1) {
		return fmt.Errorf("%s can be absent in two ways, and a cell in one; use a %s in one Maybe, or a pointer", f.path, f.typ)
	}
	if err := f.applyOption(); err != nil {
		return err
	}
	if f.kind == textKind {
		f.methods = textMethodsOf(f.typ)
	}
	if f.layout != "" {
		if f.kind != timeKind {
			return fmt.Errorf("the field %s has a layout tag but is no time.Time", f.path)
		}
		if err := CheckLayout(f.layout); err != nil {
			return fmt.Errorf("the field %s: %w", f.path, err)
		}
	}
	w.fields = append(w.fields, f)
	return nil
}

// isGroup reports whether a type's fields are columns of their own.
func (w *walker) isGroup(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && w.kindOf(t) == unsupported
}

// hasText reports whether a type has a text form that covers all of it,
// which one that may be promoted from one of several fields does not.
func (w *walker) hasText(t reflect.Type) bool {
	if t.Kind() == reflect.Struct {
		for member := range t.Fields() {
			promotes := member.Type.Implements(w.text) || reflect.PointerTo(member.Type).Implements(w.text)
			if member.Anonymous && promotes && t.NumField() > 1 {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(w.text)
}

func (w *walker) kindOf(t reflect.Type) kind {
	switch {
	case t == timeType:
		return timeKind
	case t == durationType:
		return durationKind
	case w.hasText(t):
		return textKind
	}
	switch t.Kind() {
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return intKind
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		return uintKind
	case reflect.Float32, reflect.Float64:
		return floatKind
	case reflect.Complex64, reflect.Complex128:
		return complexKind
	case reflect.Bool:
		return boolKind
	case reflect.String:
		return stringKind
	case reflect.Slice:
		return lo.Ternary(t.Elem().Kind() == reflect.Uint8, bytesKind, unsupported)
	default:
		return lo.Ternary(t.ConvertibleTo(timeType) && t.Kind() == reflect.Struct, timeKind, unsupported)
	}
}

// dropShadowed lets a field hide one of the same name in an embedded struct, as Go does.
func dropShadowed(fields []field) ([]field, error) {
	byName := lo.GroupBy(named(fields), func(f field) string { return f.name })
	var kept []field
	for _, f := range fields {
		rivals := byName[f.name]
		if slices.ContainsFunc(rivals, func(r field) bool { return r.depth < f.depth }) {
			continue
		}
		if twin, found := lo.Find(rivals, func(r field) bool { return r.depth == f.depth && r.path != f.path }); found {
			return nil, fmt.Errorf("the fields %s and %s are both the column %q", f.path, twin.path, f.name)
		}
		kept = append(kept, f)
	}
	return kept, nil
}
