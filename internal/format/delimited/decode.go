package delimited

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// A Decoder reads the records of one table into a variable, for one goroutine.
// A copy of the variable may be kept. Strings in it are substrings of the text.
// There is one step for each column, up to the last that a field needs.
type Decoder struct {
	record address
	converter
	dialect Dialect
	names   []string
	steps   []step
	// least and most bound the cells of a row, trailing empty ones aside.
	least, most int
	// keepsEmpty is set where a row of bare delimiters is how a record of nils is written.
	keepsEmpty bool
	cells      []Cell
}

type step struct {
	*field // nil for a column that is passed over
	// bound is above every value of an integer that may be read straight from the text, and otherwise 0.
	bound        uint64
	offset, size uintptr
	recentLayout int
}

// Decoder binds the columns of a table to the fields of the variable that pointer points at.
func (s *Schema) Decoder(table Table, notation Notation, pointer any) (*Decoder, error) {
	d := &Decoder{
		record:    s.variable(pointer),
		converter: converter{notation: notation, missing: table.Dialect.Missing},
		dialect:   table.Dialect,
		names:     table.Names,
	}
	fields, columns := s.fields, lo.Range(len(s.fields))
	d.least, d.most = len(fields), math.MaxInt
	if table.Names != nil {
		var err error
		columns, err = MatchAll(s.Names(), table.Names)
		if err != nil {
			return nil, err
		}
		fields = named(fields)
		d.least, d.most = namedWidth(table.Names), len(table.Names)
	}
	d.steps = make([]step, slices.Max(columns)+1)
	d.least = max(d.least, len(d.steps))
	d.keepsEmpty = d.dialect.Missing == nil && d.least == len(fields)
	plainDigits := d.dialect.Missing == nil && len(d.dialect.Delimiter) == 1 && !allDigits(d.dialect.Delimiter)
	for i, column := range columns {
		f := &fields[i]
		d.keepsEmpty = d.keepsEmpty && f.canBeMissing()
		if f.kind == ignoredKind {
			continue
		}
		d.steps[column] = step{field: f, offset: f.offset, size: f.size}
		if (f.kind == intKind || f.kind == uintKind) && !f.optional && plainDigits {
			d.steps[column].bound = min(f.largest(), 1e16) + 1
		}
	}
	return d, nil
}

// Decode reads the record at text[at:] into the variable, and returns where the next
// begins. It finds none in an empty row, or in a bad one, for which it has an error.
// The text holds whole records.
func (d *Decoder) Decode(text string, at int) (next int, found bool, err error) {
	next, found = d.quickly(d.record, text, at)
	if found {
		return next, true, nil
	}
	return d.carefully(d.record, text, at)
}

// FromCells reads a record that is already split into the variable.
func (d *Decoder) FromCells(cells []Cell) error {
	if len(cells) < len(d.steps) {
		return fmt.Errorf("the row has %d cells, and %d are needed", len(cells), len(d.steps))
	}
	return d.fill(d.record, cells)
}

// quickly reads an ordinary record in one pass, and gives up on any other.
func (d *Decoder) quickly(record address, text string, at int) (next int, ok bool) {
	delimiter := d.dialect.Delimiter
	if c := text[at]; c <= ' ' || c == delimiter[0] {
		if _, empty := d.dialect.emptyRow(text, at); empty {
			return 0, false
		}
	}
	for i := 0; i < len(d.steps); i++ {
		s := &d.steps[i]
		if s.bound > 0 {
			if read, end := readIntegers(d.steps[i:], record, text, at, delimiter[0]); read > 0 {
				i += read - 1
				if text[end] != delimiter[0] {
					return pastLineEnd(text, end), i+1 >= d.least
				}
				at = end + 1
				continue
			}
		}
		var end int
		if s.field == nil {
			end, ok = d.dialect.skipCell(text, at)
		} else {
			cell, cellEnd, err := d.dialect.cell(text, at, i == 0)
			end, ok = cellEnd, err == nil && d.store(record, s, cell) == nil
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
func (d *Decoder) carefully(record address, text string, at int) (next int, found bool, err error) {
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
		err = d.fill(record, d.cells)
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

func (d *Decoder) fill(record address, cells []Cell) error {
	for i := range d.steps {
		s := &d.steps[i]
		if s.field == nil {
			continue
		}
		if err := d.store(record, s, cells[i]); err != nil {
			name := s.name
			if d.names != nil {
				name = strings.TrimSpace(d.names[i])
			}
			switch {
			case d.names != nil && strings.TrimPrefix(cells[i].Text, "\ufeff") == d.names[i]:
				err = errHeaderAgain
			case !d.dialect.Quotes && strings.HasPrefix(cells[i].Text, `"`):
				err = errQuotesInTSV
			}
			return fmt.Errorf("column %d (%s): %s %w", i+1, name, excerpt(cells[i].Text), err)
		}
	}
	return nil
}
