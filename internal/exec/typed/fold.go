package typed

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"reflect"
	"strings"
	"unsafe"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/combine"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/clone"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/schema/codec"
)

// Folding says how one worker combines values before it sorts them.
type Folding struct {
	*Adder
	// Distinct each append a key by which values are sorted, given a pointer to the value.
	Distinct []func(dst []byte, value any) ([]byte, error)
	// Repeats says that it matters how many values have each such key.
	Repeats bool
}

// Where values are sorted, a group's first secondary byte is 0 for an
// accumulator, and i+1, followed by a value's key, for the ith of Distinct.
const accumulatorTag = 0

// allocationOverhead is what a copy costs beyond its bytes.
const allocationOverhead = 16

// copies reports whether values are copied before they are folded: so that an accumulator
// neither changes a shared value, nor keeps one that is refilled, nor keeps an input block alive.
// One that refers to strings alone can do no other harm, and copies those that it keeps.
func (f Folding) copies(value reflect.Type) bool {
	if _, only := footprint.ReferencesOf(f.accumulator).Strings(); only {
		return false
	}
	return f.adopts && footprint.Indirect(value) || clone.CanKeep(f.accumulator, value) || footprint.HoldsText(value) && footprint.HoldsText(f.accumulator)
}

// Folded returns a Shuffle of parent's records whose values are partial accumulators.
func Folded(label plan.Label, parent *plan.Node, newFolding func() Folding) *plan.Node {
	flow, folding := FlowOfNode(parent), newFolding()
	node := newShuffle(label, parent, func(w *exec.Worker, op *plan.Op, r *Record) any {
		f := &folder{Folding: newFolding(), worker: w, op: op, record: r, form: formOf(flow.key), spilled: flow.NewRecord().Key, cloner: clone.Cloner{Text: true}}
		return f.bind(folding.copies(flow.value))
	})
	node.Combines, node.Secondary, node.AccumulatorSize = true, len(folding.Distinct) > 0, int64(folding.accumulator.Size())
	node.Err = cmp.Or(CheckKey(flow.key), checkValue(folding.accumulator))
	return node
}

type folder struct {
	Folding
	worker       *exec.Worker
	op           *plan.Op
	out          *writer
	record       *Record
	form         keyForm
	spilled      *Cell // the key of the accumulator that is leaving
	accumulators *codec.Coder
	scratch      []byte
	cloner       clone.Cloner
	unmeasured   int // values to pass before the next is measured
}

// openTable returns a table that stops with the worker, and lasts as long.
func openTable(w *exec.Worker, op *plan.Op, rules combine.Rules) *combine.Table {
	rules.Stop, rules.Hold, rules.Admit = w.StopFlag(), w.Hold(rules.Memory), w.Admit
	table := combine.New(rules)
	w.AtShed(op, table.Shed)
	forget := context.AfterFunc(w.Context, table.Hurry)
	w.AtExit(op, func() { forget(); table.Close() })
	return table
}

func newTable(w *exec.Worker, op *plan.Op, rules combine.Rules) *combine.Table {
	rules.Never, rules.Workers, rules.Keys = w.Config().NoCombining, w.Workers(), w.Note(op)
	table := openTable(w, op, rules)
	w.AtTaskEnd(op, func() { table.Flush() })
	w.AtFinish(op, func() { table.Finish() })
	return table
}

func (f *folder) bind(copies bool) any {
	w, r, counts, memory := f.worker, f.record, f.worker.Counts(f.op), f.worker.SinkMemory()
	f.out = newWriter(w, f.op, memory/4)
	f.accumulators, _ = codec.Value(f.accumulator) // Folded has checked it.
	var addDistinct func(key []byte, groupLen int)
	memory = memory / 4 * 3
	if len(f.Distinct) > 0 {
		memory /= 2
		addDistinct = newKeySet(w, f.op, f.out, memory, f.Repeats)
	}
	table := newTable(w, f.op, combine.Rules{Accumulator: f.accumulator, ValueSize: r.Value.size, Fold: f.fold, Spill: f.spill, Panicked: f.panicked, Memory: memory})
	w.AtTaskEnd(f.op, func() { counts.Combined += table.Records; table.Records = 0 })
	w.AtFinish(f.op, f.out.seal)
	w.AtShed(f.op, r.Clear)

	if offsets, _ := footprint.ReferencesOf(f.accumulator).Strings(); offsets != nil && !copies {
		table.Fold = owningStrings(offsets, f.fold)
	}
	// A key whose encoding can fail is put last, under guard.
	putKey, guardsKey := keyPutter(f.out, table, r.Key, f.form), !r.Key.keys.Plain()
	if guardsKey {
		putKey = func() bool { return true }
	}
	*f.target = putTarget{table: table, form: f.form, key: r.Key.address, putKey: putKey}
	// A value that may be refilled cannot wait in a batch, unless it is copied.
	atOnce := !copies && clone.Mutable(r.Value.variable.Type())
	if !copies && !atOnce {
		f.target.weigh = f.weigher(table)
	}
	if !guardsKey && !copies && !atOnce && addDistinct == nil {
		if f.form != encodedKey && f.target.weigh == nil {
			return f.putRaw(table)
		}
		return f.put
	}
	put, value := r.Out(f.put), r.Value.variable.Addr().Interface()
	key := make([]byte, 0, 64)
	w.ShedBuffers(f.op, &key, &f.scratch)
	return r.Guard(w, f.op, func() (err error) {
		if guardsKey || addDistinct != nil {
			key, err = r.Key.AppendKey(key[:0])
		}
		if err == nil && copies {
			var size int
			size, err = f.copyValue()
			w.Admit(size)
			table.Expect(size + allocationOverhead)
		}
		if err != nil {
			return err
		}
		put()
		if guardsKey {
			table.Put(borrow(key))
		}
		if atOnce {
			table.Flush()
		}
		groupLen := len(key)
		for i, appendKey := range f.Distinct {
			key, err = appendKey(append(key[:groupLen], byte(i+1)), value)
			if err != nil {
				return err
			}
			addDistinct(key, groupLen)
		}
		if atOnce {
			size := f.sample(r.Value.variable)
			r.Value.variable.SetZero() // A worker that waits for memory must not keep a large value alive.
			w.Admit(size)
		}
		return nil
	})
}

