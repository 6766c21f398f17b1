package delimited

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

var errHeaderAgain = errors.New("repeats the header; if files were joined into this one, read them as a folder or a glob, " +
	"and if it is a record, give io.NoHeader and io.SkipLines(1), or io.Verbatim")

// A headerWatch spots the header among records whose cells could be any text. The zero one spots nothing.
type headerWatch struct {
	table Table
	// starts has a bit for each name, by its first byte in lower case and its length.
	starts *[256]uint64
	cells  []Cell
}

func watchHeader(table Table) headerWatch {
	if !table.Headed || table.Dialect.Verbatim {
		return headerWatch{}
	}
	w := headerWatch{table: table, starts: &[256]uint64{0xef: math.MaxUint64}} // A byte order mark starts with 0xef.
	for _, name := range table.Names {
		if name := trim(name); name != "" {
			w.starts[name[0]|0x20] |= 1 << (len(name) & 63)
		}
	}
	return w
}

// suspects is quick, and false for nearly every cell that is no name.
func (w *headerWatch) suspects(cell string) bool {
	cell = trim(cell)
	if cell == "" {
		return w.starts != nil && w.table.Names[0] == ""
	}
	return w.starts != nil && w.starts[cell[0]|0x20]>>(len(cell)&63)&1 != 0
}

// check refuses the record at text[at:] if it has the header's names, in any order and case.
// One name must be the same exactly. One more pair of quotes than the header has, at the start, marks a record.
func (w *headerWatch) check(text string, at int) error {
	names := w.table.Names[:namedWidth(w.table.Names)]
	row, _ := w.table.Dialect.split(w.cells[:0], len(names), text, len(text)-len(strings.TrimPrefix(text[at:], "\ufeff")))
	w.cells = row.cells
	marked := text[at] == '"' && strings.Count(text[at:row.next], `"`) == w.table.HeaderQuotes+2
	if row.filled != len(names) || marked || len(names) == 1 && row.cells[0].Text != names[0] {
		return nil
	}
	for _, name := range names {
		if !slices.ContainsFunc(row.cells, func(cell Cell) bool { return strings.EqualFold(trim(cell.Text), trim(name)) }) {
			return nil
		}
	}
	return fmt.Errorf("the row %w", errHeaderAgain)
}
