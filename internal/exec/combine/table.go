// Package combine folds values by key in a hash table of bounded size, so that
// fewer records have to be sorted. The table has the keys and the accumulators;
// its user keeps each batch's values, and does the folding.
package combine

import (
	"bytes"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/mem/offheap"
	"github.com/thence/thence/internal/mem/shorttext"
)

// BatchSize keys are folded at a time. Their slots are prefetched a few at a
// time while the batch fills, so that cache misses overlap the mapper's work.
const (
	BatchSize    = 64
	prefetchSize = 16
	cachedKeys   = 256 // So few slots stay in the nearest cache.
)

// Rules say how a table folds. The bytes of a key last only for the call.
type Rules struct {
	Accumulator reflect.Type
	// ValueSize is what the user keeps for each value of a batch.
	ValueSize int
	// Fold adds a batch's values from Done to Len to their accumulators, in order, counting in Done.
	Fold func(*Batch)
	// Spill takes an accumulator that leaves the table, and reports whether to go on.
	Spill func(key []byte, accumulator unsafe.Pointer) bool
	// Panicked is called, while the stack unwinds, if Fold or Spill does not return.
	Panicked func(key []byte, recovered any)
	// Memory is the most that the table and its accumulators hold, if Hold grants it. Workers is how many such tables there are.
	Memory, Workers int
	Hold            budget.Hold
	// Never sends every value straight to Spill.
	Never bool
	// Keys, if set, is how many keys the worker's last such table ended with. This one starts with room for as many.
	Keys *int
	Stop *atomic.Bool
	// Admit, if set, is told the size of a key that ends a batch early.
	Admit func(size int)
}

// A Table is one worker's. It uses open addressing, and holds short keys in the slot.
type Table struct {
	Rules
	// Records counts the values given to the table.
	Records int64
	// Batched is the place in the batch of the value whose key is put next.
	Batched uint

	slotType reflect.Type
	slots    slots
	long     []byte
	used     int
	growAt   int
	seed     key
	longSeed maphash.Seed
	// direct says that each key's home is its number, as suits small integers: they then never collide, and lie close together.
	// strayed says that a key has come whose number is too great for that.
	direct, strayed bool

	batch Batch
	// batchLimit is a power of two, less than BatchSize where slots or values are large. Each stepMask+1 keys take a step.
	batchLimit  uint
	stepMask    atomic.Uintptr
	keys        [BatchSize]key
	prefetched  int // how many of the keys have their homes in batch.Offsets
	batchedLong []byte
	// batchedBytes is what the batch's values refer to.
	batchedBytes int
	// bypassSlot has the accumulator of values that bypass the table.
	bypassSlot slots
	keyBuffer  [16]byte

	meter meter
	// sinceDrain counts the values in the table. While bypass is positive, values do not enter it.
	sinceDrain, bypass, lastBypass int64
	// followers are those of the table's values that came right after one of the same key.
	followers  int64
	lastOffset int
	// highest is the last key that ascend saw.
	highest key
}

// New returns an empty table, which must be closed.
func New(rules Rules) *Table {
	t := &Table{Rules: rules, slotType: slotType(rules.Accumulator), seed: key{rand.Uint64(), rand.Uint64()}, longSeed: maphash.MakeSeed()}
	t.meter.on = footprint.Indirect(rules.Accumulator)
	fitting := max(t.Memory/2, 32<<10) / (2*t.slotSize() + budget.OnHeap(t.ValueSize))
	t.batchLimit = min(BatchSize, uint(1)<<(bits.Len(uint(fitting)|1)-1))
	t.stepMask.Store(uintptr(min(t.batchLimit, prefetchSize) - 1))
	t.bypassSlot = newSlots(t.slotType, 1)
	n := min(lo.FromPtr(t.Keys)*5/2, t.mostSlots())
	t.resize(lo.Ternary(n > t.fewestSlots() && t.reserve(n*t.slotSize()), n, t.fewestSlots()))
	t.meter.reset()
	return t
}

// Close frees the table. One that is given more values panics, unless it has been told to stop.
func (t *Table) Close() {
	t.slots.free()
	t.bypassSlot.free()
	offheap.Free(t.long)
	t.long, t.used = nil, 0
	t.Hold.Release()
}

// home returns which of n slots the search for a key starts at.
func (k key) home(seed key, n int) int {
	// A long key's second word is its place, which must not count.
	high, low := bits.Mul64(k.first^seed.first, k.second&^uint64(int64(k.second)>>63)^seed.second)
	return int((high ^ low) * 0x9e3779b97f4a7c15 >> 32 * uint64(n) >> 32)
}

