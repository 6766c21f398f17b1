package combine

import (
	"iter"
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/mem/offheap"
)

// slots is an array of keys, each followed by an accumulator of a type that is
// known only at run time. This is sound because every access is within the
// array and as the type that lies there, and because accumulators with pointers
// are in a real slice, and are moved and cleared only through it.
type slots struct {
	base        unsafe.Pointer
	len, stride int
	memory      []byte        // if the accumulators have no pointers
	slice       reflect.Value // if they have
	references  footprint.References
}

const keySize = int(unsafe.Sizeof(key{}))

func slotType(accumulator reflect.Type) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "Key", Type: reflect.TypeFor[key]()}, {Name: "Accumulator", Type: accumulator}})
}

func newSlots(slot reflect.Type, n int) slots {
	s := slots{len: n, stride: int(slot.Size())}
	if footprint.Indirect(slot) {
		s.slice = reflect.MakeSlice(reflect.SliceOf(slot), n, n)
		s.base, s.references = s.slice.UnsafePointer(), footprint.ReferencesOf(slot)
		offheap.PreferHugePages(s.base, n*s.stride)
	} else {
		s.memory = offheap.AllocWhole(n * s.stride)
		s.base = unsafe.Pointer(unsafe.SliceData(s.memory))
	}
	return s
}

func (s *slots) free() {
	offheap.Free(s.memory)
	*s = slots{}
}

func (s *slots) key(i int) *key { return s.keyAt(i * s.stride) }

func (s *slots) keyAt(offset int) *key { return (*key)(unsafe.Add(s.base, offset)) }

func (s *slots) accumulator(i int) unsafe.Pointer { return unsafe.Add(s.base, i*s.stride+keySize) }

// filled yields the index of each slot that has a key. With last, the slots are not read again, and give back their pages on the way.
func (s *slots) filled(last bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		for start, discarded := 0, 0; start < s.len; start += 64 {
			// The scan comes in bursts, which the processor does not foresee.
			offheap.Prefetch(s.key(0), []int{min(start+64, s.len-1) * s.stride}, 64*min(s.stride, 32))
			// Whether a slot is filled is as good as random, so a branch would often be guessed wrong.
			var found uint64
			for i := min(start+64, s.len) - 1; i >= start; i-- {
				second := s.key(i).second
				found = found<<1 | (second|-second)>>63
			}
			for ; found != 0; found &= found - 1 {
				if !yield(start + bits.TrailingZeros64(found)) {
					return
				}
			}
			if last && len(s.memory) > offheap.HugePage {
				if whole := offheap.WholePages(s.memory[:start*s.stride]); whole > discarded {
					offheap.Discard(s.memory[discarded:whole])
					discarded = whole
				}
			}
		}
	}
}

// allBelow reports whether every key's number is less than n.
func (s *slots) allBelow(n int) bool {
	for i := range s.filled(false) {
		if s.key(i).number() >= uint64(n) {
			return false
		}
	}
	return true
}

// copyFrom fills a free slot.
func (s *slots) copyFrom(i int, from *slots, j int) {
	source := unsafe.Pointer(from.key(j))
	if !s.references.AreNil(source) {
		s.slice.Index(i).Set(from.slice.Index(j))
		return
	}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(s.key(i))), s.stride), unsafe.Slice((*byte)(source), s.stride))
}

func (s *slots) clear() {
	if s.memory != nil {
		clear(s.memory)
	} else {
		s.slice.Clear()
	}
}

// A Batch says where the accumulators for a batch of values are.
type Batch struct {
	// Done is how many values have been folded, and Len where to stop.
	Len, Done int
	// New has a bit set for each value that is its key's first.
	New uint64
	// Bypasses says that the accumulators will be spilled at once.
	Bypasses bool
	// The ith value's accumulator, a zero value if its key is new, is at Offsets[i] from Base.
	Base    unsafe.Pointer
	Offsets [BatchSize]int
}

// Accumulator returns where the ith value's accumulator is.
func (b *Batch) Accumulator(i int) unsafe.Pointer { return unsafe.Add(b.Base, b.Offsets[i]) }
