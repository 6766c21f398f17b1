package io

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/delimited"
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
	fileType FileType
	style    delimited.Style
	schema   *delimited.Schema // nil for a Row
	// names are nil if each file takes them from its first Row.
	names    []string
	noHeader bool
}

func tableOutput(fileType FileType, usual delimited.Dialect, path string, given []Option, t reflect.Type) (*fileOutput, encoderBinder) {
	o, gatherErr := gather(fileType.Kind, anyOutput|delimitedOutput|fieldsToCells, given)
	dialect, err := o.dialect(usual)
	format := &tableOutputFormat{
		fileType: fileType, names: o.columnNames, noHeader: o.noHeader,
		style: delimited.Style{Dialect: dialect, Notation: o.notation, Spreadsheet: o.spreadsheet},
	}
	return declareOutput(path, format, o, cmp.Or(gatherErr, err, format.declare(t))), format.bind
}

// declare works out the schema, and checks that the options suit the type of the values.
func (f *tableOutputFormat) declare(t reflect.Type) (err error) {
	switch {
	case f.style.Spreadsheet && !f.style.Dialect.Quotes:
		return errors.New(`io.Spreadsheet needs quotes: use io.CSVOutput, with io.Delimiter("\t") for tabs`)
	case t == rowType && f.style.Notation != (delimited.Notation{}):
		return errors.New("the cells of an io.Row are text already: give io.TimeLayout and io.DecimalComma to io.RowOf")
	case t != rowType && f.names != nil:
		return errors.New("io.Columns applies to an output of io.Row; a struct's columns are its fields")
	case t != rowType:
		f.schema, err = delimited.ForWriting(t)
		if err != nil {
			return err
		}
		f.names = f.schema.Names()
	}
	_, err = f.header(f.names)
	return err
}

func (f *tableOutputFormat) header(names []string) ([]byte, error) {
	if f.noHeader || len(names) == 0 {
		return nil, nil
	}
	return f.style.AppendHeader(nil, names)
}

func (f *tableOutputFormat) Describe() (FileType, error) { return f.fileType, nil }

func (f *tableOutputFormat) bind(_, value any) (func([]byte) ([]byte, error), error) {
	if f.schema != nil {
		return f.schema.Encoder(f.style, value).Append, nil
	}
	encoder, row := &rowEncoder{style: &f.style, wanted: f.names}, value.(*Row)
	if f.names == nil {
		return func(block []byte) ([]byte, error) { return encoder.appendFramed(block, *row) }, nil
	}
	return func(block []byte) ([]byte, error) { return encoder.appendWanted(block, *row) }, nil
}

func (f *tableOutputFormat) Writer(_ chain.Settings, file io.Writer) (io.WriteCloser, error) {
	start, err := f.header(f.names)
	if err != nil {
		return nil, err
	}
	if f.style.Spreadsheet {
		start = append([]byte("\ufeff"), start...)
	}
	if _, err := file.Write(start); err != nil || f.names != nil {
		return nil, err
	}
	return &rowWriter{file: file, style: &f.style, header: f.header}, nil
}

// A rowEncoder encodes rows, whose columns may differ from one to the next.
type rowEncoder struct {
	style  *delimited.Style
	wanted []string
	// names are those of the last row, and columns says where it has the wanted ones.
	names   []string
	columns []int
	cells   []delimited.Cell
}

func (e *rowEncoder) appendWanted(block []byte, row Row) (_ []byte, err error) {
	if row.Len() == 0 && row.names != nil {
		return block, nil
	}
	if e.columns == nil || !sameNames(e.names, row.names) {
		e.columns, err = delimited.MatchAll(e.wanted, row.names)
		if err != nil {
			return block, err
		}
		e.names = row.names
	}
	e.cells = e.cells[:0]
	for _, column := range e.columns {
		e.cells = append(e.cells, row.cells[column])
	}
	return e.style.AppendCells(block, e.wanted, e.cells)
}

// A file's header is known only to its writer, which sees the first row. So rows
// travel to it in frames: a kind, a length of four bytes, and the content. The
// names come at the start of each block, and again wherever they change.
const (
	namesFrame = iota // no content; the frames of the names follow
	nameFrame
	rowFrame // a line as it is to be written, or nothing for a row without cells

	frameHead = 5
)

func appendFrame(block []byte, kind byte, content string) []byte {
	return append(binary.LittleEndian.AppendUint32(append(block, kind), uint32(len(content))), content...) //nolint:gosec // a name
}

func (e *rowEncoder) appendFramed(block []byte, row Row) (_ []byte, err error) {
	if len(block) == 0 || !sameNames(e.names, row.names) {
		block, e.names = appendFrame(block, namesFrame, ""), row.names
		for _, name := range row.names {
			block = appendFrame(block, nameFrame, name)
		}
	}
	block = appendFrame(block, rowFrame, "")
	start := len(block)
	if row.Len() > 0 {
		block, err = e.style.AppendCells(block, row.names, row.cells)
	}
	length := uint64(len(block) - start) //nolint:gosec // not negative
	if length>>32 > 0 {
		return block, errors.New("a row of 4 GiB or more cannot be written")
	}
	binary.LittleEndian.PutUint32(block[start-4:], uint32(length)) //nolint:gosec // checked
	return block, err
}

// A rowWriter writes framed rows under the names of the first.
type rowWriter struct {
	file   io.Writer
	style  *delimited.Style
	header func(names []string) ([]byte, error)

	started      bool
	first, names []string
	// settled is set once columns suits names. They are nil where no cell needs to move.
	settled bool
	columns []int
	text    []byte
}

func (w *rowWriter) Write(block []byte) (int, error) {
	w.text = w.text[:0]
	for rest := block; len(rest) > 0; {
		end := frameHead + int(binary.LittleEndian.Uint32(rest[1:]))
		switch content := rest[frameHead:end]; rest[0] {
		case namesFrame:
			w.names, w.settled = nil, false
		case nameFrame:
			w.names = append(w.names, string(content))
		default:
			if err := w.settle(); err != nil {
				return 0, err
			}
			if w.columns == nil || len(content) == 0 {
				w.text = append(w.text, content...)
			} else {
				w.text = w.style.Reorder(w.text, content, w.columns)
			}
		}
		rest = rest[end:]
	}
	_, err := w.file.Write(w.text)
	return len(block), err
}

func (w *rowWriter) settle() (err error) {
	if w.settled {
		return nil
	}
	w.settled, w.columns = true, nil
	switch {
	case !w.started:
		w.started, w.first = true, w.names
		w.text, err = w.header(w.first)
	case !slices.Equal(w.first, w.names):
		w.columns, err = delimited.MatchAll(w.first, w.names)
		if err != nil || len(w.first) != len(w.names) {
			return fmt.Errorf("a row has the columns %s, but the first had %s; choose those to write with io.Columns",
				delimited.List(w.names), delimited.List(w.first))
		}
	}
	return err
}

func (w *rowWriter) Close() error { return nil }