// Put adds the key with these bytes, which it copies, to the batch. It reports whether to go on.
func (t *Table) Put(s string) bool {
	b := shorttext.Start(s)
	if b == nil {
		return t.putCopy(s)
	}
	t.keys[t.Batched%BatchSize] = inline(b, len(s))
	t.Batched++
	return t.Batched&uint(t.stepMask.Load()) != 0 || t.step()
}

// PutWords is Put for a short key: n little-endian bytes, followed by zeros.
func (t *Table) PutWords(first, second uint64, n int) bool {
	t.keys[t.Batched%BatchSize] = key{first, second | uint64(n+1)<<56}
	t.Batched++
	return t.Batched&uint(t.stepMask.Load()) != 0 || t.step()
}

func (t *Table) putCopy(s string) bool {
	k := &t.keys[t.Batched%BatchSize]
	if len(s) <= shorttext.Longest {
		copy(t.keyBuffer[:], s)
		*k = inline(&t.keyBuffer, len(s))
	} else {
		k.first = maphash.String(t.longSeed, s)
		t.batchedLong, k.second = appendLong(t.batchedLong, s)
	}
	t.Batched++
	if len(t.batchedLong) >= t.Memory/16 {
		if t.Admit != nil {
			t.Admit(len(s))
		}
		return t.Flush()
	}
	return t.Batched&uint(t.stepMask.Load()) != 0 || t.step()
}

func (t *Table) step() bool {
	if t.Batched == t.batchLimit {
		return t.Flush()
	}
	if t.used > cachedKeys {
		t.prefetch(t.keys[:t.Batched])
	}
	return !t.Stop.Load()
}

// Hurry has the table look at Stop for every key, since a slow mapper takes long to fill a batch. It is for any goroutine.
func (t *Table) Hurry() { t.stepMask.Store(0) }

// prefetch finds the homes of the batch's keys that have none yet.
func (t *Table) prefetch(keys []key) {
	fresh := keys[t.prefetched:]
	offsets, seed, n, stride := t.batch.Offsets[t.prefetched:][:len(fresh)], t.seed, t.slots.len, t.slots.stride
	if t.direct {
		var greatest uint64
		for i := range fresh {
			number := fresh[i].number()
			offsets[i], greatest = int(min(number, uint64(n-1)))*stride, greatest|number
		}
		t.strayed = t.strayed || greatest >= uint64(n)
	} else {
		for i := range fresh {
			offsets[i] = fresh[i].home(seed, n) * stride
		}
	}
	if t.used > cachedKeys {
		offheap.Prefetch(t.slots.key(0), offsets, min(t.slots.stride, 256))
	}
	t.prefetched = len(keys)
}

// Flush folds the batch, and reports whether to go on.
func (t *Table) Flush() bool {
	keys := t.keys[:t.Batched]
	t.Records += int64(len(keys))
	t.Batched = 0
	if t.slots.len == 0 && !t.Stop.Load() {
		panic("a record was yielded after its task had ended")
	}
	if !t.Stop.Load() && t.makeRoom(len(keys)) {
		t.fold(keys)
	}
	t.batchedLong, t.batchedBytes, t.prefetched = t.batchedLong[:0], 0, 0
	return !t.Stop.Load()
}

func (t *Table) fold(keys []key) {
	b := &t.batch
	b.Len, b.Done = len(keys), 0
	defer func() {
		if b.Done < len(keys) {
			t.Panicked(t.BatchedKey(b.Done), recover())
		}
	}()
	b.Bypasses = t.Never || t.bypass > 0 || t.used == 0 && t.ascend(keys)
	if !b.Bypasses {
		t.sinceDrain += int64(len(keys))
		t.locate(keys)
		if t.meter.on {
			t.foldWhileThereIsRoom()
		} else {
			t.Fold(b)
		}
	}
	if b.Done < len(keys) {
		t.passBy(keys)
	}
}

// passBy folds the rest of the batch outside the table, and spills each streak of one key as it ends. So sorted input needs no sort.
func (t *Table) passBy(keys []key) {
	b := &t.batch
	t.bypass = max(t.bypass-int64(len(keys)), 0)
	b.Bypasses, b.Base, b.New = true, t.bypassSlot.accumulator(0), t.streakStarts(keys)|1<<b.Done
	clear(b.Offsets[:])
	for first := b.Done; first < len(keys); first = b.Len {
		b.Len = min(len(keys), first+1+bits.TrailingZeros64(b.New>>first>>1))
		t.Fold(b)
		b.Done = first
		t.Spill(t.BatchedKey(first), b.Base)
		t.bypassSlot.clear()
		b.Done = b.Len
	}
}

