// Package delimited reads and writes CSV and TSV: it splits text into cells,
// finds a file's header, and binds columns to the fields of a struct.
// Its messages name the options of package io.
package delimited

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/scan"
	"github.com/thence/thence/internal/schema"
)

// A Dialect says how a file's text divides into cells.
//
// With Quotes, a quote at the start of a cell
// opens a quoted cell, as in RFC 4180; anywhere else in a cell it is plain text.
type Dialect struct {
	// Delimiter is not empty, and holds no line end or, with Quotes, quote.
	Delimiter string
	Quotes    bool
	// Padding is only for a delimiter of one byte that is no space.
	Padding Padding
	// Missing lists the unquoted cells that stand for no value. Nil means the empty cell.
	Missing []string
	CR      CRRole
	// Comment is what starts a line that is passed over, if anything does.
	Comment string
	// These are set by the options io.Verbatim, io.BackslashEscapes and io.ShortRows.
	Verbatim, Backslashes, ShortRows bool
}

// A CRRole says what a CR outside quotes is. LF always ends a line.
type CRRole uint8

// The roles.
const (
	CREndsLine CRRole = iota
	// CRIsFault is for a file whose lines end in LF or CRLF, where a lone CR makes
	// a bad record, unless it stands between two rows of one width.
	CRIsFault
	// LoneCRIsText and CRIsText are io.KeepCR, for a file whose lines end in CRLF, and in LF.
	LoneCRIsText
	CRIsText
)

// Padding says which spaces belong to the delimiter rather than to a cell.
type Padding uint8

// The kinds of padding.
const (
	NoPadding Padding = iota
	OneSpaceAfter
	SpacesAround
)

// A Cell is one column of one record, without its quotes.
type Cell struct {
	Text    string
	Missing bool
	// PointMayGroup marks a number such as 2.450 in a file whose semicolons suggest a decimal comma.
	PointMayGroup bool `text:"-"`
}

var (
	errUnclosedQuote = errors.New("a quote is never closed; if quotes are plain text in this file, give io.Verbatim")
	errAfterQuote    = errors.New(`text follows a closing quote; a quote inside quotes must be doubled (""), and io.Verbatim reads quotes as plain text`)
	errQuotedCell    = errors.New("is in quotes, as pandas and spreadsheets write a cell: read the file with io.CSVInput, or keep the quotes as text with io.Verbatim")
	errLoneCR        = errors.New("a CR stands inside a cell, in a file whose lines end in LF: to keep it as text give io.KeepCR")
)

// A row is a record that has been split.
type row struct {
	cells []Cell
	// width counts all cells, and filled those up to the last that is not blank.
	width, filled int
	// next is the index after the line end.
	next int
}

// split appends at most keep cells of the record at text[at:].
// A record with broken quotes still ends at a definite place.
func (d *Dialect) split(cells []Cell, keep int, text string, at int) (r row, err error) {
	for {
		cell, end, cellErr := d.cell(text, at, r.width == 0)
		r.width++
		if r.width <= keep {
			cells = append(cells, cell)
		}
		if !isBlank(cell) {
			r.filled = r.width
		}
		if err == nil && cellErr != nil {
			err = fmt.Errorf("column %d: %w", r.width, cellErr)
		}
		if d.CR == CRIsFault && isLoneCR(text, end) && (err != nil || r.filled == 0 || !d.startsRecordOf(r.width, text, end+1)) {
			at, err = end+1, errLoneCR
			continue
		}
		if atLineEnd(text, end) {
			r.cells, r.next = cells, pastLineEnd(text, end)
			return r, err
		}
		at = end + len(d.Delimiter)
	}
}

// startsRecordOf reports whether a row as wide as the last one follows a lone CR. In
// a table of several columns, that CR can only have ended a line.
func (d *Dialect) startsRecordOf(width int, text string, at int) bool {
	byCR := *d
	byCR.CR = CREndsLine
	next, _ := byCR.split(nil, 0, text, len(text)-len(strings.TrimLeft(text[at:], "\r")))
	return width > 1 && next.width == width && !d.ShortRows
}

