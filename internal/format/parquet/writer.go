package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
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
	// Short of memory it shrinks, but less far if its columns would have under smallPerLeaf.
	minGroup, smallPerLeaf = 256 << 10, 32 << 10
	minPage, maxPage       = 16 << 10, 256 << 10
)

// GroupSize is the size of row groups, and so of a file's pieces, in a job with so much memory.
func (l *Layout) GroupSize(memory int64) int {
	leaves := int64(len(l.leaves))
	fitting := max(memory/32, min(leaves*smallPerLeaf, memory/16), minGroup)
	return int(min(max(leaves*groupPerLeaf, usualGroup), maxGroup, fitting))
}

// A Writer makes one Parquet file of shredded rows. It only divides them into row groups, which are encoded side by side.
// Its bytes depend on the rows and the size of the file's pieces, and not on how the rows were divided among calls.
type Writer struct {
	file   *part.File
	recipe groupRecipe

	// These count what has been written. described is the bytes that the row groups take in the footer.
	written, rows, groups, described int64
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

// NewWriter returns a writer to a file whose pieces have the [Layout.GroupSize].
func NewWriter(file *part.File, l *Layout, compression Compression) *Writer {
	return &Writer{file: file, recipe: groupRecipe{l, compression, min(max(cap(file.Piece)/(2*len(l.leaves)), minPage), maxPage)}}
}

// Write takes whole rows. A row group has as many as fit a piece, or else one.
func (w *Writer) Write(rows []byte) (_ int, err error) {
	rest := rows
	for f := w.file; err == nil && len(rest) > cap(f.Piece)-len(f.Piece); {
		end := 0
		for end+rowSize(rest[end:]) <= cap(f.Piece)-len(f.Piece) {
			end += rowSize(rest[end:])
		}
		f.Piece, rest = append(f.Piece, rest[:end]...), rest[end:]
		if len(f.Piece) > 0 {
			err = w.send(nil)
		} else {
			err, rest = w.send(rest[:rowSize(rest)]), rest[rowSize(rest):]
		}
	}
	if err != nil {
		return len(rows) - len(rest), err
	}
	w.file.Piece = append(w.file.Piece, rest...)
	return len(rows), nil
}

func rowSize(rows []byte) int { return lengthSize + int(binary.LittleEndian.Uint32(rows)) }

func (w *Writer) send(oversized []byte) error {
	return w.file.Send(w.recipe, oversized, func(maker part.Maker, pages []byte) error {
		return w.writeGroup(&maker.(*groupEncoder).described, pages)
	})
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
	described := marshal(group)
	w.rows, w.groups, w.described = w.rows+group.NumRows, w.groups+1, w.described+int64(len(described))
	return cmp.Or(w.append(pages), w.file.Keep(described))
}

// marshal cannot fail for the structs of a file.
func marshal(value any) []byte { return lo.Must(thrift.Marshal(new(thrift.CompactProtocol), value)) }

func (w *Writer) append(data []byte) error {
	if w.written == 0 {
		w.written = int64(len(magic))
		if _, err := io.WriteString(w.file, magic); err != nil {
			return err
		}
	}
	w.written += int64(len(data))
	_, err := w.file.Write(data)
	return err
}

// Close leaves the footer to be written after the last row group.
func (w *Writer) Close() error {
	w.file.AtEnd(w.writeFooter)
	if len(w.file.Piece) == 0 {
		return nil
	}
	return w.send(nil)
}

func (w *Writer) writeFooter() error {
	metadata, err := w.recipe.layout.emptyFooter()
	if err != nil {
		return err
	}
	metadata.NumRows, metadata.CreatedBy = w.rows, "Thence version 1" // Spark trusts no statistics of bytes without a version.
	// The empty list of row groups is a field's header, where footerStart has its last byte, and a byte for its type and length.
	const longListOfStructs = 0xfc
	footer, list := marshal(&metadata), len(marshal(&footerStart{metadata.Version, metadata.Schema, w.rows}))
	head, tail := binary.AppendUvarint(append(slices.Clip(footer[:list]), longListOfStructs), uint64(w.groups)), footer[list+1:]
	size := int64(len(head)+len(tail)) + w.described
	if size > math.MaxInt32 {
		return errors.New("the file's footer would be past the format's limit of 2 GiB: divide the output with io.Parts, or raise the memory budget")
	}
	return cmp.Or(w.append(head), w.file.WriteKept(), w.append(append(binary.LittleEndian.AppendUint32(tail, uint32(size)), magic...)))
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
