package compress

import (
	"errors"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"
	"github.com/samber/lo"

	files "github.com/thence/thence/internal/files/source"
)

// maxWindow is the most history that the zstd program gives a frame, or that a 32-bit process has room for.
const maxWindow = min(2<<30, math.MaxInt/4+1)

// zstdBlocks is what a decoder takes beside its window.
const zstdBlocks = 1 << 20

type zstdReader struct {
	*zstd.Decoder
	frames zstdFrames
}

func startZstd(stored source, old io.Reader, room *files.Room) (_ io.Reader, err error) {
	r := reuse[zstdReader](old)
	r.frames = zstdFrames{stored: stored, room: room, window: r.frames.window}
	if r.Decoder != nil {
		return r, r.Reset(&r.frames)
	}
	// With a concurrency of 1 the decoder starts no goroutine, and needs no Close.
	r.Decoder, err = zstd.NewReader(&r.frames, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	return r, err
}

// zstdFrames passes on the stored bytes, and reserves each frame's window before the decoder has its header.
type zstdFrames struct {
	stored source
	room   *files.Room
	// window is the largest so far, which the decoder keeps.
	window int64
	// A header has been read, and left more bytes follow it before the next.
	header               []byte
	buffer               [zstd.HeaderMaxSize]byte
	left                 int64
	inFrame, hasChecksum bool
	err                  error
}

func (f *zstdFrames) Read(p []byte) (n int, err error) {
	if len(f.header) == 0 && f.left == 0 && f.err == nil {
		f.header = f.buffer[:0]
		if f.inFrame {
			f.startBlock()
		} else if err := f.startFrame(); err != nil {
			return 0, err
		}
	}
	switch {
	case len(f.header) > 0:
		n = copy(p, f.header)
		f.header = f.header[n:]
		return n, nil
	case f.err != nil:
		return 0, f.err
	}
	n, err = f.stored.Read(p[:min(int64(len(p)), f.left)])
	f.left -= int64(n)
	return n, err
}

// take adds a byte to the header.
func (f *zstdFrames) take() bool {
	var b byte
	b, f.err = f.stored.ReadByte()
	if f.err == nil {
		f.header = append(f.header, b)
	}
	return f.err == nil
}

func (f *zstdFrames) startFrame() error {
	var frame zstd.Header
	err := io.ErrUnexpectedEOF
	for errors.Is(err, io.ErrUnexpectedEOF) && f.take() {
		err = frame.Decode(f.header)
	}
	window := lo.Ternary(frame.SingleSegment, frame.FrameContentSize, frame.WindowSize)
	switch {
	case err != nil || window > maxWindow:
		f.left = math.MaxInt64 // The decoder says what is wrong.
	case frame.Skippable:
		f.left = int64(frame.SkippableSize)
	default:
		f.inFrame, f.hasChecksum, f.window = true, frame.HasCheckSum, max(f.window, int64(window))
	}
	return f.room.Reserve(zstdBlocks + f.window)
}

func (f *zstdFrames) startBlock() {
	const last, repeats, checksumSize = 1, 1, 4
	for len(f.header) < 3 {
		if !f.take() {
			return
		}
	}
	bits := int64(f.header[0]) | int64(f.header[1])<<8 | int64(f.header[2])<<16
	f.left, f.inFrame = bits>>3, bits&last == 0
	if bits>>1&3 == repeats {
		f.left = 1
	}
	if !f.inFrame && f.hasChecksum {
		f.left += checksumSize
	}
}
