package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/part"
	"github.com/thence/thence/internal/schema"
)

// These sizes are of shredded rows.
const (
	// With memory to spare, a row group has groupPerLeaf for each column, but from usualGroup to maxGroup in all.
	groupPerLeaf, usualGroup, maxGroup = 1 << 20, 8 << 20, 64 << 20
	// Short of memory it shrinks: to smallGroup so that two can be encoded at once, and then as far as the footer stays small beside it.
	smallGroup, minGroup, minPerLeaf = 4 << 20, 256 << 10, 32 << 10
	minPage, maxPage                 = 16 << 10, 256 << 10
)

// A Writer makes one Parquet file of shredded rows. It only divides them into row groups, which its queue has encoded.
// Its bytes depend on the rows and the budget, and not on how the rows were divided among calls.
type Writer struct {
	layout *Layout
	queue  *part.Queue
	// room is how many row groups fit the budget.
	groupSize, pageSize, room int
	open                      *groupEncoder

	// The queue's writing uses these.
	out     io.Writer
	written int64
	rows    int64
	// groups are as the footer has them, which is far smaller than a struct.
	groups [][]byte
}

// A writtenGroup is the library's without the ordinal, which only encryption needs, and which allows only 32,767.
type writtenGroup struct {
	Columns             []format.ColumnChunk `thrift:"1,required"`
	TotalByteSize       int64                `thrift:"2,required"`
	NumRows             int64                `thrift:"3,required"`
	FileOffset          int64                `thrift:"5,optional"`
	TotalCompressedSize int64                `thrift:"6,optional"`
}

// footerStart is what a footer has before its row groups.
type footerStart struct {
	Version int32                  `thrift:"1,required"`
	Schema  []format.SchemaElement `thrift:"2,required"`
	NumRows int64                  `thrift:"3,required"`
}

// NewWriter returns a writer that holds about budget bytes at most. A row group takes twice its size.
func NewWriter(out io.Writer, l *Layout, budget int64) *Writer {
	leaves := int64(len(l.leaves))
	fitting := max(budget/6, min(budget/3, smallGroup), minGroup, leaves*minPerLeaf)
	group := min(max(leaves*groupPerLeaf, usualGroup), maxGroup, fitting)
	return &Writer{
		layout: l, queue: part.QueueOf(out), out: out, room: int(min(budget/(2*group), math.MaxInt32)),
		groupSize: int(group), pageSize: int(min(max(budget/(16*leaves), minPage), maxPage)),
	}
}

// Write takes whole rows.
func (w *Writer) Write(rows []byte) (int, error) {
	for rest := rows; len(rest) > 0; {
		if w.open == nil {
			w.open = w.newGroup()
		}
		end, space := 0, w.groupSize-len(w.open.data)
		if len(rest) <= space {
			end = len(rest)
		}
		for end < min(space, len(rest)) {
			end += lengthSize + int(binary.LittleEndian.Uint32(rest[end:]))
		}
		w.open.add(rest[:end], w.groupSize)
		rest = rest[end:]
		if end < space {
			break
		}
		if err := w.endGroup(); err != nil {
			return len(rows) - len(rest), err
		}
	}
	return len(rows), nil
}

// newGroup reuses buffers, unless a long row has stretched them.
func (w *Writer) newGroup() *groupEncoder {
	if g, ok := w.queue.Spare().(*groupEncoder); ok && cap(g.data) <= 2*w.groupSize {
		g.data = g.data[:0]
		return g
	}
	return newGroupEncoder(w.layout.leaves, w.pageSize)
}

func (w *Writer) endGroup() error {
	g := w.open
	if g == nil {
		return nil
	}
	w.open = nil
	return w.queue.Add(g, w.room/max(len(g.data)/w.groupSize, 1), func() error { return w.writeGroup(&g.described, g.data) })
}

func (w *Writer) writeGroup(group *writtenGroup, pages []byte) error {
	group.FileOffset = max(w.written, int64(len(magic)))
	for i := range group.Columns {
		chunk := &group.Columns[i].MetaData
		if chunk.DataPageOffset > chunk.DictionaryPageOffset {
			chunk.DictionaryPageOffset += group.FileOffset
		} else {
			chunk.DictionaryPageOffset = 0
		}
		chunk.DataPageOffset += group.FileOffset
	}
	w.groups, w.rows = append(w.groups, marshal(group)), w.rows+group.NumRows
	return w.append(pages)
}

// marshal cannot fail for the structs of a file.
func marshal(value any) []byte { return lo.Must(thrift.Marshal(new(thrift.CompactProtocol), value)) }

func (w *Writer) append(data []byte) error {
	if w.written == 0 {
		w.written = int64(len(magic))
		if _, err := io.WriteString(w.out, magic); err != nil {
			return err
		}
	}
	w.written += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

// Close queues the footer. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	return w.queue.Then(w.writeFooter)
}

func (w *Writer) writeFooter() error {
	metadata, err := w.layout.emptyFooter()
	if err != nil {
		return err
	}
	metadata.NumRows, metadata.CreatedBy = w.rows, "Thence version 1" // Spark trusts no statistics of bytes without a version.
	// The empty list of row groups is a field's header, where footerStart has its last byte, and a byte for its type and length.
	const longListOfStructs = 0xfc
	footer, list := marshal(&metadata), len(marshal(&footerStart{metadata.Version, metadata.Schema, w.rows}))
	footer = slices.Concat(footer[:list], binary.AppendUvarint([]byte{longListOfStructs}, uint64(len(w.groups))), slices.Concat(w.groups...), footer[list+1:])
	return w.append(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
}

// footerOf has the library spell out a schema, its sort orders and its notes, as the footer of a file with no rows.
func footerOf(root *parquet.Schema) (metadata format.FileMetaData, _ error) {
	options := []parquet.WriterOption{root, parquet.KeyValueMetadata(schema.TextMark, "true")}
	for _, path := range root.Columns() {
		column, _ := root.Lookup(path...)
		if duration, ok := column.Node.Type().(durationType); ok {
			options = append(options, parquet.KeyValueMetadata(durationKey+strings.Join(path, "."), duration.unit.String()))
		}
	}
	var empty bytes.Buffer
	if err := parquet.NewGenericWriter[any](&empty, options...).Close(); err != nil {
		return metadata, err
	}
	err := thrift.Unmarshal(new(thrift.CompactProtocol), empty.Bytes()[len(magic):empty.Len()-tailSize], &metadata)
	return metadata, err
}
