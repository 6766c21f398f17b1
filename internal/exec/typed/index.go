package typed

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema/codec"
)

// An index holds the keys of a shuffle, and perhaps its values, still encoded.
// All workers fill it, each from its own ranges of keys, and later all read it.
//
// Its parts take a key's word: an integer key itself, and the hash of any other.
type index struct {
	seed maphash.Seed
	// low and span bound integer keys: a word less low is at most span.
	low, span uint64
	integers  bool

	// filter has a bit for each integer from low on, if it is exact, and is otherwise a Bloom filter.
	filter []uint64
	exact  bool

	// direct has a place for each integer from low on. Failing that, slots are an open-addressed
	// table. Each holds the offset of a group, and a slot has more of the hash above that.
	// The top bit of an offset is set once the key has been matched.
	direct []uint32
	slots  []uint64
	// groups are, for each key: the key, unless direct has it; each value behind its length
	// plus valueBase; and groupEnd. Workers take them a chunk at a time.
	groups []byte
	taken  atomic.Int64
	chunk  int
}

const (
	groupEnd = iota
	// groupGoesOn comes before the offset of the rest of a group.
	groupGoesOn
	valueBase

	offsetBits = 40
	directMark = 1 << 31
	slotMark   = 1 << (offsetBits - 1)
	// linkRoom is what a chunk keeps free for either mark.
	linkRoom = 1 + 8
)

func spread(word uint64) uint64 {
	high, low := bits.Mul64(word^0x2545F4914F6CDD1D, 0x9E3779B97F4A7C15)
	return high ^ low
}

func within(hash uint64, n int) int {
	i, _ := bits.Mul64(hash, uint64(n))
	return int(i)
}

// filterBits returns the filter's word for a key, and the key's bits in it.
func (x *index) filterBits(word uint64) (*uint64, uint64) {
	if x.exact {
		return &x.filter[(word-x.low)/64], 1 << ((word - x.low) % 64)
	}
	hash := spread(word)
	return &x.filter[within(hash, len(x.filter))], 1<<(hash%64) | 1<<(hash>>6%64) | 1<<(hash>>12%64)
}

// mayHave is true of every key that the index has, and of few others.
func (x *index) mayHave(word uint64) bool {
	if word-x.low > x.span {
		return false
	}
	if x.filter == nil {
		return true
	}
	found, wanted := x.filterBits(word)
	return *found&wanted == wanted
}

// table returns the start of direct or slots, and home the offset there at which a key is first looked for.
func (x *index) table() *byte {
	return lo.Ternary(x.direct != nil, (*byte)(unsafe.Pointer(unsafe.SliceData(x.direct))), (*byte)(unsafe.Pointer(unsafe.SliceData(x.slots))))
}

func (x *index) home(word uint64) int {
	if x.direct != nil {
		return 4 * int(word-x.low)
	}
	return 8 * within(spread(word), len(x.slots))
}

// candidate returns the offset of the first group, from a slot on, that may be the key's, or 0. It also returns the slot to go on from.
func (x *index) candidate(word uint64, home int) (group, next int) {
	if x.direct != nil {
		return int(atomic.LoadUint32(&x.direct[home/4]) % directMark), home + 4
	}
	tag := spread(word) << offsetBits
	for i := home / 8; ; i++ {
		if i == len(x.slots) {
			i = 0
		}
		if slot := atomic.LoadUint64(&x.slots[i]); slot == 0 || (slot^tag)>>offsetBits == 0 {
			return int(slot % slotMark), 8 * (i + 1)
		}
	}
}

// valuesOf returns the offset of a key's first value, or 0, given what candidate returned, and the end of
// its slot. The key is encoded, unless it is an integer.
func (x *index) valuesOf(word uint64, key []byte, group, next int) (values, slotEnd int) {
	for ; group != 0 && x.direct == nil; group, next = x.candidate(word, next) {
		if x.integers && binary.LittleEndian.Uint64(x.groups[group:]) == word {
			return group + 8, next
		}
		if !x.integers && bytes.HasPrefix(x.groups[group:], key) {
			return group + len(key), next
		}
	}
	return group, next
}

// mark notes that a slot's key has been matched, and reports whether no worker had done so.
func (x *index) mark(slotEnd int) bool {
	if x.direct != nil {
		slot := &x.direct[slotEnd/4-1]
		return atomic.LoadUint32(slot)&directMark == 0 && atomic.OrUint32(slot, directMark)&directMark == 0
	}
	slot := &x.slots[slotEnd/8-1]
	return atomic.LoadUint64(slot)&slotMark == 0 && atomic.OrUint64(slot, slotMark)&slotMark == 0
}

// valueAt returns the value at an offset and the offset after it, which is 0 at the group's end.
func (x *index) valueAt(at int) (value []byte, next int) {
	if x.groups[at] == groupGoesOn {
		at = int(binary.LittleEndian.Uint64(x.groups[at+1:]))
	}
	size, n := uint64(x.groups[at]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(x.groups[at:])
	}
	next = at + n + int(size) - valueBase
	return x.groups[at+n : next], lo.Ternary(x.groups[next] == groupEnd, 0, next)
}

// keyWord returns the function that reads the word of an integer key, or nil for any other key.
func keyWord(key *Cell) func() uint64 {
	t, at := key.variable.Type(), key.address
	switch size := t.Size(); {
	case !codec.ExactKey(t) || t.Kind() < reflect.Int || t.Kind() > reflect.Uintptr:
		return nil
	case t.Kind() <= reflect.Int64:
		return func() uint64 { return uint64(at.Signed(size)) }
	default:
		return func() uint64 { return at.Unsigned(size) }
	}
}