// sample returns the size of one value in a few, and otherwise 0. That will do to have fewer workers make huge ones at once.
func (f *folder) sample(value reflect.Value) int {
	f.unmeasured--
	if f.unmeasured >= 0 {
		return 0
	}
	f.unmeasured = 15
	return footprint.AtLeast(value)
}

// weigher returns a function that tells the table how large each value is, if values can differ in that.
func (f *folder) weigher(table *combine.Table) func(unsafe.Pointer) {
	const negligible = 16 << 10
	t := f.record.Value.variable.Type()
	estimate := footprint.EstimatorOf(t)
	if estimate == nil {
		return nil
	}
	place := &f.worker.Place
	var previous int64
	return func(v unsafe.Pointer) {
		// A value may be cut from an input block, so a batch can keep alive all the input that it spans.
		size, span := estimate(v), int(min(max(place.Offset-previous, 0), math.MaxInt32))
		previous = place.Offset
		table.Expect(max(size, span))
		if size > negligible {
			f.worker.Admit(footprint.AtLeast(reflect.NewAt(t, v).Elem()))
		}
	}
}

// copyValue replaces the record's value by a deep copy, and returns its size.
func (f *folder) copyValue() (size int, err error) {
	value := f.record.Value
	if value.variable.Kind() == reflect.String {
		value.variable.SetString(strings.Clone(value.variable.String()))
		return value.variable.Len(), nil
	}
	if value.values != nil {
		f.scratch, err = value.appendValue(f.scratch[:0])
	}
	// What cannot be encoded is an error only if an accumulator keeps it.
	if value.values == nil || err != nil {
		return f.cloner.Detach(value.variable), nil
	}
	_, err = value.decodeValue(f.scratch)
	return 2 * len(f.scratch), err
}

func (f *folder) spill(raw []byte, accumulator unsafe.Pointer) bool {
	out := f.out
	var err error
	if f.form == encodedKey {
		out.key = append(out.key[:0], raw...)
	} else {
		f.spilled.setRaw(f.form, raw)
		out.key, err = f.spilled.AppendKey(out.key[:0])
	}
	groupLen := len(out.key)
	if len(f.Distinct) > 0 {
		out.key = append(out.key, accumulatorTag)
	}
	if err == nil {
		out.value, err = f.accumulators.Append(out.value[:0], mem.AddressAt(accumulator))
	}
	if err != nil {
		return f.worker.FailRecord(f.op, f.blame(raw), err)
	}
	out.add(groupLen, 0)
	return f.worker.Live()
}

func (f *folder) panicked(raw []byte, recovered any) {
	f.worker.Panicked(f.op, recovered, f.blame(raw))
}

// blame names the key alone: folding lags behind reading, so the worker's place is a later record's.
func (f *folder) blame(raw []byte) string {
	if f.form == encodedKey {
		_, _ = f.spilled.decodeKey(raw) // At worst the message has a zero key.
	} else {
		f.spilled.setRaw(f.form, bytes.Clone(raw))
	}
	f.worker.Place = exec.Place{}
	return f.spilled.Text()
}

// newKeySet returns a function that writes keys, most repeats left out, so that no set of them is ever held whole.
// With counts, a key's value says how many repeats it stands for too, unless that is none.
func newKeySet(w *exec.Worker, op *plan.Op, out *writer, memory int, counts bool) func(key []byte, groupLen int) {
	// An accumulator is the group's length, followed by the count if there is one.
	count := func(accumulator unsafe.Pointer) *uint64 { return &(*[2]uint64)(accumulator)[1] }
	var groupLens [combine.BatchSize]int
	table := newTable(w, op, combine.Rules{
		Accumulator: lo.Ternary(counts, reflect.TypeFor[[2]uint64](), reflect.TypeFor[uint64]()),
		Fold: func(b *combine.Batch) {
			for ; b.Done < b.Len; b.Done++ {
				accumulator := b.Accumulator(b.Done)
				*(*int)(accumulator) = groupLens[b.Done]
				if counts {
					*count(accumulator)++
				}
			}
		},
		Spill: func(key []byte, accumulator unsafe.Pointer) bool {
			out.key, out.value = append(out.key[:0], key...), out.value[:0]
			if counts && *count(accumulator) > 1 {
				out.value = binary.AppendUvarint(out.value, *count(accumulator)-1)
			}
			out.add(*(*int)(accumulator), 0)
			return w.Live()
		},
		Panicked: func(_ []byte, recovered any) { w.Panicked(op, recovered, "") },
		Memory:   memory,
	})
	return func(key []byte, groupLen int) {
		groupLens[table.Batched] = groupLen
		table.Put(borrow(key))
	}
}
