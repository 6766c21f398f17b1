package compress

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/samber/lo"
)

// WriterMemory is about the most that a codec's encoder keeps.
const WriterMemory = 3 << 20

// A Compressor makes one whole member or frame after another.
type Compressor struct {
	encode encoder
	stored bytes.Buffer
}

// NewCompressor is for a codec that can write.
func (c *Codec) NewCompressor() *Compressor { return &Compressor{encode: c.newEncoder()} }

// Make returns the compressed bytes, which last until the next call.
func (c *Compressor) Make(plain []byte) ([]byte, error) {
	c.stored.Reset()
	err := c.encode(&c.stored, plain)
	return c.stored.Bytes(), err
}

// Memory is about what it keeps.
func (c *Compressor) Memory() int64 { return WriterMemory + int64(c.stored.Cap()) }

// An encoder adds a whole member or frame to a buffer.
type encoder func(stored *bytes.Buffer, plain []byte) error

func encoderOf(w io.WriteCloser, reset func(io.Writer)) encoder {
	return func(stored *bytes.Buffer, plain []byte) error {
		reset(stored)
		_, err := w.Write(plain)
		return cmp.Or(err, w.Close())
	}
}

func newGzipEncoder() encoder {
	w := gzip.NewWriter(nil)
	return encoderOf(w, w.Reset)
}

// newZstdEncoder takes the level that is twice as fast as the default, for files up to an eighth larger.
func newZstdEncoder() encoder {
	w := lo.Must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true)))
	return encoderOf(w, w.Reset)
}

func newLZ4Encoder() encoder {
	w := lz4.NewWriter(nil)
	lo.Must0(w.Apply(lz4.BlockSizeOption(lz4.Block256Kb)))
	return encoderOf(w, w.Reset)
}

// newHadoopLZ4Encoder writes [hadoopBlocks] of one chunk each.
func newHadoopLZ4Encoder() encoder {
	// This fits the 256 KiB that Hadoop's reader has for a chunk, even if compressing makes it longer.
	const chunkSize = 128 << 10
	var compressor lz4.Compressor
	block := make([]byte, 8+lz4.CompressBlockBound(chunkSize))
	return func(stored *bytes.Buffer, plain []byte) error {
		if len(plain) == 0 { // Hadoop stops reading at an empty block, so only an empty text has one.
			stored.Write(make([]byte, 4))
		}
		for chunk := range slices.Chunk(plain, chunkSize) {
			n, err := compressor.CompressBlock(chunk, block[8:])
			if err != nil {
				return err
			}
			binary.BigEndian.PutUint32(block, uint32(len(chunk)))
			binary.BigEndian.PutUint32(block[4:], uint32(n))
			stored.Write(block[:8+n])
		}
		return nil
	}
}
