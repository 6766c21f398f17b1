package io

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/delimited"
)

// CSVInput reads CSV, as in RFC 4180, into a struct or a [Row] a record, keyed by
// the record's byte offset in its file.
//
// Each file's header is matched to the struct's `csv:"name"` tags or field names,
// in any order and case. Other columns are ignored, and a missing one is an error.
// A tag may end in ",date", or in ",decimal(12,2)" for an integer that counts hundredths.
// An empty cell gives nil for a pointer. A cell that does not fit its field, or a
// row that does not fit the header, is a bad record. Empty rows are skipped,
// unless every column can be nil and the row is as [CSVOutput] writes one of nils.
//
// It takes the options of [TextInput], and [Delimiter], [NoHeader], [Columns],
// [SkipLines] and [Missing]; for a struct also [TimeLayout], [DecimalComma] and
// [Thousands], and for a Row [KeepHeader].
func CSVInput[T any](path string, options ...Option) chain.Chain[int64, T] {
	return chainOf[int64, T](tableInput("CSVInput", csvDialect, path, options, newTableRecords[T]))
}

// TSVInput is [CSVInput] for text that is divided at tabs and has no quoting,
// as in Hadoop and Pig. The cells of a [Row] are exactly as in the file.
func TSVInput[T any](path string, options ...Option) chain.Chain[int64, T] {
	return chainOf[int64, T](tableInput("TSVInput", tsvDialect, path, options, newTableRecords[T]))
}

// tableRecords is the part of reading a table that needs the type of its records.
type tableRecords struct {
	// pointer points at the variable that records are decoded into.
	pointer any
	// read passes on the records that start in block[:end], which is at the offset start.
	read func(r *tableReader, block string, start int64, end int, to anyFeed) (more bool, err error)
}

func newTableRecords[T any]() tableRecords {
	value := new(T)
	return tableRecords{value, func(r *tableReader, block string, start int64, end int, to anyFeed) (bool, error) {
		feed, decode, longest := to.(*chain.Feed[int64, T]), r.decoderOf(block), r.text.file.maxRecord
		for at := 0; at < end; {
			offset := r.text.key(start + int64(at))
			feed.At(offset)
			next, found, err := decode(block, at)
			if err != nil || next-at > longest {
				if more, err := r.check(offset, block[at:next], err, to); !more {
					return false, err
				}
			}
			if found && !feed.Emit(offset, *value) {
				return false, nil
			}
			at = next
		}
		return true, nil
	}}
}

// tableFormat is the format of CSV and TSV files.
type tableFormat struct {
	search     delimited.Search
	schema     *delimited.Schema // nil for a Row
	keepHeader bool
	newRecords func() tableRecords
}

func tableInput(kind string, usual delimited.Dialect, path string, given []Option, newRecords func() tableRecords) *fileInput {
	in := newFileInput(kind, path, anyInput|delimitedInput|cellsToFields, given)
	o := &in.options.delimitedOptions
	dialect, err := o.dialect(usual)
	in.refuse(err)
	format := &tableFormat{newRecords: newRecords, keepHeader: o.keepHeader, search: delimited.Search{
		Dialect: dialect, Fixed: o.delimiter != nil, SkipLines: o.skipLines, NoHeader: o.noHeader, Names: o.columnNames, Notation: o.notation,
	}}
	in.cutFile, in.readCut = format.cut, format.read
	in.refuse(format.declare(reflect.TypeOf(newRecords().pointer).Elem()))
	return in
}

// declare works out the schema, and checks that the options suit the type of the records.
func (f *tableFormat) declare(t reflect.Type) (err error) {
	switch s := f.search; {
	case s.Names != nil && !s.NoHeader:
		return errors.New("io.Columns names the columns of a file without a header: give io.NoHeader too, and io.SkipLines(1) to replace a header")
	case f.keepHeader && (t != rowType || s.NoHeader):
		return errors.New("io.KeepHeader applies to an input of io.Row with a header")
	case t == rowType && s.Notation != (delimited.Notation{}):
		return errors.New("the cells of an io.Row stay text: give io.TimeLayout, io.DecimalComma and io.Thousands to Row.As")
	case t == rowType:
		return nil
	}
	f.schema, err = delimited.ForReading(t)
	if err == nil && f.search.Names != nil {
		_, err = delimited.MatchAll(f.schema.Names(), f.search.Names)
	}
	return err
}

// A tableNote tells a cut what it cannot see from where it starts. A file's first cut has none.
type tableNote struct {
	Table delimited.Table
	// Inside reports that the cut starts inside a quoted cell.
	Inside bool
}

// cut cuts at the starts of lines. A record belongs to the cut that holds its first byte.
func (f *tableFormat) cut(ctx context.Context, settings chain.Settings, file *File) ([]Cut, error) {
	if actual, err := file.actualCharset(); err != nil || actual.Converted() {
		return nil, err
	}
	reader, err := newTableReader(file, Cut{End: headSize})
	if err != nil {
		return nil, err
	}
	table, err := f.readHead(reader)
	if err != nil {
		return nil, err
	}
	const localRequest = 256 << 10 // stays in the processor's cache
	plan := delimited.Plan{
		Dialect: table.Dialect, File: file, Start: reader.offset(), End: file.Size(), Size: settings.SplitSize,
		Workers: settings.Workers, Request: lo.Ternary(file.remote(), int(file.request), localRequest), LongestLine: file.maxRecord,
	}
	boundaries, err := plan.Boundaries(ctx)
	if err != nil {
		return nil, err
	}
	notes := map[bool][]byte{}
	for _, inside := range []bool{false, true} {
		var note bytes.Buffer
		if err := gob.NewEncoder(&note).Encode(tableNote{table, inside}); err != nil {
			return nil, err
		}
		notes[inside] = note.Bytes()
	}
	cuts := []Cut{{End: file.Size()}}
	for i, boundary := range boundaries {
		cuts[i].End = boundary.Offset
		cuts = append(cuts, Cut{Start: boundary.Offset, End: file.Size(), Note: notes[boundary.Inside]})
	}
	return cuts, nil
}

