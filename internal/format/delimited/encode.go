package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/scan"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/shorttext"
	"github.com/thence/thence/internal/schema"
)

// A Style says how records are written.
type Style struct {
	// Dialect has no padding. The first of its Missing is written for nil.
	Dialect  Dialect
	Notation schema.Notation
	// Spreadsheet puts an apostrophe before text that would be taken for a formula.
	Spreadsheet bool
}

// AppendHeader appends a line of names, quoted wherever a reader could take
// them for a sign of another dialect.
func (s *Style) AppendHeader(b []byte, names []string) (_ []byte, err error) {
	for i, name := range names {
		if i > 0 {
			b = append(b, s.Dialect.Delimiter...)
		}
		if s.Dialect.Quotes && strings.ContainsAny(name, ",;\t|") {
			b, err = s.appendQuoted(b, s.guard(name), name)
		} else {
			b, err = s.appendText(b, name, true, false)
		}
		if err != nil {
			return b, fmt.Errorf("the name of column %d: %w", i+1, err)
		}
	}
	return append(b, '\n'), nil
}

// AppendCells appends a record of cells. Names may be nil.
func (s *Style) AppendCells(b []byte, names []string, cells []Cell) (_ []byte, err error) {
	start := len(b)
	for i, cell := range cells {
		if i > 0 {
			b = append(b, s.Dialect.Delimiter...)
		}
		if cell.Missing {
			b = s.appendMissing(b)
			continue
		}
		isText := s.Spreadsheet && !schema.IsNegativeNumber(cell.Text)
		b, err = s.appendText(b, cell.Text, isText, s.Dialect.Quotes || cell.Text != "")
		if err != nil {
			if i < len(names) {
				return b, fmt.Errorf("column %d (%s): %w", i+1, names[i], err)
			}
			return b, fmt.Errorf("column %d: %w", i+1, err)
		}
	}
	b = append(b, '\n')
	if slices.EqualFunc(cells, names, func(cell Cell, name string) bool { return !cell.Missing && cell.Text == name }) {
		b = s.unlikeHeader(b, start)
	}
	return b, nil
}

// unlikeHeader gives the line at b[start:] quotes that the header lacks, to show a reader that this is not the header again.
func (s *Style) unlikeHeader(b []byte, start int) []byte {
	if !s.Dialect.Quotes || b[start] == '"' || b[start] == '\n' {
		return b
	}
	return slices.Insert(slices.Insert(b, start+s.Dialect.cellEnd(mem.StringOf(b[start:]), 0), '"'), start, '"')
}

// Reorder appends a record that this style wrote, with the given columns in the given order.
func (s *Style) Reorder(b, record []byte, columns []int) []byte {
	var cells []string
	for text, at := mem.StringOf(record), 0; at < len(text); {
		end, _ := s.Dialect.skipCell(text, at)
		cells, at = append(cells, text[at:end]), end+len(s.Dialect.Delimiter)
	}
	for i, column := range columns {
		if i > 0 {
			b = append(b, s.Dialect.Delimiter...)
		}
		b = append(b, cells[column]...)
	}
	return append(b, '\n')
}

func (s *Style) appendMissing(b []byte) []byte {
	if len(s.Dialect.Missing) > 0 {
		return append(b, s.Dialect.Missing[0]...)
	}
	return b
}

// appendText appends a cell. If notMissing, it must not read back as a missing value.
func (s *Style) appendText(b []byte, text string, isText, notMissing bool) ([]byte, error) {
	cell := text
	if isText && s.Spreadsheet {
		cell = s.guard(text)
	}
	// A spreadsheet may be set to divide lines at another delimiter than ours.
	divisible := isText && s.Spreadsheet && strings.ContainsAny(cell, ",;\t")
	if divisible || s.isSpecial(cell) || notMissing && s.Dialect.isMissing(cell) {
		return s.appendQuoted(b, cell, text)
	}
	return append(b, cell...), nil
}

// guard keeps a spreadsheet from running a text as a formula.
func (s *Style) guard(text string) string {
	if s.Spreadsheet {
		start := strings.TrimSpace(text)
		if strings.IndexAny(start, "=+-@＝＋－＠") == 0 || strings.IndexAny(text, "\t\r\n") == 0 {
			return "'" + text
		}
	}
	return text
}

// isSpecial reports whether a text would not survive without quotes.
func (s *Style) isSpecial(text string) bool {
	d := &s.Dialect
	if !d.Quotes {
		end := indexOrLineEnd(text, 0, d.Delimiter[0])
		return end < len(text) && d.cellEnd(text+d.Delimiter, end) < len(text)
	}
	if text == "" {
		return false
	}
	return holdsMark(text, d.Delimiter[0]) || text[0] <= ' ' || text[len(text)-1] <= ' ' || strings.HasPrefix(text, "\ufeff") || strings.HasPrefix(text, "sep=")
}

// holdsMark looks for a delimiter, a quote or a line break, a word at a time.
func holdsMark(text string, delimiter byte) bool {
	if delimiter == 0 { // Words are padded with that.
		return strings.ContainsAny(text, "\x00\"\r\n")
	}
	if start := shorttext.Start(text); start != nil {
		first, second := shorttext.Words(start, len(text))
		return marksIn(first, delimiter)|marksIn(second, delimiter) != 0
	}
	found := marksIn(scan.Word(text, max(len(text)-8, 0)), delimiter)
	for at := 0; at+8 < len(text); at += 8 {
		found |= marksIn(scan.Word(text, at), delimiter)
	}
	return found != 0
}

func marksIn(word uint64, delimiter byte) uint64 {
	return zeroBytes(word^uint64(delimiter)*scan.Ones) | zeroBytes(word^'"'*scan.Ones) | zeroBytes(word^'\n'*scan.Ones) | zeroBytes(word^'\r'*scan.Ones)
}

