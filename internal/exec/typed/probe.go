package typed

import (
	"hash/maphash"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/clone"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/mem/offheap"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/schema/codec"
)

// batchSize is how many keys are looked up together, so that their cache misses overlap.
const batchSize = 64

// mostWeight bounds the bytes of a batch's records, and of what they refer to.
const mostWeight = 64 << 10

// A Pairing is the typed part of a join.
type Pairing struct {
	// Bind returns a function that passes to next what the join's function makes of three variables.
	Bind   func(key, left, right, next any) func(hasLeft, hasRight bool) bool
	Barred Bar
	// Feeders are the [Feeder] of each input that can be streamed.
	Feeders [2]func(*Probe) any
	Inputs  [2]*Flow
	Keeps   [2]bool
	// Tests is [plan.Join.Tests]. The join passes on each left record once: if it has a match, or with Keeps if it has none.
	Tests bool
}

// A Bar returns a function that reports whether the key, where that points, must not match, or nil if every key may.
type Bar func(w *exec.Worker, op *plan.Op, key any) func() bool

// A Probe takes one worker's records past an index.
type Probe struct {
	*index
	worker *exec.Worker
	op     *plan.Op
	record *Record
	// word reads an integer key, which is at wide if it is a word as it is.
	word   func() uint64
	wide   *uint64
	counts *exec.OpProgress
	// unmatched handles a record whose key the index lacks, and is nil if that is dropped.
	// found handles any other: it is given the offset of the first value and the end of the slot, if there is a table.
	unmatched func() bool
	found     func(values, slotEnd int) bool
	// merges is set for a join that must look as if it merged. It has canonical keys, and no places.
	merges, reshapesKey bool
	// The filter rests while it drops next to nothing.
	tested, dropped int

	// The records that wait are in the feeder's arrays, from which load takes one. last is the greatest index.
	load          func(i int)
	waiting, last int
	weigh         footprint.Estimator
	weight        int
	// firstOffset is the first waiting record's place in the input.
	firstOffset   int64
	arrays        [2]any
	words         [batchSize]uint64
	keys          []byte
	keyEnds       [batchSize + 1]int
	homes, starts [batchSize]int
}

// Feeder returns the func(K, V) bool that feeds a probe.
//
//go:noinline
func Feeder[K, V any](p *Probe) any {
	key, value := mem.At[K](p.record.Key.address), mem.At[V](p.record.Value.address)
	keys, values := make([]K, p.last+1), make([]V, p.last+1)
	p.arrays = [2]any{keys, values}
	p.load = func(i int) { *key, *value = keys[i], values[i] }
	return func(k K, v V) bool {
		*key = k
		if p.integers && p.drops(0) {
			return p.worker.Live()
		}
		*value = v
		if p.last > 0 {
			keys[p.waiting], values[p.waiting] = k, v
		}
		return p.add()
	}
}

func newProbe(w *exec.Worker, op *plan.Op, flow *Flow) *Probe {
	p := &Probe{index: w.SideOf(op).(*index), worker: w, op: op, record: flow.NewRecord(), counts: w.Counts(op)}
	p.word = keyWord(p.record.Key)
	w.AtShed(op, func() {
		p.record.Clear()
		if p.waiting == 0 {
			p.keys = nil
		}
	})
	if p.word != nil && p.record.Key.size == 8 {
		p.wide = mem.At[uint64](p.record.Key.address)
	}
	return p
}

// drops notes the word of the record's key, which it is given unless that is an integer, and reports whether its record is done with.
func (p *Probe) drops(word uint64) bool {
	const trial, rest = 1 << 10, 1 << 15
	if p.integers && p.wide != nil {
		word = *p.wide
	} else if p.integers {
		word = p.word()
	}
	p.words[p.waiting] = word
	p.counts.Taken++
	p.tested++
	if p.tested == trial {
		p.tested, p.dropped = lo.Ternary(p.dropped < trial/8 && p.groups != nil, -rest, 0), 0
	}
	switch bit := word - p.low; {
	case p.unmatched != nil:
		return false
	case bit > p.span:
	case p.tested < 0 || p.filter == nil:
		return false
	case p.exact && p.filter[bit/64]>>(bit%64)&1 != 0, !p.exact && p.mayHave(word):
		return false
	}
	p.dropped++
	return true
}