// readHead finds the table, and leaves the reader at its first record.
func (f *tableFormat) readHead(r *tableReader) (delimited.Table, error) {
	search := f.search
	search.Decode = r.text.Decode
	var err error
	search.Dialect.Delimiter, err = r.stored(search.Dialect.Delimiter)
	if err != nil {
		return delimited.Table{}, err
	}
	find := delimited.FindRows
	if f.schema != nil {
		find = f.schema.Find
	}
	return r.head(func(text string, whole bool) (delimited.Table, error) { return find(search, text, whole) })
}

func (f *tableFormat) read(_ context.Context, _ chain.Settings, file *File, cut Cut, feed anyFeed) (bool, error) {
	r, err := newTableReader(file, cut)
	if err != nil {
		return false, err
	}
	feed.File(file.Name(), r.line)
	var note tableNote
	if len(cut.Note) == 0 {
		note.Table, err = f.readHead(r)
	} else {
		err = gob.NewDecoder(bytes.NewReader(cut.Note)).Decode(&note)
	}
	if err != nil {
		return false, err
	}
	if len(cut.Note) == 0 && f.search.NoHeader {
		r.mayBeTitle = r.text.key(r.offset())
	}
	table := note.Table
	if f.keepHeader && len(cut.Note) == 0 && table.Names != nil && r.ended && holdsNoRow(r.rest, table) {
		return feed.(*chain.Feed[int64, Row]).Emit(0, Row{names: table.Names}), nil
	}
	r.dialect, r.inside, r.block.Reuse = table.Dialect, note.Inside, f.schema != nil && !f.schema.KeepsText()
	table.Dialect.Delimiter, err = r.text.Decode(table.Dialect.Delimiter)
	if err != nil {
		return false, err
	}
	records := f.newRecords()
	r.decode, err = f.decoder(table, records.pointer)
	if err != nil {
		return false, err
	}
	for {
		block, start, err := r.records()
		if block == "" || err != nil {
			return err == nil, err
		}
		if more, err := records.read(r, block, start, int(min(int64(len(block)), r.end-start)), feed); !more {
			return false, err
		}
	}
}

// holdsNoRow reports whether a text is blank. In a table of one column, a blank line is a row.
func holdsNoRow(text string, table delimited.Table) bool {
	return text == "" || len(table.Names) > 1 && strings.Trim(text, " \r\n") == ""
}

// A decodeFunc reads the record at text[at:], and finds none in an empty row or a bad one.
type decodeFunc func(text string, at int) (next int, found bool, err error)

// decoder returns a function that reads a record into the variable that pointer points at.
func (f *tableFormat) decoder(table delimited.Table, pointer any) (decodeFunc, error) {
	if f.schema != nil {
		decoder, err := f.schema.Decoder(table, f.search.Notation, pointer)
		if err != nil {
			return nil, err
		}
		return decoder.Decode, nil
	}
	decoder, row := delimited.NewRowDecoder(table), pointer.(*Row)
	return func(text string, at int) (next int, found bool, err error) {
		next, found, err = decoder.Decode(text, at)
		*row = Row{table.Names, decoder.Cells}
		return next, found, err
	}, nil
}

// check ends reading at a record that is too long, and rejects one that has a fault.
func (r *tableReader) check(offset int64, record string, fault error, feed anyFeed) (more bool, _ error) {
	text := withoutLineEnd(record)
	if len(text) > r.text.file.maxRecord {
		return false, r.tooLong(offset, record)
	}
	if fault != nil && offset == r.mayBeTitle && !strings.Contains(fault.Error(), "io.SkipLines") {
		fault = fmt.Errorf("%w; if this line is a title or a header, pass over it with io.SkipLines", fault)
	}
	return fault == nil || feed.Reject(strings.Clone(text), fault), nil
}

func withoutLineEnd(record string) string {
	return strings.TrimSuffix(strings.TrimSuffix(record, "\n"), "\r")
}

// stored returns a delimiter as the file's blocks hold it.
func (r *tableReader) stored(delimiter string) (string, error) {
	if !r.text.SingleByte() || r.text.Ready(delimiter) {
		return delimiter, nil
	}
	var stored []byte
	for _, char := range delimiter {
		b, found := lo.Find(lo.Range(256), func(b int) bool {
			decoded, _ := r.text.Decode(string([]byte{byte(b)})) //nolint:gosec // below 256
			return decoded == string(char)
		})
		if !found {
			return "", fmt.Errorf("the file's encoding has no %q, which is in the delimiter", char)
		}
		stored = append(stored, byte(b)) //nolint:gosec // below 256
	}
	return string(stored), nil
}
