package io

import (
	"cmp"
	"errors"
	"io"
	"reflect"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/delimited"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// CSVOutput writes each value, a struct or a [Row], as a line of CSV, and leaves
// out the keys. Every file starts with a header. [CSVInput] reads the same values
// back: nil is an empty cell, and a pointer to "" is a pair of quotes.
//
// Besides the options of any [Output], it takes [Delimiter], [NoHeader], [Missing]
// and [Spreadsheet]; for a struct also [TimeLayout] and [DecimalComma], and for a
// Row [Columns]. Without that, a file has the columns of its first Row.
func CSVOutput[K, V any](path string, options ...Option) Output[K, V] {
	return outputOf[K, V](tableOutput(FileType{Kind: "CSVOutput", Ending: ".csv"}, csvDialect, path, options, reflect.TypeFor[V]()))
}

// TSVOutput is [CSVOutput] with tabs and no quoting. A cell that needs quotes, such
// as one with a tab or a line break, fails the job. It does not take [Spreadsheet].
func TSVOutput[K, V any](path string, options ...Option) Output[K, V] {
	return outputOf[K, V](tableOutput(FileType{Kind: "TSVOutput", Ending: ".tsv"}, tsvDialect, path, options, reflect.TypeFor[V]()))
}

// tableOutputFormat is the output format of CSV and TSV files.
type tableOutputFormat struct {
	delimited.Output
	fileType FileType
}

func tableOutput(fileType FileType, usual delimited.Dialect, path string, given []Option, t reflect.Type) (*fileOutput, encoderBinder) {
	o, gatherErr := gather(fileType.Kind, anyOutput|delimitedOutput|fieldsToCells, given)
	dialect, err := o.dialect(usual)
	style := delimited.Style{Dialect: dialect, Notation: o.notation, Spreadsheet: o.spreadsheet}
	table := &tableOutputFormat{delimited.Output{Style: style, Names: o.columnNames, NoHeader: o.noHeader}, fileType}
	return declareOutput(path, table, o, cmp.Or(gatherErr, err, table.bind(t))),
		func(_, value mem.Address) func([]byte) ([]byte, error) { return table.Encoder(value) }
}

// bind works out the columns, and checks that the options suit the type of the values.
func (f *tableOutputFormat) bind(t reflect.Type) (err error) {
	switch {
	case f.Spreadsheet && !f.Dialect.Quotes:
		return errors.New(`io.Spreadsheet needs quotes: use io.CSVOutput, with io.Delimiter("\t") for tabs`)
	case t == rowType && f.Notation != (schema.Notation{}):
		return errors.New("the cells of an io.Row are text already: give io.TimeLayout and io.DecimalComma to io.RowOf")
	case t != rowType && f.Names != nil:
		return errors.New("io.Columns applies to an output of io.Row; a struct's columns are its fields")
	case t != rowType:
		f.Binding, err = delimited.Bind(schema.Of(t, schema.CSV), false)
		if err != nil {
			return err
		}
		f.Names = f.Binding.Names()
	}
	_, err = f.Header(f.Names)
	return err
}

func (f *tableOutputFormat) Describe() (FileType, error) { return f.fileType, nil }

func (f *tableOutputFormat) Writer(_ chain.Settings, file io.Writer) (io.WriteCloser, error) {
	return f.Output.Writer(file)
}
