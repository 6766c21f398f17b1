package parquet

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema"
)

// A shape is a type, with the way to it from the row's for messages.
type shape struct {
	*schema.Type
	path string
}

func shapeOf(member schema.Column) shape { return shape{member.Type, member.Path} }

func rowShape(row *schema.Type) shape { return shape{row, cmp.Or(row.Go.Name(), "struct")} }

// element is what a pointer, a Maybe or a slice holds. For a map it is a struct of the key and the value.
func (s shape) element() shape {
	if s.Kind == schema.Map {
		return shape{s.Entry(), s.path}
	}
	return shape{s.Elem, s.path}
}

const day = 24 * time.Hour

// unit is a day for a date, and 0 if the tag gives none.
func (s shape) unit() time.Duration { return lo.Ternary(s.Date, day, s.Unit) }

func (s shape) isByteArray() bool {
	return s.Kind == schema.Array && s.Go.Elem().Kind() == reflect.Uint8 && s.Size > 0
}

// Check returns the number of a row's columns of values, or an error that names the field that has no Parquet type.
func Check(row *schema.Type, reading bool) (leaves int, _ error) {
	return rowShape(row).checkStruct(reading, []reflect.Type{row.Go})
}

func (s shape) check(reading bool, within []reflect.Type) (leaves int, err error) {
	switch kind := s.Stored(reading); {
	case s.Err != nil:
		err = s.Err
	case slices.Contains(within, s.Go):
		err = fmt.Errorf("%v contains itself, and a Parquet schema cannot", s.Go)
	case kind == schema.Pointer && s.Elem.HasNil():
		err = fmt.Errorf("%v has two kinds of nil, and Parquet has one null: use %v", s.Go, s.Elem.Go)
	case kind == schema.Map && !slices.Contains([]schema.Kind{schema.String, schema.Int, schema.Uint}, s.Key.Kind):
		err = fmt.Errorf("a map's keys must be strings or integers, not %v", s.Key.Go)
	case kind == schema.Struct:
		return s.checkStruct(reading, append(within, s.Go))
	case kind >= schema.Pointer && kind != schema.Array:
		return s.element().check(reading, append(within, s.Go))
	case kind == schema.Complex || !kind.IsScalar() && !s.isByteArray():
		err = fmt.Errorf("%v has no Parquet type", s.Go)
	default:
		return 1, nil
	}
	return 0, fmt.Errorf("the field %s: %w", s.path, err)
}

func (s shape) checkStruct(reading bool, within []reflect.Type) (leaves int, _ error) {
	members, err := s.Members(s.path, reading)
	if err == nil && len(members) == 0 {
		err = fmt.Errorf("%s: %v has no exported field to be a column", s.path, s.Go)
	}
	for _, member := range members {
		n, memberErr := shapeOf(member).check(reading, within)
		leaves, err = leaves+n, cmp.Or(err, memberErr)
	}
	return leaves, err
}
