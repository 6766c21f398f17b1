package writable_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"net"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"
	_ "time/tzdata"
	"unique"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	coding "github.com/thence/thence/internal/schema/codec"
	"github.com/thence/thence/writable"
)

func keyOf[T any](v T) []byte { return lo.Must(lo.Must(writable.Key[T]()).Append(nil, v)) }

func valueOf[T any](v T) []byte { return lo.Must(lo.Must(writable.Value[T]()).Append(nil, v)) }

func throughKey[T any](t *testing.T, v T) T {
	back, _ := through(t, lo.Must(writable.Key[T]()), v)
	return back
}

func throughValue[T any](t *testing.T, v T) T {
	back, _ := through(t, lo.Must(writable.Value[T]()), v)
	return back
}

func keyError[T any]() error { return lo.T2(writable.Key[T]()).B }

func valueError[T any]() error { return lo.T2(writable.Value[T]()).B }

func assertAscending[T any](t *testing.T, keys ...T) {
	t.Helper()
	for i := 1; i < len(keys); i++ {
		assert.Negative(t, bytes.Compare(keyOf(keys[i-1]), keyOf(keys[i])), "%v before %v", keys[i-1], keys[i])
	}
}

// Workers on other machines must write these same bytes.
func TestEncodingsAreFixed(t *testing.T) {
	for i, c := range []struct {
		got  []byte
		want string
	}{
		{keyOf("ab"), "ab\x00"},
		{keyOf("\x00\x01\x02"), "\x01\x01\x01\x02\x02\x00"},
		{keyOf(writable.Descending("a")), "\x9e\xff"},
		{keyOf(5), "\x85"},
		{keyOf(-1), "\x7f"},
		{keyOf(0x1234), "\xf9\x12\x34"},
		{keyOf(int32(0x1234)), "\xf9\x12\x34"},
		{keyOf(1.0), "\xbf\xf0\x00\x00\x00\x00\x00\x00"},
		{keyOf([]int{0, 1}), "\x01\x80\x01\x81\x00"},
		{keyOf(writable.Null{}), ""},
		{valueOf(struct{}{}), ""},
		{valueOf(-2), "\x03"},
		{valueOf(writable.Descending("ab")), "\x02ab"},
		{valueOf(float32(1)), "\x00\x00\x80\x3f"},
		{valueOf(time.Unix(1, 0).UTC()), "\x02\x00"},
		{valueOf(map[uint8]bool{3: true, 1: false, 2: true}), "\x04\x01\x00\x02\x01\x03\x01"},
	} {
		assert.Equal(t, c.want, string(c.got), "case %d", i)
	}
}

func TestKeyOrder(t *testing.T) {
	assertAscending[int64](t, math.MinInt64, -20, -1, 2, 10, math.MaxInt64)
	assertAscending(t, math.Inf(-1), -1, 0, math.SmallestNonzeroFloat64, math.Inf(1), math.NaN())
	assertAscending(t, [2]string{"a", "bc"}, [2]string{"ab", "c"})
	assertAscending(t, nil, new(-1), new(0))
	type reversed writable.Desc[int]
	assertAscending(t, reversed{2}, reversed{1})
}

func TestKeysComeBackCanonical(t *testing.T) {
	assert.False(t, math.Signbit(throughKey(t, math.Copysign(0, -1))))
	assert.Equal(t, keyOf(math.NaN()), keyOf(math.Float64frombits(0xFFF0_0000_0000_0123)))
	assert.Nil(t, throughKey(t, []int{}))
	assert.Nil(t, throughKey(t, []byte{}))
	noon := time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
	assert.Equal(t, noon, throughKey(t, noon.In(time.FixedZone("", 3600))))
}

func TestExactKey(t *testing.T) {
	assert.True(t, coding.ExactKey(reflect.TypeFor[writable.Desc[name]]()))
	assert.True(t, coding.ExactKey(reflect.TypeFor[list]()))
	assert.True(t, coding.ExactKey(reflect.TypeFor[[16]byte]()))
	assert.False(t, coding.ExactKey(reflect.TypeFor[[1]*float32]()))
	assert.False(t, coding.ExactKey(reflect.TypeFor[[]byte]()))
	assert.False(t, coding.ExactKey(reflect.TypeFor[caseless]()))
	assert.False(t, coding.ExactKey(reflect.TypeFor[func()]()))
}

func TestTimesKeepTheirZone(t *testing.T) {
	assert.Equal(t, time.Time{}, throughValue(t, time.Time{}))
	now := time.Now()
	assert.Equal(t, now.Round(0), throughValue(t, now))

	for zone, summer := range map[string]string{"America/New_York": "12:00 -0400 EDT", "CET": "12:00 +0200 CEST"} {
		winter := time.Date(2024, 1, 15, 12, 0, 0, 0, lo.Must(time.LoadLocation(zone)))
		assert.Equal(t, summer, throughValue(t, winter).AddDate(0, 6, 0).Format("15:04 -0700 MST"))
	}

	// As a machine with other rules for New York would have written it.
	foreign := []byte("\x00\x01\x78\x03ODD\x10America/New_York")
	got, _ := lo.Must2(lo.Must(writable.Value[time.Time]()).Decode(foreign))
	assert.Equal(t, "00:01 +0001 ODD", got.Format("15:04 -0700 MST"))

	type stamp time.Time
	assert.Equal(t, stamp(now.Round(0)), throughValue(t, stamp(now)))
	assert.Equal(t, keyOf(stamp(now)), keyOf(stamp(now.UTC())))
}

