package task

import (
	"iter"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/thence/thence/internal/mem/shorttext"
)

// Words yields the words of text, split at white space exactly as by
// [strings.FieldsSeq], only faster. They are substrings of text.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			spaces, n := findSpaces(rest)
			if n == 0 {
				rest = nextField(rest, yield)
				continue
			}
			// A bit is set where a word starts, and another just past its end.
			for edges := spaces ^ (spaces<<1 | 1); edges != 0; {
				start := bits.TrailingZeros64(edges)
				edges &= edges - 1
				end := bits.TrailingZeros64(edges)
				edges &= edges - 1
				if !yield(rest[start:end]) {
					return
				}
			}
			rest = rest[n:]
		}
	}
}

// findSpaces looks at the first n bytes of s, which are whole words and spaces,
// and sets a bit for each that is a space, and for all from n on. It looks at
// none if the first word is long, or meets a space that is not ASCII.
func findSpaces(s string) (spaces uint64, n int) {
	n = min(len(s), 63)
	spaces, wide, ok := shorttext.Spaces(s)
	if !ok {
		spaces, wide = markSpaces(s)
	}
	for wide &= 1<<n - 1; wide != 0; wide &= wide - 1 {
		if i := bits.TrailingZeros64(wide); s[i] >= 0xc2 && startsWideSpace(s[i:]) {
			n = i
			break
		}
	}
	if n < len(s) {
		n = bits.Len64(spaces & (1<<n - 1))
	}
	return spaces | ^uint64(0)<<n, n
}

// markSpaces is [shorttext.Spaces], eight bytes at a time.
func markSpaces(s string) (spaces, wide uint64) {
	for i := 0; i < min(len(s), 64); i += 8 {
		var b uint64
		switch {
		case i+8 <= len(s):
			b = eightBytes(s[i:])
		case len(s) >= 8:
			b = eightBytes(s[len(s)-8:]) >> (8 * (i + 8 - len(s)) & 63)
		default:
			for j := len(s) - 1; j >= 0; j-- {
				b = b<<8 | uint64(s[j])
			}
		}
		spaces, wide = spaces|highBits(asciiSpaces(b))<<(i&56), wide|highBits(b)<<(i&56)
	}
	return spaces, wide
}

const highs = 0x8080808080808080

// highBits gathers the high bit of each of eight bytes.
func highBits(b uint64) uint64 { return (b & highs) * 0x0002040810204081 >> 56 }

func eightBytes(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// asciiSpaces sets the high bit of each of eight bytes that is a space or from tab to CR.
func asciiSpaces(b uint64) uint64 {
	const ones = 0x0101010101010101
	low := b &^ highs
	control := (low + (0x80-'\t')*ones) &^ (low + (0x80-'\r'-1)*ones)
	blank := ^((low ^ ' '*ones) + 0x7f*ones)
	return (control | blank) &^ b
}

// startsWideSpace reports whether s starts with a space that is not ASCII.
func startsWideSpace(s string) bool {
	if c := s[0]; c != 0xc2 && (c < 0xe1 || c > 0xe3) {
		return false
	}
	r, _ := utf8.DecodeRuneInString(s)
	return unicode.IsSpace(r)
}

// nextField yields the first word of s the slow way, and returns what follows it, or nothing to stop.
func nextField(s string, yield func(string) bool) (rest string) {
	s = strings.TrimLeftFunc(s, unicode.IsSpace)
	end := strings.IndexFunc(s, unicode.IsSpace)
	if end < 0 {
		end = len(s)
	}
	if end == 0 || !yield(s[:end]) {
		return ""
	}
	return s[end:]
}
