package writable_test

import (
	"bytes"
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	coding "github.com/thence/thence/internal/schema/codec"
	"github.com/thence/thence/writable"
)

type (
	name    string
	blob    []byte
	numbers struct {
		A bool
		B int8
		C int16
		D int32
		E int
		F uint8
		G uint16
		H uint32
		I uint64
		J uintptr
		K float32
		L complex64
		M complex128
		_ writable.Null
	}
	list struct {
		Next  *list
		Value int
	}
	tree struct {
		Label    string
		Children []tree
		Pair     *[2]tree
	}
	nest   []nest
	folder map[string]folder
	event  struct {
		time.Time
		ID   [3]byte
		Who  *name
		Rank writable.Desc[[]writable.Desc[*string]]
		Data blob
	}
	standard struct {
		N    *big.Int
		IP   netip.Addr
		Peer netip.AddrPort
		Word caseless
	}
	catalogue struct {
		Counts  map[name]int
		ByPlace map[[2]int8][]*string
		Set     map[int]struct{}
		Unit    map[writable.Null]writable.Null
		Folder  folder
	}
)

// subject is one type under test.
type subject struct {
	name       string
	key, value func(*rapid.T)
	decode     func(t require.TestingT, src []byte)
}

func valueOnly[T any]() subject {
	return subject{name: reflect.TypeFor[T]().String(), value: valueLaws[T], decode: decodes(writable.Value[T])}
}

func keyAndValue[T any]() subject {
	s := valueOnly[T]()
	s.key = keyLaws[T]
	s.decode = func(t require.TestingT, src []byte) {
		decodes(writable.Value[T])(t, src)
		decodes(writable.Key[T])(t, src)
	}
	return s
}

var subjects = []subject{
	keyAndValue[int64](), keyAndValue[float64](), keyAndValue[string](), keyAndValue[numbers](), keyAndValue[point](), keyAndValue[list](), keyAndValue[tree](),
	keyAndValue[nest](), keyAndValue[event](), keyAndValue[standard](), keyAndValue[writable.Desc[event]](), valueOnly[catalogue](),
}

func TestLaws(t *testing.T) {
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			rapid.Check(t, s.value)
			if s.key != nil {
				rapid.Check(t, s.key)
			}
		})
	}
}

// through encodes v between other bytes and decodes it, then spoils the input.
func through[T any](t require.TestingT, codec writable.Codec[T], v T) (back T, encoded []byte) {
	out, err := codec.Append([]byte("head"), v)
	require.NoError(t, err)
	require.Equal(t, "head", string(out[:4]))
	encoded = out[4:]

	src := slices.Concat(encoded, []byte("\x01\x00\xFF and more"))
	back, n, err := codec.Decode(src)
	require.NoError(t, err)
	require.Equal(t, len(encoded), n)
	clear(src)
	return back, encoded
}

func refusesTruncation[T any](t *rapid.T, codec writable.Codec[T], encoded []byte) {
	if len(encoded) > 0 {
		_, _, err := codec.Decode(encoded[:rapid.IntRange(0, len(encoded)-1).Draw(t, "cut")])
		require.Error(t, err)
	}
}

func survivesDamage[T any](t *rapid.T, newCodec func() (writable.Codec[T], error), encoded []byte) {
	if len(encoded) > 0 {
		damaged := slices.Clone(encoded)
		damaged[rapid.IntRange(0, len(encoded)-1).Draw(t, "place")] = rapid.Byte().Draw(t, "byte")
		decodes(newCodec)(t, damaged)
	}
}

func valueLaws[T any](t *rapid.T) {
	codec, v := lo.Must(writable.Value[T]()), draw[T](t)
	back, encoded := through(t, codec, v)
	refusesTruncation(t, codec, encoded)
	survivesDamage(t, writable.Value[T], encoded)

	again, reencoded := through(t, codec, back)
	require.True(t, identical(reflected(&v), reflected(&back)), "%+v came back as %+v", v, back)
	require.True(t, identical(reflected(&v), reflected(&again)))
	require.Equal(t, encoded, reencoded)
}

func keyLaws[T any](t *rapid.T) {
	codec, a := lo.Must(writable.Key[T]()), draw[T](t)
	b := a
	neighbour(t, reflected(&b))
	back, x := through(t, codec, a)
	refusesTruncation(t, codec, x)
	survivesDamage(t, writable.Key[T], x)
	_, y := through(t, codec, b)

	order := compare(reflected(&a), reflected(&b))
	require.Equal(t, order, bytes.Compare(x, y), "%+v against %+v", a, b)
	require.Equal(t, order == 0, bytes.HasPrefix(x, y) || bytes.HasPrefix(y, x))
	require.Zero(t, compare(reflected(&a), reflected(&back)))
	if coding.ExactKey(reflect.TypeFor[T]()) {
		require.True(t, identical(reflected(&a), reflected(&back)))
	}
	tight, _, err := codec.Decode(x)
	require.NoError(t, err)
	require.True(t, identical(reflected(&back), reflected(&tight)))
}

// decodes checks that any input is either refused or read as a sound value.
func decodes[T any](newCodec func() (writable.Codec[T], error)) func(require.TestingT, []byte) {
	return func(t require.TestingT, src []byte) {
		codec := lo.Must(newCodec())
		if v, n, err := codec.Decode(src); err == nil {
			require.LessOrEqual(t, n, len(src))
			back, first := through(t, codec, v)
			_, second := through(t, codec, back)
			require.Equal(t, first, second)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for i := range subjects {
		f.Add(uint8(i), bytes.Repeat([]byte{0, 1, 2, 0x80}, 20))
		f.Add(uint8(i), []byte("\xff\xff\xff\xff\xff\xff\xff\xff\x7f\x01"))
	}
	f.Fuzz(func(t *testing.T, which uint8, src []byte) { subjects[int(which)%len(subjects)].decode(t, src) })
}
