package parquet

import (
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

const (
	// A batch has at most batchRows, and about batchBytes of their structs, so that it stays in the nearest cache.
	batchRows, batchBytes = 1024, 24 << 10
	// leastBatchRows spreads the cost of each column's turn over enough wide rows.
	leastBatchRows = 64
	// maxBatchText is how many bytes of strings one column may add to a batch.
	maxBatchText = 256 << 10
	// maxLoaded is about how many bytes the loaders build before their rows are passed on.
	maxLoaded = 256 << 10
)

// A receiver takes the rows of a file, which it numbers from 0. Its methods report whether to go on.
type receiver struct {
	// emit must copy the rows that it keeps.
	emit   func(number int64, rows mem.Slice) bool
	reject func(number int64, bad *badValue) bool
}

// A rowReader reads the rows of one file.
type rowReader struct {
	*assembler
	file  *file
	batch reflect.Value
	rows  slots
	// sifted has a cursor for each sieve whose column the file has, and dropped marks the rows of the batch that one has not kept.
	sifted  []sifter
	dropped []bool
}

type sifter struct {
	*cursor
	keeps func(value []byte) bool
}

func newRowReader(f *file, row *schema.Type) (*rowReader, error) {
	a, err := newAssembler(row, f)
	w, r := f.workspace, &rowReader{assembler: a, file: f}
	for _, s := range f.sieves {
		if s.column != nil {
			c := &cursor{column: s.column}
			a.cursors, r.sifted = append(a.cursors, c), append(r.sifted, sifter{c, s.keeps})
		}
	}
	if !w.batch.IsValid() {
		size := int(max(row.Size, 1))
		rows := min(max(batchBytes/size, leastBatchRows), batchRows, 1+maxLoaded/size)
		w.kept += maxLoaded + int64(rows*size)
		w.batch = reflect.MakeSlice(reflect.SliceOf(row.Go), rows, rows)
	}
	w.batch.Clear()
	for i, c := range a.cursors {
		if i == len(w.decoders) {
			w.decoders = append(w.decoders, new(decoder))
		}
		c.decoder = w.decoders[i]
	}
	r.batch, r.rows = w.batch, slots{mem.AddressAt(w.batch.UnsafePointer()), row.Size}
	return r, err
}

// read passes on a row group's rows, from the one numbered first to the one before end, and reports whether to go on.
// The receiver runs outside guarded, so that a user's panic is not taken for damage.
func (r *rowReader) read(group *rowGroup, first, end int64, to receiver) (more bool, _ error) {
	if err := guarded(func() { r.open(group, first-group.first) }); err != nil {
		return false, err
	}
	for first < end {
		var rows int
		var filled bool
		err := guarded(func() {
			rows, filled = r.fill(end - first)
			r.sift(rows)
		})
		if err != nil {
			return false, err
		}
		if more, err := r.finish(first, rows, filled, to); !more {
			return false, err
		}
		first += int64(rows)
	}
	if end < group.first+group.rows {
		return true, nil
	}
	return true, guarded(r.checkDrained)
}

// sift marks the rows of the batch that are outside a range.
func (r *rowReader) sift(rows int) {
	if r.sifted == nil {
		return
	}
	dropped := resize(&r.dropped, rows)
	clear(dropped)
	r.dropped = dropped
	for _, s := range r.sifted {
		for i := range dropped {
			if s.definition() < s.defined {
				s.entry, dropped[i] = s.entry+1, true
			} else if !s.keeps(s.bytes()) {
				dropped[i] = true
			}
		}
	}
}

func (r *rowReader) drops(row int) bool { return r.dropped != nil && r.dropped[row] }

// emit passes on the kept ones among some rows of the batch, whose first has a number, with the columns of their folders.
func (r *rowReader) emit(number int64, start, end int, to receiver) bool {
	for stop := end; start < end; start = stop {
		if r.dropped != nil {
			for start < end && r.dropped[start] {
				start++
			}
			for stop = start; stop < end && !r.dropped[stop]; {
				stop++
			}
		}
		for _, fill := range r.fills {
			for i := start; i < stop; i++ {
				fill(r.rows.first.Index(i, r.rows.stride))
			}
		}
		if start < stop && !to.emit(number+int64(start), mem.Slice{Data: r.rows.first.Index(start, r.rows.stride), Len: stop - start, Cap: stop - start}) {
			return false
		}
	}
	return true
}

func (r *rowReader) open(group *rowGroup, skipped int64) {
	r.file.chunks = r.file.chunks[:0]
	for _, c := range r.cursors {
		r.file.chunks = append(r.file.chunks, group.chunks[c.index].plain)
	}
	for _, c := range r.cursors {
		c.stretch = stretch{}
		c.open(r.file, c.column, group.chunks[c.index], skipped)
	}
}

// fill starts a batch, within one page of each flat column. It reports whether their fields are filled.
func (r *rowReader) fill(left int64) (rows int, filled bool) {
	rows = int(min(int64(r.batch.Len()), left))
	for _, c := range r.flat {
		if c.ready() == 0 {
			c.fail(errUneven)
		}
		rows = min(rows, c.left)
	}
	filled = true
	var beyond int64
	for _, c := range r.flat {
		c.take(rows, &c.stretch)
		filled = filled && c.field.fill(slots{r.rows.first.Plus(c.field.offset), r.rows.stride})
		beyond += int64(c.field.beyond())
	}
	if !filled || beyond > r.allowed && r.limit(beyond) != nil {
		r.batch.Slice(0, rows).Clear()
		return rows, false
	}
	for _, c := range r.flat {
		c.entry = rows
	}
	return rows, true
}

// finish builds what a batch lacks a row at a time, and passes the rows on.
func (r *rowReader) finish(number int64, rows int, filled bool, to receiver) (more bool, _ error) {
	if filled && r.unflat == nil {
		return r.emit(number, 0, rows, to), nil
	}
	for start, end := 0, 0; end < rows; start = end {
		r.bad = nil
		err := guarded(func() {
			for size := int64(0); end < rows && r.bad == nil && size <= maxLoaded; end++ {
				size += r.loadRow(r.rows.first.Index(end, r.rows.stride), filled)
			}
		})
		good := lo.Ternary(r.bad == nil, end, end-1)
		if err != nil || !r.emit(number, start, good, to) || r.bad != nil && !r.drops(good) && !to.reject(number+int64(good), r.bad) {
			return false, err
		}
		r.batch.Slice(start, end).Clear()
	}
	return true, nil
}

func (r *rowReader) loadRow(row mem.Address, filled bool) (size int64) {
	r.size = 0
	if !filled {
		r.members.load(row)
		return r.size
	}
	for _, c := range r.flat {
		r.charge(c.field.beyondRow(row))
	}
	r.unflat.load(row)
	return r.size
}

func (r *rowReader) checkDrained() {
	for _, c := range r.cursors {
		if c.more() {
			c.fail(errUneven)
		}
	}
}
