package parquet

import (
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// Rows are built in batches of at most batchRows, and of about batchBytes.
const batchRows, batchBytes = 256, 256 << 10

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
		stream, err := r.file.openChunk(&described[c.index], r.limit)
		if err != nil {
			c.fail(err)
		}
		c.open(stream, &described[c.index].MetaData)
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
