package part

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/mem/offheap"
)

// A spool keeps any number of backlogs: in slabs while the budget has room, and then in one temporary file.
// When it is refused a slab it moves them all there, so that each has as much as it can in one place.
type spool struct {
	ctx context.Context
	Job
	slabSize int

	mu   sync.Mutex
	hold budget.Hold
	// Of the slabs, so many are in use, and free is what is left of the last of those.
	slabs [][]byte
	used  int
	free  []byte
	// resident are the backlogs that have been given chunks since the last move.
	resident []*backlog
	begun    int64
	// spare is a buffer for draining.
	spare []byte

	file vfs.TempFile
	out  *bufio.Writer
	size int64
	// err spoils every backlog.
	err error
}

// A backlog is blocks in order, each after its length: first those in the file, then those in its chunks. No block is divided.
type backlog struct {
	last   extent
	chunks [][]byte
	// number counts from 1, in the order in which backlogs began.
	number int64
}

// An extent is some blocks in the file. After them comes a link: the backlog's extent before
// this one, a checksum of the blocks, and one of the link. So memory does not grow with the file.
type extent struct{ offset, length int64 }

const (
	linkSize = 8 + 8 + 4 + 4
	// Chunks double, so that a backlog wastes no more than it holds.
	leastChunk, mostDoublings = 256, 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func newSpool(ctx context.Context, job Job) *spool {
	return &spool{ctx: ctx, Job: job, hold: budget.HoldIn(ctx), slabSize: int(min(max(job.spoolMemory()/4, 4<<10), 1<<20))}
}

// add appends a block to a backlog.
func (s *spool) add(b *backlog, block []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	need, last := binary.MaxVarintLen64+len(block), len(b.chunks)-1
	if need > s.slabSize {
		s.move(b)
		s.writeExtent(b, binary.AppendUvarint(nil, uint64(len(block))), block)
		return s.flush()
	}
	if last < 0 || cap(b.chunks[last])-len(b.chunks[last]) < need {
		chunk := s.carve(min(max(need, leastChunk<<min(len(b.chunks), mostDoublings)), s.slabSize))
		if len(b.chunks) == 0 {
			s.begun++
			s.resident, b.number = append(s.resident, b), cmp.Or(b.number, s.begun)
		}
		b.chunks, last = append(b.chunks, chunk), len(b.chunks)
	}
	b.chunks[last] = append(binary.AppendUvarint(b.chunks[last], uint64(len(block))), block...)
	return s.err
}

// carve returns an empty chunk. It may first move every backlog to the file.
func (s *spool) carve(size int) []byte {
	if len(s.free) < size {
		slabs := max(s.used+1, len(s.slabs))
		if need := int64(slabs * s.slabSize); s.used >= s.leastSlabs() && (need > s.spoolMemory() || !s.hold.Try(need)) {
			s.moveAll()
		}
		if s.used == len(s.slabs) {
			s.hold.Force(int64((s.used + 1) * s.slabSize))
			s.slabs = append(s.slabs, offheap.Alloc(s.slabSize))
		}
		s.free = s.slabs[s.used]
		s.used++
	}
	chunk := s.free[:0:size]
	s.free = s.free[size:]
	return chunk
}

// leastSlabs keeps many backlogs from being moved a record at a time.
func (s *spool) leastSlabs() int { return max(int(min(s.spoolMemory()/4, 8<<20))/s.slabSize, 1) }

// moveAll empties the slabs, and frees half of them if the budget is overdrawn.
func (s *spool) moveAll() {
	// They are drained in this order too, so that each move is then read from its start to its end.
	slices.SortFunc(s.resident, func(a, b *backlog) int { return cmp.Compare(a.number, b.number) })
	for _, b := range s.resident {
		s.move(b)
	}
	_ = s.flush() // It keeps the error.
	clear(s.resident)
	s.resident, s.used = s.resident[:0], 0
	if !s.hold.Try(s.hold.Size()) {
		s.keepSlabs(max(len(s.slabs)/2, s.leastSlabs()))
	}
}

func (s *spool) keepSlabs(n int) {
	for _, slab := range s.slabs[n:] {
		offheap.Free(slab)
	}
	s.slabs = slices.Delete(s.slabs, n, len(s.slabs))
	s.hold.Force(int64(n * s.slabSize))
}

func (s *spool) move(b *backlog) {
	for len(b.chunks) > 0 {
		s.writeExtent(b, s.takeChunks(b)...)
	}
}

// takeChunks removes as many of a backlog's first chunks as fit a slab.
func (s *spool) takeChunks(b *backlog) (taken [][]byte) {
	n := 0
	for size := 0; n < len(b.chunks) && size+len(b.chunks[n]) <= s.slabSize; n++ {
		size += len(b.chunks[n])
	}
	taken, b.chunks = b.chunks[:n], b.chunks[n:]
	if len(b.chunks) == 0 {
		b.chunks = nil
	}
	return taken
}

func (s *spool) writeExtent(b *backlog, parts ...[]byte) {
	if s.file == nil && s.err == nil {
		s.file, s.err = vfs.Temp(s.ctx, s.TempDir)
		s.out = bufio.NewWriterSize(io.NewOffsetWriter(s.file, 0), s.slabSize/4)
	}
	if s.err != nil {
		return
	}
	written, sum := extent{offset: s.size}, uint32(0)
	for _, part := range parts {
		_, _ = s.out.Write(part) // Flush repeats an error.
		written.length, sum = written.length+int64(len(part)), crc32.Update(sum, castagnoli, part)
	}
	link := binary.LittleEndian.AppendUint64(s.out.AvailableBuffer(), uint64(b.last.offset))
	link = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(link, uint64(b.last.length)), sum)
	_, _ = s.out.Write(binary.LittleEndian.AppendUint32(link, written.sumOfLink(link)))
	b.last, s.size = written, s.size+written.length+linkSize
}

