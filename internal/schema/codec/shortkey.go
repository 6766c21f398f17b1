package codec

import (
	"math/bits"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/shorttext"
)

// ShortKey returns the n bytes that a key's Append would add, as two little-endian words,
// which are built in registers. It gives up, with n past [shorttext.Longest], on all but
// a short key of integers, bools and strings that need no escape.
func (c *Coder) ShortKey(a mem.Address) (first, second uint64, n int) {
	const givenUp = shorttext.Longest + 1
	ops := c.program.ops
	for i := range ops {
		var low, high uint64
		field, size := a.Plus(ops[i].offset), 1
		switch kind := ops[i].scalar; kind {
		case scalarString:
			s := *mem.At[string](field)
			if s == "" {
				break
			}
			start := shorttext.Start(s)
			if start == nil {
				return 0, 0, givenUp
			}
			low, high = shorttext.Words(start, len(s))
			if needsEscape(low, high, len(s)) {
				return 0, 0, givenUp
			}
			size += len(s)
		case scalarInt16, scalarInt32, scalarInt64:
			v := field.Signed(kind.size())
			low, high, size = magnitudeWords(uint64(v^v>>63), uint64(v>>63))
		case scalarUint16, scalarUint32, scalarUint64:
			low, high, size = magnitudeWords(field.Unsigned(kind.size()), 0)
		case scalarInt8:
			low = uint64(*mem.At[byte](field) ^ 0x80)
		case scalarUint8, scalarBool:
			low = uint64(*mem.At[byte](field))
		default:
			return 0, 0, givenUp
		}
		if shift := uint(8*n) & 63; n < 8 {
			first, second = first|low<<shift, high<<shift|low>>1>>(63-shift)
		} else {
			second |= low << shift
		}
		n += size
	}
	return first, second, n
}

// magnitudeWords is appendMagnitude, into two little-endian words.
func magnitudeWords(v, invert uint64) (low, high uint64, size int) {
	if v < smallLimit {
		return (zeroByte + v ^ invert) & 0xff, 0, 1
	}
	n := (bits.Len64(v) + 7) >> 3
	digits := bits.ReverseBytes64((v ^ invert) << (uint(64-8*n) & 63))
	return (uint64(lengthBase+n)^invert)&0xff | digits<<8, digits >> 56, 1 + n
}
