package typed

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/mem/offheap"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A lookup is a broadcast side: a ByKey shuffle's records, still encoded, that all workers read.
type lookup struct {
	// groups are, for each key: its bytes, each value behind its length plus one, and a zero.
	groups []byte
	// slots are an open-addressed table of offsets in groups, plus one.
	slots []uint64
	seed  maphash.Seed
}

func lookupMemory(stats shuffle.Stats) (slots, groups int64) {
	// A stored record has three bytes of header or more, and here it has fewer.
	return 8 * (2*stats.Records + 1), stats.Bytes
}

// Broadcast returns a Side that loads a ByKey shuffle for [Matches].
func Broadcast(label plan.Label, small *plan.Node) *plan.Node {
	return &plan.Node{Kind: plan.Side, Label: label, Parents: []*plan.Node{small}, Flow: small.Flow, Impl: exec.Impl{
		Reserve: func(stats shuffle.Stats) int64 {
			slots, groups := lookupMemory(stats)
			return slots + groups
		},
		Bind: func(w *exec.Worker, op *plan.Op, _ any) any {
			slots, groups := lookupMemory(w.StoreStats(op.In[0]))
			memory := offheap.Alloc(int(slots + groups))
			l := &lookup{slots: offheap.As[uint64](memory[:slots]), groups: memory[slots:slots], seed: maphash.MakeSeed()}
			w.SetSide(op, l, func() { offheap.Free(memory) })
			return eachRecord(w, op, l.add)
		},
	}}
}

// slot returns the slot that has the key, or the free one where it belongs.
func (l *lookup) slot(key []byte) *uint64 {
	i, _ := bits.Mul64(maphash.Bytes(l.seed, key), uint64(len(l.slots)))
	for l.slots[i] != 0 && !bytes.HasPrefix(l.groups[l.slots[i]-1:], key) {
		i++
		if i == uint64(len(l.slots)) {
			i = 0
		}
	}
	return &l.slots[i]
}

// add takes records in key order, so a key that is known is the last group's.
func (l *lookup) add(r *shuffle.Record) bool {
	key := r.Key[:r.GroupLen]
	if slot := l.slot(key); *slot == 0 {
		*slot = uint64(len(l.groups) + 1)
		l.groups = append(l.groups, key...)
	} else {
		l.groups = l.groups[:len(l.groups)-1]
	}
	l.groups = append(append(binary.AppendUvarint(l.groups, uint64(len(r.Value)+1)), r.Value...), 0)
	return true
}

// Matches returns a function that looks up the variable that key points at in op's
// Broadcast side. It puts each match where value points and calls yield, until
// that returns false, and reports whether there was any. If barred is not nil, it
// is asked about each key that is found, and can leave it unmatched.
func Matches(w *exec.Worker, op *plan.Op, key, value any, barred, yield func() bool) func() bool {
	side, _ := w.Side(op, op.Needs[0])
	l, keyCell, valueCell := side.(*lookup), NewCell(key), NewCell(value)
	var encoded []byte
	return func() (found bool) {
		var err error
		encoded, err = keyCell.AppendKey(encoded[:0])
		if err != nil {
			return !w.FailRecord(op, keyCell.Text(), err)
		}
		start := *l.slot(encoded)
		if start == 0 {
			return false
		}
		if barred != nil && barred() {
			return !w.Live()
		}
		for rest := l.groups[int(start)-1+len(encoded):]; rest[0] != 0; {
			size, n := binary.Uvarint(rest)
			if _, err := valueCell.decodeValue(rest[n:]); err != nil {
				return !w.FailRecord(op, keyCell.Text(), err)
			}
			if !yield() {
				break
			}
			rest = rest[n+int(size)-1:]
		}
		return true
	}
}
