// Package parquet reads and writes Parquet files, with a struct for a row.
//
// Each exported field is a column, named by its tag or else as the field is.
// The fields of an embedded struct count as the outer one's.
//
//	type Order struct {
//		ID     int64     `parquet:"order_id"`
//		Note   *string   // may be null
//		Cents  int64     `parquet:"total,decimal(12,2)"` // 12.34 is 1234
//		Day    time.Time `parquet:",date"`
//		Placed time.Time // written in microseconds; the options millis and nanos change that
//		Items  []Item
//		Cache  []byte    `parquet:"-"`
//	}
//
// A value is converted exactly or not at all: nothing is rounded, cut short or
// replaced by a zero.
package parquet

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	stdio "io"
	"reflect"

	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

// Input reads rows, each keyed by its number in its file, from 0. It reads only
// the columns that T has fields for, and matches their names in any case. A
// column that is missing, or of a type that its field cannot take, fails the
// job. A row with a value that its field cannot hold exactly is a bad record,
// as is one with a null for a field that has no nil. Input takes the options
// [io.And] and [io.MaxRecord].
func Input[T any](path string, options ...io.Option) chain.Chain[int64, T] {
	row, err := rowShape(reflect.TypeFor[T]())
	return io.FileInput[int64, T](path, inputFormat[T]{row, err}, options...)
}

type inputFormat[T any] struct {
	row *shape
	err error
}

func (f inputFormat[T]) Describe() (string, error) { return "ParquetInput", f.err }

// readSize shares a quarter of a worker's budget among the columns. Few large reads suit a remote store.
func (f inputFormat[T]) readSize(settings chain.Settings) int {
	const least, most = 4 << 10, 4 << 20
	return int(min(max(workerShare(settings)/int64(f.row.leaves()), least), most))
}

func workerShare(settings chain.Settings) int64 {
	return settings.Memory / int64(4*max(settings.Workers, 1))
}

// Cut puts neighbouring row groups together while they fit. A cut's note is the
// numbers of its first group and of the one after its last.
func (f inputFormat[T]) Cut(_ context.Context, settings chain.Settings, stored *io.File) ([]io.Cut, error) {
	file, err := openFile(stored, stored.Size(), f.readSize(settings))
	if err != nil {
		return nil, err
	}
	if _, err := newAssembler(f.row, file.root, stored.CheckRecord); err != nil {
		return nil, err
	}
	var cuts []io.Cut
	var start int64
	groups := file.Metadata().RowGroups
	for first, end := 0, 0; end < len(groups); first = end {
		size := storedSize(groups[first])
		for end++; end < len(groups) && storedSize(groups[end]) <= settings.SplitSize-size; end++ {
			size += storedSize(groups[end])
		}
		size = min(size, stored.Size()-start)
		note := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(first)), uint32(end))
		cuts = append(cuts, io.Cut{Start: start, End: start + size, Note: note})
		start += size
	}
	return cuts, nil
}

func storedSize(group format.RowGroup) int64 {
	return max(0, lo.SumBy(group.Columns, func(chunk format.ColumnChunk) int64 { return chunk.MetaData.TotalCompressedSize }))
}

func (f inputFormat[T]) Read(ctx context.Context, settings chain.Settings, stored *io.File, cut io.Cut, feed *chain.Feed[int64, T]) (bool, error) {
	var content stdio.ReaderAt = stored
	size := stored.Size()
	if !stored.Seekable() {
		scratch, err := vfs.Temp(ctx, settings.TempDir)
		if err != nil {
			return false, err
		}
		defer scratch.Close() //nolint:errcheck // all that it held has been read
		content = scratch
		size, err = spool(scratch, stored)
		if err != nil || size == 0 {
			return err == nil, err
		}
	}
	file, err := openFile(content, size, f.readSize(settings))
	if err != nil {
		return false, err
	}
	rows, err := newRowReader[T](file, f.row, stored.CheckRecord)
	if err != nil {
		return false, err
	}
	groups, first := file.Metadata().RowGroups, 0
	if len(cut.Note) > 0 {
		groups, first = groups[:binary.BigEndian.Uint32(cut.Note[4:])], int(binary.BigEndian.Uint32(cut.Note))
	}
	number := lo.SumBy(groups[:first], func(group format.RowGroup) int64 { return group.NumRows })
	// Messages give a row as they give a line, counted from 1.
	feed.File(stored.Name(), func(row int64) (int64, error) { return row + 1, nil })
	pass := func(row T, bad *badValue) bool {
		feed.At(number)
		number++
		if bad != nil {
			return feed.Reject(bad.text, bad.cause)
		}
		return feed.Emit(number-1, row)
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
func spool(scratch stdio.WriterAt, stream stdio.Reader) (size int64, err error) {
	buffered := bufio.NewReaderSize(stream, 64<<10)
	start, err := buffered.Peek(len(magic))
	if err != nil && err != stdio.EOF {
		return 0, err
	}
	if len(start) > 0 && string(start) != magic {
		return 0, wrongStart(start)
	}
	return buffered.WriteTo(stdio.NewOffsetWriter(scratch, 0))
}