// checkWidth wants from least to most cells. More are taken for trailing empty
// columns, unless a cell after the least shows that the row has shifted.
func (d *Dialect) checkWidth(r *row, least, most int) error {
	switch {
	case r.width > most && r.filled > least && least == 1:
		return fmt.Errorf("the row has %d cells, but the header has 1; if the first line is a title, give io.SkipLines, or else put a cell with the delimiter in quotes", r.width)
	case r.width > most && r.filled > least:
		return fmt.Errorf("the row has %d cells, but the header has %d; a cell that holds the delimiter, such as a number with a comma, needs CSV's quotes", r.width, most)
	case d.ShortRows:
		for len(r.cells) < least {
			r.cells = append(r.cells, Cell{Missing: true})
		}
	case r.width == 1 && least > 1:
		return fmt.Errorf("the row has 1 cell, but %d are needed; for another delimiter give io.Delimiter, for a title io.SkipLines, and to read the other cells as empty io.ShortRows", least)
	case r.width < least:
		return fmt.Errorf("the row has %d cells, but %d are needed; to read the missing ones as empty give io.ShortRows", r.width, least)
	}
	return nil
}

// skipCell finds the end of a cell, and reports whether its quotes are sound.
func (d *Dialect) skipCell(text string, at int) (end int, ok bool) {
	if d.Padding != NoPadding {
		at = pastSpaces(text, at)
	}
	if at >= len(text) || text[at] != '"' {
		return d.cellEnd(text, at), true
	}
	if !d.Quotes {
		end = d.cellEnd(text, at)
		return end, d.quotedEnd(text, at) <= end
	}
	closing, _ := d.closingQuote(text, at+1)
	end = d.cellEnd(text, closing+1)
	return end, closing >= 0 && end == closing+1
}

// cell reads the cell at text[at:]. It ends at a delimiter, a line end or the text's end.
func (d *Dialect) cell(text string, at int, first bool) (_ Cell, end int, err error) {
	start := at
	if d.Padding != NoPadding {
		start = pastSpaces(text, at)
	}
	opens := start < len(text) && text[start] == '"'
	if opens && d.Quotes {
		return d.quotedCell(text, start+1)
	}
	end = d.cellEnd(text, start)
	if opens && d.quotedEnd(text, start) > end {
		err = fmt.Errorf("%s %w", schema.Excerpt(text[start:d.quotedEnd(text, start)]), errQuotedCell)
	}
	plain := text[at:end]
	switch {
	case d.Padding == SpacesAround:
		plain = strings.Trim(plain, " ")
	case d.Padding == OneSpaceAfter && !first:
		plain = strings.TrimPrefix(plain, " ")
	}
	return Cell{Text: plain, Missing: d.isMissing(plain)}, end, err
}

// quotedEnd is for a dialect without quotes, and a quote at text[at]. It returns where
// the cell would end if it were one sound quoted cell within its line, or else 0.
func (d *Dialect) quotedEnd(text string, at int) int {
	if d.Verbatim {
		return 0
	}
	closing, _ := d.closingQuote(text[:d.nextLine(text, at)], at+1)
	if closing < 0 || d.cellEnd(text, closing+1) != closing+1 {
		return 0
	}
	return closing + 1
}

// isQuoted reports whether a cell of a dialect without quotes has two readings.
func (d *Dialect) isQuoted(cell string) bool {
	return cell != "" && cell[0] == '"' && !d.Quotes && d.quotedEnd(cell, 0) > 0
}

func (d *Dialect) isMissing(plain string) bool {
	if d.Missing == nil {
		return plain == ""
	}
	return slices.Contains(d.Missing, plain)
}

func (d *Dialect) quotedCell(text string, start int) (_ Cell, end int, err error) {
	closing, escaped := d.closingQuote(text, start)
	if closing < 0 {
		return Cell{Text: text[start:]}, len(text), errUnclosedQuote
	}
	cell := Cell{Text: text[start:closing]}
	if d.Backslashes {
		cell.Text = unescaper.Replace(cell.Text)
	} else if escaped {
		cell.Text = strings.ReplaceAll(cell.Text, `""`, `"`)
	}
	end = closing + 1
	if end < len(text) && len(d.Delimiter) == 1 && text[end] == d.Delimiter[0] {
		return cell, end, nil
	}
	end = d.cellEnd(text, end)
	if pastSpaces(text, closing+1) < end {
		err = errAfterQuote
	}
	return cell, end, err
}

var unescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `""`, `"`)

