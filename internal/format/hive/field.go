package hive

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// Last returns what a reader would make of the folder that the level named last. Its text lasts until the next.
func (l *Level) Last() Column {
	return Column{Name: l.column, Text: mem.StringOf(l.text), Null: len(l.text) == 0}
}

// Means reports whether a value is that of the folder that the level named last, however it is spelled.
func (l *Level) Means(value Column) bool {
	if value.Text == "" || len(l.text) == 0 || value.Text == string(l.text) {
		return value.Text == string(l.text)
	}
	return lo.T2(l.meaning(l.Last())).A == lo.T2(l.meaning(value)).A
}

// Misfit is the error for a record that has a field of the column's name, with another value.
func (c Column) Misfit(field string, held Column) error {
	return fmt.Errorf("PartitionBy(%q): the record's own column %q holds %s, which a folder for %s would not give back: rename the column in PartitionBy",
		c.Name, field, held.shown(), c.shown())
}

func (c Column) shown() string { return lo.Ternary(c.Null, "null", schema.Excerpt(c.Text)) }

// A Field checks that folders give back a field which is left out of the files. It is for one goroutine.
type Field struct {
	column schema.Column
	row    reflect.Type
	text   []byte
	// given is what the field is read as, for some of the folders' texts.
	given map[string]Column
}

const mostRemembered = 4096

// NewField is for a column of a type of rows.
func NewField(row reflect.Type, column schema.Column) *Field {
	return &Field{column: column, row: row, given: map[string]Column{}}
}

// Check returns an error unless reading the folder gives the row's field.
func (f *Field) Check(row mem.Address, folder Column) (err error) {
	var held Column
	held, f.text, err = f.of(row, f.text[:0])
	if err != nil {
		return fmt.Errorf("PartitionBy(%q): the record's own column %q: %w", folder.Name, f.column.Name, err)
	}
	if held.Text == folder.Text && !folder.Null && f.column.Layout == "" {
		return nil // The file would have had this very text.
	}
	given, known := f.given[folder.Text]
	if !known {
		folder.Text = strings.Clone(folder.Text)
		blank := mem.New(f.row)
		fill, err := folder.Fill(f.column)
		if err == nil {
			fill(blank)
			given, _, err = f.of(blank, nil)
		}
		if err != nil {
			return folder.Misfit(f.column.Name, held)
		}
		if len(f.given) == mostRemembered {
			clear(f.given)
		}
		f.given[folder.Text] = given
	}
	if given != held {
		return folder.Misfit(f.column.Name, held)
	}
	return nil
}

func (f *Field) of(row mem.Address, buffer []byte) (Column, []byte, error) {
	value, present := f.column.Locate(row)
	if !present {
		return Column{Null: true}, buffer, nil
	}
	return ValueAt(value, f.column.Type, buffer)
}

// ValueAt returns a value as a nameless column, whose text lies in the buffer. An interface must hold a string.
func ValueAt(value mem.Address, t *schema.Type, buffer []byte) (_ Column, _ []byte, err error) {
	switch {
	case t.Nullable() && t.IsNull(value):
		return Column{Null: true}, buffer, nil
	case t.Writes.IsScalar():
		buffer, err = schema.Plain.Append(buffer, t, value)
		return Column{Text: mem.StringOf(buffer)}, buffer, err
	case t.Writes == schema.Pointer:
		return ValueAt(*mem.At[mem.Address](value), t.Elem, buffer)
	case t.Writes == schema.Maybe:
		return ValueAt(value, t.Elem, buffer)
	case t.Writes == schema.Custom:
		return ValueAt(value, schema.Of(t.Go, schema.CSV), buffer)
	case t.Go.Kind() == reflect.Interface:
		if text, ok := value.Value(t.Go).Interface().(string); ok {
			return Column{Text: text}, buffer, nil
		}
	}
	return Column{}, buffer, fmt.Errorf("a folder cannot give back this %v: rename the column in PartitionBy", t.Go)
}
