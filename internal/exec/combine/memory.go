package combine

import (
	"unsafe"

	"github.com/thence/thence/internal/mem/offheap"
)

// With so many keys in the table, it is plain whether they come back. Fewer will
// do for keys that come in streaks, as those of sorted or clustered input do.
const (
	keysToJudge    = 1 << 19
	streaksToJudge = 8000
)

func (t *Table) slotSize() int {
	size := int(t.slotType.Size())
	if t.meter.on {
		return heapOverhead * size
	}
	return size
}

// mostSlots leaves memory for long keys, and for what accumulators refer to.
func (t *Table) mostSlots() int {
	share := t.Memory / 8 * 7
	if t.meter.on || len(t.long) > t.Memory/64 {
		share = t.Memory / 2
	}
	return max(share/t.slotSize(), 2*BatchSize)
}

// makeRoom grows or drains the table so that a batch of n fits. It reports whether to go on.
func (t *Table) makeRoom(n int) bool {
	if t.used+n > t.growAt && !t.growSlots() {
		return false
	}
	if len(t.long)+len(t.batchedLong) > cap(t.long) && !t.growLong() {
		return false
	}
	if t.meter.on && t.meter.due(t.sinceDrain, t.freeMemory()) {
		return t.measure()
	}
	return true
}

// freeMemory is the memory that slots and long keys leave.
func (t *Table) freeMemory() int { return t.Memory - t.slots.len*t.slotSize() - cap(t.long) }

func (t *Table) growSlots() bool {
	most, size := t.mostSlots(), t.slotSize()
	want := 2 * t.slots.len
	if want <= 1<<20 {
		want *= 2
	}
	if want > most/2 {
		want = most
	}
	switch {
	case (t.used >= keysToJudge || t.used >= streaksToJudge && t.followers > t.sinceDrain/3) && t.bypassIfKeysAreNew():
		return t.drain()
	case want <= t.slots.len:
		t.bypassIfKeysAreNew()
		return t.drain()
	case want*size > t.freeMemory()-t.meter.bytes:
		// There is no room for the old slots beside the new.
		if !t.drain() {
			return false
		}
		offheap.Free(t.long)
		t.long = nil
	}
	t.resize(want)
	return true
}

// bypassIfKeysAreNew starts a bypass, each longer than the last, if nearly every streak's key has been new.
func (t *Table) bypassIfKeysAreNew() bool {
	if int64(t.used)*100 < (t.sinceDrain-t.followers)*95 {
		return false
	}
	t.lastBypass = max(8*t.sinceDrain, 2*t.lastBypass)
	t.bypass = t.lastBypass
	return true
}

func (t *Table) resize(n int) {
	old := t.slots
	defer old.free()
	t.slots = slots{} // If newSlots panics, Close must not free them again.
	if t.used == 0 {
		old.free()
	}
	t.slots, t.prefetched = newSlots(t.slotType, n), 0
	// A table that can still grow is kept emptier, which shortens its probes.
	t.growAt = n / 2
	if n >= t.mostSlots() {
		t.growAt = n / 4 * 3
	}
	for i := range old.len {
		if k := old.key(i); k.second != 0 {
			at := t.home(*k)
			for t.slots.key(at).second != 0 {
				at++
				if at == n {
					at = 0
				}
			}
			t.slots.copyFrom(at, &old, i)
		}
	}
}

func (t *Table) growLong() bool {
	want := min(4*(len(t.long)+len(t.batchedLong)), cap(t.long)+t.freeMemory()-t.meter.bytes)
	if want < 2*len(t.long)+len(t.batchedLong) {
		if t.used > BatchSize {
			t.bypassIfKeysAreNew()
		}
		if !t.drain() {
			return false
		}
	}
	want = max(want, len(t.batchedLong))
	if want > cap(t.long) {
		t.long = offheap.Grow(t.long, want)
	}
	return true
}

// The collector lets the heap reach twice what is live.
const heapOverhead = 2

// A meter follows the memory that accumulators refer to. Measuring visits them
// all, so it is done when the values folded have doubled, or sooner if growth
// so far, or what has been charged, could have used half of the room left.
type meter struct {
	on      bool
	bytes   int   // as last measured
	at      int64 // the values folded by then
	nextAt  int64
	charged int
}

// Charge says that accumulators may keep n bytes more.
func (t *Table) Charge(n int) { t.meter.charged += heapOverhead * n }

// Expect says that the value about to be put refers to n bytes.
func (t *Table) Expect(n int) {
	t.batchedBytes += n
	if t.batchedBytes > t.Memory/16 {
		t.Flush() // Large values must not pile up in the batch.
		t.batchedBytes = n
	}
}

func (m *meter) due(folded int64, memory int) bool {
	return folded > m.nextAt || m.charged > (memory-m.bytes)/2
}

func (t *Table) measure() bool {
	memory, total := t.freeMemory(), 0
	for i := range t.slots.len {
		if t.slots.key(i).second != 0 && total <= memory {
			total += heapOverhead * t.slots.references.Size(unsafe.Pointer(t.slots.key(i)), memory)
		}
	}
	if total > memory/4*3 {
		return t.drain()
	}
	m := &t.meter
	// Accumulators that have long been idle may start to grow, by a word a value.
	step := min(t.sinceDrain, int64(t.Memory/heapOverhead/8))
	if grown := total - m.bytes; grown > 0 {
		step = min(step, int64(float64(t.sinceDrain-m.at)*float64(memory-total)/2/float64(grown)))
	}
	*m = meter{on: true, bytes: total, at: t.sinceDrain, nextAt: t.sinceDrain + step}
	return true
}
