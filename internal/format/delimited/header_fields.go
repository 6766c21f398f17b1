package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// Find locates the table in the first lines of a file, all of them if whole.
// The header is the first line that names every column that is needed, in any usual dialect,
// provided that nothing above it reads as a record.
func (b *Binding) Find(search Search, text string, whole bool) (Table, error) {
	h, err := search.open(text, whole)
	if err != nil {
		return Table{}, err
	}
	if search.NoHeader {
		table := h.headless()
		table.LacksFolders = h.Names == nil && b.folders != nil && !h.Dialect.ShortRows && h.widest() == len(b.columns)-lo.CountBy(b.columns, b.inFolder)
		return table, nil
	}
	table, err := b.findHeader(h)
	// Where folders give all that is needed, the header may name no field.
	if _, lacking := b.Match(nil, true); errors.Is(err, schema.ErrNoColumn) && lacking == nil {
		return FindRows(search, text, whole)
	}
	return table, err
}

// widest returns the most cells that a row of the head has.
func (h *head) widest() (cells int) {
	for at := h.start; at < len(h.text); {
		if h.Dialect.isComment(h.text, at) {
			at = h.Dialect.nextLine(h.text, at)
			continue
		}
		row, _ := h.Dialect.split(nil, 0, h.text, at)
		cells, at = max(cells, row.width), row.next
	}
	return cells
}

func (b *Binding) findHeader(h *head) (Table, error) {
	text, whole := h.text, h.whole
	dialects := h.dialects()
	if quoted := h.Dialect; !quoted.Quotes && !quoted.Verbatim && !strings.Contains(quoted.Delimiter, `"`) {
		quoted.Quotes = true // only if the names match no other way, so the header shows the quotes
		dialects = append(dialects, quoted)
	}
	wanted := b.Names()
	stored := lo.FilterMap(named(b.columns), func(c schema.Column, _ int) (string, bool) { return c.Name, !b.inFolder(c) })
	stored = lo.Ternary(len(stored) > 0, stored, wanted)
	var above []int
	var nearest nearMiss
	at := h.filledLine(h.start)
	for ; at < len(text) && len(above) <= mostTitleLines; at = h.filledLine(h.Dialect.nextLine(text, at)) {
		var best Table
		mostMatched := 0
		for _, dialect := range dialects {
			table, err := h.headerAt(dialect, at, true)
			if errors.Is(err, ErrShortHead) && dialect.Delimiter == h.Dialect.Delimiter {
				return Table{}, err
			}
			columns, matchErr := schema.Match(wanted, table.Names)
			matched := len(columns) - lo.Count(columns, -1)
			switch {
			case err != nil:
				nearest.note(at, matched, len(table.Names), err)
			case matchErr != nil:
				return Table{}, &HeadError{at, matchErr}
			case matched > mostMatched:
				if _, err := b.Match(table.Names, true); err != nil {
					nearest.note(at, matched, len(table.Names), err)
				} else {
					best, mostMatched = table, matched
				}
			default:
				nearest.note(at, matched, len(table.Names), lo.T2(schema.MatchAll(stored, table.Names)).B)
			}
			if mostMatched == len(wanted) {
				break
			}
		}
		if mostMatched > 0 {
			return best, b.checkTitle(h, best, above)
		}
		above = append(above, at)
	}
	switch {
	case at == len(text) && !whole && len(above) < 2:
		return Table{}, ErrShortHead
	case len(above) == 0:
		return Table{Dialect: h.Dialect, Start: len(text)}, nil
	case h.Dialect.Comment == "" && text[above[0]] == '#':
		nearest.err = fmt.Errorf("%w; %s", nearest.err, commentAdvice)
	case nearest.matched == 0 && errors.Is(nearest.err, schema.ErrNoColumn):
		nearest.err = fmt.Errorf("%w (for a file without a header give io.NoHeader(), and for an unusual delimiter io.Delimiter)", nearest.err)
	}
	return Table{}, &HeadError{nearest.at, nearest.err}
}

// A nearMiss is the line that came closest to being the header.
type nearMiss struct {
	at, matched, width int
	err                error
}

func (n *nearMiss) note(at, matched, width int, err error) {
	wider := matched == n.matched && width > n.width && (at == n.at || n.width == 1)
	if n.err == nil || matched > n.matched || wider {
		*n = nearMiss{at, matched, width, err}
	}
}

// checkTitle refuses to drop a line above the header that could be a record.
func (b *Binding) checkTitle(h *head, table Table, above []int) error {
	decoder, err := b.Decoder(table, h.Notation, mem.New(b.typ))
	if err != nil {
		return err
	}
	for _, at := range above {
		line, _ := table.Dialect.split(nil, len(table.Names), h.text, at)
		cells := line.cells
		filled := len(cells) - lo.CountBy(cells, isBlank)
		width := max(namedWidth(table.Names), 2)
		full := len(cells) >= width && !slices.ContainsFunc(cells[:width], isBlank)
		if _, found, _ := decoder.Decode(h.text, at); full || found && filled >= min(2, len(table.Names)) {
			names := lo.Map(cells, func(cell Cell, _ int) string { return cell.Text })
			return &HeadError{at, fmt.Errorf("the line %s could be a record, but the header %s comes after it; %s",
				schema.Names(names), schema.Names(table.Names), lo.Ternary(h.text[at] == '#', commentAdvice, "if it is a title, give io.SkipLines"))}
		}
	}
	return nil
}
