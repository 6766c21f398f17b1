package io

import (
	"cmp"
	"errors"
	"io"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/delimited"
	"github.com/thence/thence/internal/schema"
)

// CSVOutput writes each record as a line of CSV. A struct or a [Row] is its columns, and
// any other value the column "value". The key comes first, as the column "key" or as
// its fields, unless it is empty or an input's position, or the value is a struct or
// a Row that Aggregate or Combine did not make; see [chain.KeyRole].
//
// Every file starts with a header. [CSVInput] reads the same values
// back: nil is an empty cell, and a pointer to "" is a pair of quotes.
//
// Besides the options of any [Output], it takes [Delimiter], [NoHeader], [Missing]
// and [Spreadsheet]; for a struct also [TimeLayout] and [DecimalComma], and for a
// Row [Columns]. Without that, a file has the columns of its first Row.
func CSVOutput[K, V any](path string, options ...Option) Output[K, V] {
	return outputOf[K, V](tableOutput(FileType{Kind: "CSVOutput", Ending: ".csv"}, csvDialect, path, options))
}

// TSVOutput is [CSVOutput] with tabs and no quoting. A cell that needs quotes, such
// as one with a tab or a line break, fails the job. It takes [KeepCR], and not [Spreadsheet].
func TSVOutput[K, V any](path string, options ...Option) Output[K, V] {
	return outputOf[K, V](tableOutput(FileType{Kind: "TSVOutput", Ending: ".tsv"}, tsvDialect, path, options))
}

// tableOutputFormat is the output format of CSV and TSV files.
type tableOutputFormat struct {
	delimited.Output
	fileType FileType
	err      error
}

func tableOutput(fileType FileType, usual delimited.Dialect, path string, given []Option) (*fileOutput, formatChooser) {
	o, gatherErr := gather(fileType.Kind, anyOutput|delimitedOutput|fieldsToCells, given)
	dialect, err := o.dialect(usual)
	style := delimited.Style{Dialect: dialect, Notation: o.notation, Spreadsheet: o.spreadsheet}
	files := declareOutput(path, nil, o, cmp.Or(gatherErr, err))
	if !o.noHeader {
		files.named, files.chosenColumns = schema.CSV, o.columnNames
	}
	return files, func(r schema.Record) (fileFormat, recordEncoder) {
		table := &tableOutputFormat{Output: delimited.Output{Style: style, Names: o.columnNames, NoHeader: o.noHeader}, fileType: fileType}
		table.err = cmp.Or(table.checkOptions(r), table.Bind(r))
		return table, table.Encoder
	}
}

func (f *tableOutputFormat) checkOptions(r schema.Record) error {
	switch {
	case f.Spreadsheet && !f.Dialect.Quotes:
		return errors.New(`io.Spreadsheet needs quotes: use io.CSVOutput, with io.Delimiter("\t") for tabs`)
	case r.Open && f.Notation != (schema.Notation{}):
		return errors.New("the cells of an io.Row are text already: give io.TimeLayout and io.DecimalComma to io.RowOf")
	case !r.Open && f.Names != nil:
		return errors.New("io.Columns applies to an output of io.Row; a struct's columns are its fields")
	}
	return nil
}

func (f *tableOutputFormat) Describe() (FileType, error) { return f.fileType, f.err }

func (f *tableOutputFormat) Writer(_ chain.Settings, file io.Writer) (io.WriteCloser, error) {
	return f.Output.Writer(file)
}
