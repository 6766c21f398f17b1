package delimited

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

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

// namedWidth is the number of columns up to the last that has a name.
func namedWidth(names []string) int {
	width := len(names)
	for width > 0 && trim(names[width-1]) == "" {
		width--
	}
	return width
}
