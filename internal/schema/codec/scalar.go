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

// size is an integer's, in bytes.
func (s scalar) size() uintptr { return 1 << ((s - scalarInt8) & 3) }

// storeInt reports whether v fits; likewise storeUint.
func storeInt(kind scalar, a mem.Address, v int64) bool {
	a.SetBits(kind.size(), uint64(v))
	return kind == scalarInt64 || a.Signed(kind.size()) == v
}

func storeUint(kind scalar, a mem.Address, v uint64) bool {
	a.SetBits(kind.size(), v)
	return kind == scalarUint64 || a.Unsigned(kind.size()) == v
}
