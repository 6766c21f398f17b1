package codec

import (
	"encoding/binary"
	"reflect"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/thence/thence/internal/mem"
)

// A numberLoop does for a run of n numbers what their program would do for each, several times as fast.
// Its decode returns nil for damaged input.
type numberLoop struct {
	encode func(dst []byte, first mem.Address, n int) []byte
	decode func(src []byte, first mem.Address, n int) (rest []byte)
}

var numberLoops = map[scalar]*numberLoop{
	scalarInt16: varints[int16](), scalarInt32: varints[int32](), scalarInt64: varints[int64](),
	scalarUint16: varints[uint16](), scalarUint32: varints[uint32](), scalarUint64: varints[uint64](),
	scalarInt8: copies(1), scalarFloat32: copies(4), scalarFloat64: copies(8),
}

// loopOf returns nil unless the elements, which are values, are plain numbers.
func loopOf(elem *program) *numberLoop {
	if elem.typ.Kind() > reflect.Float64 || len(elem.ops) != 1 || cpu.IsBigEndian {
		return nil
	}
	return numberLoops[elem.ops[0].scalar]
}

func copies(size int) *numberLoop {
	return &numberLoop{
		func(dst []byte, first mem.Address, n int) []byte { return append(dst, first.Bytes(n*size)...) },
		func(src []byte, first mem.Address, n int) []byte {
			if copy(first.Bytes(n*size), src) < n*size {
				return nil
			}
			return src[n*size:]
		},
	}
}

func varints[N int16 | int32 | int64 | uint16 | uint32 | uint64]() *numberLoop {
	return &numberLoop{appendVarints[N], readVarints[N]}
}

func appendVarints[N int16 | int32 | int64 | uint16 | uint32 | uint64](dst []byte, first mem.Address, n int) []byte {
	for _, number := range unsafe.Slice(mem.At[N](first), n) {
		v := uint64(number)
		if ^N(0) < 0 {
			v = v<<1 ^ uint64(int64(v)>>63)
		}
		dst = binary.AppendUvarint(dst, v)
	}
	return dst
}

func readVarints[N int16 | int32 | int64 | uint16 | uint32 | uint64](src []byte, first mem.Address, n int) []byte {
	numbers, at := unsafe.Slice(mem.At[N](first), n), 0
	for i := range numbers {
		var v uint64
		size := 2
		if at+1 < len(src) && src[at]&^src[at+1] >= 0x80 {
			v = uint64(src[at]&0x7f) | uint64(src[at+1])<<7
		} else {
			v, size = uvarint(src[at:])
		}
		if ^N(0) < 0 {
			v = v>>1 ^ -(v & 1)
		}
		numbers[i], at = N(v), at+size
		if size <= 0 || uint64(N(v)) != v {
			return nil
		}
	}
	return src[at:]
}
