package io

import (
	"context"
	"errors"
	"reflect"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/delimited"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// CSVInput reads CSV, as in RFC 4180, into a struct or a [Row] a record, keyed by
// the record's byte offset in its file.
//
// Each file's header is matched to the struct's `csv:"name"` tags or field names,
// in any order and case. Other columns are ignored. A missing one is an error, unless its
// field is tagged omitempty or omitzero, or is a pointer that another file has the column for.
// A column=value folder fills the field, or adds to a Row the cell, of a column that its files lack.
// A tag may end in ",date", or in ",decimal(12,2)" for an integer that counts hundredths.
// An empty cell gives nil for a pointer. A cell that does not fit its field, or a
// row that does not fit the header, is a bad record. Empty rows are skipped,
// unless every column can be nil and the row is as [CSVOutput] writes one of nils.
//
// It takes the options of [TextInput], and [Delimiter], [NoHeader], [Columns],
// [SkipLines], [Missing], [ShortRows] and [BackslashEscapes]; for a struct also [TimeLayout], [DecimalComma] and
// [Thousands], and for a Row [KeepHeader].
func CSVInput[T any](path string, options ...Option) chain.Chain[int64, T] {
	return chainOf[int64, T](tableInput("CSVInput", csvDialect, path, options, reflect.TypeFor[T](), newEmitter[T]))
}

// TSVInput is [CSVInput] for text that is divided at tabs and has no quoting,
// as in Hadoop and Pig. A cell in quotes, as pandas and spreadsheets write them, is
// a bad record: read such a file with [CSVInput], or give [Verbatim].
func TSVInput[T any](path string, options ...Option) chain.Chain[int64, T] {
	return chainOf[int64, T](tableInput("TSVInput", tsvDialect, path, options, reflect.TypeFor[T](), newEmitter[T]))
}

// An emitterMaker returns n variables to decode into, side by side, and the function that passes the first of them to a feed, one for each offset.
type emitterMaker func(to format.Feed, n int) (mem.Address, func(offsets []int64) bool)

//go:noinline
func newEmitter[T any](to format.Feed, n int) (mem.Address, func(offsets []int64) bool) {
	feed, values := to.(*chain.Feed[int64, T]), make([]T, n)
	return mem.AddressOf(&values[0]), func(offsets []int64) bool {
		for i, offset := range offsets {
			feed.At(offset)
			if !feed.Emit(offset, values[i]) {
				return false
			}
		}
		if len(offsets) > 1 {
			clear(values[1:len(offsets)]) // Each may keep a block alive.
		}
		return true
	}
}

func tableInput(kind string, usual delimited.Dialect, path string, given []Option, t reflect.Type, newRecord emitterMaker) *fileInput {
	in := newFileInput(kind, path, anyInput|delimitedInput|cellsToFields, given)
	in.keyRole = chain.KeyPosition
	o := &in.options
	dialect, err := o.dialect(usual)
	in.refuse(err)
	table := &delimited.Input{KeepHeader: o.keepHeader, Search: delimited.Search{
		Dialect: dialect, Fixed: o.delimiter != nil, SkipLines: o.skipLines, NoHeader: o.noHeader, Names: o.columnNames, Notation: o.notation,
	}}
	table.Binding, err = o.bindInput(t)
	in.refuse(err)
	in.cutFile = func(_ context.Context, settings chain.Settings, file *File) ([]Cut, error) {
		cuts := []Cut{{End: file.Size()}}
		err := table.Cut(file.stored, settings.SplitSize, settings.Workers, func(start int64, note []byte) {
			cuts[len(cuts)-1].End = start
			cuts = append(cuts, Cut{Start: start, End: file.Size(), Note: note})
		})
		return cuts, err
	}
	in.readCut = func(_ context.Context, _ chain.Settings, file *File, cut Cut, feed format.Feed) (bool, error) {
		record, emit := newRecord(feed, delimited.Batch(t.Size()))
		return table.Read(file.stored, cut.Start, cut.End, cut.Note, record, feed, emit)
	}
	return in
}

// bindInput checks that the options suit the type of the records. A Row needs no binding.
func (o *options) bindInput(t reflect.Type) (*delimited.Binding, error) {
	switch {
	case o.columnNames != nil && !o.noHeader:
		return nil, errors.New("io.Columns names the columns of a file without a header: give io.NoHeader too, and io.SkipLines(1) to replace a header")
	case o.keepHeader && (t != rowType || o.noHeader):
		return nil, errors.New("io.KeepHeader applies to an input of io.Row with a header")
	case t == rowType && o.notation != (schema.Notation{}):
		return nil, errors.New("the cells of an io.Row stay text: give io.TimeLayout, io.DecimalComma and io.Thousands to Row.As")
	case t == rowType:
		return nil, nil
	}
	return delimited.Bind(schema.Of(t, schema.CSV), true)
}
