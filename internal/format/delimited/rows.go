package delimited

import (
	"fmt"
	"slices"
)

// A Row is the content of an io.Row. Its slices never change.
type Row struct {
	Names []string
	Cells []Cell
}

// SameNames is quick for rows of one file, which share their names.
func SameNames(a, b []string) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

// A RowDecoder reads the records of one table as cells, for one goroutine.
type RowDecoder struct {
	row   *Row
	table Table
	slab  []Cell
}

// NewRowDecoder returns a decoder whose rows have one cell for each of the table's names, if it has any.
func NewRowDecoder(table Table, into *Row) *RowDecoder { return &RowDecoder{row: into, table: table} }

// Decode reads the record at text[at:] into the row, as [Decoder.Decode] does.
// A full row of bare delimiters is a record, since that is how one of nils is written.
func (d *RowDecoder) Decode(text string, at int) (next int, found bool, err error) {
	dialect, width := &d.table.Dialect, len(d.table.Names)
	if cells, empty := dialect.emptyRow(text, at); empty && !d.keeps(text, at, cells) {
		return nextLine(text, at), false, nil
	}
	keep := width
	if width == 0 {
		keep, width = MostColumns, len(d.row.Cells)
	}
	if len(d.slab) < width {
		d.slab = make([]Cell, max(width, 256))
	}
	row, err := dialect.split(d.slab[:0], keep, text, at)
	switch {
	case err != nil:
	case len(d.table.Names) > 0:
		err = row.checkWidth(keep, keep)
	case row.width > keep:
		err = fmt.Errorf("the row has %d cells, and the limit is %d", row.width, keep)
	}
	if err != nil {
		return row.next, false, err
	}
	n := len(row.cells)
	*d.row, d.slab = Row{d.table.Names, row.cells[:n:n]}, d.slab[min(n, len(d.slab)):]
	return row.next, true, nil
}

// keeps reports whether the empty row at text[at:] is a record.
func (d *RowDecoder) keeps(text string, at, cells int) bool {
	dialect, width := &d.table.Dialect, len(d.table.Names)
	if !dialect.Quotes && cells >= max(width, 2) {
		return true // Its blanks are cells, which cannot be put in quotes.
	}
	return dialect.isBare(text, at, cells) && (cells == width || width == 0 && cells > 1)
}
