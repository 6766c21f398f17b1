package writable_test

import (
	"encoding/json"
	"math"
	"math/big"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/thence/thence/writable"
)

type (
	point        struct{ X, y float64 }
	maybe[T any] struct {
		Value T
		OK    bool `text:"-"`
	}
	shape struct {
		point
		time.Time
		Centre *point
		Size   writable.Desc[int]
		Label  maybe[string]
		Corner maybe[point]
		Draw   func() `text:"-"`
		_      int
		Empty  writable.Null
	}
)

func (m maybe[T]) Absent() bool { return !m.OK }

func textOf[T any](v T) string {
	return string(lo.Must(lo.Must(writable.Text[T]()).Append(nil, v, true)))
}

func columnsOf[T any]() []string { return lo.Must(writable.Text[T]()).Columns() }

func TestColumns(t *testing.T) {
	assert.Equal(t, []string{"X", "y", "Time", "Centre.X", "Centre.y", "Size", "Label", "Corner.X", "Corner.y"}, columnsOf[shape]())
	assert.Equal(t, []string{"Next", "Value"}, columnsOf[*list]())
	assert.Equal(t, []string{"value"}, columnsOf[writable.Desc[[]int]]())
	assert.Empty(t, columnsOf[writable.Null]())
	assert.Empty(t, columnsOf[*struct{}]())
}

func TestText(t *testing.T) {
	type stamp time.Time
	type labelled struct {
		maybe[int]
		Name string
	}
	noon := time.Date(2024, 5, 1, 12, 0, 0, 5e8, time.FixedZone("", 7200))
	for _, c := range [][2]string{
		{textOf("a b"), "a b"},
		{textOf([]byte("raw\xff")), "raw\xff"},
		{textOf(int8(-3)), "-3"},
		{textOf(uint64(math.MaxUint64)), "18446744073709551615"},
		{textOf(true), "true"},
		{textOf(float32(0.1)), "0.1"},
		{textOf(1 + 2i), "(1+2i)"},
		{textOf(writable.Null{}), ""},
		{textOf(noon), "2024-05-01T12:00:00.5+02:00"},
		{textOf(stamp(noon)), "2024-05-01T12:00:00.5+02:00"},
		{textOf(noon.In(time.FixedZone("LMT", 1172))), "2024-05-01T10:00:00.5Z"},
		{textOf(level(1)), "high"},
		{textOf(money{cents: 5}), "5"},
		{textOf(big.NewInt(-12)), "-12"},
		{textOf(net.IP{10, 0, 0, 1}), "10.0.0.1"},
		{textOf[*big.Int](nil), ""},
		{textOf[*point](nil), "\t"},
		{textOf(maybe[point]{point{1, 2}, false}), "\t"},
		{textOf(&maybe[*int]{new(0), true}), "0"},
		{textOf(labelled{Name: "n"}), "\tn"},
		{textOf(shape{point: point{1, 2.5}, Size: writable.Descending(3), Corner: maybe[point]{OK: true}}), "1.0\t2.5\t0001-01-01T00:00:00Z\t\t\t3\t\t0.0\t0.0"},
		{textOf[[]int](nil), ""},
		{textOf([]int{}), "[]"},
		{textOf([2]byte{9, 10}), "[9,10]"},
		{textOf([]string{"a\tb", "", "\xff"}), `["a\tb","","\xff"]`},
		{textOf([]level{0, 1}), `["low","high"]`},
		{textOf([]maybe[int]{{1, true}, {}}), "[1,null]"},
		{textOf([]writable.Null{{}, {}}), "[{},{}]"},
		{textOf(map[int]*point{10: nil, 2: {1, 2}}), `{"2":{"X":1.0,"y":2.0},"10":null}`},
		{textOf(map[string]int{}), "{}"},
		{textOf(folder{"a": {"b": nil}}), `{"a":{"b":null}}`},
		{textOf(list{&list{nil, 2}, 1}), `{"Next":null,"Value":2}` + "\t1"},
	} {
		assert.Equal(t, c[1], c[0])
	}
}

func TestNestedTextIsJSON(t *testing.T) {
	type item struct {
		Names map[string][]string
		ByID  map[int64]*bool
	}
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Make[[1]item]().Draw(t, "items")
		var got [1]item
		require.NoError(t, json.Unmarshal([]byte(textOf(want)), &got))
		require.Equal(t, want, got)
	})
}

func TestSeparatorsAreErrors(t *testing.T) {
	type row struct{ A, B string }
	rows, words := lo.Must(writable.Text[row]()), lo.Must(writable.Text[string]())
	field := rapid.StringOfN(rapid.SampledFrom([]rune("abcdefghé\x00\v\t\r\n")), 0, 20, -1)
	rapid.Check(t, func(t *rapid.T) {
		r, last := row{field.Draw(t, "a"), field.Draw(t, "b")}, rapid.Bool().Draw(t, "last")
		check := func(want string, refused bool, got []byte, err error) {
			require.ErrorIs(t, err, lo.Ternary(refused, writable.ErrSeparator, nil))
			require.Equal(t, "\n"+lo.Ternary(refused, "", want), string(got))
		}
		badEnd := strings.ContainsAny(r.B, lo.Ternary(last, "\r\n", "\t\r\n"))
		got, err := words.Append([]byte("\n"), r.B, last)
		check(r.B, badEnd, got, err)
		got, err = rows.Append([]byte("\n"), r, last)
		check(r.A+"\t"+r.B, badEnd || strings.ContainsAny(r.A, "\t\r\n"), got, err)
	})
	_, err := rows.Append(nil, row{A: "a\tb"}, true)
	require.ErrorContains(t, err, `column A holds "a\tb"`)
}

func TestFloatsAsText(t *testing.T) {
	for want, f := range map[string]float64{
		"4.0": 4, "-0.0": math.Copysign(0, -1), "0.000001": 1e-6, "1e-07": 1e-7, "100000000000000000000.0": 1e20,
		"1e+21": 1e21, "NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1),
	} {
		assert.Equal(t, "1.5\t"+want, textOf(struct{ A, B float64 }{1.5, f}))
		assert.Equal(t, want, textOf(float32(f)))
	}
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.Float64().Draw(t, "f")
		require.True(t, sameBits(f, lo.Must(strconv.ParseFloat(textOf(f), 64))))
		g := rapid.Float32().Draw(t, "g")
		require.True(t, sameBits(float64(g), lo.Must(strconv.ParseFloat(textOf(g), 32))))
	})
}
