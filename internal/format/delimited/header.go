package delimited

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A Table is what a file's head says about the rest of it.
type Table struct {
	Dialect Dialect
	// Names are those of the columns. They are nil if columns go by position.
	Names []string
	// Unnamed are the blank names of further columns, which a row of cells has only if it has text in them.
	Unnamed []string
	// Start is the offset at which the records begin.
	Start int
	// Headed is set if the file has a header, and HeaderQuotes counts the quotes in it.
	Headed       bool
	HeaderQuotes int
	// PointMayGroup is set if nothing but the file says that it has semicolons, which often go with a decimal comma.
	PointMayGroup bool
	// LacksFolders is set if columns go by position, and the fields that folders fill have none.
	LacksFolders bool
}

// A Search says how to find the table in a file.
type Search struct {
	// Dialect is the one to prefer.
	Dialect Dialect
	// Fixed forbids any other delimiter.
	Fixed bool
	// SkipLines is the number of lines to pass over unread.
	SkipLines int
	// NoHeader says that the file has none. Names, if any, then stand in for it.
	NoHeader bool
	Names    []string
	Notation schema.Notation
	// Decode turns a name as it is stored into UTF-8.
	Decode func(string) (string, error)
}

// A HeadError is a fault in the line at an offset.
type HeadError struct {
	Offset int
	Err    error
}

func (e *HeadError) Error() string { return e.Err.Error() }
func (e *HeadError) Unwrap() error { return e.Err }

// ErrShortHead asks for the search to be repeated with more of the file.
var ErrShortHead = errors.New("the header goes on past the text")

// mostTitleLines is how many lines that are not blank may stand above a header.
const mostTitleLines = 30

// MostColumns bounds a header, or a row without one, so that a line of delimiters cannot exhaust memory.
const MostColumns = 1 << 18

var usualDelimiters = []string{",", ";", "\t", "|"}

// A head is the first whole lines of a file.
type head struct {
	Search
	text  string
	whole bool // the file ends with text
	given bool // the delimiter is the user's
	start int  // after the lines that are skipped
}

// open passes over the skipped lines, and Excel's sep= line.
func (s Search) open(text string, whole bool) (*head, error) {
	h := &head{Search: s, text: text, whole: whole}
	h.given = s.Fixed
	switch first := indexOrLineEnd(text, 0, '\n'); {
	case s.Dialect.CR == CRIsText && strings.HasSuffix(text[:s.Dialect.nextLine(text, 0)], "\r\n"):
		h.Dialect.CR = LoneCRIsText
	case s.Dialect.CR == CREndsLine && strings.Contains(text, "\n") && (!s.Dialect.Quotes && s.NoHeader || !isLoneCR(text, first)):
		h.Dialect.CR = CRIsFault
	}
	for skipped := 0; skipped < s.SkipLines && h.start < len(text); skipped++ {
		h.start = h.Dialect.nextLine(text, h.start)
	}
	if h.start == len(text) && !whole {
		return nil, ErrShortHead
	}
	line := text[h.start:indexOrLineEnd(text, h.start, '\n')]
	if hint, ok := strings.CutPrefix(line, "sep="); ok && s.Dialect.Quotes && slices.Contains(usualDelimiters, hint) {
		h.start = h.Dialect.nextLine(text, h.start)
		if !s.Fixed {
			h.Dialect.Delimiter, h.Fixed = hint, true
		}
	}
	return h, nil
}

// headless is the table of a file without a header.
func (h *head) headless() Table {
	return Table{Dialect: h.Dialect, Names: h.Names, Start: h.start, PointMayGroup: h.Dialect.Delimiter == ";" && !h.given}
}

// dialects lists those that the file may be in, the preferred one first.
func (h *head) dialects() []Dialect {
	all := []Dialect{h.Dialect}
	for _, delimiter := range usualDelimiters {
		if !h.Fixed && delimiter != h.Dialect.Delimiter {
			other := h.Dialect
			other.Delimiter, other.Quotes = delimiter, !other.Verbatim
			all = append(all, other)
		}
	}
	return all
}

// filledLine finds the first line from text[at:] that is neither an empty row nor a comment.
func (h *head) filledLine(at int) int {
	for ; at < len(h.text); at = h.Dialect.nextLine(h.text, at) {
		line := h.text[at:indexOrLineEnd(h.text, at, '\n')]
		if strings.Trim(strings.ReplaceAll(line, h.Dialect.Delimiter, ""), " \t,;|\"") != "" && !h.Dialect.isComment(h.text, at) {
			break
		}
	}
	return at
}

// headerAt reads the record at an offset as a header, with the padding that it shows.
func (h *head) headerAt(dialect Dialect, at int, padded bool) (Table, error) {
	if padded {
		dialect.Padding = paddingOf(dialect, h.text, at)
	}
	header, err := dialect.split(nil, MostColumns, h.text, at)
	if dialect.Padding == SpacesAround && h.isTight(dialect, h.filledLine(header.next)) {
		dialect.Padding = NoPadding // only the names have spaces round them
	}
	if header.width > MostColumns {
		err = fmt.Errorf("the header has %d columns, and the limit is %d", header.width, MostColumns)
	}
	if errors.Is(err, errUnclosedQuote) && !h.whole {
		err = ErrShortHead
	}
	names := make([]string, len(header.cells))
	for i, cell := range header.cells {
		name, decodeErr := h.Decode(cell.Text)
		names[i], err = strings.Clone(name), cmp.Or(err, decodeErr)
	}
	return Table{
		Dialect: dialect, Names: names, Start: header.next, Headed: true, HeaderQuotes: strings.Count(h.text[at:header.next], `"`),
		PointMayGroup: dialect.Delimiter == ";" && !h.given,
	}, err
}

// isTight reports whether the line at an offset has delimiters, but no space beside any.
func (h *head) isTight(dialect Dialect, at int) bool {
	line := h.text[at:indexOrLineEnd(h.text, at, '\n')]
	return strings.Contains(strings.Trim(line, dialect.Delimiter), dialect.Delimiter) &&
		!strings.Contains(line, " "+dialect.Delimiter) && !strings.Contains(line, dialect.Delimiter+" ")
}

// paddingOf sees whether a header has a space after every delimiter, and more.
func paddingOf(dialect Dialect, text string, at int) Padding {
	if len(dialect.Delimiter) > 1 || dialect.Delimiter == " " {
		return NoPadding
	}
	dialect.Padding = SpacesAround
	var after, wide, before, delimiters int
	for {
		_, end, _ := dialect.cell(text, at, false)
		if atLineEnd(text, end) {
			break
		}
		at = end + 1
		spaces := pastSpaces(text, at) - at
		if spaces == 0 && !atLineEnd(text, at) && text[at] != '"' && text[at] != dialect.Delimiter[0] {
			return NoPadding
		}
		delimiters++
		after += min(spaces, 1)
		wide += max(spaces-1, 0)
		before += lo.Ternary(end > 0 && text[end-1] == ' ', 1, 0)
	}
	switch {
	case after == 0:
		return NoPadding
	case wide > 0 || before == delimiters:
		return SpacesAround
	default:
		return OneSpaceAfter
	}
}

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

// namedWidth is the number of columns up to the last that has a name.
func namedWidth(names []string) int {
	width := len(names)
	for width > 0 && trim(names[width-1]) == "" {
		width--
	}
	return width
}
