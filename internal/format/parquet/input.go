// Package parquet maps the types of package schema to Parquet's columns. The library
// parquet-go decodes and encodes the pages; this package puts rows together and takes them apart.
package parquet

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
	formats "github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A Source is an input file, as io.File gives it.
type Source interface {
	io.Reader
	io.ReaderAt
	Name() string
	Seekable() bool
	Size() int64
	CheckRecord(bytes int64) error
}

// An Input reads rows of one type.
type Input struct {
	row    *schema.Type
	leaves int
}

// NewInput returns an error for a type that no file's rows could fit.
func NewInput(row *schema.Type) (Input, error) {
	leaves, err := Check(row, true)
	return Input{row, leaves}, err
}

// open shares a budget among the columns. Few large reads suit a remote store.
func (in Input) open(source Source, content io.ReaderAt, size, budget int64) (*rowReader, error) {
	const least, most = 4 << 10, 4 << 20
	file, err := openFile(content, size, int(min(max(budget/int64(in.leaves), least), most)))
	if err != nil {
		return nil, err
	}
	return newRowReader(file, in.row, source.CheckRecord)
}

// Cut puts neighbouring row groups together while they fit a size, and calls add for each
// cut. Its note is the numbers of its first group and of the one after its last.
func (in Input) Cut(source Source, splitSize int64, add func(start, end int64, note []byte)) error {
	rows, err := in.open(source, source, source.Size(), 0)
	if err != nil {
		return err
	}
	var start int64
	groups := rows.file.Metadata().RowGroups
	for first, end := 0, 0; end < len(groups); first = end {
		size := storedSize(groups[first])
		for end++; end < len(groups) && storedSize(groups[end]) <= splitSize-size; end++ {
			size += storedSize(groups[end])
		}
		size = min(size, source.Size()-start)
		note := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(first)), uint32(end))
		add(start, start+size, note)
		start += size
	}
	return nil
}

func storedSize(group format.RowGroup) int64 {
	return max(0, lo.SumBy(group.Columns, func(chunk format.ColumnChunk) int64 { return chunk.MetaData.TotalCompressedSize }))
}

// Read passes a cut's rows to emit, each with its number in the file, and reports whether the feed wants more.
func (in Input) Read(ctx context.Context, source Source, note []byte, budget int64, tempDir string,
	feed formats.Feed, emit func(number int64, row mem.Address) bool,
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
	rows, err := in.open(source, content, size, budget)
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
	groups, first := rows.file.Metadata().RowGroups, 0
	if len(note) > 0 {
		groups, first = groups[:binary.BigEndian.Uint32(note[4:])], int(binary.BigEndian.Uint32(note))
	}
	number := lo.SumBy(groups[:first], func(group format.RowGroup) int64 { return group.NumRows })
	// Messages give a row as they give a line, counted from 1.
	feed.File(source.Name(), func(row int64) (int64, error) { return row + 1, nil })
	pass := func(row mem.Address, bad *badValue) bool {
		feed.At(number)
		number++
		if bad != nil {
			return feed.Reject(bad.text, bad.cause)
		}
		return emit(number-1, row)
	}
	for group := first; group < len(groups); group++ {
		if more, err := rows.readGroup(group, pass); err != nil {
			return false, fmt.Errorf("row group %d: %w", group, err)
		} else if !more {
			return false, nil
		}
	}
	return true, nil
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