// add takes the record that is in the cells, and in the arrays if it may wait.
func (p *Probe) add() bool {
	if !p.integers && !p.encodeKey() {
		return p.worker.Live()
	}
	p.waiting++
	if p.weigh != nil {
		p.weight += p.weigh(p.record.Value.variable.Addr().UnsafePointer())
	}
	if p.waiting == 1 {
		p.firstOffset = p.worker.Place.Offset
	}
	// A record may be cut from an input block, so those that wait can keep alive all the input that they span.
	if p.waiting > p.last || p.weight > mostWeight || p.worker.Place.Offset-p.firstOffset > mostWeight {
		p.flush()
	}
	return p.worker.Live()
}

// encodeKey reports whether the record is still wanted.
func (p *Probe) encodeKey() (wanted bool) {
	returned := false
	defer func() {
		if !returned {
			p.worker.Panicked(p.op, recover(), p.record.text())
		}
	}()
	start := p.keyEnds[p.waiting]
	keys, err := p.record.Key.AppendKey(p.keys[:start])
	returned = true
	if err != nil {
		return p.worker.FailRecord(p.op, p.record.text(), err)
	}
	p.keys, p.keyEnds[p.waiting+1], p.weight = keys, len(keys), p.weight+len(keys)-start
	return !p.drops(maphash.Bytes(p.seed, keys[start:]))
}

func (p *Probe) flush() {
	w, n := p.worker, p.waiting
	p.waiting, p.weight = 0, 0
	if p.groups != nil {
		for i, word := range p.words[:n] {
			p.homes[i] = p.home(lo.Ternary(word-p.low <= p.span, word, p.low))
		}
		for i, word := range p.words[:n] {
			if n > 1 && i%offheap.Stride == 0 {
				offheap.PrefetchAhead(p.table(), p.homes[:n], i, 1)
			}
			p.starts[i], p.homes[i] = p.candidate(word, p.homes[i])
		}
	}
	place, returned := w.Place, false
	if p.merges {
		w.Place = exec.Place{}
	}
	defer func() {
		if !returned {
			w.Panicked(p.op, recover(), lo.Ternary(p.merges, p.record.Key.Text, p.record.text)())
		}
	}()
	for i := 0; i < n && w.Live(); i++ {
		if n > 1 && i%offheap.Stride == 0 {
			offheap.PrefetchAhead(&p.groups[0], p.starts[:n], i, 32)
		}
		p.match(i)
	}
	returned = true
	if p.merges {
		w.Place = place
	}
	if n <= p.last { // Shorter batches would not overwrite what a longer one left.
		reflect.ValueOf(p.arrays[0]).Clear()
		reflect.ValueOf(p.arrays[1]).Clear()
	}
}

func (p *Probe) match(i int) {
	if p.last > 0 {
		p.load(i)
	}
	word, key, values, slotEnd := p.words[i], p.keys[p.keyEnds[i]:p.keyEnds[i+1]], 1, 0
	if word-p.low > p.span || p.groups == nil && p.unmatched != nil && !p.mayHave(word) {
		values = 0
	} else if p.groups != nil {
		values, slotEnd = p.valuesOf(word, key, p.starts[i], p.homes[i])
	}
	if p.reshapesKey {
		if _, err := p.record.Key.decodeKey(key); err != nil {
			p.worker.Fail(p.op, err)
			return
		}
	}
	if values != 0 {
		p.found(values, slotEnd)
	} else if p.unmatched != nil {
		p.unmatched()
	}
}

// Filter returns a Step that drops the records of the ith input whose keys its side lacks.
func (j Pairing) Filter(label plan.Label, i int) *plan.Node {
	node := Node(plan.Step, label, j.Inputs[i], func(w *exec.Worker, op *plan.Op, next any) any {
		p := newProbe(w, op, j.Inputs[i])
		pass := p.record.Out(next)
		p.found = func(_, _ int) bool { return pass() }
		return j.Feeders[i](p)
	})
	node.CountsTaken, node.Streams = true, i
	return node
}

