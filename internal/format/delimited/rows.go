package delimited

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/schema"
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
	row    *Row
	table  Table
	header headerWatch
	slab   []Cell
	// folders give each row more cells, and names are then the table's and theirs.
	folders hive.Columns
	names   []string
}

// NewRowDecoder returns a decoder whose rows have one cell for each of the table's names, if it has any.
func NewRowDecoder(table Table, into *Row, folders ...hive.Column) *RowDecoder {
	return &RowDecoder{row: into, table: table, header: watchHeader(table), folders: folders, names: withFolders(table.Names, folders)}
}

func withFolders(names []string, folders hive.Columns) []string {
	return append(slices.Clip(names), lo.Map(folders, func(c hive.Column, _ int) string { return c.Name })...)
}

// Decode reads the record at text[at:] into the row, as [Decoder.Decode] does.
// A full row of bare delimiters is a record, since that is how one of nils is written.
func (d *RowDecoder) Decode(text string, at int) (next int, found bool, err error) {
	dialect, width := &d.table.Dialect, len(d.table.Names)
	if cells, empty := dialect.emptyRow(text, at); empty && !d.keeps(text, at, cells) {
		return pastLineEnd(text, indexOrLineEnd(text, at, '\n')), false, nil
	}
	if dialect.isComment(text, at) {
		return dialect.nextLine(text, at), false, nil
	}
	keep := width + len(d.table.Unnamed)
	if width == 0 {
		keep, width = MostColumns, len(d.row.Cells)
	}
	if len(d.slab) < width+len(d.folders) {
		d.slab = make([]Cell, max(width+len(d.folders), 256))
	}
	row, err := dialect.split(d.slab[:0], keep, text, at)
	names := d.table.Names
	switch {
	case err != nil:
	case len(names) > 0:
		err = d.fit(&row, &names)
	case row.width > keep:
		err = fmt.Errorf("the row has %d cells, and the limit is %d", row.width, keep)
	}
	if err == nil && d.header.suspects(row.cells[0].Text) {
		err = d.header.check(text, at)
	}
	for i := 0; i < len(row.cells) && err == nil && (d.table.PointMayGroup || !dialect.Quotes && !dialect.Verbatim); i++ {
		cell := &row.cells[i]
		cell.PointMayGroup = d.table.PointMayGroup && schema.PointMayGroup(trim(cell.Text))
		if dialect.isQuoted(cell.Text) {
			err = fmt.Errorf("column %d: %s %w", i+1, schema.Excerpt(cell.Text), errQuotedCell)
		}
	}
	if err != nil {
		return row.next, false, err
	}
	for _, c := range d.folders {
		row.cells = append(row.cells, Cell{Text: c.Text, Missing: c.Null})
	}
	if len(names) == len(d.table.Names) {
		names = d.names
	} else {
		names = withFolders(names, d.folders)
	}
	n := len(row.cells)
	*d.row, d.slab = Row{names, row.cells[:n:n]}, d.slab[min(n, len(d.slab)):]
	return row.next, true, nil
}

// fit gives a row one cell for each name, and more names if it has text in columns that have none.
func (d *RowDecoder) fit(r *row, names *[]string) error {
	width := len(*names)
	err := d.table.Dialect.checkWidth(r, max(namedWidth(*names), 1), width+len(d.table.Unnamed))
	if err != nil && d.table.Dialect.Comment == "" && strings.HasPrefix((*names)[0], "#") {
		return fmt.Errorf("%w; %s", err, commentAdvice)
	}
	if r.filled > width && err == nil {
		*names = slices.Concat(*names, d.table.Unnamed[:r.filled-width])
	}
	for len(r.cells) < len(*names) {
		r.cells = append(r.cells, Cell{Missing: true})
	}
	r.cells = r.cells[:len(*names)]
	return err
}

// keeps reports whether the empty row at text[at:] is a record.
func (d *RowDecoder) keeps(text string, at, cells int) bool {
	dialect, width := &d.table.Dialect, len(d.table.Names)
	if !dialect.Quotes && cells >= lo.Ternary(width == 0, 2, width) {
		return true // Its blanks are cells, which cannot be put in quotes.
	}
	return dialect.isBare(text, at, cells) && (cells == width || width == 0 && cells > 1)
}
