package parquet

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/delimited"
)

// A shape is a Go type as Parquet sees it.
type shape struct {
	kind   kind
	goType reflect.Type
	path   string // the field's name from the row's type down, for messages
	option tagOption
	// element is what a pointer points at or a slice holds. For a map it is a
	// struct of the key and the value.
	element *shape
	fields  []field
	// flag is the offset of a Maybe's OK. Its value is its element, and comes first.
	flag uintptr
}

type field struct {
	*shape
	name   string // of the column
	offset uintptr
}

type kind int

const (
	boolKind kind = iota
	integerKind
	floatKind
	stringKind
	bytesKind
	byteArrayKind
	timeKind
	durationKind
	textKind // an opaque struct with MarshalText and UnmarshalText
	pointerKind
	maybeKind
	sliceKind
	mapKind
	structKind
)

// A tagOption is what follows the name in a field's tag.
type tagOption struct {
	unit             time.Duration // a day for a date; 0 if none is given
	precision, scale int           // precision is 0 unless the field is a decimal
}

const (
	day = 24 * time.Hour
	// maxDigits is the precision of the widest decimal that an int64 always holds.
	maxDigits = delimited.MaxPrecision
)

var units = map[string]time.Duration{"date": day, "millis": time.Millisecond, "micros": time.Microsecond, "nanos": time.Nanosecond}

func parseOption(text string) (tagOption, error) {
	if unit, ok := units[text]; ok || text == "" {
		return tagOption{unit: unit}, nil
	}
	shared, err := delimited.ParseOption(text)
	if err == nil && shared.Precision == 0 {
		err = fmt.Errorf("the tag option %q is not one of date, millis, micros, nanos and decimal(precision,scale)", text)
	}
	return tagOption{precision: shared.Precision, scale: shared.Scale}, err
}

// rowShape returns the shape of a row's type, or an error that names the field at fault.
func rowShape(t reflect.Type) (*shape, error) {
	if k, ok := kindOf(t); !ok || k != structKind {
		return nil, fmt.Errorf("a row must be a struct with a field for each column, not %v", t)
	}
	return shapeOf(t, cmp.Or(t.Name(), "struct"), tagOption{}, nil)
}

func kindOf(t reflect.Type) (_ kind, ok bool) {
	switch t.Kind() {
	case reflect.Bool:
		return boolKind, true
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		if t == reflect.TypeFor[time.Duration]() {
			return durationKind, true
		}
		return integerKind, true
	case reflect.Float32, reflect.Float64:
		return floatKind, true
	case reflect.String:
		return stringKind, true
	case reflect.Pointer:
		return pointerKind, true
	case reflect.Map:
		return mapKind, true
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return bytesKind, true
		}
		return sliceKind, true
	case reflect.Array:
		return byteArrayKind, t.Elem().Kind() == reflect.Uint8 && t.Len() > 0
	case reflect.Struct:
		if t.ConvertibleTo(reflect.TypeFor[time.Time]()) {
			return timeKind, true
		}
		if _, _, ok := delimited.MaybeParts(t); ok {
			return maybeKind, true
		}
		if isText(t) {
			return textKind, true
		}
		return structKind, true
	}
	return 0, false
}

type textValue interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

// isText leaves out structs with exported or embedded fields, whose text might cover only one of them.
func isText(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.IsExported() || f.Anonymous {
			return false
		}
	}
	return reflect.PointerTo(t).Implements(reflect.TypeFor[textValue]())
}