// Probe returns a Step that joins the records of the ith input with its side.
// With merges, it stands for a join that shuffles, and passes its results on in any order.
func (j Pairing) Probe(label plan.Label, results *Flow, i int, merges bool) *plan.Node {
	node := Node(plan.Step, label, results, j.probe(i, merges))
	node.Stateless, node.CountsTaken, node.Probes, node.Streams = true, true, true, i
	return node
}

func (j Pairing) probe(i int, merges bool) Binder {
	return func(w *exec.Worker, op *plan.Op, next any) any {
		flow := j.Inputs[i]
		p, other := newProbe(w, op, flow), j.Inputs[1-i].NewRecord().Value
		key, pointers := p.record.Key.pointer(), [2]any{}
		pointers[i], pointers[1-i] = p.record.Value.pointer(), other.pointer()
		w.AtShed(op, other.variable.SetZero)
		pair, barred := j.Bind(key, pointers[0], pointers[1], next), j.Barred(w, op, key)
		if j.Keeps[i] {
			p.unmatched = func() bool { other.variable.SetZero(); return pair(i == 0, i == 1) }
		}
		streamed, held := &p.counts.Matched[i], &p.counts.Matched[1-i]
		tests, holdsCounts, anti := j.Tests, j.Tests && i == 0, j.Keeps[0]
		p.found = func(at, slotEnd int) bool {
			if barred != nil && barred() {
				return w.Live() && (p.unmatched == nil || p.unmatched())
			}
			*streamed++
			first := p.mark(slotEnd)
			switch {
			case holdsCounts && first:
				count, _ := p.valueAt(at)
				if _, err := other.decodeValue(count); err != nil {
					return w.FailRecord(op, p.record.Key.Text(), err)
				}
				*held += other.variable.Int()
				fallthrough
			case holdsCounts:
				return anti || pair(true, true)
			case tests && !first:
				return true // Whichever worker first met the key has passed on its left records.
			}
			for at != 0 {
				var value []byte
				value, at = p.valueAt(at)
				if first {
					*held++
				}
				other.clear()
				if _, err := other.values.Decode(value, other.address); err != nil {
					return w.FailRecord(op, p.record.Key.Text(), err)
				}
				if !pair(true, true) {
					return false
				}
			}
			return true
		}
		p.merges, p.reshapesKey = merges, merges && !codec.ExactKey(flow.key)
		const cached = 256 << 10
		switch {
		case p.groups == nil:
			shuffle := p.record.Out(w.Overflow(op))
			p.found = func(_, _ int) bool { *streamed++; return shuffle() }
		case merges && p.taken.Load() > cached && !clone.Mutable(flow.key) && !clone.Mutable(flow.value):
			fitting := mostWeight / (1 + p.record.Key.size + p.record.Value.size)
			p.last, p.weigh = min(batchSize-1, fitting), footprint.EstimatorOf(flow.value)
			w.AtDrain(op, p.flush)
		}
		return j.Feeders[i](p)
	}
}

// Offer returns what the Gather of a join offers to rewrites. Its inputs with a merger are combiners' shuffles.
func (j Pairing) Offer(gather *plan.Node, newMergers [2]func() Merger) *plan.Join {
	label := gather.Label
	return &plan.Join{
		Keeps:  j.Keeps,
		Tests:  j.Tests,
		Index:  func(i int, values bool) *plan.Node { return Index(label, j.Inputs[i], values) },
		Filter: func(i int) *plan.Node { return j.Filter(label, i) },
		Probe:  func(i int) *plan.Node { return j.Probe(label, FlowOfNode(gather), i, true) },
		Combined: func(i int) (read, write *plan.Node) {
			read = Combined(gather.Parents[i], newMergers[i])
			return read, ByKey(label, read)
		},
	}
}
