package combine

import (
	"cmp"
	"math/bits"
	"runtime/metrics"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/budget"
)

// A meter follows the memory that accumulators refer to. Measuring visits them all, so it is done only when
// they might have outgrown their room. How they grew before says nothing of that. What the process has allocated does.
type meter struct {
	on    bool
	bytes int // as last measured
	// first is bytes as first measured since the table was empty.
	first int
	// allocated is what the process had allocated by then.
	allocated int64
	// seen is what it had allocated at the last look, and stride how many values may pass without one.
	seen   int64
	stride int
}

func (m *meter) reset() {
	if m.on {
		m.bytes, m.first, m.allocated = 0, 0, allocated()
	}
}

// foldWhileThereIsRoom drains the table, and leaves the rest of the batch, if accumulators outgrow it.
// It looks after each new key, and after fewer values the faster the heap grows.
func (t *Table) foldWhileThereIsRoom() {
	const jump = 512 << 10
	m := &t.meter
	for b, n := &t.batch, t.batch.Len; b.Done < n; {
		b.Len = min(n, b.Done+min(m.stride+1, 1+bits.TrailingZeros64(b.New>>b.Done)))
		t.Fold(b)
		now := allocated()
		m.stride, m.seen = lo.Ternary(now-m.seen > jump, 0, min(2*m.stride+1, BatchSize/2-1)), now
		if t.mayBeOvergrown() && !t.measure() {
			for unfolded := b.New >> b.Done << b.Done; unfolded != 0; unfolded &= unfolded - 1 {
				t.slots.keyAt(b.Offsets[bits.TrailingZeros64(unfolded)]).second = 0
			}
			if !t.drain() {
				b.Done = n
			}
			return
		}
	}
}

// mayBeOvergrown reports whether the workers' tables may have used half of their room, or what they have reserved.
func (t *Table) mayBeOvergrown() bool {
	room := max(int(t.Hold.Size())-t.held(), min(t.Memory, budget.Least)/4, t.Memory>>10)
	return budget.OnHeap(t.meter.seen-t.meter.allocated) > int64(max(t.Workers, 1))*int64(room/2)
}

// largestLone is the most that a table's one accumulator may take beyond the table's limit, if the budget has room.
const largestLone = 64 << 20

// measure reports whether the accumulators fit, with room to grow, which it reserves.
func (t *Table) measure() bool {
	t.meter.bytes = 0
	free, total := t.Memory-t.held(), 0
	limit := lo.Ternary(t.used == 1, max(free, largestLone), free)
	for i := 0; i < t.slots.len && total <= limit; i++ {
		if t.slots.key(i).second != 0 {
			total += budget.OnHeap(t.slots.references.Size(unsafe.Pointer(t.slots.key(i)), limit))
		}
	}
	// What measuring has allocated is no growth. If it counted, each measurement could call for the next.
	t.meter.bytes, t.meter.first, t.meter.allocated = total, cmp.Or(t.meter.first, total), allocated()
	// A lone accumulator that starts too large, and does not grow, would only be made again for each batch.
	if t.used == 1 && total > free/4*3 && total <= min(t.meter.first, limit) {
		return t.Hold.Try(int64(t.held()))
	}
	// Room in step with the table's size keeps the cost of measuring in step with that of allocating.
	const ample = 8
	return total <= free/4*3 && (t.reserve(int(min(int64(free-total), ample*int64(t.held())))) || t.reserve(total/3))
}

var (
	processStart                   = time.Now()
	allocatedBytes, allocatedAsked atomic.Int64
)

// allocated returns the bytes that the process has allocated on the heap. Asking the runtime takes a lock, so all tables share a recent answer.
func allocated() int64 {
	const recent = 50 * time.Microsecond
	now, asked := time.Since(processStart), allocatedAsked.Load()
	if now-time.Duration(asked) > recent && allocatedAsked.CompareAndSwap(asked, int64(now)) {
		samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(samples)
		allocatedBytes.Store(int64(samples[0].Value.Uint64()))
	}
	return allocatedBytes.Load()
}
