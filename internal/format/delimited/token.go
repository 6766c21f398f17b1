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
)

// A Dialect says how a file's text divides into cells.
//
// A record ends at LF, CRLF or CR. With Quotes, a quote at the start of a cell
// opens a quoted cell, as in RFC 4180; anywhere else in a cell it is plain text.
type Dialect struct {
	// Delimiter is not empty, and holds no line end or, with Quotes, quote.
	Delimiter string
	Quotes    bool
	// Padding is only for a delimiter of one byte that is no space.
	Padding Padding
	// Missing lists the unquoted cells that stand for no value. Nil means the empty cell.
	Missing []string
}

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
}

var (
	errUnclosedQuote = errors.New("a quote is never closed; if quotes are plain text in this file, read it with io.TSVInput and io.Delimiter")
	errAfterQuote    = errors.New(`text follows a closing quote; a quote inside quotes must be doubled (""), and io.TSVInput with io.Delimiter reads quotes as plain text`)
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
		if atLineEnd(text, end) {
			r.cells, r.next = cells, pastLineEnd(text, end)
			return r, err
		}
		at = end + len(d.Delimiter)
	}
}

// checkWidth wants from least to most cells. More are taken for trailing empty
// columns, unless a cell after the least shows that the row has shifted.
func (r *row) checkWidth(least, most int) error {
	switch {
	case r.width > most && r.filled > least && least == 1:
		return fmt.Errorf("the row has %d cells, but the header has 1; if the first line is a title, give io.SkipLines, or else put a cell with the delimiter in quotes", r.width)
	case r.width > most && r.filled > least:
		return fmt.Errorf("the row has %d cells, but the header has %d; a cell that holds the delimiter, such as a number with a comma, needs CSV's quotes", r.width, most)
	case r.width == 1 && least > 1:
		return fmt.Errorf("the row has 1 cell, but %d are needed; for another delimiter give io.Delimiter, and for a title io.SkipLines", least)
	case r.width < least:
		return fmt.Errorf("the row has %d cells, but %d are needed", r.width, least)
	}
	return nil
}

// skipCell finds the end of a cell, and reports whether its quotes are sound.
func (d *Dialect) skipCell(text string, at int) (end int, ok bool) {
	if d.Padding != NoPadding {
		at = pastSpaces(text, at)
	}
	if !d.Quotes || at >= len(text) || text[at] != '"' {
		return d.cellEnd(text, at), true
	}
	closing, _ := closingQuote(text, at+1)
	end = d.cellEnd(text, closing+1)
	return end, closing >= 0 && end == closing+1
}

// cell reads the cell at text[at:]. It ends at a delimiter, a line end or the text's end.
func (d *Dialect) cell(text string, at int, first bool) (_ Cell, end int, err error) {
	start := at
	if d.Padding != NoPadding {
		start = pastSpaces(text, at)
	}
	if d.Quotes && start < len(text) && text[start] == '"' {
		return d.quotedCell(text, start+1)
	}
	end = d.cellEnd(text, start)
	plain := text[at:end]
	switch {
	case d.Padding == SpacesAround:
		plain = strings.Trim(plain, " ")
	case d.Padding == OneSpaceAfter && !first:
		plain = strings.TrimPrefix(plain, " ")
	}
	return Cell{Text: plain, Missing: d.isMissing(plain)}, end, nil
}

func (d *Dialect) isMissing(plain string) bool {
	if d.Missing == nil {
		return plain == ""
	}
	return slices.Contains(d.Missing, plain)
}

func (d *Dialect) quotedCell(text string, start int) (_ Cell, end int, err error) {
	closing, escaped := closingQuote(text, start)
	if closing < 0 {
		return Cell{Text: text[start:]}, len(text), errUnclosedQuote
	}
	cell := Cell{Text: text[start:closing]}
	if escaped {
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

// closingQuote finds the quote that ends a quoted cell, or returns -1.
func closingQuote(text string, at int) (index int, escaped bool) {
	for {
		i := strings.IndexByte(text[at:], '"')
		if i < 0 {
			return -1, escaped
		}
		at += i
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
		if len(d.Delimiter) == 1 || atLineEnd(text, at) || strings.HasPrefix(text[at:], d.Delimiter) {
			return at
		}
		at++
	}
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// indexOrLineEnd finds the first b, CR or LF in text[at:], eight bytes at a time.
func indexOrLineEnd(text string, at int, b byte) int {
	pattern := uint64(b) * lowBits
	for ; at+8 <= len(text); at += 8 {
		word := wordAt(text, at)
		found := zeroBytes(word^pattern) | zeroBytes(word^'\n'*lowBits) | zeroBytes(word^'\r'*lowBits)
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
func zeroBytes(word uint64) uint64 { return (word - lowBits) &^ word & highBits }

func wordAt(text string, at int) uint64 {
	s := text[at : at+8]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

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

func nextLine(text string, at int) int {
	return pastLineEnd(text, indexOrLineEnd(text, at, '\n'))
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
	for cells = 1; !atLineEnd(text, at); {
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
	if text != "" && text[0]-'!' <= '~'-'!' && text[len(text)-1]-'!' <= '~'-'!' {
		return text
	}
	return strings.TrimSpace(text)
}
