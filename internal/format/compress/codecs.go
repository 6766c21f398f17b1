// Package compress holds the codecs, for file inputs, file outputs and SequenceFiles alike.
package compress

import (
	"bufio"
	"encoding/binary"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A Codec is a way to compress. What its row leaves out, it is not used for.
type Codec struct {
	Name string
	// Endings mark the files that inputs decompress. Outputs know only the first.
	Endings []string
	// classes are Hadoop's names for it, without their package.
	classes []string

	// start returns a decoder of stored. It may reuse old, which is nil or a decoder that it returned before.
	start func(stored source, old io.Reader) (io.Reader, error)
	// chunk is set if Hadoop's class writes [hadoopBlocks], and not what start reads.
	chunk chunkDecoder
	// NewWriter keeps windows and blocks small, so that a writer takes a few megabytes at most.
	NewWriter func() (Writer, error)

	// idle keeps the decoders of files for reuse, since one is far bigger than a small file.
	idle sync.Pool
}

var codecs = []*Codec{
	{Name: "gzip", Endings: []string{".gz", ".gzip"}, classes: []string{"GzipCodec"}, start: startGzip, NewWriter: newGzipWriter},
	{Name: "zstd", Endings: []string{".zst", ".zstd"}, classes: []string{"ZStandardCodec"}, start: startZstd, NewWriter: newZstdWriter},
	{Name: "lz4", Endings: []string{".lz4"}, classes: []string{"Lz4Codec"}, start: startLZ4, chunk: lz4.UncompressBlock, NewWriter: newLZ4Writer},
	{Name: "bzip2", Endings: []string{".bz2"}, classes: []string{"BZip2Codec"}, start: startBzip2},
	{Name: "deflate", classes: []string{"DefaultCodec", "DeflateCodec"}, start: startZlib},
	{Name: "snappy", classes: []string{"SnappyCodec"}, chunk: snappyChunk},
}

// A source gives single bytes cheaply, so that a decoder need not read past its data.
type source interface {
	io.Reader
	io.ByteReader
}

// A Writer compresses one file after another. Reset gives it each.
type Writer interface {
	io.WriteCloser
	Reset(io.Writer)
}

func startGzip(stored source, old io.Reader) (io.Reader, error) {
	decoder := reuse[gzip.Reader](old)
	return decoder, decoder.Reset(stored)
}

func newGzipWriter() (Writer, error) { return gzip.NewWriter(nil), nil }

// maxWindow is the most history that a zstd frame may ask for, as in the zstd program.
const maxWindow = 128 << 20

func startZstd(stored source, old io.Reader) (io.Reader, error) {
	if decoder, ok := old.(*zstd.Decoder); ok {
		return decoder, decoder.Reset(stored)
	}
	// With a concurrency of 1 the decoder starts no goroutine, and needs no Close.
	return zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

func newZstdWriter() (Writer, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
}

// startLZ4 tells the lz4 program's frames from Hadoop's blocks, which have the same ending.
func startLZ4(stored source, _ io.Reader) (io.Reader, error) {
	const frame, legacy, skippable = 0x184d2204, 0x184c2102, 0x184d2a50 // the last four bits of skippable are free
	buffered := bufio.NewReader(stored)
	head, err := buffered.Peek(4)
	if err != nil {
		return nil, unexpected(err)
	}
	if magic := binary.LittleEndian.Uint32(head); magic == frame || magic == legacy || magic&^0xf == skippable {
		return lz4.NewReader(buffered), nil
	}
	return &hadoopBlocks{decode: lz4.UncompressBlock, stream: buffered}, nil
}

func newLZ4Writer() (Writer, error) {
	writer := lz4.NewWriter(nil)
	return writer, writer.Apply(lz4.BlockSizeOption(lz4.Block256Kb))
}

func startBzip2(stored source, old io.Reader) (io.Reader, error) {
	decoder := reuse[Bzip2](old)
	decoder.Reset(stored)
	return decoder, nil
}

func startZlib(stored source, old io.Reader) (io.Reader, error) {
	if decoder, ok := old.(zlib.Resetter); ok {
		return old, decoder.Reset(stored, nil)
	}
	return zlib.NewReader(stored)
}

func snappyChunk(src, dst []byte) (int, error) {
	n, err := snappy.DecodedLen(src)
	if err != nil || n > len(dst) {
		return 0, snappy.ErrCorrupt
	}
	_, err = snappy.Decode(dst[:n], src)
	return n, err
}

// reuse returns old, or a new decoder if there is none.
func reuse[Decoder any](old any) *Decoder {
	if decoder, ok := old.(*Decoder); ok {
		return decoder
	}
	return new(Decoder)
}
