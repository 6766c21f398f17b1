package typed

import (
	"bytes"
	"cmp"
	"math"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/plan"
)

// A top stands before a sort's shuffle, of which only the first n records are wanted. It
// holds candidates in the order they came, and now and then drops all but the n least.
type top struct {
	n   int
	out *writer
	// own is the greatest of n keys that this worker has kept, so an equal one comes too late to count.
	// shared is the least such key of all workers, and an equal one may be earlier than that.
	own    []byte
	shared *atomic.Pointer[[]byte]
	// rank is that of the record in hand, and worstRank the least of those that were excluded.
	rank, worstRank uint64
	// screened says that a filter comes first, and counts the records.
	screened bool

	held  []candidate
	bytes []byte
	order []int32
	hold  budget.Hold
}

type candidate struct{ start, valueAt, end, groupLen, task int }

// newTop returns nil for a shuffle that keeps all its records.
func newTop(w *exec.Worker, op *plan.Op, out *writer) *top {
	if op.Top == 0 {
		return nil
	}
	t := &top{n: int(min(op.Top, math.MaxInt32)), hold: w.Hold(w.SinkMemory() / 4), out: out, shared: w.Threshold(op), worstRank: math.MaxUint64}
	w.AtExit(op, t.hold.Release)
	w.AtFinish(op, func() { t.thin(); t.release() })
	return t
}

// excludes reports whether n records are known to come before one with this key.
func (t *top) excludes(key []byte) bool {
	if !t.screened {
		t.out.counts.Taken++
	}
	shared := t.shared.Load()
	if shared != nil && bytes.Compare(key, *shared) > 0 || t.own != nil && bytes.Compare(key, t.own) >= 0 {
		t.worstRank = t.rank
		t.out.worker.Admit(len(key))
		return true
	}
	return false
}

// screen returns sink, behind a filter that drops most records by one word, before their keys are encoded.
func (t *top) screen(w *exec.Worker, op *plan.Op, order *Order, sink any) any {
	if t == nil {
		return sink
	}
	key := reflect.New(order.Type).Interface()
	cell := NewCell(key)
	rank := cell.keys.Ranker(cell.address)
	if rank == nil {
		return sink
	}
	t.screened = true
	w.AtShed(op, cell.variable.SetZero)
	return order.Filter(order.Bind(key, func() bool { t.rank = rank(); return t.rank <= t.worstRank }))(w, op, sink)
}

// add takes the record in the writer.
func (t *top) add(groupLen, task int) {
	const slack, overhead = 256, 48
	start := len(t.bytes)
	t.bytes = append(append(t.bytes, t.out.key...), t.out.value...)
	t.held = append(t.held, candidate{start, start + len(t.out.key), len(t.bytes), groupLen, task})
	t.out.worker.Admit(len(t.bytes) - start)
	size := func() int { return budget.OnHeap(len(t.bytes) + overhead*len(t.held)) }
	if len(t.held)-t.n >= t.n+slack || !t.hold.Fits(size()) {
		t.thin()
		if !t.hold.Fits(2 * size()) {
			t.release()
		}
	}
}

func (t *top) keyOf(i int32) []byte { return t.bytes[t.held[i].start:t.held[i].valueAt] }

// thin keeps the n least candidates, of equal ones the earliest.
func (t *top) thin() {
	if len(t.held) <= t.n {
		return
	}
	t.order = t.order[:0]
	for i := range t.held {
		t.order = append(t.order, int32(i))
	}
	slices.SortFunc(t.order, func(a, b int32) int { return cmp.Or(bytes.Compare(t.keyOf(a), t.keyOf(b)), cmp.Compare(a, b)) })
	t.tighten(t.keyOf(t.order[t.n-1]))
	slices.Sort(t.order[:t.n])
	end := 0
	for to, from := range t.order[:t.n] {
		c := t.held[from]
		shift := c.start - end
		end += copy(t.bytes[end:], t.bytes[c.start:c.end])
		t.held[to] = candidate{c.start - shift, c.valueAt - shift, end, c.groupLen, c.task}
	}
	t.held, t.bytes = t.held[:t.n], t.bytes[:end]
}

// tighten makes a key the threshold, unless it is too long to keep outside the budget.
func (t *top) tighten(key []byte) {
	const longest = 4 << 10
	if len(key) > longest {
		return
	}
	own := append([]byte{}, key...)
	t.own = own
	if shared := t.shared.Load(); shared == nil || bytes.Compare(own, *shared) < 0 {
		t.shared.Store(&own) // If a lesser key is lost in a race, more records pass, and no fewer.
	}
}

// release passes the candidates on to the shuffle.
func (t *top) release() {
	out := t.out
	for _, c := range t.held {
		out.key, out.value = append(out.key[:0], t.bytes[c.start:c.valueAt]...), append(out.value[:0], t.bytes[c.valueAt:c.end]...)
		out.add(c.groupLen, c.task)
	}
	t.held, t.bytes = t.held[:0], nil
}
