package codec

import (
	"encoding/binary"
	"math/bits"

	"github.com/thence/thence/internal/mem"
)

// Integers are varints, floats are their bits, and a string is its length and
// its bytes. What can be nil has its length plus one, and 0 for nil.
func appendValueScalar(dst []byte, kind scalar, a mem.Address) []byte {
	switch kind {
	case scalarString:
		return appendSized(dst, mem.BytesOf(*mem.At[string](a)))
	case scalarBytes:
		b := *mem.At[[]byte](a)
		if b == nil {
			return append(dst, 0)
		}
		return append(binary.AppendUvarint(dst, uint64(len(b))+1), b...)
	case scalarInt64:
		return binary.AppendVarint(dst, *mem.At[int64](a))
	case scalarInt16, scalarInt32:
		return binary.AppendVarint(dst, a.Signed(kind.size()))
	case scalarUint16, scalarUint32, scalarUint64:
		return binary.AppendUvarint(dst, a.Unsigned(kind.size()))
	case scalarFloat64:
		return binary.LittleEndian.AppendUint64(dst, *mem.At[uint64](a))
	case scalarFloat32:
		return binary.LittleEndian.AppendUint32(dst, *mem.At[uint32](a))
	default:
		return append(dst, *mem.At[byte](a))
	}
}

// valueScalar decodes into a and returns the bytes taken, or 0 for damaged input.
func (d *decoder) valueScalar(src []byte, kind scalar, a mem.Address) int {
	switch kind {
	case scalarString:
		b, n := readSized(src)
		*mem.At[string](a) = mem.StringOf(d.clone(b))
		return n
	case scalarBytes:
		length, n := binary.Uvarint(src)
		if n > 0 && length == 0 {
			return n
		}
		if n > 0 && length-1 <= uint64(len(src)-n) {
			*mem.At[[]byte](a) = d.clone(src[n:][:length-1])
			return n + int(length-1)
		}
	case scalarInt64:
		v, n := uvarint(src)
		*mem.At[int64](a) = int64(v>>1) ^ -int64(v&1)
		return max(n, 0)
	case scalarInt16, scalarInt32:
		if v, n := uvarint(src); n > 0 && storeInt(kind, a, int64(v>>1)^-int64(v&1)) {
			return n
		}
	case scalarUint16, scalarUint32, scalarUint64:
		if v, n := uvarint(src); n > 0 && storeUint(kind, a, v) {
			return n
		}
	case scalarFloat64:
		if len(src) >= 8 {
			*mem.At[uint64](a) = binary.LittleEndian.Uint64(src)
			return 8
		}
	case scalarFloat32:
		if len(src) >= 4 {
			*mem.At[uint32](a) = binary.LittleEndian.Uint32(src)
			return 4
		}
	default:
		if len(src) > 0 && (kind != scalarBool || src[0] <= 1) {
			*mem.At[byte](a) = src[0]
			return 1
		}
	}
	return 0
}

// uvarint is binary.Uvarint, with no branch on a length from two to eight bytes.
func uvarint(src []byte) (v uint64, n int) {
	if len(src) > 0 && src[0] < 0x80 {
		return uint64(src[0]), 1
	}
	if cap(src) < 8 {
		return binary.Uvarint(src)
	}
	v = binary.LittleEndian.Uint64(src[:8])
	ends := ^v & (eachByte * 0x80)
	n = bits.TrailingZeros64(ends)/8 + 1
	if n > min(len(src), 8) {
		return binary.Uvarint(src)
	}
	v &= ends ^ (ends - 1)
	v = v&0x007f007f007f007f | v&0x7f007f007f007f00>>1
	v = v&0x00003fff00003fff | v&0x3fff00003fff0000>>2
	return v&0x0fffffff | v>>32<<28, n
}

func appendSized(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// readSized returns a piece of src and the bytes taken, or 0 for damaged input.
func readSized(src []byte) (b []byte, n int) {
	length, n := binary.Uvarint(src)
	if n <= 0 || length > uint64(len(src)-n) {
		return nil, 0
	}
	return src[n:][:length], n + int(length)
}
