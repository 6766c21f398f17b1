package delimited

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/hive"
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
	// pointMayGroup is the table's.
	pointMayGroup bool
	names         []string
	steps         []step
	// least and most bound the cells of a row, trailing empty ones aside.
	least, most int
	// keepsEmpty is set where a row of bare delimiters is how a record of nils is written.
	keepsEmpty bool
	// settles is set if a missing cell's meaning can depend on the other cells.
	settles bool
	// watched is the first field that is a string, if the header could pass for a record.
	watched *step
	header  headerWatch
	cells   []Cell
	// fills are for the fields that the table leaves to its folders.
	fills []hive.Fill
	// plain is nil for an unusual dialect.
	plain *plainReader
}

// CellDecoder returns a decoder for [Decoder.FromCells].
func (b *Binding) CellDecoder(names []string, notation schema.Notation, record mem.Address) (*Decoder, error) {
	if _, err := b.Match(names, false); err != nil && names != nil {
		return nil, err
	}
	return b.Decoder(Table{Dialect: Dialect{Delimiter: ",", Quotes: true}, Names: names}, notation, record)
}

// Decoder binds the columns of a table to the fields of the variable at an address.
func (b *Binding) Decoder(table Table, notation schema.Notation, record mem.Address) (*Decoder, error) {
	d := &Decoder{record: record, dialect: table.Dialect, pointMayGroup: table.PointMayGroup, names: table.Names, header: watchHeader(table)}
	fields, columns := b.columns, lo.Range(len(b.columns))
	d.least, d.most = len(fields), math.MaxInt
	if table.Names != nil {
		var err error
		columns, err = b.Match(table.Names, true)
		if err != nil {
			return nil, err
		}
		fields = named(fields)
		d.least, d.most = namedWidth(table.Names), len(table.Names)
	}
	if table.LacksFolders {
		d.least = 0
		for i, f := range fields {
			columns[i] = -1
			if !b.inFolder(f) {
				columns[i], d.least = d.least, d.least+1
			}
		}
		d.most = d.least
	}
	d.steps = make([]step, max(slices.Max(columns), 0)+1)
	d.least = max(d.least, len(d.steps))
	// Without quotes, nothing else can stand for a record of empty texts.
	d.keepsEmpty = !d.dialect.Quotes || d.dialect.Missing == nil
	record.Value(b.typ).SetZero()
	allText := true
	for i, column := range columns {
		f := &fields[i]
		if folder, found := b.folders.Find(f.Name); found && column < 0 {
			fill, err := folder.Fill(*f)
			if err != nil {
				return nil, err
			}
			d.fills = append(d.fills, fill)
			if f.Hops != nil {
				d.cleared = record.Value(b.typ)
			}
		}
		if f.Blank || column < 0 {
			continue
		}
		s := &d.steps[column]
		*s = step{Column: f, index: column, offset: f.Offset, size: f.Size, parser: schema.Parser{Notation: notation}}
		s.doubtsPoint = (f.Reads == schema.Float || f.Reads == schema.Decimal) && !notation.DecimalComma && notation.Thousands == ""
		d.keepsEmpty = d.keepsEmpty && (f.Hops != nil || canBeMissing(f) || !d.dialect.Quotes && f.Reads == schema.String)
		allText = allText && (isText(f.Reads) || f.Reads == schema.Bool)
		if d.watched == nil && isText(f.Reads) {
			d.watched = s
		}
		if f.Hops != nil {
			s.reach, d.cleared = f.Reacher(), record.Value(b.typ)
			d.settles = d.settles || !slices.ContainsFunc(f.Hops[len(f.Hops)-f.Nulls:], schema.Hop.HasNil)
		}
	}
	if !allText {
		d.watched = nil
	}
	d.plain = newPlainReader(d)
	return d, nil
}

func (d *Decoder) clear() {
	if d.cleared.IsValid() {
		d.cleared.SetZero()
	}
}

// Decode reads the record at text[at:] into the variable, and returns where the next
// begins. It finds none in an empty row, or in a bad one, for which it has an error.
// The text holds whole records. Each text but the first is read from its start.
func (d *Decoder) Decode(text string, at int) (next int, found bool, err error) {
	p := d.plain
	if p != nil && (at == 0 || p.stops == nil) {
		p.stops = p.stops.Mark(text, &p.stopSet)
	}
	if d.dialect.isComment(text, at) {
		return d.dialect.nextLine(text, at), false, nil
	}
	if c := text[at]; c <= ' ' || c == d.dialect.Delimiter[0] || d.settles {
		if _, empty := d.dialect.emptyRow(text, at); empty || d.settles {
			return d.carefully(text, at)
		}
	}
	d.clear()
	end := -1
	if p != nil {
		end = p.findCells(text, at)
	}
	if end >= 0 {
		next, found = pastLineEnd(text, end), p.read(text, p.starts, 0)
	} else {
		next, found = d.quickly(text, at)
	}
	// A record that ends in a CR may not have ended.
	if found && (text[next-1] != '\r' || d.dialect.CR == CREndsLine) {
		return next, true, nil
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

// quickly reads an ordinary record of any dialect in one pass, and gives up on any other.
func (d *Decoder) quickly(text string, at int) (next int, ok bool) {
	delimiter := d.dialect.Delimiter
	for i := range d.steps {
		s := &d.steps[i]
		var end int
		if s.Column == nil {
			end, ok = d.dialect.skipCell(text, at)
		} else {
			cell, cellEnd, err := d.dialect.cell(text, at, i == 0)
			end, ok = cellEnd, err == nil && d.store(s, cell) == nil
			if s == d.watched && d.header.suspects(cell.Text) {
				return 0, false
			}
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
		if d.most == math.MaxInt {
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
		if !d.keepsEmpty || cells < d.least || cells > d.least && d.names != nil || d.dialect.Quotes && !d.dialect.isBare(text, at, cells) {
			return pastLineEnd(text, indexOrLineEnd(text, at, '\n')), false, nil
		}
	}
	row, err := d.dialect.split(d.cells[:0], lo.Ternary(d.names == nil, d.least, d.most), text, at)
	if err != nil {
		return row.next, false, err
	}
	err = d.dialect.checkWidth(&row, d.least, d.most)
	d.cells = row.cells
	if err == nil && d.header.starts != nil {
		err = d.header.check(text, at)
	}
	if err == nil {
		err = d.fill(d.cells)
	}
	if err != nil && row.filled == 0 {
		return row.next, false, nil // an empty row with its cells in quotes
	}
	return row.next, err == nil, err
}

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
	if d.names != nil && strings.TrimPrefix(text, "\ufeff") == d.names[i] {
		err = errHeaderAgain
	}
	return fmt.Errorf("column %d (%s): %s %w", i+1, name, schema.Excerpt(text), err)
}
