package codec

import (
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/shorttext"
)

func anyBits(r *rand.Rand) uint64 { return r.Uint64()>>r.IntN(65) ^ -r.Uint64N(2) }

func TestAShortKeyHasTheBytesOfAppend(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	types := []any{"", "", int8(0), int16(0), int32(0), int64(0), uint8(0), uint16(0), uint64(0), false}
	short := 0
	for range 300 {
		key := reflect.New(reflect.StructOf(lo.Times(r.IntN(5), func(i int) reflect.StructField {
			return reflect.StructField{Name: string(rune('A' + i)), Type: reflect.TypeOf(types[r.IntN(len(types))])}
		})))
		coder, a := lo.Must(Key(key.Type().Elem())), mem.AddressAt(key.UnsafePointer())
		for range 50 {
			for _, field := range key.Elem().Fields() {
				switch field.Kind() {
				case reflect.String:
					field.SetString("\x00\x01\x02\xffabcdefghijklmnopqrstuvwxyz"[r.IntN(12):][:r.IntN(1+r.IntN(18))])
				case reflect.Bool:
					field.SetBool(r.IntN(2) == 0)
				default:
					field.Set(reflect.ValueOf(anyBits(r)).Convert(field.Type()))
				}
			}
			if first, second, n := coder.ShortKey(a); n <= shorttext.Longest {
				want := append(lo.Must(coder.Append(nil, a)), make([]byte, 16-n)...)
				require.Equal(t, want, binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, first), second), "%#v", key)
				short++
			}
		}
	}
	require.Greater(t, short, 8000)
}

func TestVarintsAreReadAsByTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		src := binary.LittleEndian.AppendUint64(binary.AppendUvarint(nil, anyBits(r)), r.Uint64())
		src = src[:r.IntN(len(src))]
		require.Equal(t, lo.T2(binary.Uvarint(src)), lo.T2(uvarint(src)), "%x", src)
	}
}