// sumOfLink takes in the extent's place, so that no other's link passes, nor zeros.
func (e extent) sumOfLink(link []byte) uint32 {
	return crc32.Update(uint32(e.offset), castagnoli, link[:linkSize-4])
}

func (s *spool) flush() error {
	if s.err == nil && s.out != nil {
		s.err = s.out.Flush()
	}
	return s.err
}

// drain empties a backlog, to which nothing is being added, and gives its blocks to a function.
func (s *spool) drain(ctx context.Context, b *backlog, take func(block []byte) error) (err error) {
	hold := budget.HoldIn(s.ctx)
	defer hold.Release()
	var buffer []byte
	var stored []extent
	defer func() { s.keepSpare(buffer) }()
	for err == nil {
		var last extent
		if len(stored) == 0 {
			last, buffer, err = s.next(b, buffer, &hold)
		} else {
			buffer, err = s.read(stored[len(stored)-1], buffer, &hold)
			stored = stored[:len(stored)-1]
		}
		if last.length == 0 && len(buffer) == 0 {
			break
		}
		for ; err == nil && last.length > 0; last, err = s.before(last) {
			stored = append(stored, last)
		}
		for rest := buffer; err == nil && len(rest) > 0; {
			length, n := binary.Uvarint(rest)
			err, rest = take(rest[n:][:length:length]), rest[n:][length:]
		}
		err = cmp.Or(err, context.Cause(ctx))
	}
	return err
}

// next removes what comes first in a backlog: all that is in the file, or else some chunks, which it copies.
func (s *spool) next(b *backlog, buffer []byte, hold *budget.Hold) (last extent, blocks []byte, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if buffer == nil {
		buffer, s.spare = s.spare, nil
	}
	last, b.last, blocks = b.last, extent{}, buffer[:0]
	if last.length == 0 {
		for _, chunk := range s.takeChunks(b) {
			blocks = append(grown(blocks, len(chunk), hold), chunk...)
		}
	}
	return last, blocks, s.err
}

func grown(buffer []byte, more int, hold *budget.Hold) []byte {
	if need := len(buffer) + more; need > cap(buffer) {
		hold.Force(budget.OnHeap(int64(need)))
	}
	return slices.Grow(buffer, more)
}

func (s *spool) keepSpare(buffer []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cap(s.spare) < cap(buffer) && cap(buffer) <= 2*s.slabSize {
		s.spare = buffer
	}
}

// before returns the extent that another links to.
func (s *spool) before(e extent) (extent, error) {
	link := make([]byte, linkSize)
	n, err := s.file.ReadAt(link, e.offset+e.length)
	err = s.verdict(err, n == linkSize && binary.LittleEndian.Uint32(link[linkSize-4:]) == e.sumOfLink(link))
	return extent{int64(binary.LittleEndian.Uint64(link)), int64(binary.LittleEndian.Uint64(link[8:]))}, err
}

func (s *spool) read(e extent, buffer []byte, hold *budget.Hold) ([]byte, error) {
	buffer = grown(buffer[:0], int(e.length)+linkSize, hold)[:e.length+linkSize]
	blocks, link := buffer[:e.length], buffer[e.length:]
	n, err := s.file.ReadAt(buffer, e.offset)
	return blocks, s.verdict(err, n == len(buffer) && binary.LittleEndian.Uint32(link[16:]) == crc32.Checksum(blocks, castagnoli))
}

func (s *spool) verdict(readErr error, whole bool) error {
	switch {
	case readErr != nil && !errors.Is(readErr, io.EOF):
		return readErr
	case !whole:
		return fmt.Errorf("temporary folder %s: a file of records that were waiting to be written is damaged", s.TempDir)
	}
	return nil
}

func (s *spool) discard(b *backlog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*b = backlog{}
}

func (s *spool) close() {
	s.keepSlabs(0)
	if s.file != nil {
		_ = s.file.Close() // What it held has been read, or is not wanted.
	}
}
