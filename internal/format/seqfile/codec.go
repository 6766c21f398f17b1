package seqfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/thence/thence/internal/format/compress"
)

// An inflater decompresses src over dst, and fails with ErrTooLong rather than
// give more than limit bytes. It serves one goroutine.
type inflater func(dst, src []byte, limit int) ([]byte, error)

func newInflater(codec string) (inflater, error) {
	switch strings.TrimPrefix(codec, "org.apache.hadoop.io.compress.") {
	case "DefaultCodec", "DeflateCodec":
		return streamed(reusedZlib()), nil
	case "GzipCodec":
		var reader gzip.Reader
		return streamed(func(src *bytes.Reader) (io.Reader, error) { return &reader, reader.Reset(src) }), nil
	case "BZip2Codec":
		var reader compress.Bzip2
		return streamed(func(src *bytes.Reader) (io.Reader, error) {
			reader.Reset(src)
			return &reader, nil
		}), nil
	case "ZStandardCodec":
		// With a concurrency of 1 the decoder starts no goroutine, and needs no Close.
		reader, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return streamed(func(src *bytes.Reader) (io.Reader, error) { return reader, reader.Reset(src) }), err
	case "SnappyCodec":
		return framed(snappyChunk), nil
	case "Lz4Codec":
		return framed(lz4.UncompressBlock), nil
	}
	return nil, fmt.Errorf("the codec %q is not one of Hadoop's DefaultCodec, DeflateCodec, GzipCodec, BZip2Codec, SnappyCodec, Lz4Codec and ZStandardCodec", codec)
}

// maxZstdWindow is the window of zstd's highest level.
const maxZstdWindow = 128 << 20

func reusedZlib() func(*bytes.Reader) (io.Reader, error) {
	var reader io.Reader
	return func(src *bytes.Reader) (_ io.Reader, err error) {
		if used, ok := reader.(zlib.Resetter); ok {
			return reader, used.Reset(src, nil)
		}
		reader, err = zlib.NewReader(src)
		return reader, err
	}
}

// streamed is the inflater of a codec whose streams mark their own end.
func streamed(open func(*bytes.Reader) (io.Reader, error)) inflater {
	var stored bytes.Reader
	return func(dst, src []byte, limit int) ([]byte, error) {
		stored.Reset(src)
		reader, err := open(&stored)
		if err != nil {
			return nil, err
		}
		for dst = dst[:0]; err == nil; {
			if len(dst) == cap(dst) {
				dst = slices.Grow(dst, min(max(len(dst), 512), limit+1-len(dst)))
			}
			var n int
			n, err = reader.Read(dst[len(dst):cap(dst)])
			dst = dst[:len(dst)+n]
			if len(dst) > limit {
				return nil, ErrTooLong
			}
		}
		if !errors.Is(err, io.EOF) {
			return nil, err
		}
		if stored.Len() > 0 {
			return nil, errors.New("bytes follow the compressed data")
		}
		return dst, nil
	}
}

// maxChunkRatio is more than either snappy or LZ4 can expand by.
const maxChunkRatio = 256

// framed is the inflater of a codec in Hadoop's frames. Each has its full size
// and then chunks, each with its stored size, until that full size is reached.
func framed(inflateChunk func(src, dst []byte) (int, error)) inflater {
	return func(dst, src []byte, limit int) ([]byte, error) {
		dst = dst[:0]
		for len(src) > 0 {
			if len(src) < 4 {
				return nil, io.ErrUnexpectedEOF
			}
			size := int64(binary.BigEndian.Uint32(src))
			src = src[4:]
			if size > maxChunkRatio*int64(len(src)) {
				return nil, fmt.Errorf("%d bytes claim to hold %d", len(src), size)
			}
			if size > int64(limit-len(dst)) {
				return nil, ErrTooLong
			}
			end := len(dst) + int(size)
			for dst = slices.Grow(dst, int(size)); len(dst) < end; {
				if len(src) < 4 || int64(binary.BigEndian.Uint32(src)) > int64(len(src)-4) {
					return nil, io.ErrUnexpectedEOF
				}
				chunkEnd := 4 + int(binary.BigEndian.Uint32(src))
				n, err := inflateChunk(src[4:chunkEnd], dst[len(dst):end:end])
				if err != nil {
					return nil, err
				}
				dst, src = dst[:len(dst)+n], src[chunkEnd:]
			}
		}
		return dst, nil
	}
}

func snappyChunk(src, dst []byte) (int, error) {
	n, err := snappy.DecodedLen(src)
	if err != nil || n > len(dst) {
		return 0, snappy.ErrCorrupt
	}
	_, err = snappy.Decode(dst[:n], src)
	return n, err
}
