package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"
)

// DuckDB works out the deltas of an unsigned 32-bit column in more bits than
// that, and the library refuses the result. Deltas are stored alike at either
// width, so such a chunk is decoded as 64-bit, and the low halves are kept.

func hasOnlyDeltas32(chunk *format.ColumnMetaData) bool {
	return chunk.Type == format.Int32 && chunk.DictionaryPageOffset == 0 && slices.Contains(chunk.Encoding, format.DeltaBinaryPacked) &&
		lo.Every([]format.Encoding{format.DeltaBinaryPacked, format.RLE}, chunk.Encoding)
}

// widened returns a footer in which every 32-bit integer column has 64 bits.
func (f *file) widened() (*parquet.File, error) {
	if f.wide != nil {
		return f.wide, nil
	}
	metadata := *f.Metadata()
	metadata.Schema = lo.Map(metadata.Schema, func(e format.SchemaElement, _ int) format.SchemaElement {
		if e.Type.Valid && e.Type.V == format.Int32 {
			return format.SchemaElement{Name: e.Name, RepetitionType: e.RepetitionType, Type: thrift.New(format.Int64)}
		}
		return e
	})
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &metadata)
	if err != nil {
		return nil, err
	}
	footer = append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)
	f.wide, err = parquet.OpenFile(bytes.NewReader(footer), int64(len(footer)), f.options...)
	return f.wide, err
}
