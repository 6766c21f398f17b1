package delimited

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/format/lines"
	"github.com/thence/thence/internal/mem"
)

// An Input says how to read the CSV or TSV files of one input.
type Input struct {
	Search
	// Binding is nil for rows of cells.
	Binding *Binding
	// KeepHeader gives a row with no cells for a file that has only a header.
	KeepHeader bool
}

// A note tells a cut what it cannot see from where it starts. A file's first cut has none.
type note struct {
	Table Table
	// Inside reports that the cut starts inside a quoted cell.
	Inside bool
}

// Cut calls add for each cut of about size bytes after the first, in order. Cuts
// start at lines, and a record belongs to the one that holds its first byte.
func (in *Input) Cut(file lines.File, size int64, workers int, add func(start int64, note []byte)) error {
	if cuttable, err := file.Cuttable(); !cuttable {
		return err
	}
	reader, err := newReader(file, 0, headSize)
	if err != nil {
		return err
	}
	table, err := in.readHead(reader)
	if err != nil {
		return err
	}
	const localRequest = 256 << 10 // stays in the processor's cache
	plan := Plan{
		Dialect: table.Dialect, File: file, Start: reader.offset(), End: file.Size(), Size: size,
		Workers: workers, Request: lo.Ternary(file.Remote(), int(file.Request), localRequest), LongestLine: file.MaxRecord,
		Room: file.Room(source.Record),
	}
	for requests := file.Room(source.Pages); !requests.Try(int64(plan.Workers*plan.Request)) && plan.Workers > 1; {
		plan.Workers /= 2
	}
	boundaries, err := plan.Boundaries(file.Context)
	notes := map[bool]*bytes.Buffer{false: {}, true: {}}
	for inside, encoded := range notes {
		err = cmp.Or(err, gob.NewEncoder(encoded).Encode(note{table, inside}))
	}
	for _, boundary := range boundaries {
		add(boundary.Offset, notes[boundary.Inside].Bytes())
	}
	return err
}

// readHead finds the table, and leaves the reader at its first record.
func (in *Input) readHead(r *reader) (Table, error) {
	search := in.Search
	search.Decode, r.dialect = r.text.Decode, search.Dialect
	var err error
	search.Dialect.Delimiter, err = r.stored(search.Dialect.Delimiter)
	if err != nil {
		return Table{}, err
	}
	find := FindRows
	if in.Binding != nil {
		find = in.Binding.in(hive.Parse(r.text.File.Partition())).Find
	}
	return r.head(func(text string, whole bool) (Table, error) { return find(search, text, whole) })
}

// An Emit passes on the first variables of a batch, given their keys, and reports whether to go on.
type Emit func(offsets []int64) bool

// Read decodes a cut's records into a [Batch] of variables at an address, which are of the binding's type or [Row].
func (in *Input) Read(file lines.File, start, end int64, encodedNote []byte, to mem.Address, feed format.Feed, emit Emit) (bool, error) {
	r, err := newReader(file, start, end)
	if err != nil {
		return false, err
	}
	feed.File(file.Name(), r.line)
	var cut note
	first := len(encodedNote) == 0
	if first {
		cut.Table, err = in.readHead(r)
	} else {
		err = gob.NewDecoder(bytes.NewReader(encodedNote)).Decode(&cut)
	}
	if err != nil {
		return false, err
	}
	if first && in.NoHeader {
		r.mayBeTitle = r.text.Key(r.offset())
	}
	table, folders := cut.Table, hive.Around(file.Name(), file.Partition())
	if in.Binding == nil {
		folders = lo.Ternary(table.Names == nil || file.Found.Named, nil, folders.Beside(table.Names))
	}
	if in.KeepHeader && first && table.Names != nil && r.ended && holdsNoRow(r.rest, table) {
		*mem.At[Row](to) = Row{Names: withFolders(table.Names, folders)}
		return emit([]int64{0}), nil
	}
	r.dialect, r.inside, r.block.Reuse = table.Dialect, cut.Inside, in.Binding != nil && !in.Binding.keepsText()
	table.Dialect.Delimiter, err = r.text.Decode(table.Dialect.Delimiter)
	if err != nil {
		return false, err
	}
	if in.Binding == nil {
		r.decode = NewRowDecoder(table, mem.At[Row](to), folders...).Decode
		return r.each(feed, emit)
	}
	binding := in.Binding.in(folders)
	decoder, err := binding.Decoder(table, in.Notation, to)
	if err != nil {
		return false, err
	}
	if first {
		binding.census(table.Names, feed.Note)
	}
	r.decode, r.plain = decoder.Decode, decoder.plain
	if r.plain != nil {
		r.plain.useVectors(binding.typ.Size())
	}
	if decoder.fills == nil {
		return r.each(feed, emit)
	}
	return r.each(feed, func(offsets []int64) bool {
		for _, fill := range decoder.fills {
			fill(to)
		}
		return emit(offsets)
	})
}

// holdsNoRow reports whether a text is blank. In a table of one column, a blank line is a row.
func holdsNoRow(text string, table Table) bool {
	return text == "" || len(table.Names) > 1 && strings.Trim(text, " \r\n") == ""
}

// A decodeFunc reads the record at text[at:], and finds none in an empty row or a bad one.
type decodeFunc func(text string, at int) (next int, found bool, err error)