// ascend reports whether a batch goes on a rising sequence of many keys, which a table could not shorten.
func (t *Table) ascend(keys []key) bool {
	previous := t.highest
	if previous == (key{}) && len(keys) < BatchSize {
		return false // A few keys show no trend.
	}
	var rises, falls uint64
	for _, k := range keys {
		rises, falls = rises+previous.below(k), falls|k.below(previous)|k.second>>63
		previous = k
	}
	t.highest = previous
	return falls == 0 && 16*int(rises) >= len(keys)
}

// BatchedKey returns the bytes of the ith key of the batch that is being folded. They last until the next call.
func (t *Table) BatchedKey(i int) []byte { return t.keys[i].bytes(t.batchedLong, &t.keyBuffer) }

// streakStarts has a bit for each key that is not the one before it.
func (t *Table) streakStarts(keys []key) (starts uint64) {
	if t.Never {
		return math.MaxUint64
	}
	var previous key
	for i, k := range keys {
		differ := (k.first ^ previous.first) | (k.second ^ previous.second)
		if k.isLong() && previous.isLong() && k.first == previous.first && bytes.Equal(k.bytes(t.batchedLong, nil), previous.bytes(t.batchedLong, nil)) {
			differ = 0
		}
		starts, previous = starts|(differ|-differ)>>63<<(i&63), k
	}
	return starts
}

// locate finds or makes each key's slot.
func (t *Table) locate(keys []key) {
	b, slots := &t.batch, slots{base: t.slots.base}
	b.Base, b.New = slots.accumulator(0), 0
	offsets := b.Offsets[:len(keys)]
	t.prefetch(keys)
	// Most keys are at home. The others are noted without a branch, which would often be guessed wrong.
	var away uint64
	for i := range keys {
		k, slot := &keys[i], slots.keyAt(offsets[i])
		differ := (slot.first ^ k.first) | (slot.second ^ k.second) | k.second>>63
		away = away>>1 | (differ|-differ)&(1<<63)
	}
	away >>= BatchSize - len(keys)
	for ; away != 0; away &= away - 1 {
		i := bits.TrailingZeros64(away)
		k := keys[i]
		offsets[i] = t.search(k, offsets[i])
		if slot := slots.keyAt(offsets[i]); slot.second == 0 {
			*slot = k
			if k.isLong() {
				t.long, slot.second = appendLong(t.long, k.bytes(t.batchedLong, nil))
			}
			t.used++
			b.New |= 1 << i
		}
	}
	// With fewer new keys than this, the table pays however they come.
	if bits.OnesCount64(b.New) >= BatchSize/16 {
		t.countFollowers(offsets)
	}
}

func (t *Table) countFollowers(offsets []int) {
	last, n := t.lastOffset, t.followers
	for _, offset := range offsets {
		n, last = n+int64(uint64((offset^last)-1)>>63), offset
	}
	t.lastOffset, t.followers = last, n
}

// search returns the offset, from the given one on, of the slot that has a batched key, or of the free one where it belongs.
func (t *Table) search(k key, offset int) int {
	for end := t.slots.len * t.slots.stride; ; offset += t.slots.stride {
		if offset == end {
			offset = 0
		}
		slot := t.slots.keyAt(offset)
		if slot.second == 0 {
			return offset
		}
		if slot.first != k.first {
			continue
		}
		if !k.isLong() && slot.second == k.second || k.isLong() && slot.isLong() && bytes.Equal(slot.bytes(t.long, nil), k.bytes(t.batchedLong, nil)) {
			return offset
		}
	}
}

// Finish folds the batch, spills every accumulator and closes the table. It reports whether to go on.
func (t *Table) Finish() bool {
	defer t.Close()
	goOn := t.Flush()
	if t.Keys != nil {
		*t.Keys = t.used
	}
	return goOn && t.spillAll(true)
}

// drain spills every accumulator and empties the table. It reports whether to go on.
func (t *Table) drain() bool {
	if t.used > 0 {
		if !t.spillAll(false) {
			return false
		}
		t.slots.clear()
	}
	t.used, t.long, t.sinceDrain, t.followers = 0, t.long[:0], 0, 0
	t.meter.reset()
	t.giveWay()
	return true
}

// spillAll leaves the slots to be cleared or freed. With last, their memory goes back as it is passed.
func (t *Table) spillAll(last bool) bool {
	spilling := -1
	defer func() {
		if spilling >= 0 {
			t.Panicked(t.slots.key(spilling).bytes(t.long, &t.keyBuffer), recover())
		}
	}()
	for i := range t.slots.filled(last) {
		spilling = i
		goOn := t.Spill(t.slots.key(i).bytes(t.long, &t.keyBuffer), t.slots.accumulator(i))
		spilling = -1
		if !goOn {
			return false
		}
	}
	return true
}
