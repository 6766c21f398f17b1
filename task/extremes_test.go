package task_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

func TestExtremesFollowKeyOrderAndBreakTiesAlike(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	type sale struct {
		Price int
		Item  string
	}
	sales := []sale{{3, "c"}, {9, "b"}, {9, "a"}, {1, "d"}, {9, "e"}}
	noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	zeros, zones := map[bool]bool{}, map[string]bool{}
	for range 50 {
		assert.Equal(t, -2.0, folded(r, task.Min[float64], 1, math.NaN(), -2))
		assert.True(t, math.IsNaN(folded(r, task.Max[float64], 1, math.NaN(), math.Inf(1))))
		assert.Equal(t, "b", folded(r, task.Max[string], "ab", "b", ""))
		assert.Equal(t, sale{9, "e"}, folded(r, task.Max[sale], sales...))
		assert.Equal(t, []sale{{9, "a"}, {9, "b"}}, folded(r, task.Top(2, func(s sale) int { return s.Price }), sales...))
		cheapest := task.Top(2, func(s sale) writable.Desc[int] { return writable.Descending(s.Price) })
		assert.Equal(t, []sale{{1, "d"}, {3, "c"}}, folded(r, cheapest, sales...))
		zeros[math.Signbit(folded(r, task.Min[float64], 0, math.Copysign(0, -1)))] = true
		zones[folded(r, task.Max[time.Time], noon, noon.UTC()).Format(time.RFC3339)] = true
	}
	assert.Len(t, zeros, 1)
	assert.Len(t, zones, 1)
}

func TestTopKeepsWhatASortPutsFirst(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		n, values := 1+r.IntN(40), lo.Times(1+r.IntN(150), func(int) int { return r.IntN(100) })
		want := slices.SortedFunc(slices.Values(values), func(a, b int) int { return cmp.Or(b/10-a/10, a-b) })
		assert.Equal(t, want[:min(n, len(want))], folded(r, task.Top(n, func(v int) int { return v / 10 }), values...))
	}
}

func TestAggregatorsRefuseWhatTheyCannotDo(t *testing.T) {
	assert.Error(t, task.Min[map[int]int]().Err)
	assert.Error(t, task.Both(task.Count[func()], task.CountDistinct)().Err)
	assert.Error(t, task.Top(0, func(v int) int { return v })().Err)
}
