package scan

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Ones and Highs have the lowest and the highest bit of each byte.
const (
	Ones  = 0x0101010101010101
	Highs = 0x8080808080808080
)

// Word returns the eight bytes at text[at:], the first lowest, with zeros for those past the end.
func Word(text string, at int) (word uint64) {
	if at >= 0 && at <= len(text)-8 {
		return load(unsafe.StringData(text), at)
	}
	for i := len(text) - 1; i >= at; i-- {
		word = word<<8 | uint64(text[i])
	}
	return word
}

// WholeWord is [Word] where all eight bytes exist.
func WholeWord(text string, at int) uint64 {
	_, _ = text[at], text[at+7]
	return load(unsafe.StringData(text), at)
}

// load is for a caller that has checked the bounds, which slicing would do again at thrice the cost.
func load(text *byte, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(text), at))[:])
}

// DigitValues turns each digit of a word into its value, and any other byte into more than 9.
func DigitValues(word uint64) uint64 { return word ^ '0'*Ones }

// NonDigits sets the high bit of the first value that is more than 9, and perhaps of later ones.
func NonDigits(values uint64) uint64 { return (values + (0x80-10)*Ones | values) & Highs }

// Join returns the number that eight digits' values spell, of which the lowest is the most significant.
func Join(values uint64) uint64 {
	values = values * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	values = values * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return values * (10000<<32 + 1) >> 32
}

// LeadingDigits counts the digits that a word starts with.
func LeadingDigits(word uint64) int { return bits.TrailingZeros64(NonDigits(DigitValues(word))) >> 3 }

var powersOfTen = [...]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// Digits reads the digits at text[at:], up to 16 of them, and returns where it stopped.
func Digits(text string, at int) (value uint64, end int) {
	for range 2 {
		word := Word(text, at)
		n := LeadingDigits(word)
		value, at = value*powersOfTen[n]+Join(DigitValues(word)<<(64-8*n)), at+n
		if n < 8 {
			break
		}
	}
	return value, at
}
