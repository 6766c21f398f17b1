package codec

import (
	"reflect"

	"github.com/thence/thence/internal/mem"
)

// scalar is the layout of a field that is handled without a part.
type scalar uint8

const (
	notScalar scalar = iota
	scalarBool
	scalarInt8
	scalarInt16
	scalarInt32
	scalarInt64
	scalarUint8
	scalarUint16
	scalarUint32
	scalarUint64
	scalarFloat32
	scalarFloat64
	scalarString
	scalarBytes
)

// scalarOf goes by size for integers. Those over one byte share one encoding,
// so an int is written alike on every processor.
func scalarOf(t reflect.Type) scalar {
	switch t.Kind() {
	case reflect.Bool:
		return scalarBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return [...]scalar{1: scalarInt8, 2: scalarInt16, 4: scalarInt32, 8: scalarInt64}[t.Size()]
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		return [...]scalar{1: scalarUint8, 2: scalarUint16, 4: scalarUint32, 8: scalarUint64}[t.Size()]
	case reflect.Float32:
		return scalarFloat32
	case reflect.Float64:
		return scalarFloat64
	case reflect.String:
		return scalarString
	default:
		return notScalar
	}
}

func loadInt(kind scalar, a mem.Address) int64 {
	switch kind {
	case scalarInt64:
		return *mem.At[int64](a)
	case scalarInt32:
		return int64(*mem.At[int32](a))
	case scalarInt16:
		return int64(*mem.At[int16](a))
	default:
		return int64(*mem.At[int8](a))
	}
}

func loadUint(kind scalar, a mem.Address) uint64 {
	switch kind {
	case scalarUint64:
		return *mem.At[uint64](a)
	case scalarUint32:
		return uint64(*mem.At[uint32](a))
	case scalarUint16:
		return uint64(*mem.At[uint16](a))
	default:
		return uint64(*mem.At[uint8](a))
	}
}

// storeInt reports whether v fits.
func storeInt(kind scalar, a mem.Address, v int64) bool {
	switch kind {
	case scalarInt64:
		*mem.At[int64](a) = v
		return true
	case scalarInt32:
		*mem.At[int32](a) = int32(v)
		return int64(int32(v)) == v
	default:
		*mem.At[int16](a) = int16(v)
		return int64(int16(v)) == v
	}
}

// storeUint reports whether v fits.
func storeUint(kind scalar, a mem.Address, v uint64) bool {
	switch kind {
	case scalarUint64:
		*mem.At[uint64](a) = v
		return true
	case scalarUint32:
		*mem.At[uint32](a) = uint32(v)
		return v>>32 == 0
	default:
		*mem.At[uint16](a) = uint16(v)
		return v>>16 == 0
	}
}
