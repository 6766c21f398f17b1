package delimited

import (
	"io"

	"github.com/thence/thence/internal/format/lines"
	"github.com/thence/thence/internal/mem"
)

// A Block is a stretch of a file, read as text with no copy.
type Block struct {
	// Reuse lets Read overwrite the text that it returned before. That spares the
	// collector, and suits a caller that keeps no part of the text.
	Reuse  bool
	Offset int64
	buffer []byte
	// breaks is the number of line breaks in the first counted bytes.
	counted, breaks int
}

// Read moves the block to size bytes at an offset, all of which must exist.
func (b *Block) Read(file io.ReaderAt, offset int64, size int) (string, error) {
	buffer := b.buffer
	if !b.Reuse || cap(buffer) < size || int64(cap(buffer)) > lines.Cost(size) {
		buffer = make([]byte, size)
	}
	*b = Block{Reuse: b.Reuse, Offset: offset, buffer: buffer[:size]}
	if n, err := file.ReadAt(b.buffer, offset); n < size {
		return "", err
	}
	return mem.StringOf(b.buffer), nil
}

// Breaks counts the line breaks in the block before the line at an offset.
// An offset before an earlier one counts as that one.
func (b *Block) Breaks(offset int64) int64 {
	if end := int(min(offset-b.Offset, int64(len(b.buffer)))); end > b.counted {
		text := mem.StringOf(b.buffer[b.counted:end])
		b.counted = end
		b.breaks += lines.CountBreaks(text)
	}
	return int64(b.breaks)
}
