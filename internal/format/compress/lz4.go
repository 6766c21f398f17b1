package compress

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/pierrec/lz4/v4"
)

const (
	frameMagic     = 0x184d2204
	legacyMagic    = 0x184c2102
	skippableMagic = 0x184d2a50 // the last four bits are free

	// maxChunk bounds a chunk in Hadoop's layout, whose default is 256 KiB.
	maxChunk = 64 << 20
	// maxRatio is the most that LZ4 can expand a byte to.
	maxRatio = 255
)

func startLZ4(source *bufio.Reader, _ io.Reader) (io.Reader, error) {
	head, err := source.Peek(4)
	if err != nil {
		return nil, unexpected(err)
	}
	if magic := binary.LittleEndian.Uint32(head); magic == frameMagic || magic == legacyMagic || magic&^0xf == skippableMagic {
		return lz4.NewReader(source), nil
	}
	return &hadoopBlocks{source: source}, nil
}

func unexpected(err error) error {
	if err == io.EOF { //nolint:errorlint // only a bare io.EOF is an end
		return io.ErrUnexpectedEOF
	}
	return err
}

// hadoopBlocks reads what Hadoop's Lz4Codec writes. A block is its plain length
// and then chunks, each a stored length and raw LZ4. Lengths are 32-bit, big-endian.
type hadoopBlocks struct {
	source *bufio.Reader
	owed   int64 // plain bytes of the block that later chunks hold
	stored bytes.Buffer
	plain  []byte
	unread []byte
}

func (h *hadoopBlocks) Read(p []byte) (int, error) {
	for len(h.unread) == 0 {
		var err error
		if h.owed == 0 {
			h.owed, err = h.length()
		} else {
			err = unexpected(h.chunk())
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

func (h *hadoopBlocks) length() (int64, error) {
	var field [4]byte
	_, err := io.ReadFull(h.source, field[:])
	return int64(binary.BigEndian.Uint32(field[:])), err
}

func (h *hadoopBlocks) chunk() error {
	stored, err := h.length()
	if err != nil {
		return err
	}
	if stored == 0 || stored > maxChunk {
		return fmt.Errorf("a chunk of %d bytes", stored)
	}
	h.stored.Reset()
	if _, err := io.CopyN(&h.stored, h.source, stored); err != nil {
		return err
	}
	room := int(min(h.owed, stored*maxRatio, maxChunk))
	h.plain = slices.Grow(h.plain[:0], room)[:room]
	n, err := lz4.UncompressBlock(h.stored.Bytes(), h.plain)
	if err != nil {
		return err
	}
	h.unread, h.owed = h.plain[:n], h.owed-int64(n)
	return nil
}
