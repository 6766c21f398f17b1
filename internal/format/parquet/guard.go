package parquet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// The library allocates whatever a page's header asks for, decompresses past
// that size, and panics at some kinds of damage. This file stands in its way.

const (
	// pageAllowance is how much more than the longest record a page may hold.
	// DuckDB, whose pages are the largest, ends one once it has passed 100 MiB.
	pageAllowance = 192 << 20
	// maxPageEntries bounds a page of nulls or repeats, which takes almost no bytes in the file.
	maxPageEntries = 1 << 27
)

// A rowLimit returns an error if a row of so many bytes is too long.
type rowLimit func(bytes int64) error

// A refusal is an error that is not a sign of damage: a limit, or a failed read.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func damaged(cause error) error {
	if _, ok := errors.AsType[refusal](cause); ok {
		return cause
	}
	return fmt.Errorf("the file is damaged: %w", cause)
}

// guarded runs code that reads a file, and reports its panic as damage.
func guarded(read func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = damaged(cause)
		default:
			err = damaged(fmt.Errorf("%v", cause))
		}
	}()
	read()
	return nil
}

// storedFile marks the errors of the store, so that they are not taken for damage.
type storedFile struct{ io.ReaderAt }

func (f storedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = refusal{err}
	}
	return n, err
}

// A pageGuard checks each page's header as a column chunk is read through it.
type pageGuard struct {
	file      io.ReaderAt
	next, end int64 // the offsets of the first header not checked, and of the chunk's end
	entries   int64 // how many the chunk has left
	limit     rowLimit
	headers   bufio.Reader
}

func newPageGuard(file io.ReaderAt, size int64, chunk *format.ColumnChunk, limit rowLimit) (*pageGuard, error) {
	start := chunk.MetaData.DataPageOffset
	if chunk.MetaData.DictionaryPageOffset != 0 {
		start = chunk.MetaData.DictionaryPageOffset
	}
	length := chunk.MetaData.TotalCompressedSize
	switch {
	case chunk.FilePath != "":
		return nil, refusal{fmt.Errorf("its values are in another file, %q", chunk.FilePath)}
	case start < 0 || length < 0 || length > size-start:
		return nil, errors.New("it lies outside the file")
	}
	return &pageGuard{file: file, next: start, end: start + length, entries: chunk.MetaData.NumValues, limit: limit}, nil
}

func (g *pageGuard) ReadAt(p []byte, offset int64) (int, error) {
	n, err := g.file.ReadAt(p, offset)
	for end := offset + int64(n); offset <= g.next && g.next < min(end, g.end); {
		if err := g.check(p[g.next-offset:n], io.NewSectionReader(g.file, end, g.end-end)); err != nil {
			return 0, err
		}
	}
	return n, err
}

// check passes the page whose header starts in read, and perhaps ends in rest.
func (g *pageGuard) check(read []byte, rest io.Reader) error {
	g.headers.Reset(io.MultiReader(bytes.NewReader(read), rest))
	in := new(thrift.CompactProtocol).NewReader(&g.headers)
	var header format.PageHeader
	if err := thrift.NewDecoder(in).Decode(&header); err != nil {
		return fmt.Errorf("the page at byte %d: %w", g.next, err)
	}
	stored, size := int64(header.CompressedPageSize), int64(header.UncompressedPageSize)
	entries := int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues))
	body := g.next + int64(in.BytesRead())
	switch {
	case stored < 0 || stored > g.end-body || entries > g.entries || int64(header.DictionaryPageHeader.V.NumValues) > 8*size:
		return fmt.Errorf("the page at byte %d claims more than there is", g.next)
	case entries > maxPageEntries:
		return refusal{fmt.Errorf("the page at byte %d claims %d values, past the limit of %d", g.next, entries, maxPageEntries)}
	}
	if err := g.limit(max(size, stored) - pageAllowance); err != nil {
		return refusal{fmt.Errorf("the page at byte %d claims %d bytes, so the file is damaged or %w", g.next, max(size, stored), err)}
	}
	g.next, g.entries = body+stored, g.entries-entries
	return nil
}

// A boundedCodec decompresses into dst, which has the length that the page's header gives, and no further.
type boundedCodec struct {
	compress.Codec
	decode func(dst, src []byte) ([]byte, error)
}

func (c boundedCodec) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.decode(dst[:len(dst):len(dst)], src)
}

var errOverrun = errors.New("a page holds more than its header says")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

var boundedCodecs = []compress.Codec{
	boundedCodec{&parquet.Snappy, func(dst, src []byte) ([]byte, error) {
		if n, err := snappy.DecodedLen(src); err == nil && n > len(dst) {
			return nil, errOverrun
		}
		return snappy.Decode(dst, src)
	}},
	boundedCodec{&parquet.Zstd, func(dst, src []byte) ([]byte, error) {
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		return decoder.DecodeAll(src, dst[:0])
	}},
	boundedCodec{&parquet.Lz4Raw, func(dst, src []byte) ([]byte, error) {
		n, err := lz4.UncompressBlock(src, dst)
		return dst[:n], err
	}},
	boundedCodec{&parquet.Gzip, func(dst, src []byte) ([]byte, error) {
		reader, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return nil, err
		}
		return readInto(dst, reader)
	}},
	boundedCodec{&parquet.Brotli, func(dst, src []byte) ([]byte, error) {
		return readInto(dst, brotli.NewReader(bytes.NewReader(src)))
	}},
}

// readInto reads to the end of r, where a checksum is verified.
func readInto(dst []byte, r io.Reader) ([]byte, error) {
	var spare [1]byte
	for filled := 0; ; {
		room := dst[filled:]
		if len(room) == 0 {
			room = spare[:]
		}
		n, err := r.Read(room)
		filled += n
		if filled > len(dst) {
			return nil, errOverrun
		}
		if errors.Is(err, io.EOF) {
			return dst[:filled], nil
		}
		if err != nil {
			return nil, err
		}
	}
}
