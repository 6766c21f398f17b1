package typed

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A Merger merges the accumulator that Part points at into the one that Into points at.
type Merger struct {
	Into, Part any
	Merge      func()
}

// NewMerger returns the merger, for one goroutine, of a function.
//
//go:noinline
func NewMerger[A any](merge func(A, A) A) *Merger {
	into, part := new(A), new(A)
	return &Merger{into, part, func() { *into = merge(*into, *part) }}
}

// Folded returns a function that merges the current group's accumulators, in the one shuffle, into merger.Into. It then
// gives visit each key of the ith of [Folding.Distinct], in order, with the number of its values. It reports whether it succeeded.
func (g *Groups) Folded(merger Merger, visit func(i int, key []byte, n int64)) func() bool {
	merger, ready := merger.unboxed()
	merged := g.merged(0, merger, visit)
	return func() bool {
		ready()
		return merged()
	}
}

// merged returns a function that merges the current group's accumulators in the ith shuffle,
// which has the key, and reports whether it succeeded. A panic is the fault of that shuffle's step.
func (g *Groups) merged(i int, merger Merger, visit func(i int, key []byte, n int64)) func() bool {
	reader, into, part := g.readers[i], NewCell(merger.Into), NewCell(merger.Part)
	var tagged []byte
	visitRest := func() {
		for more := true; more && g.worker.Live(); {
			r, n := reader.Record(), int64(0)
			tagged = append(tagged[:0], r.Key[r.GroupLen:]...)
			for ; more && bytes.Equal(r.Key[r.GroupLen:], tagged); r = reader.Record() {
				repeats, _ := binary.Uvarint(r.Value)
				n += 1 + int64(repeats)
				more = reader.NextInGroup()
			}
			visit(int(tagged[0]-1), tagged[1:], n)
		}
	}
	merge := func() bool {
		for target, more := into, true; more; more = reader.NextInGroup() {
			r := reader.Record()
			if len(r.Key) > r.GroupLen && r.Key[r.GroupLen] != accumulatorTag {
				visitRest()
				return g.check(reader) && g.worker.Live()
			}
			if _, err := target.decodeValue(r.Value); err != nil {
				return g.worker.FailRecord(g.op, g.key.Text(), err)
			}
			if target == part {
				merger.Merge()
			}
			target = part
		}
		return g.check(reader)
	}
	return func() bool {
		returned := false
		defer func() {
			if !returned {
				g.worker.Panicked(g.op.In[i], recover(), g.key.Text())
			}
		}()
		ok := merge()
		returned = true
		return ok
	}
}

// Combined returns the source that gives each key of a combiner's shuffle, with its one value.
func Combined(in *plan.Node, newMerger func() Merger) *plan.Node {
	flow := FlowOfNode(in)
	node := Node(plan.Gather, in.Label, flow, func(w *exec.Worker, op *plan.Op, next any) any {
		r, merger := flow.NewRecord(), newMerger()
		groups := NewGroups(w, op, r.Key.variable.Addr().Interface())
		merged, result, pass := groups.merged(0, merger, nil), NewCell(merger.Into), r.Out(next)
		indirect := footprint.Indirect(flow.value)
		return groups.Each(func() {
			switch {
			case !merged():
				return
			case indirect:
				r.Value.variable.Set(result.variable)
			default:
				copy(r.Value.address.Bytes(result.size), result.address.Bytes(result.size))
			}
			pass()
		})
	}, in)
	node.Keys = plan.Unique
	return node
}

// Values returns a function that gives the current group's values in the ith
// shuffle. With newMerger, the shuffle is a combiner's, and they are merged into one.
func Values[V any](g *Groups, i int, newMerger func() Merger) func() iter.Seq[V] {
	if newMerger != nil {
		merger := newMerger()
		merged, result := g.merged(i, merger, nil), merger.Into.(*V)
		return func() iter.Seq[V] {
			ok := g.Has(i) && merged()
			v := *result
			return func(yield func(V) bool) { _ = ok && yield(v) }
		}
	}
	value := new(V)
	reader, cell := g.readers[i], NewCell(value)
	return func() iter.Seq[V] {
		serial := g.serial
		return func(yield func(V) bool) { g.eachValue(reader, cell, serial, func() bool { return yield(*value) }) }
	}
}

// AsGroups returns the func(K, V) bool that gives a reducer each record as a key's only value.
func AsGroups[K, V any](w *exec.Worker, op *plan.Op, reducer func(K, iter.Seq[V])) any {
	serial := 0
	return func(k K, v V) bool {
		own := serial
		defer func() {
			if serial == own {
				serial++
				w.Panicked(op, recover(), NewCell(new(k)).Text())
			}
		}()
		reducer(k, func(yield func(V) bool) {
			if serial != own {
				panic(errStale)
			}
			yield(v)
		})
		serial++
		return w.Live()
	}
}

var errStale = errors.New("a key's values were ranged over after its reducer had finished; collect those that must be kept")

func (g *Groups) eachValue(reader *shuffle.Reader, value *Cell, serial uint64, yield func() bool) {
	if g.serial != serial {
		panic(errStale)
	}
	reader.Values(func(encoded []byte) bool {
		value.clear()
		if _, err := value.values.Decode(encoded, value.address); err != nil {
			return g.worker.FailRecord(g.op, g.key.Text(), err)
		}
		if !yield() {
			return false
		}
		if g.serial != serial {
			panic(errStale)
		}
		return g.worker.Live()
	})
	g.check(reader)
}
