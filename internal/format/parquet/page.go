package parquet

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"
)

// The library allocates whatever a page's header asks for, decompresses past that size,
// and refuses a whole file for what is odd in one column. So it sees no file. It
// decodes the pages of one column, which have been checked and decompressed here.

const (
	// pageAllowance is how much more than the longest record a page may hold.
	// DuckDB, whose pages are the largest, ends one once it has passed 100 MiB.
	pageAllowance = 192 << 20
	// maxPageEntries bounds a page of nulls or repeats, which takes almost no bytes in the file.
	maxPageEntries = 1 << 27
	// maxUncounted is how far a chunk may run past its size, from which
	// parquet-mr before 1.2.9 left out the header of the dictionary's page.
	maxUncounted = 100
	// padding ends each of fastparquet's first-version pages.
	padding = "\x00\x00\x00\x00\x00\x00\x00\x00"
)

// newDecoder returns the library's view of a file that has one endless, uncompressed chunk with a column's levels.
func newDecoder(c *column, physical format.Type) *parquet.FileColumnChunk {
	elements := make([]format.SchemaElement, int(c.defined)+2)
	for i := range elements {
		repetition := lo.Ternary(i <= int(c.repeats), format.Repeated, format.Optional)
		elements[i] = format.SchemaElement{Name: "group", RepetitionType: thrift.New(repetition), NumChildren: thrift.New[int32](1)}
	}
	elements[0].RepetitionType.V = format.Required
	elements[len(elements)-1] = format.SchemaElement{
		Name: c.name, RepetitionType: thrift.New(format.Required), Type: thrift.New(physical), TypeLength: thrift.New(int32(c.width)),
	}
	chunk := format.ColumnChunk{MetaData: format.ColumnMetaData{Type: physical, NumValues: 1, TotalCompressedSize: math.MaxInt64}}
	footer := must(thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{
		Schema: elements, RowGroups: []format.RowGroup{{NumRows: 1, Columns: []format.ColumnChunk{chunk}}},
	}))
	footer = append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)
	view := must(parquet.OpenFile(bytes.NewReader(footer), int64(len(footer)), parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true)))
	return view.RowGroups()[0].ColumnChunks()[0].(*parquet.FileColumnChunk)
}

// DuckDB works out the deltas of an unsigned 32-bit column in more bits than
// that, and the library refuses the result. Deltas are stored alike at either
// width, so such a chunk is decoded as 64-bit, and the low halves are kept.
func hasOnlyDeltas32(chunk *format.ColumnMetaData) bool {
	return chunk.Type == format.Int32 && chunk.DictionaryPageOffset == 0 && slices.Contains(chunk.Encoding, format.DeltaBinaryPacked) &&
		lo.Every([]format.Encoding{format.DeltaBinaryPacked, format.RLE}, chunk.Encoding)
}

// A pageStream gives a decoder the pages of one column chunk.
type pageStream struct {
	in         *bufio.Reader
	next, end  int64 // the offsets in the file of the next header, and of the chunk's end
	entries    int64 // how many the chunk has left
	limit      rowLimit
	decompress decompressor // or nil
	padded     bool         // with what the decoder would take for values

	// header and body are what the decoder has yet to take of a page, and given is all that it has taken.
	header, body []byte
	given        int64
	buffers      *pageBuffers
}

// pageBuffers are held only while a page is handed over, so columns share them.
type pageBuffers struct{ stored, plain []byte }

var (
	spareBuffers = sync.Pool{New: func() any { return new(pageBuffers) }}
	spareReaders sync.Pool
)

func (f *file) openChunk(chunk *format.ColumnChunk, limit rowLimit) (*pageStream, error) {
	described := &chunk.MetaData
	start, length := described.DataPageOffset, described.TotalCompressedSize
	if dictionary := described.DictionaryPageOffset; dictionary > 0 && (dictionary < start || start == 0) {
		start = dictionary
	}
	switch {
	case chunk.CryptoMetadata.Value != nil:
		return nil, refusal{errors.New("it is encrypted, and cannot be read: leave its field out, or decrypt the file first")}
	case chunk.FilePath != "":
		return nil, refusal{fmt.Errorf("its values are in another file, %q", chunk.FilePath)}
	case described.Codec != format.Uncompressed && decompressors[described.Codec] == nil:
		return nil, refusal{fmt.Errorf("its codec, %v, cannot be read: write the file again with another", described.Codec)}
	case start < 0 || length < 0 || length > f.size-start:
		return nil, errors.New("it lies outside the file")
	}
	section := io.NewSectionReader(f.stored, start, min(length+maxUncounted, f.size-start))
	size := int(min(int64(f.readSize), section.Size()))
	in, _ := spareReaders.Get().(*bufio.Reader)
	if in == nil || in.Size() < size || in.Size() > f.readSize {
		in = bufio.NewReaderSize(nil, size)
	}
	in.Reset(section)
	return &pageStream{
		in: in, next: start, end: start + length, entries: described.NumValues, limit: limit, decompress: decompressors[described.Codec],
		padded: strings.HasPrefix(f.metadata.CreatedBy, "fastparquet") && (described.Type == format.ByteArray || described.Type == format.Int96),
	}, nil
}

