// Package seqfile reads and writes Hadoop's SequenceFile format, version 6.
//
// A file is a header and then records, each framed by its length. Sync markers
// stand between some of the records, so that a reader can start anywhere. A
// file may compress each value alone, or blocks of records, one to a marker.
package seqfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/thence/thence/internal/schema"
)

const (
	magic   = "SEQ"
	version = 6
	// syncEscape stands where a record's length would, and announces a marker.
	syncEscape = "\xff\xff\xff\xff"
	markerSize = 16
	syncSize   = len(syncEscape) + markerSize
	// maxHeader bounds the class names and metadata together.
	maxHeader = 16 << 20
)

// A Header says how a file's records are stored.
type Header struct {
	// KeyClass and ValueClass are Java class names.
	KeyClass, ValueClass string
	// Size is the header's length, and so the offset of the first record.
	Size int64

	codec  string // empty if nothing is compressed
	blocks bool
	marked bool   // with schema.TextMark
	sync   []byte // syncEscape and the file's marker
}

// ReadHeader reads the header at the start of r, and may read beyond it.
// It returns io.EOF only if r is empty.
func ReadHeader(r io.Reader) (Header, error) {
	return readHeader(&source{reader: r, chunk: 4 << 10})
}

func readHeader(in *source) (Header, error) {
	start := in.peek(len(magic) + 1)
	if len(start) == 0 || in.failed() {
		return Header{}, in.err
	}
	if len(start) <= len(magic) || string(start[:len(magic)]) != magic {
		return Header{}, fmt.Errorf("not a SequenceFile: it starts with %q, not %q", start, magic)
	}
	if found := start[len(magic)]; found != version {
		return Header{}, fmt.Errorf("not a SequenceFile of version %d: its version is %d", version, found)
	}
	in.skip(len(start))

	fields := headerFields{in: in}
	header := Header{KeyClass: fields.text(), ValueClass: fields.text()}
	compressed := fields.flag()
	header.blocks = fields.flag()
	if compressed {
		header.codec = fields.text()
	}
	header.marked = fields.metadata()
	header.sync = append([]byte(syncEscape), fields.take(markerSize)...)
	header.Size = in.offset
	switch {
	case fields.err != nil:
		return Header{}, fmt.Errorf("the header: %w", fields.err)
	case header.codec == "" && (compressed || header.blocks):
		return Header{}, fmt.Errorf("the header: %w", damaged("it says compressed, and names no codec"))
	}
	return header, nil
}

// headerFields reads until the first error, and gives zeros after it.
type headerFields struct {
	in  *source
	err error
}

func (f *headerFields) take(n int64) (data []byte) {
	if f.err == nil && (n < 0 || n > maxHeader-f.in.offset) {
		f.err = damaged("it claims a field of %d bytes, and may have %d in all", n, maxHeader)
	}
	if f.err == nil {
		data, f.err = f.in.take(int(n))
	}
	return data
}

func (f *headerFields) text() string {
	var n int64
	if f.err == nil {
		n, f.err = f.in.varint()
	}
	return string(f.take(n))
}

func (f *headerFields) flag() bool {
	data := f.take(1)
	if f.err == nil && data[0] > 1 {
		f.err = damaged("a flag is %d", data[0])
	}
	return f.err == nil && data[0] == 1
}

// metadata passes the pairs, and reports whether one has the mark.
func (f *headerFields) metadata() (marked bool) {
	count := f.take(4)
	if f.err != nil {
		return false
	}
	for pairs := binary.BigEndian.Uint32(count); pairs > 0 && f.err == nil; pairs-- {
		marked = f.text() == schema.TextMark || marked
		f.text()
	}
	return marked
}

// appendHeader appends the header of a plain file, up to its marker.
func appendHeader(dst []byte, keys, values Encoder) []byte {
	dst = append(append(dst, magic...), version)
	dst = appendText(appendText(dst, keys.Class), values.Class)
	dst = append(dst, 0, 0) // neither values nor blocks are compressed
	if keys.marked || values.marked {
		return appendText(appendText(binary.BigEndian.AppendUint32(dst, 1), schema.TextMark), "true")
	}
	return binary.BigEndian.AppendUint32(dst, 0) // no metadata
}

var (
	// ErrTooLong reports a record or block that is past the reader's limit.
	ErrTooLong = errors.New("there is too much to read")

	errTruncated = errors.New("the file is cut short")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("the file is damaged: "+format, args...)
}
