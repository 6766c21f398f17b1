package parquet

import (
	"encoding/binary"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/thence/thence/internal/schema"
)

const (
	// A row group is at least minGroup bytes, whatever the budget, and ends at
	// maxGroup before compression, so that readers can share the work.
	minGroup, maxGroup = 256 << 10, 64 << 20
	minPage, maxPage   = 16 << 10, 256 << 10
	// pendingSize is how many bytes of shredded rows go to the columns at once.
	pendingSize = 32 << 10
)

// A Writer makes one Parquet file of shredded rows. Its bytes depend on the
// rows and the budget, and not on how the rows were divided among calls.
type Writer struct {
	out     *parquet.GenericWriter[any]
	leaves  []leaf
	pending []byte
	values  [][]parquet.Value

	pageLimit int64
	pageText  []int64 // the bytes of strings that each column has had since we ended its page

	groupLimit int64
	groupStart int64 // the file's size before the open row group
	groupInput int64 // the shredded bytes in it
}

// NewWriter returns a writer that holds about budget bytes at most: half
// for a row group's finished pages, and the rest for each column's open page and dictionary.
func NewWriter(out io.Writer, l *Layout, budget int64) *Writer {
	page := min(max(budget/int64(16*len(l.leaves)), minPage), maxPage)
	options := []parquet.WriterOption{
		l.schema, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1), parquet.DataPageStatistics(false),
		parquet.KeyValueMetadata(schema.TextMark, "true"), parquet.PageBufferSize(int(page)), parquet.DictionaryMaxBytes(page),
	}
	for i, path := range l.schema.Columns() {
		if l.leaves[i].kind == parquet.ByteArray {
			// The library would keep each row group's least and greatest value, however long, for the footer.
			options = append(options, parquet.SkipPageBounds(path...))
		}
		column, _ := l.schema.Lookup(path...)
		if duration, ok := column.Node.Type().(durationType); ok {
			options = append(options, parquet.KeyValueMetadata(durationKey+strings.Join(path, "."), duration.unit.String()))
		}
	}
	return &Writer{
		out:        parquet.NewGenericWriter[any](out, options...),
		pageLimit:  page,
		pageText:   make([]int64, len(l.leaves)),
		leaves:     l.leaves,
		values:     make([][]parquet.Value, len(l.leaves)),
		groupLimit: max(budget/2, minGroup),
	}
}

// Write takes whole rows.
func (w *Writer) Write(rows []byte) (int, error) {
	for rest := rows; len(rest) > 0; {
		end := 4 + binary.LittleEndian.Uint32(rest)
		w.pending, rest = append(w.pending, rest[4:end]...), rest[end:]
		if len(w.pending) >= pendingSize {
			if err := w.flush(); err != nil {
				return len(rows) - len(rest), err
			}
		}
	}
	return len(rows), nil
}

// Close writes the footer. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.out.Close()
}

func (w *Writer) flush() error {
	w.distribute()
	for i, column := range w.out.ColumnWriters() {
		if len(w.values[i]) == 0 {
			continue // the library would do arithmetic on a nil pointer
		}
		if _, err := column.WriteRowValues(w.values[i]); err != nil {
			return err
		}
		w.values[i] = w.values[i][:0]
		// The library weighs a dictionary only when a page ends, and a page of indexes is slow to fill.
		if w.pageText[i] > w.pageLimit && w.leaves[i].dictionary {
			w.pageText[i] = 0
			if err := column.Flush(); err != nil {
				return err
			}
		}
	}
	w.groupInput += int64(len(w.pending))
	w.pending = w.pending[:0]
	if w.groupInput < maxGroup && w.out.Size()-w.groupStart < w.groupLimit {
		return nil
	}
	err := w.out.Flush()
	w.groupStart, w.groupInput = w.out.Size(), 0
	return err
}

// distribute sorts the pending entries into their columns.
func (w *Writer) distribute() {
	for rest := w.pending; len(rest) > 0; {
		index, n := binary.Uvarint(rest)
		leaf, repetition, definition := w.leaves[index], rest[n], rest[n+1]
		rest = rest[n+2:]
		var value parquet.Value
		if definition == leaf.defined {
			width := uint64(leaf.width)
			if width == 0 {
				width, n = binary.Uvarint(rest)
				rest = rest[n:]
				w.pageText[index] += int64(width)
			}
			value, rest = leaf.kind.Value(rest[:width]), rest[width:]
		}
		w.values[index] = append(w.values[index], value.Level(int(repetition), int(definition), int(index)))
	}
}
