package compress

import (
	"encoding/binary"
	"fmt"
	"io"

	files "github.com/thence/thence/internal/files/source"
)

const (
	// maxChunk tells a chunk of a stream, which has no checksum, from damage. Hadoop's default is 256 KiB.
	maxChunk = 64 << 20
	// maxRatio is the most that LZ4 can expand a byte to, and more than snappy can.
	maxRatio = 255
)

// A chunkDecoder decompresses all of src into dst, and returns how much that gave.
type chunkDecoder func(src, dst []byte) (int, error)

// hadoopBlocks decodes what Hadoop's Lz4Codec and SnappyCodec write. A block is its plain
// length and then chunks, each a stored length and raw data. Lengths are 32-bit, big-endian.
//
// Read takes the blocks from a stream. inflate takes them from memory, and copies nothing.
type hadoopBlocks struct {
	decode chunkDecoder
	room   *files.Room
	stored []byte
	owed   int64 // plain bytes of the block that later chunks hold

	stream                 io.Reader
	fetched, plain, unread []byte
}

func (h *hadoopBlocks) Read(p []byte) (_ int, err error) {
	for len(h.unread) == 0 {
		if h.owed == 0 {
			h.owed, err = h.length()
		} else {
			h.plain, err = h.appendChunk(h.plain[:0], maxChunk)
			h.unread, err = h.plain, unexpected(err)
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

// inflate is an [Inflater].
func (h *hadoopBlocks) inflate(dst, src []byte, limit int) (_ []byte, err error) {
	h.stored, dst = src, dst[:0]
	for len(h.stored) > 0 {
		h.owed, err = h.length()
		switch {
		case err != nil:
			return nil, err
		case h.owed > maxRatio*int64(len(h.stored)):
			return nil, fmt.Errorf("%d bytes claim to hold %d", len(h.stored), h.owed)
		case h.owed > int64(limit-len(dst)):
			return nil, ErrTooLong
		}
		if int64(cap(dst)-len(dst)) < h.owed {
			dst, err = h.room.Grow(dst, max(int(h.owed), len(dst)))
		}
		for h.owed > 0 && err == nil {
			dst, err = h.appendChunk(dst, int64(max(limit, len(src))))
		}
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// appendChunk decodes a chunk that has at most limit bytes, stored or plain.
func (h *hadoopBlocks) appendChunk(dst []byte, limit int64) ([]byte, error) {
	size, err := h.length()
	if err != nil {
		return nil, err
	}
	if size == 0 || size > limit {
		return nil, fmt.Errorf("a chunk of %d bytes", size)
	}
	chunk, err := h.take(int(size))
	if err != nil {
		return nil, err
	}
	room := int(min(h.owed, size*maxRatio, limit))
	dst, err = h.room.Grow(dst, room)
	if err != nil {
		return nil, err
	}
	end := len(dst) + room
	n, err := h.decode(chunk, dst[len(dst):end:end])
	if err != nil {
		return nil, err
	}
	h.owed -= int64(n)
	return dst[:len(dst)+n], nil
}

func (h *hadoopBlocks) length() (int64, error) {
	field, err := h.take(4)
	if err != nil {
		return 0, err
	}
	return int64(binary.BigEndian.Uint32(field)), nil
}

// take returns the next n stored bytes, or io.EOF if a stream has ended before the first.
func (h *hadoopBlocks) take(n int) (taken []byte, err error) {
	if n <= len(h.stored) {
		taken, h.stored = h.stored[:n], h.stored[n:]
		return taken, nil
	}
	if h.stream == nil {
		return nil, io.ErrUnexpectedEOF
	}
	// The buffer grows only as bytes arrive, so a false length costs nothing.
	for h.fetched = h.fetched[:0]; len(h.fetched) < n && err == nil; {
		have, got := len(h.fetched), 0
		h.fetched, err = h.room.Grow(h.fetched, min(n-have, max(have, smallDecoder)))
		if err == nil {
			got, err = io.ReadFull(h.stream, h.fetched[have:min(n, cap(h.fetched))])
		}
		h.fetched = h.fetched[:have+got]
	}
	if len(h.fetched) > 0 {
		err = unexpected(err)
	}
	return h.fetched, err
}
