package parquet

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/compress"
	"github.com/thence/thence/internal/format/parquet/snappy"
)

// A decompressor fills dst, which has the length that the page's header gives, and goes no further than its capacity.
type decompressor func(dst, src []byte) (n int, err error)

var errOverrun = errors.New("it holds more than its header says")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

var decompressors = map[format.CompressionCodec]decompressor{
	format.Snappy: snappy.Decode,
	format.Zstd: func(dst, src []byte) (int, error) {
		decoder, err := zstdDecoder()
		if err != nil {
			return 0, err
		}
		out, err := decoder.DecodeAll(src, dst[:0]) // quicker if it may write a little past the end
		if len(out) > len(dst) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return 0, errOverrun
		}
		return copy(dst, out), err
	},
	format.Lz4Raw: func(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) },
	// Under this name Hadoop writes its own framing, and early Arrow and fastparquet a bare block.
	format.Lz4: func(dst, src []byte) (int, error) {
		if plain, err := lo.Must(compress.NewInflater("Lz4Codec", nil))(dst, src, len(dst)); err == nil && len(plain) == len(dst) {
			return len(dst), nil
		}
		return lz4.UncompressBlock(src, dst)
	},
	format.Gzip: func(dst, src []byte) (int, error) {
		reader, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return 0, err
		}
		return readInto(dst, reader)
	},
	format.Brotli: func(dst, src []byte) (int, error) { return readInto(dst, brotli.NewReader(bytes.NewReader(src))) },
}

// mayHoldMore reports whether a decompressor may have failed for want of room. Snappy and LZ4 do not say, and expand less than 256 times.
func mayHoldMore(codec format.CompressionCodec, src []byte, room int, err error) bool {
	if codec == format.Snappy || codec == format.Lz4 || codec == format.Lz4Raw {
		return err != nil && room/256 < len(src)
	}
	return errors.Is(err, errOverrun)
}

// readInto reads to the end of r, where a checksum is verified.
func readInto(dst []byte, r io.Reader) (int, error) {
	var spare [1]byte
	for filled := 0; ; {
		room := dst[filled:]
		if len(room) == 0 {
			room = spare[:]
		}
		n, err := r.Read(room)
		filled += n
		if filled > len(dst) {
			return 0, errOverrun
		}
		if errors.Is(err, io.EOF) {
			return filled, nil
		}
		if err != nil {
			return 0, err
		}
	}
}
