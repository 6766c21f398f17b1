package parquet

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/thence/thence/internal/format/hive"
)

const (
	// usualPage is the size up to which a page is taken at its word.
	usualPage = 16 << 20
	// maxPageEntries tells damage from a page of nulls or repeats, which takes almost no bytes in the file.
	maxPageEntries = 1 << 27
	// maxUncounted is how far a chunk may run past its size, from which
	// parquet-mr before 1.2.9 left out the header of the dictionary's page.
	maxUncounted = 100
	// overrun is the room past the end of a buffer, for code that moves many bytes at a time.
	overrun = 32
)

// A chunk is where one column of a row group lies.
type chunk struct {
	// length is as it is stored, and plain what that is said to hold.
	start, length, plain, entries int64
	physical                      format.Type
	codec                         format.CompressionCodec
	// refused says why it cannot be read.
	refused error
}

func chunkOf(stored *storedChunk) chunk {
	described := &stored.MetaData
	c := chunk{start: described.DataPageOffset, length: described.TotalCompressedSize, plain: described.TotalUncompressedSize,
		entries: described.NumValues, physical: described.Type, codec: described.Codec}
	if dictionary := described.DictionaryPageOffset; dictionary > 0 && (dictionary < c.start || c.start == 0) {
		c.start = dictionary
	}
	switch {
	case stored.CryptoMetadata.Value != nil:
		c.refused = errors.New("it is encrypted, and cannot be read: leave its field out, or decrypt the file first")
	case stored.FilePath != "":
		c.refused = fmt.Errorf("its values are in another file, %q", stored.FilePath)
	case c.codec != format.Uncompressed && decompressors[c.codec] == nil:
		c.refused = fmt.Errorf("its codec, %v, cannot be read: write the file again with another", c.codec)
	}
	return c
}

// A file is one worker's way to the pages of a Parquet file.
type file struct {
	*footer
	*workspace
	stored  io.ReaderAt
	size    int64
	limit   rowLimit
	folders hive.Columns
	// readSize is how much of a column is read ahead.
	readSize int
}

// A pageStream reads, checks and decompresses the pages of one column chunk after another.
type pageStream struct {
	file      *file
	in        *bufio.Reader
	at        int64 // the offset in the file of the page in hand
	next, end int64 // those of the next header, and of the chunk's end
	entries   int64 // how many the chunk has after the page in hand
	codec     format.CompressionCodec
	header    format.PageHeader
}

func (s *pageStream) open(f *file, c chunk) error {
	switch {
	case c.refused != nil:
		return refusal{c.refused}
	case c.start < 0 || c.length < 0 || c.length > f.size-c.start:
		return errors.New("it lies outside the file")
	}
	*s = pageStream{file: f, in: s.in, next: c.start, end: c.start + c.length, entries: c.entries, codec: c.codec}
	if size := int(min(int64(f.readSize), 2*(c.length+maxUncounted))); s.in == nil || 2*s.in.Size() < size {
		f.keep(size)
		s.in = bufio.NewReaderSize(nil, size)
	}
	s.seekNext()
	return nil
}

func (s *pageStream) seekNext() {
	s.in.Reset(io.NewSectionReader(s.file.stored, s.next, min(s.end+maxUncounted, s.file.size)-s.next))
}

func (s *pageStream) more() bool { return s.entries > 0 && s.next != s.end }

// readHeader checks what a header claims, before anything is allocated for it.
func (s *pageStream) readHeader() (entries int, _ error) {
	in, header := new(thrift.CompactProtocol).NewReader(s.in), &s.header
	s.at, *header = s.next, format.PageHeader{}
	if err := thrift.NewDecoder(in).Decode(header); err != nil {
		return 0, err
	}
	stored, size := int64(header.CompressedPageSize), int64(header.UncompressedPageSize)
	entries = int(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues))
	s.next, s.entries = s.next+int64(in.BytesRead())+stored, s.entries-int64(entries)
	switch {
	case stored < 0 || s.next > s.end+maxUncounted || entries < 0 || s.entries < 0 || int64(header.DictionaryPageHeader.V.NumValues) > 8*size:
		return 0, errors.New("it claims more than there is")
	case entries > maxPageEntries:
		return 0, refusal{fmt.Errorf("it claims %d values, past the limit of %d", entries, maxPageEntries)}
	case parquet.LookupEncoding(s.encoding()) == encoding.NotSupported{}:
		return 0, refusal{fmt.Errorf("its encoding, number %d, is not known: write the file again with another", s.encoding())}
	}
	return entries, nil
}

func (s *pageStream) encoding() format.Encoding {
	return max(s.header.DataPageHeader.V.Encoding, s.header.DataPageHeaderV2.V.Encoding)
}

func (s *pageStream) skipBody() {
	if size := int(s.header.CompressedPageSize); size <= s.in.Buffered() {
		_, _ = s.in.Discard(size) // it reads nothing
	} else {
		s.seekNext()
	}
}

// readBody returns the page in room, decompressed. In one of the second version, the levels are never compressed.
func (s *pageStream) readBody(room *[]byte) (_ []byte, err error) {
	second, size := &s.header.DataPageHeaderV2.V, int(s.header.CompressedPageSize)
	levels := int(second.RepetitionLevelsByteLength + second.DefinitionLevelsByteLength)
	compressed := s.codec != format.Uncompressed && levels != size && (!second.IsCompressed.Valid || second.IsCompressed.V)
	var stored []byte
	switch {
	case !compressed:
		s.file.expect(int64(size))
		stored = s.file.resize(room, size)
		_, err = io.ReadFull(s.in, stored)
	case size <= s.in.Buffered():
		stored, err = s.in.Peek(size)
		s.skipBody()
	default:
		s.file.expect(int64(size))
		stored = s.file.resize(&s.file.compressed, size)
		_, err = io.ReadFull(s.in, stored)
	}
	switch {
	case err != nil:
		return nil, err
	case s.header.CRC != 0 && uint32(s.header.CRC) != crc32.ChecksumIEEE(stored):
		return nil, errors.New("its checksum does not match")
	case !compressed:
		return stored, nil
	}
	// A large claim is believed only as far as the data bears it out.
	claimed := int(s.header.UncompressedPageSize)
	for length := int(min(int64(claimed), max(usualPage, 8*int64(size)))); ; length = int(min(int64(claimed), 4*int64(length))) {
		s.file.expect(int64(length))
		plain := s.file.resize(room, length)
		copy(plain, slices.Clip(stored)[:levels])
		n, err := decompressors[s.codec](plain[levels:len(plain):len(plain)+overrun], stored[levels:])
		if length == claimed || !mayHoldMore(s.codec, stored[levels:], length, err) {
			return plain[:levels+n], err
		}
	}
}
