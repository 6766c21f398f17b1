// Package scan looks at text many bytes at a time, for the formats that parse it.
package scan

import (
	"math/bits"
	"slices"
	"unsafe"
)

// A Set of bytes is four of them, which may repeat, and all that are at most UpTo, which is ASCII.
type Set struct {
	Bytes [4]byte
	UpTo  byte
}

// Marks has a bit for each byte of a text that is in a set, and one for the text's end.
type Marks []byte

// Mark returns the marks of a text, in m's memory if that is enough.
func (m Marks) Mark(text string, set *Set) Marks {
	const room = 16 // for a word to be read at the end
	m = slices.Grow(m[:0], len(text)/8+room)[:len(text)/8+room]
	clear(m[len(m)-room:])
	if !markByVectors(m, text, set) {
		markByWords(m, text, set)
	}
	m[len(text)/8] |= 1 << (len(text) % 8)
	return m
}

// From returns the marks of the next 57 to 64 bytes, the first in the lowest bit.
func (m Marks) From(at int) uint64 {
	_ = m[uint(at)/8+7]
	return load(unsafe.SliceData(m), int(uint(at)/8)) >> (at & 7)
}

// Next returns the first marked index from at on, which must not be past the text's end.
func (m Marks) Next(at int) int {
	for ; ; at += 56 {
		if found := m.From(at); found != 0 {
			return at + bits.TrailingZeros64(found)
		}
	}
}

func markByWords(m Marks, text string, set *Set) {
	const low7 = 0x7f * Ones
	for at := 0; at < len(text); at += 8 {
		word, size := Word(text, at), min(len(text)-at, 8)
		// Each term has the high bit of the bytes that its test leaves out.
		others := word&low7 + (0x7f-uint64(set.UpTo))*Ones | word
		for _, b := range set.Bytes {
			differs := word ^ uint64(b)*Ones
			others &= differs&low7 + low7 | differs
		}
		m[at/8] = byte(^others&Highs*0x0002040810204081>>56) & (1<<size - 1)
	}
}
