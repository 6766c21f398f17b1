// Package parquet maps the types of package schema to Parquet's columns: it puts rows together and
// takes them apart. The library parquet-go has the metadata's types, and the rarer encodings.
package parquet

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/samber/lo"

	files "github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/files/vfs"
	formats "github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A Source is an input file, as package source gives it.
type Source interface {
	io.Reader
	io.ReaderAt
	Name() string
	Partition() string
	Seekable() bool
	Size() int64
	CheckRecord(bytes int64) error
}

// An Input reads rows of one type.
type Input struct {
	row     *schema.Type
	leaves  int
	ranges  []valueRange
	footers *footerCache
}

// NewInput returns an error for a type that no file's rows could fit.
func NewInput(row *schema.Type) (Input, error) {
	leaves, err := Check(row, true)
	return Input{row: row, leaves: leaves, footers: &footerCache{entries: map[digest]*cachedFooter{}}}, err
}

func isRemote(source Source) bool { return source.Seekable() && vfs.Scheme(source.Name()) != "" }

// open shares a budget among the columns. Few large reads suit a remote store. On a local disk,
// what is read ahead is copied twice, so little is.
func (in Input) open(source Source, content io.ReaderAt, size int64, parsed *footer, budget int64, memory *files.Memory) (*rowReader, error) {
	const least, mostLocal, mostRemote = 4 << 10, 16 << 10, 4 << 20
	readSize := min(max(budget/int64(in.leaves), least), lo.Ternary[int64](isRemote(source), mostRemote, mostLocal))
	room := memory.For(files.Pages)
	w := room.Kept[workspace]()
	w.room, w.passing = room, 0
	if err := guarded(func() { w.pass(in.leaves * columnCost) }); err != nil {
		return nil, err
	}
	return newRowReader(&file{
		footer: parsed, workspace: w, stored: storedFile{content}, size: size, limit: source.CheckRecord, folders: hive.Around(source.Name(), source.Partition()), readSize: int(readSize),
	}, in.row)
}

// Read passes a cut's rows to emit in batches, each with the number in the file of its first, and reports whether the feed wants more.
func (in Input) Read(ctx context.Context, source Source, memory *files.Memory, encodedNote []byte, budget int64, tempDir string,
	feed formats.Feed, emit func(number int64, rows mem.Slice) bool,
) (bool, error) {
	var content io.ReaderAt = source
	size := source.Size()
	if !source.Seekable() {
		scratch, err := vfs.Temp(ctx, tempDir)
		if err != nil {
			return false, err
		}
		defer scratch.Close() //nolint:errcheck // all that it held has been read
		content = scratch
		size, err = spool(scratch, source)
		if err != nil {
			return false, err
		}
	}
	parsed, cut, done, err := in.footerOf(content, size, encodedNote, memory)
	defer done()
	if err != nil {
		return false, err
	}
	rows, err := in.open(source, content, size, parsed, budget, memory)
	if err != nil {
		return false, err
	}
	for _, note := range rows.notes {
		feed.Note(note)
	}
	for _, c := range rows.cursors {
		if c.counted {
			formats.NoteUnit(feed.Note, c.path, c.unit)
		}
	}
	held, err := in.judgeFolders(parsed, rows.file.folders, feed)
	if !held {
		return err == nil, err
	}
	// Messages give a row as they give a line, counted from 1.
	feed.File(source.Name(), func(row int64) (int64, error) { return row + 1, nil })
	reject := func(number int64, bad *badValue) bool {
		feed.At(number)
		return feed.Reject(bad.text, bad.cause)
	}
	for i := cut.FirstGroup; i < cut.EndGroup; i++ {
		group := &parsed.groups[i]
		if group.missed {
			continue
		}
		if more, err := rows.read(group, max(cut.FirstRow, group.first), min(cut.EndRow, group.first+group.rows), receiver{emit, reject}); err != nil {
			return false, fmt.Errorf("row group %d: %w", i, err)
		} else if !more {
			return false, nil
		}
	}
	return true, nil
}

// judgeFolders reports whether a file is in the ranges of the columns that it lacks.
func (in Input) judgeFolders(parsed *footer, folders hive.Columns, feed formats.Feed) (bool, error) {
	all := true
	for i, r := range in.ranges {
		holds, found := true, parsed.sieves[i].column != nil
		if !found {
			var err error
			holds, found, err = r.holdsFolder(folders)
			if err != nil {
				return false, err
			}
			formats.NoteNames(feed.Note, formats.RangeScope, lo.Map(parsed.root.children, func(c *column, _ int) string { return c.name }))
		}
		formats.NoteField(feed.Note, formats.RangeScope, r.column, found)
		all = all && holds
	}
	return all, nil
}

// spool copies a stream, since Parquet is read from its end. It stops early at what is not Parquet.
func spool(scratch io.WriterAt, stream io.Reader) (size int64, err error) {
	buffered := bufio.NewReaderSize(stream, 64<<10)
	start, err := buffered.Peek(len(magic))
	if err != nil && err != io.EOF {
		return 0, err
	}
	if len(start) > 0 && string(start) != magic {
		return 0, wrongStart(start)
	}
	return buffered.WriteTo(io.NewOffsetWriter(scratch, 0))
}
