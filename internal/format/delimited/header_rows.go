package delimited

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema"
)

// FindRows locates a table whose columns are not known: the header is the
// first line that is not empty. Without quotes, nothing in it is interpreted.
// With them, the delimiter is the one that gives the most columns in a number
// that the first records share.
func FindRows(search Search, text string, whole bool) (Table, error) {
	h, err := search.open(text, whole)
	if err != nil {
		return Table{}, err
	}
	if search.NoHeader {
		return h.headless(), nil
	}
	at := h.filledLine(h.start)
	if at == len(text) {
		return Table{Dialect: h.Dialect, Start: len(text)}, lo.Ternary(whole, nil, ErrShortHead)
	}
	if !h.Dialect.Quotes {
		table, err := h.headerAt(h.Dialect, at, false)
		if name, found := lo.Find(table.Names, h.Dialect.isQuoted); found {
			err = fmt.Errorf("the name %s %w", schema.Excerpt(name), errQuotedCell)
		}
		if err := cmp.Or(err, h.checkNoTitle(table)); err != nil {
			return Table{}, &HeadError{at, err}
		}
		return table, nil
	}
	best, bestErr := h.headerAt(h.Dialect, at, true)
	if errors.Is(bestErr, ErrShortHead) {
		return Table{}, bestErr
	}
	for _, dialect := range h.dialects()[1:] {
		table, err := h.headerAt(dialect, at, true)
		if err == nil && len(table.Names) > 1 && (bestErr != nil || h.score(table) > h.score(best)) {
			best, bestErr = table, nil
		}
	}
	if err := cmp.Or(bestErr, h.checkNoTitle(best)); err != nil {
		return Table{}, &HeadError{at, err}
	}
	// Columns with no name at the end are dropped, unless a row here has text in them.
	width := namedWidth(best.Names)
	for at := h.filledLine(best.Start); at < len(text) && width < len(best.Names); {
		row, _ := best.Dialect.split(nil, 0, text, at)
		width, at = max(width, min(row.filled, len(best.Names))), h.filledLine(row.next)
	}
	best.Names, best.Unnamed = best.Names[:width], best.Names[width:]
	return best, nil
}

// checkNoTitle refuses a header that names only the first of its columns, as a spreadsheet writes a title.
func (h *head) checkNoTitle(table Table) error {
	if h.Dialect.Verbatim || len(table.Names) < 2 || namedWidth(table.Names) != 1 {
		return nil
	}
	for at, n := h.filledLine(table.Start), 0; at < len(h.text) && n < mostTitleLines; n++ {
		line, _ := table.Dialect.split(nil, len(table.Names), h.text, at)
		if len(line.cells)-lo.CountBy(line.cells, isBlank) > 1 {
			return fmt.Errorf("%s stands alone above more columns: if it is a title, give io.SkipLines, "+
				"and if it is the header, give io.Verbatim, or io.NoHeader and io.SkipLines(1)", schema.Excerpt(table.Names[0]))
		}
		at = h.filledLine(line.next)
	}
	return nil
}

// score ranks a reading of a header by whether the first record fits it, then by its width.
func (h *head) score(table Table) int {
	if len(table.Names) == 1 {
		return 0
	}
	at := h.filledLine(table.Start)
	first, err := table.Dialect.split(nil, 0, h.text, at)
	table.Dialect.ShortRows = false
	if at == len(h.text) || err == nil && table.Dialect.checkWidth(&first, namedWidth(table.Names), len(table.Names)) == nil {
		return len(h.text) + len(table.Names)
	}
	return len(table.Names)
}