func (s *Style) appendQuoted(b []byte, cell, original string) ([]byte, error) {
	switch {
	case s.Dialect.Quotes:
	case strings.Contains(cell, "\r") && s.Dialect.CR == CREndsLine:
		return b, fmt.Errorf("%s holds a line break, CR, which TSV cannot quote; use io.CSVOutput, or io.KeepCR", schema.Excerpt(original))
	case s.isSpecial(cell):
		return b, fmt.Errorf("%s holds the delimiter or a line break, which TSV cannot quote; use io.CSVOutput", schema.Excerpt(original))
	default:
		return b, fmt.Errorf(`%s would read back as a missing value; use io.CSVOutput, or io.Missing with a mark that is no value`, schema.Excerpt(original))
	}
	b = append(b, '"')
	for {
		before, after, found := strings.Cut(cell, `"`)
		b = append(append(b, before...), '"')
		if !found {
			return b, nil
		}
		b, cell = append(b, '"'), after
	}
}

// An Encoder writes a variable as a record, for one goroutine.
type Encoder struct {
	record mem.Address
	style  Style
	fields []schema.Column
	// bare marks the fields whose text can neither need quotes nor be a missing value's mark.
	bare    []bool
	scratch []byte
	// header is the line that a record must not be taken for.
	header []byte
}

// Encoder returns an encoder of the variable at an address.
func (b *Binding) Encoder(style Style, record mem.Address) *Encoder {
	plain := slices.Contains(usualDelimiters, style.Dialect.Delimiter) && style.Dialect.Missing == nil && !style.Notation.DecimalComma
	bare := lo.Map(b.columns, func(c schema.Column, _ int) bool {
		isISO := c.Writes == schema.Time && c.Layout == "" && style.Notation.Layout == ""
		return plain && (isISO || slices.Contains([]schema.Kind{schema.Bool, schema.Int, schema.Uint, schema.Float, schema.Decimal}, c.Writes))
	})
	return &Encoder{record: record, style: style, fields: b.columns, bare: bare}
}

// Cells returns the variable's cells.
func (e *Encoder) Cells() ([]Cell, error) {
	cells := make([]Cell, len(e.fields))
	for i := range e.fields {
		f := &e.fields[i]
		from, missing := e.find(f)
		switch {
		case missing:
			cells[i].Missing = true
		case f.Writes == schema.String:
			cells[i].Text = *mem.At[string](from)
		default:
			var err error
			e.scratch, err = e.style.Notation.Append(e.scratch[:0], f.Type, from)
			if err != nil {
				return nil, fmt.Errorf("column %d (%s): %w", i+1, f.Name, err)
			}
			cells[i].Text = string(e.scratch)
		}
	}
	return cells, nil
}

// find locates a column's value in the record.
func (e *Encoder) find(c *schema.Column) (value mem.Address, missing bool) {
	value, present := c.Locate(e.record)
	return value, !present || c.Writes == schema.Bytes && c.IsNull(value)
}

// Append appends the variable and a line end.
func (e *Encoder) Append(b []byte) (_ []byte, err error) {
	start := len(b)
	b, err = e.appendFields(b, false)
	if err != nil {
		return b[:start], err
	}
	// Bare delimiters would be skipped as an empty row, so its empty strings get quotes.
	if d := &e.style.Dialect; d.Quotes && len(b)-start == (len(e.fields)-1)*len(d.Delimiter) {
		b, err = e.appendFields(b[:start], true)
	}
	b = append(b, '\n')
	if bytes.Equal(b[start:], e.header) {
		b = e.style.unlikeHeader(b, start)
	}
	return b, err
}

func (e *Encoder) appendFields(b []byte, quoteEmpty bool) (_ []byte, err error) {
	delimiter := e.style.Dialect.Delimiter
	for i := range e.fields {
		if i > 0 && len(delimiter) == 1 {
			b = append(b, delimiter[0])
		} else if i > 0 {
			b = append(b, delimiter...)
		}
		f := &e.fields[i]
		from, present := f.Locate(e.record)
		switch {
		case !present || f.Writes == schema.Bytes && f.IsNull(from):
			b = e.style.appendMissing(b)
		case f.Writes == schema.String && quoteEmpty && *mem.At[string](from) == "":
			b = append(b, `""`...)
		case f.Writes == schema.String:
			text := *mem.At[string](from)
			b, err = e.style.appendText(b, text, true, f.Nulls > 0 || e.style.Dialect.Quotes && text != "")
		case e.bare[i]:
			b, err = e.style.Notation.Append(b, f.Type, from)
		default:
			b, err = e.appendOther(b, f, from, quoteEmpty)
		}
		if err != nil {
			return b, fmt.Errorf("column %d (%s): %w", i+1, f.Name, err)
		}
	}
	return b, nil
}

var errIsMark = errors.New("is a mark for missing values; give io.Missing one that is no value")

func (e *Encoder) appendOther(b []byte, f *schema.Column, from mem.Address, quoteEmpty bool) (_ []byte, err error) {
	e.scratch, err = e.style.Notation.Append(e.scratch[:0], f.Type, from)
	if err != nil {
		return b, err
	}
	text, isText := mem.StringOf(e.scratch), isText(f.Writes)
	switch {
	case !isText && slices.Contains(e.style.Dialect.Missing, text):
		return b, fmt.Errorf("%s %w", schema.Excerpt(text), errIsMark)
	case quoteEmpty && text == "":
		return append(b, `""`...), nil
	case f.Writes == schema.Text && e.style.Spreadsheet:
		isText = !schema.IsNegativeNumber(text)
	}
	return e.style.appendText(b, text, isText, canBeMissing(f))
}
