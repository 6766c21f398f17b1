package task_test

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/faulttest/effort"
	"github.com/thence/thence/task"
)

func oneKey[V any](values ...V) chain.Chain[string, V] {
	return chain.Of(lo.Map(values, func(v V, _ int) chain.Pair[string, V] { return chain.Pair[string, V]{Value: v} })...)
}

func quantilesOf[V any](t *testing.T, qs []float64, values ...V) []V {
	got, err := oneKey(values...).Aggregate(task.Quantiles[V](qs...)).Collect(t.Context())
	require.NoError(t, err)
	return got[0].Value
}

// The expected values are what quantile_disc gave in DuckDB 2.0.1. The products 0.07 × 100, 0.28 × 25 and 0.55 × 100 all round up.
func TestQuantilesAreDuckDBs(t *testing.T) {
	qs, r := []float64{0, 0.07, 0.1, 0.25, 0.28, 0.5, 0.55, 0.75, 0.99, 1}, rand.New(rand.NewPCG(1, 1))
	for n, want := range map[int][]int{
		1:   {1, 1, 1, 1, 1, 1, 1, 1, 1, 1},
		2:   {1, 1, 1, 1, 1, 1, 2, 2, 2, 2},
		3:   {1, 1, 1, 1, 1, 2, 2, 3, 3, 3},
		10:  {1, 1, 1, 3, 3, 5, 6, 8, 10, 10},
		25:  {1, 2, 3, 7, 7, 13, 14, 19, 25, 25},
		100: {1, 7, 10, 25, 28, 50, 55, 75, 99, 100},
	} {
		assert.Equal(t, want, quantilesOf(t, qs, lo.RangeFrom(1, n)...), n)
		assert.Equal(t, fmt.Sprint(want), fmt.Sprint(folded(r, task.ApproxQuantiles[int](qs...), lo.RangeFrom(1, n)...)), n)
	}
	qs, odd := []float64{0, 0.4, 0.6, 0.8, 1}, []float64{math.NaN(), 1, math.Inf(1), math.Inf(-1), 2}
	assert.Equal(t, "[-Inf 1 2 +Inf NaN]", fmt.Sprint(quantilesOf(t, qs, odd...)))
	assert.Equal(t, "[-Inf 1 2 +Inf NaN]", fmt.Sprint(folded(r, task.ApproxQuantiles[float64](qs...), odd...)))
}

func TestQuantilesAreValuesInTheOrderAsked(t *testing.T) {
	const huge = math.MaxInt
	assert.Equal(t, []int{huge, huge - 1, huge - 2, huge - 1}, quantilesOf(t, []float64{1, 0.5, 0, 0.5}, huge-1, huge, huge-2))
	assert.Equal(t, []int{5, 2}, quantilesOf(t, []float64{5.0 / 6, 1.0 / 3}, 1, 2, 3, 4, 5, 6))
	assert.Equal(t, []string{"a", "a\x00", "b"}, quantilesOf(t, []float64{0.5, 0.6, 1}, "b", "a", "a\x00", "", "a", "b"))
}

func TestQuantilesOfNothingAndOfNoShare(t *testing.T) {
	got, err := oneKey[int]().AggregateAll(task.Quantiles[int](0.5)).Collect(t.Context())
	require.NoError(t, err)
	assert.Empty(t, got)
	assert.True(t, task.ApproxQuantiles[int](0.5)().NeedsValue)
	for _, qs := range [][]float64{{-0.1}, {0.5, 95}, {math.NaN()}, nil} {
		_, err := oneKey(1).Aggregate(task.Quantiles[int](qs...)).Collect(t.Context())
		assert.ErrorContains(t, err, lo.Ternary(qs == nil, "at least one quantile", "a quantile is from 0 to 1"))
		assert.Error(t, task.ApproxQuantiles[int](qs...)().Err)
	}
}

func TestQuantilesFailIfAWrapperDropsTheirValues(t *testing.T) {
	_, err := oneKey(1).Aggregate(func() chain.Fold[int, [2]int64, []int] {
		fold := task.Quantiles[int](0.5)()
		fold.Distinct[0].Each = nil
		return fold
	}).Collect(t.Context())
	assert.ErrorContains(t, err, "must pass on Distinct")
}

func TestQuantilesOfAKeyThatIsLargerThanTheBudget(t *testing.T) {
	n := effort.Size(60_000, 3_000_000)
	// Half of the values are -1, and the others are each of 0 to n/2-1, out of order.
	values := oneKey(lo.Range(4)...).FlatMap(func(k string, quarter int) iter.Seq2[string, int] {
		return func(yield func(string, int) bool) {
			for i := quarter; i < n/2 && yield(k, i*7919%(n/2)) && yield(k, -1); i += 4 {
				continue
			}
		}
	})
	var report chain.Report
	got, err := values.AggregateAll(task.Quantiles[int](0.5, 0.5+1/float64(2*n), 0.75, 1)).
		Collect(t.Context(), chain.Memory(256<<10), chain.TempDir(t.TempDir()), chain.Progress(func(r chain.Report) { report = r }))
	require.NoError(t, err)
	assert.Equal(t, []int{-1, 0, n/4 - 1, n/2 - 1}, got[0].Value)
	assert.True(t, slices.ContainsFunc(report.Stages, func(s chain.Stage) bool { return s.Spills > 1 }))
}
