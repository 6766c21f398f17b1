package shuffle

import (
	"bytes"
	"cmp"
	"sync/atomic"
)

// A reader's memory has two shares: one for its merge, and one for reading a group again.
const readerShares = 2

const (
	largestGroupCache = 1 << 20
	repeatsAtOnce     = 4 << 10
)

// A Reader gives one worker a store's records, range by range: one at a time,
// or as groups that can be read many times. After an error, which sticks, the
// records end early.
type Reader struct {
	// Records and Bytes count what has been passed since the last Seek.
	Records, Bytes int64
	// Last says that no range of the store will be read again after its EndRange.
	Last bool

	keys   Range
	store  *Store
	main   *merger
	spares []*merger
	idle   []*merger
	err    error

	// The current group's first values are copied to cache, as repeats. If there are more,
	// the first pass to get that far goes on with main, and others seek again.
	key        []byte
	inGroup    bool // main is at a record of the group
	cache      []byte
	cacheLimit int
	cached     int
	filled     bool
	overflowed bool
	mainTaken  bool
}

// NewReader returns a reader, which must be closed. The store should have been compacted for its memory.
func (s *Store) NewReader(memory int, stop *atomic.Bool) *Reader {
	return &Reader{
		store:      s,
		main:       s.newMerger(s.runs, memory/readerShares, stop),
		cacheLimit: min(memory/8, largestGroupCache),
	}
}

// Admit has f told the size of each oversized block, before it is read.
func (r *Reader) Admit(f func(size int)) { r.main.admit = f }

// Close frees the reader's buffers.
func (r *Reader) Close() {
	r.main.close()
	for _, m := range r.spares {
		m.close()
	}
}

// Err returns the first error.
func (r *Reader) Err() error { return cmp.Or(r.main.err, r.err) }

// Seek moves to the first record of a range.
func (r *Reader) Seek(keys Range) {
	r.Records, r.Bytes, r.keys, r.inGroup = 0, 0, keys, false
	if r.store.supply != nil {
		r.refill(keys)
	}
	r.main.seek(keys)
}

// Record returns the current record, which lasts until Next, or nil at the range's end.
func (r *Reader) Record() *Record {
	if r.main.top == nil {
		return nil
	}
	return &r.main.top.Record
}

// Next moves past the current record.
func (r *Reader) Next() {
	r.Records++
	r.Bytes += int64(len(r.main.top.Key) + len(r.main.top.Value))
	r.main.next()
}

// Enter starts the group of a key, which the caller keeps unchanged until
// Leave, and reports whether it has records. No smaller key may be unread.
func (r *Reader) Enter(key []byte) bool {
	r.key, r.filled, r.mainTaken = key, false, false
	r.inGroup = r.main.top != nil && bytes.HasPrefix(r.main.top.Key, key)
	return r.inGroup
}

// NextInGroup moves past the current record, and reports whether the next is of the same group.
func (r *Reader) NextInGroup() bool {
	r.Next()
	top := r.main.top
	r.inGroup = top != nil && (top.repeat || bytes.HasPrefix(top.Key, r.key))
	return r.inGroup
}

// repeats passes over records that follow the current one with the same key and task, and returns them.
func (r *Reader) repeats(limit int) (n int, repeats []byte) {
	top := r.main.top
	n, valueBytes, repeats := top.skipRepeats(limit)
	r.Records += int64(n)
	r.Bytes += int64(n*len(top.Key) + valueBytes)
	return n, repeats
}

// Leave skips the rest of the group.
func (r *Reader) Leave() {
	for r.inGroup {
		r.repeats(repeatsAtOnce)
		r.NextInGroup()
	}
}

// Values passes the group's values to yield, from the first, until it returns
// false. It may be called many times, and from within yield.
func (r *Reader) Values(yield func(value []byte) bool) {
	if !r.filled {
		r.fillCache()
	}
	switch {
	case !yieldRepeats(r.cache, yield) || !r.overflowed:
	case r.mainTaken:
		r.valuesAgain(yield)
	default:
		r.mainTaken = true
		for r.inGroup && yield(r.main.top.Value) {
			if _, repeats := r.repeats(repeatsAtOnce); !yieldRepeats(repeats, yield) {
				return
			}
			r.NextInGroup()
		}
	}
}

func yieldRepeats(repeats []byte, yield func(value []byte) bool) bool {
	for at := 0; at < len(repeats); {
		n, start := repeatSize(repeats, at)
		at = start + n
		if !yield(repeats[start:at]) {
			return false
		}
	}
	return true
}

func (r *Reader) fillCache() {
	cache, cached := r.cache[:0], 0
	for r.inGroup && len(cache)+len(r.main.top.Value) < r.cacheLimit {
		cache = appendRepeat(cache, 0, r.main.top.Value)
		n, repeats := r.repeats(r.cacheLimit - len(cache))
		cache, cached = appendBytes(cache, repeats), cached+1+n
		r.NextInGroup()
	}
	r.cache, r.cached, r.filled, r.overflowed = cache, cached, true, r.inGroup
}

// valuesAgain yields the values that follow the cached ones, from a merge of its own.
func (r *Reader) valuesAgain(yield func(value []byte) bool) {
	var m *merger
	if n := len(r.idle); n > 0 {
		m, r.idle = r.idle[n-1], r.idle[:n-1]
	} else {
		m = r.store.newMerger(r.store.runs, 0, r.main.stop)
		m.admit, r.spares = r.main.admit, append(r.spares, m)
	}
	m.seek(groupRange(r.key))
	for skip := r.cached; m.top != nil; m.next() {
		if skip > 0 {
			skip--
		} else if !yield(m.top.Value) {
			break
		}
	}
	r.err = cmp.Or(r.err, m.err)
	r.idle = append(r.idle, m)
}
