package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/compress"
)

// A Compression is that of a file's pages.
type Compression struct {
	id format.CompressionCodec
	// codec is nil for Snappy and for none.
	codec *compress.Codec
}

// CompressionNamed returns a codec that every reader of Parquet has.
func CompressionNamed(name string) (Compression, error) {
	switch name {
	case "snappy":
		return Compression{id: format.Snappy}, nil
	case compress.None:
		return Compression{id: format.Uncompressed}, nil
	case "zstd", "gzip":
		return Compression{lo.Ternary(name == "zstd", format.Zstd, format.Gzip), lo.Must(compress.Named(name))}, nil
	}
	return Compression{}, errors.New(`the codecs of Parquet are "snappy", "zstd", "gzip" and "none"`)
}

// A chunkEncoder makes the pages of one column chunk after another.
type chunkEncoder struct {
	codec              format.CompressionCodec
	compressor         *compress.Compressor
	dictionary         dictionaryBuilder
	page, runs, stored []byte
	// err is the compressor's first.
	err error
}

func (e *chunkEncoder) memory() int64 {
	d := &e.dictionary
	size := int64(cap(e.page) + cap(e.runs) + cap(e.stored) + cap(d.values) + 4*(cap(d.indexes)+cap(d.slots)) + 8*(cap(d.keys)+cap(d.ends)))
	if e.compressor != nil {
		size += e.compressor.Memory()
	}
	return size
}

// append appends a column's pages to its row group, and describes them.
func (e *chunkEncoder) append(group []byte, c *columnValues, chunk *format.ColumnMetaData) []byte {
	start, encoding, distinct := len(group), format.Plain, c.values
	*chunk = format.ColumnMetaData{
		Type: format.Type(c.kind), PathInSchema: c.path, Codec: e.codec, Encoding: []format.Encoding{format.Plain, format.RLE},
		NumValues: int64(c.filled.entries), DictionaryPageOffset: int64(start),
	}
	if e.dictionary.build(c) {
		encoding, distinct = format.RLEDictionary, e.dictionary.values
		header := format.DictionaryPageHeader{NumValues: int32(len(e.dictionary.keys)), Encoding: format.Plain}
		group = e.appendPage(group, chunk, &format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, distinct)
		chunk.Encoding = append(chunk.Encoding, encoding)
		chunk.EncodingStats = []format.PageEncodingStats{{PageType: format.DictionaryPage, Encoding: format.Plain, Count: 1}}
	}
	chunk.DataPageOffset = int64(len(group))
	var from pageEnd
	for _, to := range c.pages {
		header := format.DataPageHeader{NumValues: int32(to.entries - from.entries), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}
		header.Statistics.NullCount = int64(header.NumValues) - int64(to.values-from.values)
		group = e.appendPage(group, chunk, &format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, e.encodePage(c, encoding, from, to))
		from = to
	}
	chunk.EncodingStats = append(chunk.EncodingStats, format.PageEncodingStats{PageType: format.DataPage, Encoding: encoding, Count: int32(len(c.pages))})
	chunk.TotalCompressedSize, chunk.Statistics.NullCount = int64(len(group)-start), int64(c.filled.entries-c.filled.values)
	c.setBounds(&chunk.Statistics, distinct)
	return group
}

// encodePage ignores the errors of the run-length encoder, which are all for impossible widths.
func (e *chunkEncoder) encodePage(c *columnValues, encoding format.Encoding, from, to pageEnd) []byte {
	e.page = e.page[:0]
	appendLevels := func(levels []byte, highest byte) {
		if highest > 0 {
			e.runs, _ = (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(e.runs, levels[from.entries:to.entries])
			e.page = append(binary.LittleEndian.AppendUint32(e.page, uint32(len(e.runs))), e.runs...)
		}
	}
	appendLevels(c.repetitions, c.repeats)
	appendLevels(c.definitions, c.defined)
	values := c.values[from.bytes:to.bytes]
	switch {
	case encoding == format.RLEDictionary:
		width := max(bits.Len(uint(len(e.dictionary.keys)-1)), 1)
		e.runs, _ = (&rle.Encoding{BitWidth: width}).EncodeInt32(e.runs, e.dictionary.indexes[from.values:to.values])
		e.page = append(append(e.page, byte(width)), e.runs...)
	case format.Type(c.kind) == format.Boolean:
		for eight := range slices.Chunk(values, 8) {
			var flags [8]byte
			copy(flags[:], eight)
			e.page = append(e.page, byte(binary.LittleEndian.Uint64(flags[:])*0x0102040810204080>>56))
		}
	case len(e.page) == 0:
		return values
	default:
		e.page = append(e.page, values...)
	}
	return e.page
}

func (e *chunkEncoder) appendPage(group []byte, chunk *format.ColumnMetaData, header *format.PageHeader, page []byte) []byte {
	stored := e.compress(page)
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(page)), int32(len(stored)), int32(crc32.ChecksumIEEE(stored))
	head := marshal(header)
	chunk.TotalUncompressedSize += int64(len(head) + len(page))
	return append(append(group, head...), stored...)
}

func (e *chunkEncoder) compress(page []byte) []byte {
	switch e.codec {
	case format.Uncompressed:
		return page
	case format.Snappy:
		e.stored = s2.EncodeSnappy(e.stored[:cap(e.stored)], page)
		return e.stored
	default:
		stored, err := e.compressor.Make(page)
		e.err = cmp.Or(e.err, err)
		return stored
	}
}
