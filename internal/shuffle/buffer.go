package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/thence/thence/internal/mem/offheap"
)

// ErrStopped is returned by work that ended because its stop flag was set.
var ErrStopped = errors.New("stopped")

const (
	// MaxRecord is the most bytes in a record's key and value together.
	MaxRecord = 1<<31 - 1<<10
	// sortMemory is what a record costs while it is sorted: an entry and its scratch twin.
	sortMemory = 32
	// Buffers start small, which sorts fastest, and grow with the store, which keeps runs few.
	firstRunMemory   = 32 << 20
	largestRunMemory = 512 << 20
)

// A Buffer collects one worker's records, which must come in the order of their tasks.
type Buffer struct {
	store *Store
	stop  *atomic.Bool
	limit int
	// records fill the front of one allocation; the sort takes its entries from the rest.
	records []byte
	count   int
	sorter  sorter
	writer  runWriter
}

// NewBuffer returns a buffer that holds at most limit bytes, or one record if that is larger.
func (s *Store) NewBuffer(limit int, stop *atomic.Bool) *Buffer {
	return &Buffer{store: s, stop: stop, limit: limit, sorter: sorter{stop: stop}, writer: runWriter{store: s}}
}

// Add copies a record in.
func (b *Buffer) Add(key []byte, groupLen, task int, value []byte) error {
	size := len(key) + len(value)
	if b.memoryWith(size) > cap(b.records) {
		if err := b.makeRoom(size); err != nil {
			return err
		}
	}
	b.records = appendRecord(b.records, key, groupLen, task, value, b.store.secondary)
	b.count++
	return nil
}

func (b *Buffer) memoryWith(size int) int {
	const alignment = 8
	return len(b.records) + size + maxHeader + alignment + (b.count+1)*sortMemory
}

func (b *Buffer) makeRoom(size int) error {
	if size > MaxRecord {
		return fmt.Errorf("a record of %d bytes is too large to shuffle; the limit is 2 GiB", size)
	}
	limit := min(b.limit, largestRunMemory, max(firstRunMemory, int(b.store.Stats().Bytes/8)))
	if cap(b.records) > limit/2 || b.memoryWith(size) > limit {
		if err := b.Seal(); err != nil {
			return err
		}
	}
	need := b.memoryWith(size)
	switch {
	case need > cap(b.records):
		capacity := max(4*need, 16<<10)
		if capacity > limit/2 {
			capacity = max(limit, need)
		}
		b.records = offheap.Grow(b.records, capacity)
	case cap(b.records) > max(limit, need) || cap(b.records) < limit*3/4:
		b.records = offheap.Grow(b.records, max(limit, need))
	}
	return nil
}

// Seal sorts what the buffer holds into a run of the store, and empties it.
func (b *Buffer) Seal() error {
	if b.count == 0 {
		return nil
	}
	spare := offheap.As[entry](b.records[(len(b.records)+7)&^7 : cap(b.records)])
	entries, scratch := spare[:b.count], spare[b.count:2*b.count]
	written := Stats{Records: int64(b.count), Bytes: int64(len(b.records))}
	if inOrder := b.listEntries(entries); !inOrder {
		written.Sorted = written.Records
		b.sorter.sort(b.records, entries, scratch)
	}
	if err := b.writeRun(entries, written); err != nil {
		return err
	}
	b.records, b.count = b.records[:0], 0
	return nil
}

// listEntries fills entries in the order of arrival, and reports whether that is sorted.
func (b *Buffer) listEntries(entries []entry) (inOrder bool) {
	records, secondary := b.records, b.store.secondary
	var previous []byte
	inOrder = true
	at := 0
	for i := range entries {
		head, start := uvarint(records, at)
		at = start + head - 1
		entries[i] = entry{word: word(records, start, head-1), keyAt: uint32(start), keyLen: uint32(head - 1)}
		if inOrder {
			inOrder, previous = bytes.Compare(previous, records[start:at]) <= 0, records[start:at]
		}
		if secondary {
			_, at = uvarint(records, at)
		}
		_, at = uvarint(records, at)
		n, valueAt := uvarint(records, at)
		at = valueAt + n
	}
	return inOrder
}

func (b *Buffer) writeRun(entries []entry, written Stats) error {
	w := &b.writer
	if err := w.start(written.Bytes, true); err != nil {
		return err
	}
	defer w.abandon()
	for chunk := range slices.Chunk(entries, prefetchSize) {
		if b.stop.Load() {
			return ErrStopped
		}
		entries = entries[len(chunk):]
		prefetchKeys(b.records, entries, 0)
		if err := w.copyRecords(b.records, chunk); err != nil {
			return err
		}
	}
	sealed, err := w.finish()
	if err != nil {
		return err
	}
	b.store.add(sealed, written)
	return nil
}

// Close frees the buffer, and drops what has not been sealed.
func (b *Buffer) Close() {
	offheap.Free(b.records)
	b.records, b.count = nil, 0
}