// isEscaped reports whether a backslash that is not itself escaped stands before text[at].
func (d *Dialect) isEscaped(text string, at int) bool {
	return d.Backslashes && (at-len(strings.TrimRight(text[:at], `\`)))%2 == 1
}

// closingQuote finds the quote that ends a quoted cell, or returns -1.
func (d *Dialect) closingQuote(text string, at int) (index int, escaped bool) {
	for {
		i := strings.IndexByte(text[at:], '"')
		if i < 0 {
			return -1, escaped
		}
		at += i
		if d.isEscaped(text, at) {
			at++
			continue
		}
		if at+1 == len(text) || text[at+1] != '"' {
			return at, escaped
		}
		at, escaped = at+2, true
	}
}

// cellEnd finds the first delimiter or line end in text[at:].
func (d *Dialect) cellEnd(text string, at int) int {
	for {
		at = indexOrLineEnd(text, at, d.Delimiter[0])
		if len(d.Delimiter) == 1 && d.CR < LoneCRIsText || d.endsCell(text, at) || strings.HasPrefix(text[at:], d.Delimiter) {
			return at
		}
		at++
	}
}

// indexOrLineEnd finds the first b, CR or LF in text[at:], eight bytes at a time.
func indexOrLineEnd(text string, at int, b byte) int {
	pattern := uint64(b) * scan.Ones
	for ; at+8 <= len(text); at += 8 {
		word := scan.Word(text, at)
		found := zeroBytes(word^pattern) | zeroBytes(word^'\n'*scan.Ones) | zeroBytes(word^'\r'*scan.Ones)
		if found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for !atLineEnd(text, at) && text[at] != b {
		at++
	}
	return at
}

// zeroBytes sets the high bit of the lowest zero byte, and perhaps of later bytes.
func zeroBytes(word uint64) uint64 { return (word - scan.Ones) &^ word & scan.Highs }

func atLineEnd(text string, at int) bool {
	return at >= len(text) || text[at] == '\n' || text[at] == '\r'
}

// pastLineEnd steps over the line end at text[at], if the text has not ended.
func pastLineEnd(text string, at int) int {
	if at >= len(text) {
		return len(text)
	}
	if text[at] == '\r' && at+1 < len(text) && text[at+1] == '\n' {
		return at + 2
	}
	return at + 1
}

// isLoneCR reports whether text[at] is a CR that is no part of a line's ending, as each of CR CR LF is.
func isLoneCR(text string, at int) bool {
	return at+1 < len(text) && text[at] == '\r' && text[at+1] != '\n' && !strings.HasPrefix(text[at+1:], "\r\n")
}

// endsCell reports whether the text or its line ends at text[at].
func (d *Dialect) endsCell(text string, at int) bool {
	if at < len(text) && text[at] == '\r' && d.CR >= LoneCRIsText {
		return d.CR == LoneCRIsText && strings.HasPrefix(text[at:], "\r\n")
	}
	return atLineEnd(text, at)
}

// lineEnds are the bytes after which a line can start.
func (d *Dialect) lineEnds() string { return lo.Ternary(d.CR == CREndsLine, "\r\n", "\n") }

func (d *Dialect) nextLine(text string, at int) int {
	if d.CR == CREndsLine {
		return pastLineEnd(text, indexOrLineEnd(text, at, '\n'))
	}
	if n := strings.IndexByte(text[at:], '\n'); n >= 0 {
		return at + n + 1
	}
	return len(text)
}

func (d *Dialect) isComment(text string, at int) bool {
	return d.Comment != "" && strings.HasPrefix(text[at:], d.Comment)
}

func pastSpaces(text string, at int) int {
	for at < len(text) && text[at] == ' ' {
		at++
	}
	return at
}

// emptyRow reports whether the line at text[at:] holds only delimiters and
// blanks, and if so how many cells it has.
func (d *Dialect) emptyRow(text string, at int) (cells int, empty bool) {
	for cells = 1; !d.endsCell(text, at) || d.CR == CRIsFault && isLoneCR(text, at); {
		switch {
		case strings.HasPrefix(text[at:], d.Delimiter):
			at += len(d.Delimiter)
			cells++
		case text[at] == ' ' || text[at] == '\t':
			at++
		default:
			return 0, false
		}
	}
	return cells, true
}

// isBare reports whether an empty row of so many cells holds nothing but its delimiters.
func (d *Dialect) isBare(text string, at, cells int) bool {
	return indexOrLineEnd(text, at, '\n')-at == (cells-1)*len(d.Delimiter)
}

func isBlank(cell Cell) bool { return trim(cell.Text) == "" }

// trim is strings.TrimSpace, inlined for the text that needs none.
func trim(text string) string {
	if isTrim(text) {
		return text
	}
	return strings.TrimSpace(text)
}

// isTrim reports whether a text starts and ends with visible ASCII.
func isTrim(text string) bool {
	return text != "" && text[0]-'!' <= '~'-'!' && text[len(text)-1]-'!' <= '~'-'!'
}
