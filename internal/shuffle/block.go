package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/pierrec/lz4/v4"

	"github.com/thence/thence/internal/mem/offheap"
)

// A spilled block starts with three little-endian 32-bit numbers: a checksum,
// the stored length and the raw length. It is LZ4 if the two lengths differ.
// The checksum is CRC-32C of the rest, seeded with the block's offset, so that
// a sound block in the wrong place fails too.
const blockHeader = 12

// ErrDamaged marks a spill that did not read back as it was written.
var ErrDamaged = errors.New("spill is damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(offset int64, block []byte) uint32 {
	return crc32.Update(^uint32(offset), castagnoli, block[4:])
}

// A blockWriter appends blocks to a spill file.
type blockWriter struct {
	file      *spillFile
	flushSize int
	*blockScratch

	// After each block that compresses badly, twice as many are stored raw untried.
	untried, backoff int
}

// blockScratch is lent for one run. A worker may have many buffers, but writes one run at a time.
type blockScratch struct {
	pending    []byte
	compressor lz4.Compressor
}

var blockScratches = sync.Pool{New: func() any { return new(blockScratch) }}

func (w *blockWriter) start(file *spillFile, blockSize int) {
	w.file, w.flushSize, w.blockScratch = file, 16*blockSize, blockScratches.Get().(*blockScratch)
}

// end gives back the scratch, and drops what has not been flushed.
func (w *blockWriter) end() {
	w.pending = w.pending[:0]
	blockScratches.Put(w.blockScratch)
	w.blockScratch = nil
}

func (w *blockWriter) offset() int64 { return w.file.size + int64(len(w.pending)) }

func (w *blockWriter) write(raw []byte) error {
	if len(raw) > w.flushSize {
		return w.writeOversized(raw)
	}
	offset, start := w.offset(), len(w.pending)
	w.pending = slices.Grow(w.pending, blockHeader+len(raw))
	block := w.pending[start : start+blockHeader+len(raw)]
	stored := w.compress(block[blockHeader:], raw)
	if stored == 0 {
		stored = copy(block[blockHeader:], raw)
	}
	block = block[:blockHeader+stored]
	binary.LittleEndian.PutUint32(block[4:], uint32(stored))
	binary.LittleEndian.PutUint32(block[8:], uint32(len(raw)))
	binary.LittleEndian.PutUint32(block, checksum(offset, block))
	w.pending = w.pending[:start+len(block)]
	if len(w.pending) >= w.flushSize {
		return w.flush()
	}
	return nil
}

// writeOversized stores a block as it is, with no copy.
func (w *blockWriter) writeOversized(raw []byte) error {
	header := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(make([]byte, 4, blockHeader), uint32(len(raw))), uint32(len(raw)))
	binary.LittleEndian.PutUint32(header, crc32.Update(checksum(w.offset(), header), castagnoli, raw))
	w.pending = append(w.pending, header...)
	if err := w.flush(); err != nil {
		return err
	}
	return w.append(raw)
}

// compress returns the compressed length, or 0 unless it saves two fifths.
func (w *blockWriter) compress(dst, raw []byte) int {
	if w.untried > 0 {
		w.untried--
		return 0
	}
	worthwhile := len(raw) * 3 / 5
	n, err := w.compressor.CompressBlock(raw, dst[:worthwhile:worthwhile])
	if err != nil || n == 0 {
		w.backoff = min(2*w.backoff+1, 255)
		w.untried = w.backoff
		return 0
	}
	w.backoff = 0
	return n
}

func (w *blockWriter) flush() error {
	pending := w.pending
	w.pending = pending[:0]
	return w.append(pending)
}

func (w *blockWriter) append(b []byte) error {
	if _, err := w.file.WriteAt(b, w.file.size); err != nil {
		return fmt.Errorf("spilling to %s: %w", w.file.dir, err)
	}
	w.file.size += int64(len(b))
	return nil
}

// A blockReader reads the blocks of a spilled run, several to a request.
type blockReader struct {
	run         *run
	merger      *merger
	offset, end int64  // of the next block, and past the last
	ahead       []byte // what has been read from offset on
	stored, raw []byte // buffers, for bytes as read and as decompressed
	// These take their places for a block that is larger.
	largeStored, largeRaw []byte
}

func (r *blockReader) damaged(what string) error {
	return fmt.Errorf("%w in %s: %s at offset %d", ErrDamaged, r.run.file.dir, what, r.offset)
}

// enlarge returns n bytes of a buffer that lasts as long as the merger.
func (r *blockReader) enlarge(buffer *[]byte, n int) []byte {
	r.merger.admit(n)
	if n > len(*buffer) {
		size, hold := max(n, min(2*len(*buffer), blockHeader+r.run.largestBlock)), &r.merger.hold
		hold.Force(hold.Size() + int64(size-len(*buffer)))
		offheap.Free(*buffer)
		*buffer = nil // If Alloc panics, it must not be freed again.
		*buffer = offheap.Alloc(size)
	}
	return (*buffer)[:n]
}

// fill makes sure that ahead holds n bytes.
func (r *blockReader) fill(n int) error {
	if len(r.ahead) >= n {
		return nil
	}
	if int64(n) > r.end-r.offset || n > blockHeader+r.run.largestBlock {
		return r.damaged("a wrong block length")
	}
	buffer := r.stored
	if n > len(buffer) {
		buffer, r.ahead = r.enlarge(&r.largeStored, n), nil
	}
	buffer = buffer[:min(int64(len(buffer)), r.end-r.offset)]
	kept := copy(buffer, r.ahead)
	read, err := r.run.file.ReadAt(buffer[kept:], r.offset+int64(kept))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("reading a spill in %s: %w", r.run.file.dir, err)
	case kept+read < len(buffer):
		return r.damaged("the file ends early")
	}
	r.ahead = buffer
	return nil
}

// next returns the next block's records, which last until the next call.
func (r *blockReader) next() ([]byte, error) {
	if err := r.fill(blockHeader); err != nil {
		return nil, err
	}
	stored, raw := int(binary.LittleEndian.Uint32(r.ahead[4:])), int(binary.LittleEndian.Uint32(r.ahead[8:]))
	if err := r.fill(blockHeader + stored); err != nil {
		return nil, err
	}
	block := r.ahead[:blockHeader+stored]
	if binary.LittleEndian.Uint32(block) != checksum(r.offset, block) || raw == 0 {
		return nil, r.damaged("a wrong checksum")
	}
	records := block[blockHeader:]
	if stored != raw {
		buffer := r.raw
		if raw > len(buffer) {
			buffer = r.enlarge(&r.largeRaw, raw)
		}
		if n, err := lz4.UncompressBlock(records, buffer[:raw:raw]); err != nil || n != raw {
			return nil, r.damaged("bad compressed data")
		}
		records = buffer[:raw]
	}
	r.ahead, r.offset = r.ahead[len(block):], r.offset+int64(len(block))
	return records, nil
}