func TestRefusalsNameTheField(t *testing.T) {
	type inner struct{ Events chan int }
	for want, err := range map[string]error{
		"field Deep.Events (chan int) is a chan":           valueError[struct{ Deep *inner }](),
		"field Err (error) is an interface":                valueError[struct{ Err error }](),
		"element [] (func()) is a func":                    keyError[[]func()](),
		"field Tags (map[string]int) is a map":             keyError[struct{ Tags map[string]int }](),
		"it is a map with pointers in its keys":            valueError[map[*int]bool](),
		"field ID (unique.Handle[string]) is a handle":     valueError[struct{ ID unique.Handle[string] }](),
		"field Zone (time.Location) is a time zone":        valueError[struct{ Zone *time.Location }](),
		"field Share (big.Rat) encodes itself":             keyError[struct{ Share *big.Rat }](),
		"big.Float cannot be a key: it encodes itself":     keyError[big.Float](),
		"net.IP cannot be a key: it encodes itself":        keyError[net.IP](),
		"be written as text: field Do[] (func()) is a fun": lo.T2(writable.Text[struct{ Do []func() }]()).B,
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestCyclesAreErrors(t *testing.T) {
	ring := &list{Next: &list{}}
	ring.Next.Next = ring
	lasso := ring
	for range 100 {
		lasso = &list{Next: lasso}
	}
	knot := nest{nil, nil}
	knot[1] = knot
	self := folder{"a": nil}
	self["b"] = self

	assertCycle(t, lasso, writable.Key[*list], writable.Value[*list])
	assertCycle(t, knot, writable.Key[nest], writable.Value[nest])
	assertCycle(t, self, writable.Value[folder])

	shared := nest{{}}
	deep := nest{shared, shared}
	for range 100 {
		deep = nest{shared, deep, shared}
	}
	assert.Equal(t, deep, throughValue(t, deep), "sharing is no cycle")
}

func assertCycle[T any](t *testing.T, v T, codecs ...func() (writable.Codec[T], error)) {
	t.Helper()
	for _, newCodec := range codecs {
		out, err := lo.Must(newCodec()).Append([]byte("kept"), v)
		require.ErrorContains(t, err, "cycle")
		assert.Equal(t, "kept", string(out))
	}
	_, err := lo.Must(writable.Text[T]()).Append(nil, v, true)
	require.ErrorContains(t, err, "cycle")
}

func TestLongListsWork(t *testing.T) {
	const length = 300_000
	var head *list
	for i := range length {
		head = &list{head, i}
	}
	want := length
	for node := throughValue(t, head); node != nil && node.Value == want-1; node = node.Next {
		want--
	}
	assert.Zero(t, want)
}

func TestNestingIsBounded(t *testing.T) {
	var deepest nest
	for range 100_000 {
		deepest = nest{deepest}
	}
	codec := lo.Must(writable.Value[nest]())
	_, encoded := through(t, codec, deepest)

	_, err := codec.Append(nil, nest{deepest})
	require.ErrorContains(t, err, "nested more than 100000 deep")
	_, _, err = codec.Decode(append([]byte{2}, encoded...))
	require.ErrorContains(t, err, "damaged")
}

func TestNestingThroughPartsIsBounded(t *testing.T) {
	type (
		inArray struct{ Next [1]*inArray }
		inDesc  struct{ Next writable.Desc[*inDesc] }
	)
	const levels = 100_005
	var a inArray
	var d inDesc
	for range levels {
		a.Next[0], d.Next.Value = new(a), new(d)
	}
	arrays, descs := lo.Must(writable.Value[inArray]()), lo.Must(writable.Key[inDesc]())
	require.ErrorContains(t, lo.T2(arrays.Append(nil, a)).B, "nested more than")
	require.ErrorContains(t, lo.T2(descs.Append(nil, d)).B, "nested more than")
	require.ErrorContains(t, lo.T3(arrays.Decode(append(bytes.Repeat([]byte{1}, levels), 0))).C, "damaged")
}

func TestFalseLengthsAllocateLittle(t *testing.T) {
	// Each of these nested lengths would fit the input if it were alone.
	src := bytes.Repeat(binary.AppendUvarint(nil, 5000), 5000)
	codec := lo.Must(writable.Value[nest]())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err := codec.Decode(src)
	runtime.ReadMemStats(&after)

	require.Error(t, err)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100*len(src)))
}

func TestDecodedValuesAreIndependent(t *testing.T) {
	for _, newCodec := range []func() (writable.Codec[[]byte], error){writable.Key[[]byte], writable.Value[[]byte]} {
		codec := lo.Must(newCodec())
		kept := lo.Times(2000, func(i int) []byte { return lo.T2(through(t, codec, fmt.Append(nil, i))).A })
		for i, b := range kept {
			require.Equal(t, strconv.Itoa(i), string(b))
			require.Len(t, append(b, "spill"...), len(b)+5)
		}
		assert.True(t, slices.EqualFunc(kept, lo.Range(2000), func(b []byte, i int) bool { return string(b) == strconv.Itoa(i) }))
	}
}
