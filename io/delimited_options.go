package io

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/delimited"
	"github.com/thence/thence/internal/schema"
)

type delimitedOptions struct {
	delimiter                        *string
	noHeader                         bool
	columnNames                      []string
	skipLines                        int
	keepHeader                       bool
	missing                          []string
	notation                         schema.Notation
	spreadsheet                      bool
	verbatim, backslashes, shortRows bool
}

// Delimiter sets the text between the cells of a CSV or TSV file, such as "|" or "::".
// Without it, a header may show that the delimiter is a comma, a semicolon, a tab or a bar.
func Delimiter(text string) Option {
	return Option{"Delimiter", delimitedInput | delimitedOutput, func(o *options) { o.delimiter = &text }}
}

// NoHeader reads or writes a CSV or TSV file without a header. A struct's fields
// then take the columns in order, and a field called _ passes over one.
func NoHeader() Option {
	return Option{"NoHeader", delimitedInput | delimitedOutput, func(o *options) { o.noHeader = true }}
}

// Columns names the columns of an input that has [NoHeader]. For an output of
// [Row], it picks the columns to write and their order.
func Columns(names ...string) Option {
	names = append([]string{}, names...)
	return Option{"Columns", delimitedInput | delimitedOutput, func(o *options) { o.columnNames = names }}
}

// SkipLines passes over the first n lines of each CSV or TSV file.
func SkipLines(n int) Option {
	return Option{"SkipLines", delimitedInput, func(o *options) { o.skipLines = n }}
}

// KeepHeader makes a file that holds nothing but a header give one [Row], with
// names and no cells. CSV and TSV outputs write it as a header and no record.
func KeepHeader() Option {
	return Option{"KeepHeader", delimitedInput, func(o *options) { o.keepHeader = true }}
}

// Verbatim takes each line of a CSV or TSV input for a record as it stands: quotes
// are text, and a line like the header is data. It reads back all that [TSVOutput] wrote.
func Verbatim() Option {
	return Option{"Verbatim", delimitedInput, func(o *options) { o.verbatim = true }}
}

// BackslashEscapes reads \" and \\ inside a CSV file's quotes as " and \, which is how Spark writes them.
func BackslashEscapes() Option {
	return Option{"BackslashEscapes", delimitedInput, func(o *options) { o.backslashes = true }}
}

// ShortRows reads the cells that are missing from the end of a CSV or TSV row as empty.
func ShortRows() Option {
	return Option{"ShortRows", delimitedInput, func(o *options) { o.shortRows = true }}
}

// Missing sets the unquoted cells that stand for nil, such as "NA" or `\N`, in
// place of the empty one. An output writes the first. A blank cell still gives
// nil for a pointer to anything but text.
func Missing(mark string, more ...string) Option {
	marks := append([]string{mark}, more...)
	return Option{"Missing", delimitedInput | delimitedOutput, func(o *options) { o.missing = marks }}
}

// TimeLayout sets the layout, as in package time, of the time fields that have no
// `layout:"..."` tag. A time that is read without a zone is in UTC.
func TimeLayout(layout string) Option {
	return Option{"TimeLayout", cellsToFields | fieldsToCells, func(o *options) { o.notation.Layout = layout }}
}

// DecimalComma reads or writes twelve and a half as 12,5.
func DecimalComma() Option {
	return Option{"DecimalComma", cellsToFields | fieldsToCells, func(o *options) { o.notation.DecimalComma = true }}
}

// Thousands reads numbers with a mark between groups of digits: ",", "'", "." with
// [DecimalComma], or " ", which stands for no-break spaces too.
func Thousands(mark string) Option {
	return Option{"Thousands", cellsToFields, func(o *options) { o.notation.Thousands = mark }}
}

// Spreadsheet makes a [CSVOutput] safe to open in a spreadsheet. It adds a byte order
// mark, and puts an apostrophe before text, such as =1+1, that would run as a formula.
func Spreadsheet() Option {
	return Option{"Spreadsheet", delimitedOutput, func(o *options) { o.spreadsheet = true }}
}

// dialect adjusts the usual dialect of CSV or TSV, and checks all the options.
func (o *options) dialect(usual delimited.Dialect) (delimited.Dialect, error) {
	d := delimited.Dialect{
		Delimiter: lo.FromPtrOr(o.delimiter, usual.Delimiter), Quotes: (usual.Quotes || o.backslashes) && !o.verbatim, Missing: o.missing,
		Verbatim: o.verbatim, Backslashes: o.backslashes, ShortRows: o.shortRows, Comment: o.comment, CR: lo.Ternary(o.keepCR, delimited.CRIsText, delimited.CREndsLine),
	}
	reserved := lo.Ternary(d.Quotes, "\r\n\"", "\r\n")
	breaksCell := func(mark string) bool {
		return strings.ContainsAny(mark, reserved) || strings.Index(mark+d.Delimiter, d.Delimiter) < len(mark)
	}
	switch {
	case d.Delimiter == "" || strings.ContainsAny(d.Delimiter, reserved) || !utf8.ValidString(d.Delimiter):
		return usual, fmt.Errorf("io.Delimiter(%q): a delimiter is UTF-8 text without line breaks or, in CSV, quotes", d.Delimiter)
	case slices.ContainsFunc(d.Missing, breaksCell):
		return usual, fmt.Errorf("io.Missing(%s): a mark cannot hold the delimiter, a line break or, in CSV, a quote", schema.Names(d.Missing))
	case o.backslashes && (o.verbatim || strings.Contains(d.Delimiter, `\`)):
		return usual, errors.New("io.BackslashEscapes needs quotes, which io.Verbatim turns off, and a delimiter with no backslash")
	case o.skipLines < 0:
		return usual, fmt.Errorf("io.SkipLines(%d): the number cannot be negative", o.skipLines)
	case o.columnNames != nil && len(o.columnNames) == 0:
		return usual, errors.New("io.Columns needs at least one name")
	}
	return d, o.notation.Check()
}

var (
	csvDialect = delimited.Dialect{Delimiter: ",", Quotes: true}
	tsvDialect = delimited.Dialect{Delimiter: "\t"}
)
