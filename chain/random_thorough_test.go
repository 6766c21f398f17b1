//go:build thorough

package chain_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/thence/thence/writable"
)

// Each type of record takes seconds to compile.
func TestRandomChainsOfMoreTypes(t *testing.T) {
	t.Run("float", func(t *testing.T) { checkRandomChains(t, floatKeys, integerValues) })
	t.Run("time", func(t *testing.T) { checkRandomChains(t, timeKeys, integerValues) })
	t.Run("struct", func(t *testing.T) { checkRandomChains(t, structKeys, boxValues) })
	t.Run("float, with each rewrite on and off", func(t *testing.T) { checkRewrites(t, floatKeys, integerValues) })
}

var floatKeys = keyType[float64]{
	of: func(n int64) float64 {
		special := []float64{
			math.Copysign(0, -1), 0, math.Float64frombits(0xfff8000000000123), math.NaN(),
			math.Inf(1), math.Inf(-1), -math.SmallestNonzeroFloat64, math.MaxFloat64,
		}
		if n%32 < 8 {
			return special[n%32]
		}
		return math.Ldexp(float64(n%7-3), int(n/7)-20)
	},
	compare: func(a, b float64) int {
		return cmp.Or(falseFirst(math.IsNaN(a), math.IsNaN(b)), falseFirst(a > b, a < b))
	},
	canonical: func(k float64) float64 {
		switch {
		case math.IsNaN(k):
			return math.Float64frombits(math.MaxInt64) // Any NaN would do, if it is always the same.
		case k == 0:
			return 0
		}
		return k
	},
	text: func(k float64) string { return strconv.FormatUint(math.Float64bits(k), 16) },
}

var timeKeys = keyType[time.Time]{
	// Each instant comes in three zones. Some are before 1970, and some beyond the reach of UnixNano.
	of: func(n int64) time.Time {
		zones := []*time.Location{time.FixedZone("east", 5*3600+1800), time.UTC, time.FixedZone("", -8*3600)}
		i := n / 3
		return time.Unix([]int64{0, -1, 1_700_000_000, -62_135_596_800, 100_000_000_000}[i%5]+i/15*3600, i/5%3*499_999_999).In(zones[n%3])
	},
	compare:   time.Time.Compare,
	canonical: time.Time.UTC,
	text:      func(k time.Time) string { return k.Format(time.RFC3339Nano) + k.Location().String() },
}

type structKey struct {
	Name  string
	Score writable.Desc[float64]
	path  []string
	Level int8
}

var structKeys = keyType[structKey]{
	of: func(n int64) structKey {
		paths := [][]string{{}, nil, {""}, {"a", "b"}, {"a\x00b"}}
		return structKey{stringKey(n % 3 * 17), writable.Descending(floatKeys.of(n / 3 % 5)), paths[n/2%5], int8(n / 30 * 37)}
	},
	compare: func(a, b structKey) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), floatKeys.compare(b.Score.Value, a.Score.Value), slices.Compare(a.path, b.path), cmp.Compare(a.Level, b.Level))
	},
	canonical: func(k structKey) structKey {
		k.Score.Value, k.path = floatKeys.canonical(k.Score.Value), append([]string(nil), k.path...)
		return k
	},
	text: func(k structKey) string {
		return fmt.Sprintf("%q %s %#v %d", k.Name, floatKeys.text(k.Score.Value), k.path, k.Level)
	},
}
