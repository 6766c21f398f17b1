package codec

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/shorttext"
)

// A string key is its bytes and a terminator. The bytes 0 and 1 are written as
// the escape followed by 1 and 2, which keeps the order.
const (
	terminator = 0x00
	escape     = 0x01
)

// From this length on, a vector search for each of a few bytes beats one pass a word at a time.
const vectorFrom = 40

const eachByte = 0x0101010101010101

// bytesBelow is non-zero if a byte of w is less than limit, which is at most
// 128. Its lowest set bit lies in the first such byte.
func bytesBelow(w uint64, limit byte) uint64 {
	return (w - eachByte*uint64(limit)) &^ w & (eachByte * 0x80)
}

// hasByteBelow reads b a word at a time; the last read overlaps the one before.
func hasByteBelow(b []byte, limit byte) bool {
	n := len(b)
	switch {
	case n >= 8:
		found := bytesBelow(binary.LittleEndian.Uint64(b[n-8:]), limit)
		for ; len(b) > 8; b = b[8:] {
			found |= bytesBelow(binary.LittleEndian.Uint64(b), limit)
		}
		return found != 0
	case n >= 4:
		return bytesBelow(uint64(binary.LittleEndian.Uint32(b))<<32|uint64(binary.LittleEndian.Uint32(b[n-4:])), limit) != 0
	default:
		return n > 0 && min(b[0], b[n/2], b[n-1]) < limit
	}
}

// needsEscape looks at a short string of n bytes.
func needsEscape(first, second uint64, n int) bool {
	mask := &shorttext.Masks[n&shorttext.Longest]
	return bytesBelow(first|^mask[0], escape+1)|bytesBelow(second|^mask[1], escape+1) != 0
}

func appendEscaped(dst, b []byte) []byte {
	if start, n := shorttext.Start(mem.StringOf(b)), len(dst); start != nil && cap(dst)-n >= 16 {
		first, second := shorttext.Words(start, len(b))
		if !needsEscape(first, second, len(b)) {
			// The zeros after the string begin with its terminator.
			room := dst[n : n+16]
			binary.LittleEndian.PutUint64(room, first)
			binary.LittleEndian.PutUint64(room[8:], second)
			return dst[:n+len(b)+1]
		}
	}
	if len(b) > vectorFrom && plainPrefix(b) == len(b) || len(b) <= vectorFrom && !hasByteBelow(b, escape+1) {
		return append(append(dst, b...), terminator)
	}
	for _, c := range b {
		if c <= escape {
			dst = append(dst, escape, c+1)
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, terminator)
}

// unescape returns a copy of the string at the front of src and the bytes
// taken, or 0 for damaged input.
func (d *decoder) unescape(src []byte) (b []byte, n int) {
	if d.invert == 0 {
		if end := plainPrefix(src); end < len(src) && src[end] == terminator {
			return d.clone(src[:end]), end + 1
		}
	}
	end := bytes.IndexByte(src, terminator^d.invert)
	if end < 0 {
		return nil, 0
	}
	b = d.fresh(end)[:0]
	for i := 0; i < end; i++ {
		c := src[i] ^ d.invert
		if c == escape {
			i++
			c = (src[i] ^ d.invert) - 1
			if c > escape {
				return nil, 0
			}
		}
		b = append(b, c)
	}
	return b[:len(b):len(b)], end + 1
}

// plainPrefix counts the bytes before the first terminator or escape.
func plainPrefix(src []byte) int {
	if hasVectorScan && len(src) > vectorFrom {
		return firstBelow(src, escape+1)
	}
	i := 0
	for ; i+8 <= len(src); i += 8 {
		if i == 16 && len(src) > vectorFrom {
			rest := src[i:]
			for _, special := range [...]byte{terminator, escape} {
				if at := bytes.IndexByte(rest, special); at >= 0 {
					rest = rest[:at]
				}
			}
			return i + len(rest)
		}
		if found := bytesBelow(binary.LittleEndian.Uint64(src[i:]), escape+1); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(src) && src[i] > escape {
		i++
	}
	return i
}

func invertBytes(b []byte) {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, ^binary.LittleEndian.Uint64(b))
	}
	for i := range b {
		b[i] = ^b[i]
	}
}
