package parquet

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A file is a Parquet file whose footer has been read.
type file struct {
	*parquet.File
	stored  io.ReaderAt
	root    *column
	wide    *parquet.File // made when first needed
	options []parquet.FileOption
}

const (
	magic, encryptedMagic = "PAR1", "PARE"
	// Rows are built in batches of at most batchRows, and of about batchBytes.
	batchRows, batchBytes = 256, 256 << 10
)

// openFile returns a file whose columns are each read readSize bytes at a time.
func openFile(stored io.ReaderAt, size int64, readSize int) (*file, error) {
	f := &file{stored: storedFile{stored}, options: []parquet.FileOption{
		parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
		parquet.ReadBufferSize(readSize), parquet.FileCompressionCodecs(boundedCodecs...),
	}}
	if err := checkEnds(stored, size); err != nil {
		return nil, err
	}
	err := guarded(func() {
		var err error
		f.File, err = parquet.OpenFile(f.stored, size, f.options...)
		if err != nil {
			panic(err)
		}
	})
	if err != nil {
		return nil, err
	}
	var rows int64
	for _, group := range f.Metadata().RowGroups {
		rows += group.NumRows
	}
	// A few old writers leave the file's own count at 0.
	if claimed := f.Metadata().NumRows; claimed != rows && claimed != 0 {
		return nil, damaged(fmt.Errorf("it claims %d rows, and its row groups %d", claimed, rows))
	}
	f.root, err = parseSchema(f.Metadata().Schema)
	return f, err
}

func checkEnds(stored io.ReaderAt, size int64) error {
	var start, end [len(magic)]byte
	if _, err := stored.ReadAt(end[:], max(size-int64(len(end)), 0)); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(end[:]) == magic && size > int64(2*len(magic)) {
		return nil
	}
	n, err := stored.ReadAt(start[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return wrongStart(start[:n])
}

// wrongStart explains a file that has no footer to read.
func wrongStart(start []byte) error {
	switch string(start) {
	case encryptedMagic:
		return errors.New("the file is encrypted, and cannot be read")
	case magic:
		return errors.New("the file is cut short, or still being written: it has no Parquet footer")
	}
	return fmt.Errorf("not a Parquet file: it starts with %q, not %q", start, magic)
}

// hasRawStrings recognises the files of the first release; see [schema.TextMark].
func (f *file) hasRawStrings() bool {
	_, marked := f.Lookup(schema.TextMark)
	return !marked && strings.HasPrefix(f.Metadata().CreatedBy, "github.com/parquet-go/parquet-go") && f.Metadata().Schema[0].Name == "schema"
}

// A rowReader reads the rows of one file.
type rowReader struct {
	*assembler
	file    *file
	batch   reflect.Value
	first   mem.Address
	rowSize uintptr
}

func newRowReader(f *file, row *schema.Type, limit rowLimit) (*rowReader, error) {
	a, err := newAssembler(row, f, limit)
	rows := int(min(batchRows, 1+batchBytes/max(row.Size, 1)))
	batch := reflect.MakeSlice(reflect.SliceOf(row.Go), rows, rows)
	return &rowReader{a, f, batch, mem.AddressAt(batch.UnsafePointer()), row.Size}, err
}

// readGroup yields each row of a row group, or the bad value in it, and reports whether to go on.
func (r *rowReader) readGroup(group int, yield func(mem.Address, *badValue) bool) (more bool, err error) {
	defer func() {
		for _, c := range r.cursors {
			c.close()
		}
	}()
	if err := guarded(func() { r.open(group) }); err != nil {
		return false, err
	}
	for left := r.file.Metadata().RowGroups[group].NumRows; left > 0; {
		// yield runs outside guarded, so that a user's panic is not taken for damage.
		var rows int
		if err := guarded(func() { rows = r.fill(left) }); err != nil {
			return false, err
		}
		left -= int64(rows)
		for i := range rows {
			if !yield(r.first.Index(i, r.rowSize), lo.Ternary(i == rows-1, r.bad, nil)) {
				return false, nil
			}
		}
		r.batch.Slice(0, rows).Clear()
	}
	return true, guarded(r.checkDrained)
}

func (r *rowReader) open(group int) {
	described := r.file.Metadata().RowGroups[group].Columns
	for _, c := range r.cursors {
		guard, err := newPageGuard(r.file.stored, r.file.Size(), &described[c.index], r.limit)
		if err != nil {
			c.fail(err)
		}
		if found := described[c.index].MetaData.Type; found != c.physical {
			c.fail(fmt.Errorf("it is %v in the schema, and %v in a row group", c.physical, found))
		}
		source := r.file.File
		c.widened = hasOnlyDeltas32(&described[c.index].MetaData)
		if c.widened {
			source, err = r.file.widened()
			if err != nil {
				c.fail(err)
			}
		}
		c.pages = source.RowGroups()[group].ColumnChunks()[c.index].(*parquet.FileColumnChunk).PagesFrom(guard)
	}
}

// fill builds at least one row, and returns how many. If r.bad is set, the last is the bad one.
func (r *rowReader) fill(left int64) (rows int) {
	most := int(min(int64(r.batch.Len()), left))
	r.bad = nil
	for size := int64(0); rows < most && r.bad == nil && size <= batchBytes; rows++ {
		r.size = 0
		r.load(r.first.Index(rows, r.rowSize))
		size += r.size
	}
	return rows
}

func (r *rowReader) checkDrained() {
	for _, c := range r.cursors {
		if c.more() {
			c.fail(errUneven)
		}
	}
}