func (s *pageStream) close() {
	s.in.Reset(nil)
	spareReaders.Put(s.in)
}

// ReadAt serves only reads that follow one another.
func (s *pageStream) ReadAt(p []byte, offset int64) (int, error) {
	if offset != s.given {
		return 0, errors.New("its dictionary is missing") // for which the decoder goes back
	}
	for len(s.header)+len(s.body) == 0 {
		if s.entries <= 0 || s.next == s.end {
			return 0, io.EOF
		}
		at := s.next
		if err := s.readPage(); err != nil {
			return 0, fmt.Errorf("the page at byte %d: %w", at, err)
		}
	}
	n := copy(p, s.header)
	m := copy(p[n:], s.body)
	s.header, s.body, s.given = s.header[n:], s.body[m:], s.given+int64(n+m)
	if len(s.body) == 0 && s.buffers != nil {
		spareBuffers.Put(s.buffers)
		s.buffers, s.body = nil, nil
	}
	return n + m, nil
}

func (s *pageStream) readPage() error {
	header, entries, err := s.readHeader()
	if err != nil {
		return err
	}
	if s.buffers == nil {
		s.buffers = spareBuffers.Get().(*pageBuffers)
	}
	stored := resize(&s.buffers.stored, header.CompressedPageSize)
	if _, err := io.ReadFull(s.in, stored); err != nil {
		return err
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(stored) {
		return errors.New("its checksum does not match")
	}
	if entries == 0 && header.Type != format.DictionaryPage {
		return nil // the decoder would miss its levels
	}
	s.body, err = s.expand(header, stored)
	if err != nil {
		return err
	}
	if s.padded && header.Type == format.DataPage && header.DataPageHeader.V.Encoding == format.Plain {
		s.body = bytes.TrimSuffix(s.body, []byte(padding))
	}
	header.CRC, header.CompressedPageSize, header.UncompressedPageSize = 0, int32(len(s.body)), int32(len(s.body))
	header.DataPageHeader.V.Statistics, header.DataPageHeaderV2.V.Statistics = format.Statistics{}, format.Statistics{}
	s.header, err = thrift.Marshal(new(thrift.CompactProtocol), header)
	return err
}

// readHeader checks what a header claims, before anything is allocated for it.
func (s *pageStream) readHeader() (_ *format.PageHeader, entries int64, _ error) {
	in := new(thrift.CompactProtocol).NewReader(s.in)
	header := new(format.PageHeader)
	if err := thrift.NewDecoder(in).Decode(header); err != nil {
		return nil, 0, err
	}
	stored, size := int64(header.CompressedPageSize), int64(header.UncompressedPageSize)
	entries = int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues))
	s.next, s.entries = s.next+int64(in.BytesRead())+stored, s.entries-entries
	used := max(header.DataPageHeader.V.Encoding, header.DataPageHeaderV2.V.Encoding)
	switch {
	case stored < 0 || s.next > s.end+maxUncounted || s.entries < 0 || int64(header.DictionaryPageHeader.V.NumValues) > 8*size:
		return nil, 0, errors.New("it claims more than there is")
	case entries > maxPageEntries:
		return nil, 0, refusal{fmt.Errorf("it claims %d values, past the limit of %d", entries, maxPageEntries)}
	case parquet.LookupEncoding(used) == encoding.NotSupported{}:
		return nil, 0, refusal{fmt.Errorf("its encoding, number %d, is not known: write the file again with another", used)}
	}
	if err := s.limit(max(size, stored) - pageAllowance); err != nil {
		return nil, 0, refusal{fmt.Errorf("it claims %d bytes, so the file is damaged or %w", max(size, stored), err)}
	}
	return header, entries, nil
}

// expand decompresses a page. In one of the second version, the levels are never compressed.
func (s *pageStream) expand(header *format.PageHeader, stored []byte) ([]byte, error) {
	second := header.DataPageHeaderV2.V
	levels := int(second.RepetitionLevelsByteLength + second.DefinitionLevelsByteLength)
	if s.decompress == nil || levels == len(stored) || second.IsCompressed.Valid && !second.IsCompressed.V {
		return stored, nil
	}
	plain := resize(&s.buffers.plain, header.UncompressedPageSize)
	copy(plain, stored[:levels])
	n, err := s.decompress(plain[levels:], stored[levels:])
	return plain[:levels+n], err
}

// resize returns a buffer with no room past its length.
func resize(buffer *[]byte, length int32) []byte {
	*buffer = slices.Grow((*buffer)[:0], int(length))
	return (*buffer)[:length:length]
}
