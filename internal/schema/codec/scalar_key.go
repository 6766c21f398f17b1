package codec

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/thence/thence/internal/mem"
)

func appendKeyScalar(dst []byte, kind scalar, a mem.Address) []byte {
	switch kind {
	case scalarString:
		return appendEscaped(dst, mem.BytesOf(*mem.At[string](a)))
	case scalarBytes:
		return appendEscaped(dst, *mem.At[[]byte](a))
	case scalarInt64:
		return appendOrderedInt(dst, *mem.At[int64](a))
	case scalarInt16, scalarInt32:
		return appendOrderedInt(dst, a.Signed(kind.size()))
	case scalarUint16, scalarUint32, scalarUint64:
		return appendMagnitude(dst, a.Unsigned(kind.size()), 0)
	case scalarFloat64:
		f := *mem.At[float64](a)
		return binary.BigEndian.AppendUint64(dst, orderFloat(f, math.Float64bits(f)))
	case scalarFloat32:
		f := *mem.At[float32](a)
		return binary.BigEndian.AppendUint32(dst, uint32(orderFloat(float64(f), uint64(math.Float32bits(f))<<32)>>32))
	case scalarInt8:
		return append(dst, *mem.At[byte](a)^0x80)
	default:
		return append(dst, *mem.At[byte](a))
	}
}

// keyScalar decodes into a and returns the bytes taken, or 0 for damaged input.
func (d *decoder) keyScalar(src []byte, kind scalar, a mem.Address) int {
	if len(src) == 0 {
		return 0
	}
	switch kind {
	case scalarString:
		b, n := d.unescape(src)
		*mem.At[string](a) = mem.StringOf(b)
		return n
	case scalarBytes:
		b, n := d.unescape(src)
		if len(b) > 0 {
			*mem.At[[]byte](a) = b
		}
		return n
	case scalarInt16, scalarInt32, scalarInt64:
		if v, n := d.orderedInt(src); storeInt(kind, a, v) {
			return n
		}
	case scalarUint16, scalarUint32, scalarUint64:
		if v, n := readMagnitude(src, d.invertWord()); storeUint(kind, a, v) {
			return n
		}
	case scalarFloat64:
		if len(src) >= 8 {
			*mem.At[uint64](a) = unorderFloat(binary.BigEndian.Uint64(src) ^ d.invertWord())
			return 8
		}
	case scalarFloat32:
		if len(src) >= 4 {
			*mem.At[uint32](a) = uint32(unorderFloat(uint64(binary.BigEndian.Uint32(src))<<32^d.invertWord()) >> 32)
			return 4
		}
	case scalarInt8:
		*mem.At[byte](a) = src[0] ^ d.invert ^ 0x80
		return 1
	default:
		if b := src[0] ^ d.invert; kind != scalarBool || b <= 1 {
			*mem.At[byte](a) = b
			return 1
		}
	}
	return 0
}

const signBit = 1 << 63

// orderFloat maps f, whose bits are at the top of raw, to a word of the same order.
func orderFloat(f float64, raw uint64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f == 0:
		return signBit
	default:
		return raw ^ (uint64(int64(raw)>>63) | signBit)
	}
}

func unorderFloat(ordered uint64) uint64 { return ordered ^ (uint64(int64(^ordered)>>63) | signBit) }

// An integer key is as short as its magnitude allows, so that more of a
// composite key fits the prefix that a sort compares first. A number below
// smallLimit is the one byte zeroByte+v; a larger one is the byte lengthBase+n
// and n big-endian bytes. A negative v is the encoding of ^v, inverted.
const (
	zeroByte   = 0x80
	lengthBase = 0xFF - 8
	smallLimit = lengthBase + 1 - zeroByte
)

func appendOrderedInt(dst []byte, v int64) []byte {
	invert := uint64(v >> 63)
	return appendMagnitude(dst, uint64(v)^invert, invert)
}

func appendMagnitude(dst []byte, v, invert uint64) []byte {
	if v < smallLimit {
		return append(dst, byte((zeroByte+v)^invert))
	}
	n := (bits.Len64(v) + 7) / 8
	dst = binary.BigEndian.AppendUint64(append(dst, byte(lengthBase+n)^byte(invert)), (v^invert)<<(64-8*n))
	return dst[:len(dst)-8+n]
}

func (d *decoder) orderedInt(src []byte) (v int64, n int) {
	if len(src) == 0 {
		return 0, 0
	}
	negative := uint64(int8(^(src[0] ^ d.invert)) >> 7)
	magnitude, n := readMagnitude(src, negative^d.invertWord())
	if magnitude > math.MaxInt64 {
		return 0, 0
	}
	return int64(magnitude ^ negative), n
}

// readMagnitude needs src to be non-empty.
func readMagnitude(src []byte, invert uint64) (v uint64, n int) {
	head := src[0] ^ byte(invert)
	if head < zeroByte {
		return 0, 0
	}
	if head <= lengthBase {
		return uint64(head - zeroByte), 1
	}
	n = int(head - lengthBase)
	if len(src) <= n {
		return 0, 0
	}
	if cap(src) > 8 {
		return (binary.BigEndian.Uint64(src[1:9]) ^ invert) >> (64 - 8*n), 1 + n
	}
	for _, b := range src[1 : 1+n] {
		v = v<<8 | uint64(b^byte(invert))
	}
	return v, 1 + n
}
