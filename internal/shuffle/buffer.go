package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/mem/offheap"
)

// ErrStopped is returned by work that ended because its stop flag was set.
var ErrStopped = errors.New("stopped")

var errClosed = errors.New("a record was yielded after its task had ended")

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
	// room is how much of the allocation this run may use, and hold pays for all that has been used.
	room int
	hold budget.Hold
	// unpacking is what the packs among the records will add to their number and size.
	unpacking Stats
	sorter    sorter
	writer    runWriter
}

// NewBuffer returns a buffer that holds at most limit bytes, or one record if that is larger.
func (s *Store) NewBuffer(limit int, stop *atomic.Bool) *Buffer {
	return &Buffer{store: s, stop: stop, limit: limit, hold: s.config.Account.Hold(limit), sorter: sorter{stop: stop}, writer: runWriter{store: s}}
}

// Add copies a record in.
func (b *Buffer) Add(key []byte, groupLen, task int, value []byte) error {
	size := len(key) + len(value)
	if b.memoryWith(size) > b.room {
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
	if b.limit < 0 {
		return errClosed
	}
	most := min(b.limit, largestRunMemory)
	limit := min(most, max(firstRunMemory, int(b.store.Stats().Bytes/16)))
	held, room := int(b.hold.Size()), max(4*min(b.memoryWith(size), limit), 16<<10)
	if room > limit/2 {
		room = limit
	}
	if held > limit/2 || b.memoryWith(size) > room || !b.hold.Try(int64(room)) {
		if err := b.Seal(); err != nil {
			return err
		}
		if !b.hold.Try(int64(room)) {
			room = lo.Ternary(b.hold.Try(int64(held)), held, held/2)
		}
		room = max(room, b.memoryWith(size))
		b.hold.Force(int64(room))
	}
	if room > cap(b.records) || room < held {
		// A large buffer is mapped once, whole, so that each run uses the pages of the last.
		b.records = offheap.Grow(b.records, lo.Ternary(offheap.Lazy && room > 2*offheap.HugePage, max(most, room), room))
	}
	b.room = room
	return nil
}

// SetLimit changes the most that the buffer holds, from the next record on.
func (b *Buffer) SetLimit(limit int) { b.limit, b.room = limit, 0 }

// Seal sorts what the buffer holds into a run of the store, and empties it.
func (b *Buffer) Seal() error {
	if b.count == 0 {
		return nil
	}
	spare := offheap.As[entry](b.records[(len(b.records)+7)&^7 : cap(b.records)])
	entries, scratch := spare[:b.count], spare[b.count:2*b.count]
	written := Stats{Records: int64(b.count) + b.unpacking.Records, Bytes: int64(len(b.records)) + b.unpacking.Bytes}
	if inOrder := b.listEntries(entries); !inOrder {
		written.Sorted = written.Records
		b.sorter.sort(b.records, entries, scratch)
	}
	if err := b.writeRun(entries, written); err != nil {
		return err
	}
	b.records, b.count, b.unpacking = b.records[:0], 0, Stats{}
	return nil
}

// Shed seals and frees a buffer that a record has made outgrow its limit.
func (b *Buffer) Shed() error {
	if b.room <= max(b.limit, 0) {
		return nil
	}
	limit, err := b.limit, b.Seal()
	b.Close()
	b.limit = limit
	return err
}

// listEntries fills entries in the order of arrival, and reports whether that is sorted.
func (b *Buffer) listEntries(entries []entry) (inOrder bool) {
	records, secondary := b.records, b.store.secondary
	var previous []byte
	inOrder = true
	at := 0
	for i := range entries {
		keyLen, start := keySize(records, at)
		at = start + keyLen
		entries[i] = entry{word: word(records, start, keyLen), keyAt: uint32(start), keyLen: uint32(keyLen)}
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
	recordSize := min(len(b.records)/len(entries), 512)
	for chunk := range slices.Chunk(entries, 1024) {
		if b.stop.Load() {
			return ErrStopped
		}
		if err := w.copyRecords(b.records, chunk, recordSize); err != nil {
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

// Close frees the buffer, drops what has not been sealed, and refuses more.
func (b *Buffer) Close() {
	offheap.Free(b.records)
	b.hold.Release()
	b.records, b.count, b.room, b.limit = nil, 0, 0, -1
}
