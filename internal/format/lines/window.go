// Package lines reads text in blocks, cuts it into lines and numbers them.
// A line ends with LF, CRLF or CR.
package lines

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"runtime"
	"strings"

	files "github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/mem"
)

const (
	blockSize = 128 << 10
	// slack is read past the expected end, where the last record usually ends.
	slack = 512
	// shortRecord is the longest unfinished record that is cheap to parse again after every read.
	shortRecord = 4 << 10
)

// ErrTooLong reports a record that is longer than the limit.
var ErrTooLong = errors.New("record too long")

// A Window moves over a text one block at a time.
//
// Blocks are strings laid over the read buffer, with no copy. That is sound
// because a byte is written once, before any string covers it, and a full
// buffer is left to the garbage collector.
type Window struct {
	// Reuse lets a block overwrite the last, for a caller that keeps no part of the text.
	Reuse bool
	// Room, if set, is kept at what the block takes, and a record that is decoded from it.
	Room  *files.Room
	whole []byte // that the buffer is part of

	source   io.Reader
	err      error
	buffer   []byte // the block, with room to read more after it
	offset   int64  // of the block
	expected int64  // offset at which reading will probably stop, or negative
	grown    int    // size of the last buffer
	limit    int

	counted int64 // offset up to which breaks have been counted
	breaks  counter
}

// NewWindow reads source, whose first byte is at offset start. The caller
// expects to stop near end, or passes a negative end if it cannot tell.
// No record may be longer than limit.
func NewWindow(source io.Reader, start, end int64, limit int) *Window {
	return &Window{source: source, offset: start, counted: start, expected: end, limit: limit}
}

// Next returns a block that starts with rest, the unused end of the last block,
// and holds more. A long rest is doubled, so that parsing it again from its
// start stays linear. At the end of the text Next returns rest and io.EOF. It
// returns ErrTooLong if rest, less a line ending, is past the limit.
func (w *Window) Next(rest string) (string, error) {
	w.Breaks(w.offset + int64(len(w.buffer)-len(rest)))
	return w.fill(len(rest))
}

// Offset returns the offset of the last block's first byte.
func (w *Window) Offset() int64 { return w.offset }

// Breaks returns the number of line breaks between the window's start and an
// offset in the last block. An offset before an earlier one counts as that one.
func (w *Window) Breaks(offset int64) int64 {
	offset = min(offset, w.offset+int64(len(w.buffer)))
	if offset > w.counted {
		w.breaks.add(w.block()[w.counted-w.offset : offset-w.offset])
		w.counted = offset
	}
	return w.breaks.n
}

func (w *Window) block() string { return mem.StringOf(w.buffer) }

// fill drops all but the last keep bytes of the block, and reads more.
func (w *Window) fill(keep int) (string, error) {
	w.offset += int64(len(w.buffer) - keep)
	w.buffer = w.buffer[len(w.buffer)-keep:]
	if keep-len("\r\n") > w.limit {
		return w.block(), ErrTooLong
	}
	if w.err != nil {
		return w.block(), w.err
	}
	need := 1
	if keep > shortRecord {
		need = keep
		if keep > w.limit/3 { // so that no buffer falls just short of the limit
			need = w.limit - keep + slack
		}
	}
	if cap(w.buffer)-keep < need {
		w.err = w.grow(need)
	}
	for len(w.buffer) < keep+need && w.err == nil {
		var n int
		n, w.err = w.source.Read(w.buffer[len(w.buffer):cap(w.buffer)])
		w.buffer = w.buffer[:len(w.buffer)+n]
	}
	if len(w.buffer) == keep {
		return w.block(), w.err
	}
	return w.block(), nil
}

// grow moves the block to a new buffer with room for at least need more bytes.
func (w *Window) grow(need int) error {
	keep := len(w.buffer)
	size := max(2*w.grown, shortRecord)
	if w.expected >= 0 {
		left := max(w.expected-w.offset, 2*int64(keep))
		size = int(min(left, blockSize)) + slack
	}
	w.grown = min(size, blockSize)
	size = max(w.grown, keep+need)
	if !w.Reuse || len(w.whole) < size || len(w.whole) > 2*max(size, blockSize) {
		if err := w.Room.Reserve(Cost(size)); err != nil {
			return err
		}
		runtime.Gosched() // On few cores the collector would wait for its turn, and slow every worker meanwhile.
		w.whole = make([]byte, size)
	}
	w.buffer = w.whole[:copy(w.whole, w.buffer)]
	return nil
}

// Cost is the memory that goes with a block: it lives beside the one before it, and then beside the copies that decoding makes.
func Cost(block int) int64 {
	return 2 * int64(max(block, blockSize))
}

// A counter counts the line breaks in consecutive pieces of text.
type counter struct {
	n       int64
	afterCR bool
}

func (c *counter) add(text string) {
	if text == "" {
		return
	}
	n := CountBreaks(text)
	if c.afterCR && text[0] == '\n' {
		n--
	}
	c.n += int64(n)
	c.afterCR = text[len(text)-1] == '\r'
}

// CountBreaks returns the number of line breaks in a text.
func CountBreaks(text string) int {
	feeds, returns := strings.Count(text, "\n"), strings.Count(text, "\r")
	if feeds == 0 || returns == 0 {
		return feeds + returns
	}
	return feeds + returns - countCRLF(text)
}

// countCRLF looks at 32 places a step, where strings.Count would make a call for each line.
func countCRLF(text string) (n int) {
	b := mem.BytesOf(text)
	for ; len(b) > 32; b = b[32:] {
		n += bits.OnesCount64(crlfAt(b[:9]) | crlfAt(b[8:17])>>1 | crlfAt(b[16:25])>>2 | crlfAt(b[24:33])>>3)
	}
	return n + strings.Count(mem.StringOf(b), "\r\n")
}

// crlfAt sets the high bit of each of the first eight of nine bytes at which a CRLF starts.
func crlfAt(b []byte) uint64 {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	differs := (binary.LittleEndian.Uint64(b) ^ '\r'*ones) | (binary.LittleEndian.Uint64(b[1:]) ^ '\n'*ones)
	return ^(differs&low7 + low7 | differs | low7)
}
