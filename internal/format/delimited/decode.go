package delimited

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A Decoder reads the records of one table into a variable, for one goroutine.
// A copy of the variable may be kept. Strings in it are substrings of the text.
// There is one step for each column, up to the last that a field needs.
type Decoder struct {
	record mem.Address
	// cleared is the record, if it has hops, which each row must find null.
	cleared reflect.Value
	dialect Dialect
	names   []string
	steps   []step
	// least and most bound the cells of a row, trailing empty ones aside.
	least, most int
	// keepsEmpty is set where a row of bare delimiters is how a record of nils is written.
	keepsEmpty bool
	// settles is set if a missing cell's meaning can depend on the other cells.
	settles bool
	cells   []Cell
}

// Decoder binds the columns of a table to the fields of the variable at an address.
func (b *Binding) Decoder(table Table, notation schema.Notation, record mem.Address) (*Decoder, error) {
	d := &Decoder{record: record, dialect: table.Dialect, names: table.Names}
	fields, columns := b.columns, lo.Range(len(b.columns))
	d.least, d.most = len(fields), math.MaxInt
	if table.Names != nil {
		var err error
		columns, err = schema.MatchAll(b.Names(), table.Names)
		if err != nil {
			return nil, err
		}
		fields = named(fields)
		d.least, d.most = namedWidth(table.Names), len(table.Names)
	}
	d.steps = make([]step, slices.Max(columns)+1)
	d.least = max(d.least, len(d.steps))
	d.keepsEmpty = d.dialect.Missing == nil && d.least == len(fields)
	plainDigits := d.dialect.Missing == nil && len(d.dialect.Delimiter) == 1 && d.dialect.Delimiter[0]-'0' > 9
	for i, column := range columns {
		f, s := &fields[i], &d.steps[column]
		d.keepsEmpty = d.keepsEmpty && !f.Blank && (f.Hops != nil || canBeMissing(f))
		if f.Blank {
			continue
		}
		*s = step{Column: f, offset: f.Offset, size: f.Size, parser: schema.Parser{Notation: notation}}
		if f.Hops != nil {
			s.reach, d.cleared = f.Reacher(), record.Value(b.typ)
			d.settles = d.settles || !slices.ContainsFunc(f.Hops[len(f.Hops)-f.Nulls:], schema.Hop.HasNil)
		} else if (f.Reads == schema.Int || f.Reads == schema.Uint) && plainDigits {
			s.bound = min(f.Largest(), 1e16) + 1
		}
	}
	return d, nil
}

func (d *Decoder) clear() {
	if d.cleared.IsValid() {
		d.cleared.SetZero()
	}
}

// Decode reads the record at text[at:] into the variable, and returns where the next
// begins. It finds none in an empty row, or in a bad one, for which it has an error.
// The text holds whole records.
func (d *Decoder) Decode(text string, at int) (next int, found bool, err error) {
	if !d.settles {
		d.clear()
		if next, ok := d.quickly(text, at); ok {
			return next, true, nil
		}
	}
	return d.carefully(text, at)
}

// FromCells reads a record that is already split into the variable.
func (d *Decoder) FromCells(cells []Cell) error {
	if len(cells) < len(d.steps) {
		return fmt.Errorf("the row has %d cells, and %d are needed", len(cells), len(d.steps))
	}
	return d.fill(cells)
}

// quickly reads an ordinary record in one pass, and gives up on any other.
func (d *Decoder) quickly(text string, at int) (next int, ok bool) {
	delimiter := d.dialect.Delimiter
	if c := text[at]; c <= ' ' || c == delimiter[0] {
		if _, empty := d.dialect.emptyRow(text, at); empty {
			return 0, false
		}
	}
	for i := 0; i < len(d.steps); i++ {
		s := &d.steps[i]
		if s.bound > 0 {
			if read, end := readIntegers(d.steps[i:], d.record, text, at, delimiter[0]); read > 0 {
				i += read - 1
				if text[end] != delimiter[0] {
					return pastLineEnd(text, end), i+1 >= d.least
				}
				at = end + 1
				continue
			}
		}
		var end int
		if s.Column == nil {
			end, ok = d.dialect.skipCell(text, at)
		} else {
			cell, cellEnd, err := d.dialect.cell(text, at, i == 0)
			end, ok = cellEnd, err == nil && d.store(s, cell) == nil
		}
		if !ok || atLineEnd(text, end) {
			return pastLineEnd(text, end), ok && i+1 >= d.least
		}
		at = end + len(delimiter)
	}
	return d.skipRest(text, at)
}

// skipRest passes over the cells that no field needs, counting them if there is a header.
func (d *Decoder) skipRest(text string, at int) (next int, ok bool) {
	end := indexOrLineEnd(text, at, lo.Ternary[byte](d.dialect.Quotes, '"', '\n'))
	cells := len(d.steps) + 1
	if atLineEnd(text, end) {
		if d.names == nil {
			return pastLineEnd(text, end), true
		}
		cells += strings.Count(text[at:end], d.dialect.Delimiter)
	} else {
		for ; ; cells++ {
			end, ok = d.dialect.skipCell(text, at)
			if !ok {
				return 0, false
			}
			if atLineEnd(text, end) {
				break
			}
			at = end + len(d.dialect.Delimiter)
		}
	}
	return pastLineEnd(text, end), d.least <= cells && cells <= d.most
}

// carefully splits the whole record first, so that it can say what is wrong with it.
func (d *Decoder) carefully(text string, at int) (next int, found bool, err error) {
	if cells, empty := d.dialect.emptyRow(text, at); empty {
		if !d.keepsEmpty || cells != d.least || !d.dialect.isBare(text, at, cells) {
			return nextLine(text, at), false, nil
		}
	}
	row, err := d.dialect.split(d.cells[:0], lo.Ternary(d.names == nil, d.least, d.most), text, at)
	d.cells = row.cells
	if err != nil {
		return row.next, false, err
	}
	err = row.checkWidth(d.least, d.most)
	if err == nil {
		err = d.fill(d.cells)
	}
	if err != nil && row.filled == 0 {
		return row.next, false, nil // an empty row with its cells in quotes
	}
	return row.next, err == nil, err
}

var (
	errQuotesInTSV = errors.New("is in quotes, which are plain text in TSV; read the file with io.CSVInput and io.Delimiter")
	errHeaderAgain = errors.New("repeats the header; if files were joined into this one, read them as a folder or a glob")
)

func (d *Decoder) fill(cells []Cell) error {
	d.clear()
	for _, read := range [...]func(*Decoder, *step, Cell) error{(*Decoder).store, (*Decoder).settle} {
		for i := range d.steps {
			if d.steps[i].Column == nil {
				continue
			}
			if err := read(d, &d.steps[i], cells[i]); err != nil {
				return d.badCell(i, cells[i].Text, err)
			}
		}
	}
	return nil
}

func (d *Decoder) badCell(i int, text string, err error) error {
	name := d.steps[i].Name
	if d.names != nil {
		name = strings.TrimSpace(d.names[i])
	}
	switch {
	case d.names != nil && strings.TrimPrefix(text, "\ufeff") == d.names[i]:
		err = errHeaderAgain
	case !d.dialect.Quotes && strings.HasPrefix(text, `"`):
		err = errQuotesInTSV
	}
	return fmt.Errorf("column %d (%s): %s %w", i+1, name, schema.Excerpt(text), err)
}
