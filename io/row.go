package io

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/delimited"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A Row is a record of text cells whose names are known only when the job runs,
// like a Cascading tuple with its Fields. It never changes, and can be a key or a
// value in a shuffle. The zero Row has no columns.
//
// A name finds its column as a struct's field does: exactly if it can, or else in
// another case or with other spaces. The rows of a file with [NoHeader] and without
// [Columns] have no names, only positions.
type Row struct {
	row delimited.Row `clone:"-"`
}

var rowType = reflect.TypeFor[Row]()

// Len returns the number of cells.
func (r Row) Len() int { return len(r.row.Cells) }

// Names returns a copy of the names of the columns, in order.
func (r Row) Names() []string { return slices.Clone(r.row.Names) }

// At returns the cell at a position, from 0. It panics if there is none.
func (r Row) At(i int) string { return r.row.Cells[i].Text }

// All yields each cell with its name, which is empty in a row without names.
func (r Row) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i, cell := range r.row.Cells {
			if !yield(lo.NthOrEmpty(r.row.Names, i), cell.Text) {
				return
			}
		}
	}
}

// Get returns the named cell. If there is no such column it panics, which fails
// the job with a list of the columns. [Row.Lookup] does not.
func (r Row) Get(name string) string { return r.row.Cells[r.mustFind(name)].Text }

// Lookup returns the named cell, and whether the row has a value there:
// the column exists, and the cell would not give nil for a *string.
func (r Row) Lookup(name string) (cell string, ok bool) {
	i, err := r.find(name)
	if err != nil || i < 0 || r.isHeader() {
		return "", false
	}
	return r.row.Cells[i].Text, !r.row.Cells[i].Missing
}

// With returns a row in which the named cell is set, or added at the end.
// It panics on a row that has cells without names.
func (r Row) With(name, cell string) Row {
	if len(r.row.Names) < len(r.row.Cells) {
		panic("io.Row.With: the row's cells have no names; give the input io.Columns")
	}
	switch i, err := r.find(name); {
	case err != nil:
		panic(err)
	case r.isHeader() && i < 0:
		r.row.Names = append(slices.Clip(r.row.Names), name)
	case i < 0:
		r.row = delimited.Row{Names: append(slices.Clip(r.row.Names), name), Cells: append(slices.Clip(r.row.Cells), delimited.Cell{Text: cell})}
	case !r.isHeader():
		r.row.Cells = slices.Clone(r.row.Cells)
		r.row.Cells[i] = delimited.Cell{Text: cell}
	}
	return r
}

// Select returns a row of the named cells, under those names and in that order.
// It panics as [Row.Get] does.
func (r Row) Select(names ...string) Row {
	if r.isHeader() {
		return Row{delimited.Row{Names: slices.Clone(names)}}
	}
	cells := lo.Map(names, func(name string, _ int) delimited.Cell { return r.row.Cells[r.mustFind(name)] })
	return Row{delimited.Row{Names: slices.Clone(names), Cells: cells}}
}

// isHeader reports whether this is the row that [KeepHeader] asks for.
func (r Row) isHeader() bool { return len(r.row.Cells) < len(r.row.Names) }

// find returns the position of the named cell, or -1.
func (r Row) find(name string) (int, error) {
	if i := slices.Index(r.row.Names, name); i >= 0 && !slices.Contains(r.row.Names[i+1:], name) {
		return i, nil
	}
	return schema.MatchOne(name, r.row.Names)
}

func (r Row) mustFind(name string) int {
	i, err := r.find(name)
	if i < 0 && err == nil {
		_, err = schema.MatchAll([]string{name}, r.row.Names)
	}
	if err == nil && r.isHeader() {
		err = errors.New("the row is a header without cells, which io.KeepHeader asked for; check Len first")
	}
	if err != nil {
		panic(err)
	}
	return i
}

// String shows the row as {name="cell" ...}.
func (r Row) String() string {
	var parts []string
	for name, cell := range r.All() {
		parts = append(parts, strings.TrimPrefix(fmt.Sprintf("%s=%q", name, cell), "="))
	}
	return "{" + strings.Join(parts, " ") + "}"
}

// MarshalJSONTo writes the row as an object of strings, or as an array if it has
// no names. A missing value is null.
func (r Row) MarshalJSONTo(encoder *jsontext.Encoder) error {
	named := len(r.row.Names) >= len(r.row.Cells)
	tokens := []jsontext.Token{lo.Ternary(named, jsontext.BeginObject, jsontext.BeginArray)}
	for i, cell := range r.row.Cells {
		if named {
			tokens = append(tokens, jsontext.String(r.row.Names[i]))
		}
		tokens = append(tokens, lo.Ternary(cell.Missing, jsontext.Null, jsontext.String(cell.Text)))
	}
	for _, token := range append(tokens, lo.Ternary(named, jsontext.EndObject, jsontext.EndArray)) {
		if err := encoder.WriteToken(token); err != nil {
			return err
		}
	}
	return nil
}

// As converts the row to a struct, as [CSVInput] would have read it: by name, or by
// position if the row has no names. It takes [TimeLayout], [DecimalComma] and [Thousands].
func (r Row) As[T any](options ...Option) (value T, err error) {
	c := borrowConverter(reflect.TypeFor[T]())
	defer c.giveBack()
	if err := c.fromRow(r, options); err != nil {
		return value, err
	}
	return *mem.At[T](c.variable), nil
}

// RowOf converts a struct to a row with the cells that [CSVOutput] would write.
// It takes [TimeLayout] and [DecimalComma].
func RowOf[T any](value T, options ...Option) (Row, error) {
	c := borrowConverter(reflect.TypeFor[T]())
	defer c.giveBack()
	*mem.At[T](c.variable) = value
	return c.toRow(options)
}
