package combine

import (
	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/budget"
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
		return budget.OnHeap(size)
	}
	return size
}

// mostSlots leaves memory for long keys, and for what accumulators refer to.
func (t *Table) mostSlots() int {
	share := t.Memory / 8 * 7
	if t.meter.on || len(t.long) > t.Memory/64 {
		share = t.Memory / 2
	}
	return max(share/t.slotSize(), 2*int(t.batchLimit))
}

func (t *Table) fewestSlots() int {
	return min(1024, t.mostSlots(), max(128<<10/t.slotSize(), 2*int(t.batchLimit)))
}

// held is the memory that the table has now.
func (t *Table) held() int { return t.slots.len*t.slotSize() + cap(t.long) + t.meter.bytes }

// reserve reports whether the table may have n bytes more.
func (t *Table) reserve(n int) bool { return t.held()+n <= t.Memory && t.Hold.Try(int64(t.held()+n)) }

// giveWay shrinks an empty table if the budget is overdrawn.
func (t *Table) giveWay() {
	t.Hold.Force(int64(t.held()))
	if !t.Hold.Try(t.Hold.Size()) {
		offheap.Free(t.long)
		t.long = nil
		t.resize(max(t.slots.len/2, t.fewestSlots()))
	}
}

// Shed folds the batch, and frees what a key has made outgrow the table's memory. It does nothing to a closed table.
func (t *Table) Shed() {
	if t.slots.len == 0 || t.Batched > 0 && !t.Flush() {
		return
	}
	if cap(t.batchedLong) > t.Memory/4 {
		t.batchedLong = nil
	}
	if cap(t.long) > t.Memory && t.drain() {
		offheap.Free(t.long)
		t.long = nil
		t.Hold.Force(int64(t.held()))
	}
}

// makeRoom grows or drains the table so that a batch of n fits. It reports whether to go on.
func (t *Table) makeRoom(n int) bool {
	if t.direct && t.strayed {
		if !t.reserve(t.slots.len*t.slotSize()) && !t.drain() {
			return false
		}
		t.resize(t.slots.len)
	}
	if t.used+n > t.growAt && !t.growSlots() {
		return false
	}
	return len(t.long)+len(t.batchedLong) <= cap(t.long) || t.growLong()
}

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
	case want <= t.slots.len || !t.Hold.Try(int64(max(want*size, t.held()))):
		t.bypassIfKeysAreNew()
		return t.drain()
	case !t.reserve(want * size):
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
	t.Hold.Force(int64(t.held() + (old.len+n)*t.slotSize()))
	defer func() { t.Hold.Force(int64(t.held())) }()
	t.slots, t.prefetched = newSlots(t.slotType, n), 0
	// A table is kept emptier, which shortens its probes, while growing is possible and cheap.
	t.growAt = n / 2
	if n >= t.mostSlots() {
		t.growAt = n / 4 * 3
	} else if n > keysToJudge*2 {
		t.growAt = n / 3 * 2
	}
	// With a power of two, one test of a batch's bits tells whether any of it has strayed.
	t.direct = t.used > 0 && !t.strayed && n&(n-1) == 0 && old.allBelow(n)
	t.strayed = false
	for i := range old.filled(true) {
		at := old.key(i).home(t.seed, n)
		if t.direct {
			at = int(old.key(i).number())
		}
		for t.slots.key(at).second != 0 {
			at++
			if at == n {
				at = 0
			}
		}
		t.slots.copyFrom(at, &old, i)
	}
}

func (t *Table) growLong() bool {
	want := min(4*(len(t.long)+len(t.batchedLong)), cap(t.long)+t.Memory-t.held())
	granted := func() bool { return t.Hold.Try(int64(t.held() + max(want-cap(t.long), 0))) }
	if want < 2*len(t.long)+len(t.batchedLong) || !granted() {
		if t.used > BatchSize {
			t.bypassIfKeysAreNew()
		}
		if !t.drain() {
			return false
		}
		want = max(lo.Ternary(granted(), want, 0), len(t.batchedLong))
	}
	if want > cap(t.long) {
		t.long = offheap.Grow(t.long, want)
	}
	t.Hold.Force(int64(t.held()))
	return true
}

// Expect says that the value about to be put refers to n bytes.
func (t *Table) Expect(n int) {
	t.batchedBytes += n
	if t.batchedBytes > t.Memory/16 {
		t.Flush() // Large values must not pile up in the batch.
		t.batchedBytes = n
	}
}
