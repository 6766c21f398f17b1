// Package shorttext reads a short string as two words, with no branch on its
// length, which the processor would often guess wrong.
//
// It reaches past the string's end. That is sound because the bytes lie in the
// same page as the string's first, and those that are not its own are discarded.
package shorttext

import (
	"encoding/binary"
	"unsafe"
)

// Longest is the most bytes in a short string.
const Longest = 15

const smallestPage = 4096

// Masks keep the first n bytes of two little-endian words.
var Masks = func() (masks [Longest + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// Start returns the memory at the start of s, or nil if s is not short or that may not all be readable.
//
//go:nocheckptr
func Start(s string) *[16]byte {
	start := unsafe.Pointer(unsafe.StringData(s))
	if uint(len(s)-1) >= Longest || uintptr(start)%smallestPage > smallestPage-16 {
		return nil
	}
	return (*[16]byte)(start)
}

// Words returns the first n bytes of b, followed by zeros.
//
//go:norace
func Words(b *[16]byte, n int) (first, second uint64) {
	mask := &Masks[n&Longest]
	return binary.LittleEndian.Uint64(b[:8]) & mask[0], binary.LittleEndian.Uint64(b[8:]) & mask[1]
}
