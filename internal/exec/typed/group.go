package typed

import (
	"bytes"
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/thence/thence/internal/exec/combine"
	"github.com/thence/thence/internal/shuffle"
)

// A grouper gathers each key's values into packs, in a hash table, so that a shuffle sorts
// a record for every pack, not for every value. It starts when records turn out not to be
// in order, and ends for good when keys prove too many or a value too long.
type grouper struct {
	out    *writer
	record *Record
	memory int

	// ordered counts the first records, while they are in order, and previous is the last one's key.
	ordered  int
	previous []byte

	table    *combine.Table
	putKey   func() bool
	form     keyForm
	spilled  *Cell // the key of the pack that is leaving
	packSize int
	values   [combine.BatchSize]shortValue
	// streaks counts the values whose key is not that of the one before, and keys those whose key was not in the table.
	streaks, keys, fullPacks int64
	ended                    bool
}

// A shortValue's bytes have room for whatever a codec writes past the end of the longest.
type shortValue struct {
	bytes [60]byte
	len   int32
}

const (
	leastGroupingMemory = 128 << 10
	// After so many records in order, the rest are taken to be.
	orderedEnough = 4096
	// Fewer streaks than this say little about the number of keys.
	streaksToJudge = 1 << 15
	// With more keys than this, all as likely, a table costs more than it saves.
	mostKeys = 600_000
)

// grouping returns the function that adds the record in r to out: through a grouper if it can be grouped, and otherwise by addAlone.
func grouping(out *writer, r *Record, addAlone func() bool) func() bool {
	w, memory := out.worker, out.worker.SinkMemory()
	if !r.Key.keys.Plain() || !r.Value.values.Plain() || memory < leastGroupingMemory || w.Config().NoCombining {
		return addAlone
	}
	g := &grouper{out: out, record: r, memory: memory}
	w.AtFinish(out.op, g.end)
	w.ShedBuffers(out.op, &g.previous)
	// So all of a batch's values are of the task in hand.
	w.AtTaskEnd(out.op, func() { _ = g.table != nil && g.table.Flush() })
	coder, address := r.Value.values, r.Value.address
	return func() bool {
		if g.table == nil && (g.ended || !g.start()) {
			return addAlone()
		}
		value := &g.values[g.table.Batched%combine.BatchSize]
		encoded, _ := coder.Append(value.bytes[:0], address)
		if len(encoded) > shuffle.LongestPacked || g.ended {
			g.end()
			return addAlone()
		}
		value.len = int32(len(encoded))
		return g.putKey()
	}
}

// start makes the table, if the record is out of order.
func (g *grouper) start() bool {
	out, r := g.out, g.record
	out.key, _ = r.Key.AppendKey(out.key[:0])
	out.value, _ = r.Value.appendValue(out.value[:0])
	g.ended = g.ordered == orderedEnough || len(out.value) > shuffle.LongestPacked
	if g.ended || bytes.Compare(g.previous, out.key) <= 0 {
		g.ordered, g.previous = g.ordered+1, append(g.previous[:0], out.key...)
		return false
	}
	// With its key, a pack fills one cache line or two.
	g.packSize = 48
	if len(out.value) > 4 {
		g.packSize = 112
	}
	key := r.Key.variable.Type()
	g.form, g.spilled = formOf(key), NewCell(reflect.New(key).Interface())
	out.buffer.SetLimit(g.memory / 4)
	g.table = openTable(out.worker, out.op, combine.Rules{
		Accumulator: reflect.ArrayOf(g.packSize, reflect.TypeFor[byte]()), Fold: g.fold, Spill: g.spill,
		Panicked: func(_ []byte, recovered any) { out.worker.Panicked(out.op, recovered, "") },
		Memory:   g.memory / 4 * 3,
	})
	g.putKey = keyPutter(out, g.table, r.Key, g.form)
	return true
}

func (g *grouper) fold(b *combine.Batch) {
	previous, size, streaks, task := -1, 0, uint(0), g.out.worker.Task.Index
	for i := uint(b.Done); i < uint(b.Len); i++ {
		offset := b.Offsets[i%combine.BatchSize]
		pack := shuffle.Pack(unsafe.Slice((*byte)(unsafe.Add(b.Base, offset)), g.packSize))
		value := &g.values[i%combine.BatchSize]
		for !pack.Add(task, value.bytes[:value.len]) {
			g.empty(int(i), pack)
		}
		// Outside the table a key may have several packs, and none may overtake another.
		if b.Bypasses {
			g.empty(int(i), pack)
		}
		previous, size, streaks = offset, size+int(value.len), streaks+min(uint(offset^previous), 1)
	}
	g.streaks += int64(streaks)
	g.out.counts.Records += int64(b.Len - b.Done)
	g.out.counts.Bytes += int64(size)
	g.keys += int64(bits.OnesCount64(b.New << (combine.BatchSize - b.Len) >> (combine.BatchSize - b.Len + b.Done)))
	b.Done = b.Len
	g.ended = g.ended || !g.pays()
}

// empty spills the pack of the batch's ith key.
func (g *grouper) empty(i int, pack shuffle.Pack) {
	g.spill(g.table.BatchedKey(i), unsafe.Pointer(&pack[0]))
	clear(pack)
	g.fullPacks++
}

func (g *grouper) pays() bool {
	// Drawing n times from m keys finds about nm/(m+n/2) of them, until most have been found.
	n := g.streaks
	return n < streaksToJudge || g.keys+g.fullPacks <= max(n*mostKeys/(mostKeys+n/2), n/5*2)
}

func (g *grouper) spill(raw []byte, accumulator unsafe.Pointer) bool {
	out, pack := g.out, shuffle.Pack(unsafe.Slice((*byte)(accumulator), g.packSize))
	if pack.Len() == 0 {
		return true
	}
	if g.form != encodedKey {
		g.spilled.setRaw(g.form, raw)
		out.key, _ = g.spilled.AppendKey(out.key[:0])
		raw = out.key
	}
	out.counts.Bytes += int64(pack.Len() * len(raw))
	if err := out.buffer.AddPack(raw, pack); err != nil {
		return out.worker.Fail(out.op, err)
	}
	return out.worker.Live()
}

// end empties the table into the shuffle, and gives its memory back to the buffer.
func (g *grouper) end() {
	if g.table != nil {
		g.table.Finish()
		g.out.buffer.SetLimit(g.memory)
	}
	g.table, g.ended = nil, true
}
