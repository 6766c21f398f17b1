// Package offheap holds the engine's large buffers outside the Go heap. The
// collector lets the heap grow to twice its live size, so buffers on it would
// double the memory that a budget costs.
//
// This is sound because such memory holds no Go pointers, has one owner who
// frees it, and is copied from before anything is handed to user code.
package offheap

import (
	"sync/atomic"
	"unsafe"

	"github.com/thence/thence/internal/mem/budget"
)

// Below this size a mapping costs more than it saves, and Go's heap packs objects well.
const smallest = 32 << 10

// HugePage is the usual size of one.
const HugePage = 2 << 20

var inUse atomic.Int64

// InUse returns the bytes that have been allocated and not freed. No other leak check sees them.
func InUse() int64 { return inUse.Load() }

// Alloc returns n zero bytes, which the caller must Free.
// Pages cost nothing until they are touched.
func Alloc(n int) []byte {
	inUse.Add(int64(n))
	if n < smallest {
		return make([]byte, n)
	}
	return mapPages(n)
}

// Cost is what an allocation takes of the budget. A small one is on the Go heap.
func Cost(n int64) int64 {
	if n < smallest {
		return budget.OnHeap(n)
	}
	return n
}

// AllocWhole is Alloc for memory that will all be used. Small pages are faulted in at one go, which is cheaper.
func AllocWhole(n int) []byte {
	b := Alloc(n)
	if n >= 4*HugePage { // Only its ends can be small pages.
		populate(b[:-uintptr(unsafe.Pointer(&b[0]))%HugePage])
		populate(b[WholePages(b):])
	} else if n >= smallest {
		populate(b)
	}
	return b
}

// Free releases what Alloc returned, at any length, or does nothing to nil.
func Free(b []byte) {
	inUse.Add(-int64(cap(b)))
	if cap(b) >= smallest {
		unmapPages(b[:cap(b)])
	}
}

// Grow returns b's bytes in a new allocation of the given capacity, and frees b.
func Grow(b []byte, capacity int) []byte {
	grown := Alloc(capacity)[:len(b)]
	copy(grown, b)
	Free(b)
	return grown
}

// WholePages returns how much of the start of an allocation can be discarded without splitting a huge page.
func WholePages(start []byte) int {
	end := uintptr(unsafe.Pointer(unsafe.SliceData(start))) + uintptr(len(start))
	if !discards {
		return 0
	}
	return max(0, len(start)-int(end%HugePage))
}

// As views b, which must be aligned for T, as values of a type without pointers.
func As[T any](b []byte) []T {
	var zero T
	n := len(b) / int(unsafe.Sizeof(zero))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

// PreferHugePages advises that n bytes at p, which may be on the Go heap, will be used all over.
func PreferHugePages(p unsafe.Pointer, n int) {
	skip := int(-uintptr(p) % HugePage)
	if n-skip >= HugePage {
		adviseHugePages(unsafe.Slice((*byte)(p), n)[skip:][:(n-skip)/HugePage*HugePage])
	}
}

// Prefetch starts to load size bytes at each offset from base: all of them, or at least the first and the last.
func Prefetch[T any](base *T, offsets []int, size int) {
	if len(offsets) > 0 {
		prefetch(unsafe.Pointer(base), &offsets[0], len(offsets), size-1)
	}
}

// Stride is how often a loop calls PrefetchAhead.
const Stride = 8

// PrefetchAhead is Prefetch for a loop that has reached the ith offset. It keeps
// a few loads ahead, since a processor drops prefetches that come all at once.
func PrefetchAhead[T any](base *T, offsets []int, i, size int) {
	Prefetch(base, offsets[min(i+min(i, Stride), len(offsets)):min(i+2*Stride, len(offsets))], size)
}