func shapeOf(t reflect.Type, path string, option tagOption, within []reflect.Type) (s *shape, err error) {
	k, ok := kindOf(t)
	if !ok {
		return nil, fmt.Errorf("the field %s: %v has no Parquet type", path, t)
	}
	if slices.Contains(within, t) {
		return nil, fmt.Errorf("the field %s: %v contains itself, and a Parquet schema cannot", path, t)
	}
	within = append(within, t)
	s = &shape{kind: k, goType: t, path: path, option: option}
	switch k {
	case pointerKind, sliceKind:
		s.element, err = shapeOf(t.Elem(), path, option, within)
		if err == nil && k == pointerKind && s.element.nullable() {
			err = fmt.Errorf("the field %s: %v has two kinds of nil, and Parquet has one null: use %v", path, t, t.Elem())
		}
		return s, err
	case maybeKind:
		value, ok, _ := delimited.MaybeParts(t)
		s.flag = ok.Offset
		s.element, err = shapeOf(value.Type, path, option, within)
		return s, err
	case mapKind:
		s.element, err = entryShape(t, path, option, within)
		return s, err
	}
	if !option.suits(k) {
		return nil, fmt.Errorf("the field %s: its tag's option does not apply to %v", path, t)
	}
	if k == structKind {
		err = s.addFields(t, 0, within)
		if err == nil && len(s.fields) == 0 {
			err = fmt.Errorf("%s: %v has no exported field to be a column", path, t)
		}
	}
	return s, err
}

func (o tagOption) suits(k kind) bool {
	switch {
	case o.precision > 0:
		return k == integerKind
	case o.unit > 0:
		return k == timeKind || k == durationKind && o.unit != day
	}
	return true
}

// nullable reports whether the Go type has a nil to stand for null.
func (s *shape) nullable() bool {
	return s.kind == pointerKind || s.kind == maybeKind || s.kind == sliceKind || s.kind == mapKind || s.kind == bytesKind
}

// isNull reports whether the value at an address, whose type is nullable, is written as null.
func (s *shape) isNull(value address) bool {
	if s.kind == maybeKind {
		return !*at[bool](value.plus(s.flag)) || s.element.nullable() && s.element.isNull(value)
	}
	// A pointer, a slice and a map each start with an address, which is nil when they are.
	return at[address](value).isNil()
}

// leaves returns the number of columns of values that the type has.
func (s *shape) leaves() int {
	if s.element != nil {
		return s.element.leaves()
	}
	return max(1, lo.SumBy(s.fields, func(f field) int { return f.leaves() }))
}

func entryShape(t reflect.Type, path string, option tagOption, within []reflect.Type) (*shape, error) {
	key, err := shapeOf(t.Key(), path, tagOption{}, within)
	if err != nil || key.kind != stringKind && key.kind != integerKind {
		return nil, fmt.Errorf("the field %s: a map's keys must be strings or integers, not %v", path, t.Key())
	}
	value, err := shapeOf(t.Elem(), path, option, within)
	if err != nil {
		return nil, err
	}
	entry := reflect.StructOf([]reflect.StructField{{Name: "Key", Type: t.Key()}, {Name: "Value", Type: t.Elem()}})
	return &shape{kind: structKind, goType: entry, path: path, fields: []field{
		{key, "key", 0}, {value, "value", entry.Field(1).Offset},
	}}, nil
}

// addFields adds the columns of a struct that lies at offset within s.
func (s *shape) addFields(t reflect.Type, offset uintptr, within []reflect.Type) error {
	for f := range t.Fields() {
		tag := f.Tag.Get("parquet")
		if k, _ := kindOf(f.Type); f.Anonymous && k == structKind && tag == "" {
			if err := s.addFields(f.Type, offset+f.Offset, within); err != nil {
				return err
			}
			continue
		}
		path := s.path + "." + f.Name
		if !f.IsExported() && tag != "-" && (tag != "" || f.Anonymous) {
			return fmt.Errorf(`the field %s is not exported: export it, or tag it parquet:"-"`, path)
		}
		if !f.IsExported() || tag == "-" {
			continue
		}
		name, optionText, _ := strings.Cut(tag, ",")
		name = cmp.Or(name, f.Name)
		_, csvOption := delimited.SplitTag(f.Tag)
		option, err := parseOption(cmp.Or(optionText, csvOption))
		if err != nil {
			return fmt.Errorf("the field %s: %w", path, err)
		}
		if i := slices.IndexFunc(s.fields, func(other field) bool { return other.name == name }); i >= 0 {
			return fmt.Errorf("the fields %s and %s both name the column %q", s.fields[i].path, path, name)
		}
		inner, err := shapeOf(f.Type, path, option, within)
		if err != nil {
			return err
		}
		s.fields = append(s.fields, field{inner, name, offset + f.Offset})
	}
	return nil
}
