package compress

import (
	"bytes"
	"errors"
	"io"

	files "github.com/thence/thence/internal/files/source"
)

// ErrTooLong reports data that would pass an [Inflater]'s limit.
var ErrTooLong = errors.New("the data expands past its limit")

// An Inflater decompresses src over dst, and fails with [ErrTooLong] rather than
// give more than limit bytes. It serves one goroutine, until its first error.
type Inflater func(dst, src []byte, limit int) ([]byte, error)

// NewInflater returns the inflater of what a codec class of Hadoop's writes. It adds what dst grows by to the room for blocks.
func NewInflater(class string, memory *files.Memory) (Inflater, error) {
	codec, err := byClass(class)
	if err != nil {
		return nil, err
	}
	blocks := memory.For(files.Blocks)
	if codec.chunk != nil {
		return (&hadoopBlocks{decode: codec.chunk, room: blocks}).inflate, nil
	}
	var stored bytes.Reader
	var decoder io.Reader
	return func(dst, src []byte, limit int) (_ []byte, err error) {
		stored.Reset(src)
		decoder, err = codec.start(&stored, decoder, memory.For(files.Inflater))
		if err != nil {
			return nil, err
		}
		for dst = dst[:0]; err == nil; {
			if len(dst) == cap(dst) {
				dst, err = blocks.Grow(dst, min(max(len(dst), 512), limit+1-len(dst)))
				if err != nil {
					return nil, err
				}
			}
			var n int
			n, err = decoder.Read(dst[len(dst):cap(dst)])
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
	}, nil
}
