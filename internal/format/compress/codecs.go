// Package compress holds the codecs, for file inputs, file outputs and SequenceFiles alike.
package compress

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"
	"github.com/samber/lo"

	files "github.com/thence/thence/internal/files/source"
)

// A Codec is a way to compress. What its row leaves out, it is not used for.
type Codec struct {
	Name string
	// Endings mark the files that inputs decompress. Parts are written with the first. One that codecs share stands for the earliest.
	Endings []string
	// magic holds the ways in which its data may start. They word errors, and choose no codec.
	magic []string
	// classes are Hadoop's names for it, without their package.
	classes []string

	// start returns a decoder of stored. It may reuse old, which is nil or a decoder that it returned before.
	// It sets the room to what the decoder takes, and has it grow with that.
	start func(stored source, old io.Reader, room *files.Room) (io.Reader, error)
	// chunk is set if Hadoop's class writes [hadoopBlocks], and not what start reads.
	chunk chunkDecoder
	// newEncoder keeps windows and blocks small, so that an encoder takes a few megabytes at most.
	newEncoder func() encoder
}

// The two codecs that share Hadoop's blocks also have frames of their own, which start so.
const lz4Frame, lz4Legacy, snappyFrame = "\x04\x22\x4d\x18", "\x02\x21\x4c\x18", "\xff\x06\x00\x00sNaPpY"

var codecs = []*Codec{
	{
		Name: "gzip", Endings: []string{".gz", ".gzip", bgzf}, magic: []string{"\x1f\x8b"},
		classes: []string{"GzipCodec"}, start: startGzip, newEncoder: newGzipEncoder,
	},
	{
		Name: "zstd", Endings: []string{".zst", ".zstd"}, magic: []string{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"},
		classes: []string{"ZStandardCodec"}, start: startZstd, newEncoder: newZstdEncoder,
	},
	{
		Name: "lz4", Endings: []string{".lz4"}, magic: []string{lz4Frame, lz4Legacy},
		classes: []string{"Lz4Codec"}, start: startLZ4, chunk: lz4.UncompressBlock, newEncoder: newLZ4Encoder,
	},
	{Name: "lz4hadoop", Endings: []string{".lz4"}, start: startLZ4, newEncoder: newHadoopLZ4Encoder},
	{Name: "bzip2", Endings: []string{".bz2"}, magic: bzip2Starts, classes: []string{"BZip2Codec"}, start: startBzip2},
	{Name: "deflate", Endings: []string{".deflate"}, classes: []string{"DefaultCodec", "DeflateCodec"}, start: startZlib},
	{
		Name: "snappy", Endings: []string{".snappy", ".sz"}, magic: []string{snappyFrame},
		classes: []string{"SnappyCodec"}, start: startSnappy, chunk: snappyChunk,
	},
	{Name: "xz", Endings: []string{".xz"}, magic: []string{"\xfd7zXZ\x00"}, start: startXZ},
	zipCodec,
}

// bzip2Starts takes in the first block's mark, since text may well start with "BZh".
var bzip2Starts = lo.Times(9, func(i int) string { return fmt.Sprintf("BZh%d1AY&SY", i+1) })

// smallDecoder is what a file's stored bytes and a decoder with a fixed, short window take.
const smallDecoder = 256 << 10

// A source gives single bytes cheaply, so that a decoder need not read past its data.
type source interface {
	io.Reader
	io.ByteScanner
}

func startGzip(stored source, old io.Reader, room *files.Room) (io.Reader, error) {
	return startMembers(stored, old, room, true, func(stored source, old io.Reader) (io.Reader, error) {
		decoder := reuse[gzip.Reader](old)
		err := decoder.Reset(stored)
		decoder.Multistream(false)
		return decoder, err
	})
}

// startLZ4 tells the lz4 program's frames from Hadoop's blocks, which have the same ending.
func startLZ4(stored source, _ io.Reader, room *files.Room) (io.Reader, error) {
	const skippable = 0x184d2a50 // its last four bits are free
	buffered := bufio.NewReader(stored)
	head, err := buffered.Peek(6)
	if len(head) < 4 {
		return nil, unexpected(err)
	}
	block := int64(8 << 20) // the largest, which legacy frames have
	switch magic := string(head[:4]); {
	case magic == lz4Frame && len(head) == 6:
		block = 256 << (2 * (head[5] >> 4 & 7))
	case magic != lz4Frame && magic != lz4Legacy && binary.LittleEndian.Uint32(head)&^0xf != skippable:
		return &hadoopBlocks{decode: lz4.UncompressBlock, stream: buffered, room: room}, room.Reserve(smallDecoder)
	}
	return lz4.NewReader(buffered), room.Reserve(smallDecoder + 2*block)
}

func startBzip2(stored source, old io.Reader, room *files.Room) (io.Reader, error) {
	const largestBlock = 4 * 900_000
	decoder := reuse[Bzip2](old)
	decoder.Reset(stored)
	return decoder, room.Reserve(smallDecoder + largestBlock)
}

func startZlib(stored source, old io.Reader, room *files.Room) (io.Reader, error) {
	return startMembers(stored, old, room, false, func(stored source, old io.Reader) (io.Reader, error) {
		if decoder, ok := old.(zlib.Resetter); ok {
			return old, decoder.Reset(stored, nil)
		}
		return zlib.NewReader(stored)
	})
}

// startSnappy tells frames from Hadoop's blocks, whose first byte is the top of a positive length.
func startSnappy(stored source, _ io.Reader, room *files.Room) (io.Reader, error) {
	first, err := stored.ReadByte()
	if err := cmp.Or(err, room.Reserve(smallDecoder)); err != nil {
		return nil, unexpected(err)
	}
	if first == snappyFrame[0] {
		return snappy.NewReader(stored), stored.UnreadByte()
	}
	return &hadoopBlocks{decode: snappyChunk, stream: stored, room: room}, stored.UnreadByte()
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
