package typed

import (
	"reflect"
	"unsafe"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/mem/clone"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// Held keeps what one call emits until it is known to have succeeded. A reducer
// may emit any number of records, so all but the first go to a store of their
// own, which spills. Only records that cannot be encoded all stay in memory.
type Held[K, V any] struct {
	first    []heldRecord[K, V]
	overflow *overflow
	next     func(K, V) bool
	// offer reports whether the overflow has taken a record.
	offer func(K, V) bool
	// guessed is what the first records refer to, by estimate, which is nil if that is nothing.
	guessed  int
	estimate footprint.Estimator
	// cloner is nil if records cannot be refilled.
	cloner *clone.Cloner
}

type heldRecord[K, V any] struct {
	key   K
	value V
}

// NewHeld returns an empty Held that lasts as long as the worker.
func NewHeld[K, V any](w *exec.Worker, op *plan.Op, next func(K, V) bool) *Held[K, V] {
	o := newOverflow(w, op, next)
	t := reflect.TypeFor[heldRecord[K, V]]()
	h := &Held[K, V]{overflow: o, next: next, estimate: footprint.EstimatorOf(t), offer: o.record.In(o.take).(func(K, V) bool)}
	if clone.Mutable(t) {
		h.cloner = new(clone.Cloner)
	}
	return h
}

// Add holds a record.
func (h *Held[K, V]) Add(k K, v V) {
	const unmeasured = 16 // Most calls emit few records, and measuring is slow.
	if n := len(h.first); n > 0 && n < unmeasured && h.estimate != nil && h.guessed <= h.overflow.memory {
		h.guessed += h.estimate(unsafe.Pointer(&h.first[n-1]))
	}
	if len(h.first) < unmeasured && h.guessed <= h.overflow.memory || !h.offer(k, v) {
		h.first = append(h.first, heldRecord[K, V]{k, v})
		if h.cloner != nil {
			h.cloner.Detach(reflect.ValueOf(&h.first[len(h.first)-1]).Elem())
		}
	}
}

// End passes the records on, in order, or drops them.
func (h *Held[K, V]) End(pass bool) {
	for _, r := range h.first {
		pass = pass && h.overflow.worker.Live() && h.next(r.key, r.value)
	}
	clear(h.first)
	h.first, h.guessed = h.first[:0], 0
	h.overflow.end(pass)
}

type overflow struct {
	worker       *exec.Worker
	op           *plan.Op
	record       *Record
	next         func() bool
	size, memory int
	encodable    bool
	hold         budget.Hold

	store      *shuffle.Store
	buffer     *shuffle.Buffer
	stored     int64
	key, value []byte
}

func newOverflow(w *exec.Worker, op *plan.Op, next any) *overflow {
	flow := FlowOfNode(op.Node)
	h := &overflow{worker: w, op: op, record: flow.NewRecord(), memory: w.SinkMemory() / 16, encodable: flow.Check() == nil}
	h.next = h.record.Out(next)
	h.hold = w.Hold(h.memory)
	w.AtExit(op, func() { h.end(false); h.hold.Release() })
	return h
}

// take stores the record, or counts it and leaves it to be kept in memory.
func (h *overflow) take() bool {
	if !h.worker.Live() {
		return true
	}
	if h.store == nil && h.hold.Fits(h.size) || !h.encodable {
		h.size += budget.OnHeap(h.record.Key.footprint(h.memory) + h.record.Value.footprint(h.memory))
		return false
	}
	if h.store == nil {
		h.store = h.worker.NewStore()
		h.buffer = h.store.NewBuffer(h.memory, h.worker.StopFlag())
	}
	h.key = exec.AppendBufferKey(h.key[:0], 0, h.stored)
	h.stored++
	var err error
	h.value, err = h.record.Append(h.value[:0])
	h.worker.Admit(len(h.value))
	if err != nil {
		h.worker.FailRecord(h.op, h.record.text(), err)
	} else if err := h.buffer.Add(h.key, len(h.key), 0, h.value); err != nil {
		h.worker.Fail(h.op, err)
	}
	return true
}

func (h *overflow) end(pass bool) {
	h.size = 0
	if h.store == nil {
		return
	}
	if pass && h.worker.Live() {
		if err := h.passOn(); err != nil {
			h.worker.Fail(h.op, err)
		}
	}
	h.buffer.Close()
	h.store.Close()
	h.store, h.buffer, h.stored = nil, nil, 0
}

func (h *overflow) passOn() error {
	if err := h.buffer.Seal(); err != nil {
		return err
	}
	h.buffer.Close()
	if err := h.store.Compact(h.memory, 1, h.worker.StopFlag()); err != nil {
		return err
	}
	reader := h.store.NewReader(h.memory, h.worker.StopFlag())
	defer reader.Close()
	for reader.Seek(shuffle.Range{}); reader.Record() != nil; reader.Next() {
		if _, err := h.record.Decode(reader.Record().Value); err != nil || !h.next() {
			return err
		}
	}
	return reader.Err()
}
