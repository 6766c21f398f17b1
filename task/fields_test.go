package task_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/task"
)

type summary struct {
	Count, Distinct, About int64
	Total, Median, High    int
	NearMedian             float64
	LastText               string
	Top                    []int
}

func text(v int) string { return fmt.Sprint(v) }

var summarise = task.Fields(
	task.Into(task.Count[int], func(s *summary, n int64) { s.Count = n }),
	task.Into(task.Quantiles[int](0.5, 0.9), func(s *summary, q []int) { s.Median, s.High = q[0], q[1] }),
	task.Into(task.Total[int], func(s *summary, total int) { s.Total = total }),
	task.Into(task.On(text, task.CountDistinct), func(s *summary, n int64) { s.Distinct = n }),
	task.Into(task.On(text, task.Max), func(s *summary, last string) { s.LastText = last }),
	task.Into(task.ApproxCountDistinct[int], func(s *summary, n int64) { s.About = n }),
	task.Into(task.ApproxQuantiles[int](0.5), func(s *summary, q []float64) { s.NearMedian = q[0] }),
	task.Into(task.Top(2, func(v int) int { return v }), func(s *summary, top []int) { s.Top = append(s.Top, top...) }),
)

// summaryOf is for values that are small enough to be approximated exactly.
func summaryOf(values []int) summary {
	slices.Sort(values)
	n, distinct := len(values), int64(len(lo.Uniq(values)))
	top := slices.Clone(values[max(n-2, 0):])
	slices.Reverse(top)
	return summary{
		Count: int64(n), Distinct: distinct, About: distinct, Total: lo.Sum(values), Median: values[(n-1)/2], High: values[(9*n-1)/10],
		NearMedian: float64(values[(n-1)/2]), LastText: slices.Max(lo.Map(values, func(v, _ int) string { return text(v) })), Top: top,
	}
}

func TestFieldsGiveOneAnswerWhereverTheyAreUsed(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	records := lo.Times(3000, func(int) chain.Pair[string, int] {
		return chain.Pair[string, int]{Key: text(r.IntN(1 + r.IntN(700))), Value: r.IntN(200) - 100}
	})
	groups := lo.GroupByMap(records, func(p chain.Pair[string, int]) (string, int) { return p.Key, p.Value })
	want := lo.Map(slices.Sorted(slices.Values(lo.Keys(groups))), func(key string, _ int) chain.Pair[string, summary] {
		return chain.Pair[string, summary]{Key: key, Value: summaryOf(groups[key])}
	})
	// This wrapper never returns the accumulator that it was given.
	contrary := func() chain.Fold[int, task.Accumulators, summary] {
		inner := summarise()
		fold := inner
		fold.Add = func(a task.Accumulators, v int) task.Accumulators {
			return inner.Merge(inner.Add(task.Accumulators{}, v), a)
		}
		fold.Merge = func(a, b task.Accumulators) task.Accumulators {
			return inner.Merge(inner.Merge(task.Accumulators{}, b), a)
		}
		return fold
	}
	all := chain.Of(records...)
	for name, c := range map[string]chain.Chain[string, summary]{
		"alone":     all.Aggregate(summarise),
		"in On":     all.Aggregate(task.On(func(v int) int { return v }, summarise)),
		"in Fields": all.Aggregate(task.Fields(task.Into(summarise, func(s *summary, inner summary) { *s = inner }))),
		"in Both":   all.Aggregate(task.Both(summarise, summarise)).MapValues(func(two task.Two[summary, summary]) summary { return two.Second }),
		"wrapped":   all.Aggregate(contrary),
	} {
		for i, options := range [][]chain.Option{
			nil,
			{chain.Memory(256 << 10), chain.TempDir(t.TempDir())},
			{chain.Workers(3), chain.SplitSize(100), exec.Option(func(c *exec.Config) { c.NoCombining = true })},
		} {
			got, err := c.Collect(t.Context(), options...)
			require.NoError(t, err)
			require.Equal(t, want, got, "%s, under settings %d", name, i)
		}
	}
}

func TestFieldsOfNoValues(t *testing.T) {
	counts := task.Fields(
		task.Into(task.CountDistinct[int], func(s *summary, n int64) { s.Distinct = n + 1 }),
		task.Into(task.ApproxCountDistinct[int], func(s *summary, n int64) { s.About = n + 2 }))
	got, err := oneKey[int]().AggregateAll(counts).Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, summary{Distinct: 1, About: 2}, got[0].Value)
	got, err = oneKey[int]().AggregateAll(summarise).Collect(t.Context())
	require.NoError(t, err)
	assert.Empty(t, got)
}

func TestFieldsRefuseWhatTheyCannotDo(t *testing.T) {
	for cause, field := range map[string]task.Field[int, summary]{
		"did not make":      {},
		"from 0 to 1":       task.Into(task.Quantiles[int](2), func(*summary, []int) {}),
		"store the result":  task.Into(task.Count[int], (func(*summary, int64))(nil)),
		"Add, Merge and":    task.Into(func() (_ chain.Fold[int, int64, int64]) { return }, func(*summary, int64) {}),
		"which is not data": task.Into(func() (_ chain.Fold[int, func(), int64]) { return }, func(*summary, int64) {}),
	} {
		_, err := oneKey(1).Aggregate(task.Fields(field)).Collect(t.Context())
		assert.ErrorContains(t, err, cause)
	}
}

func TestFieldsAreMeasuredAndSpilled(t *testing.T) {
	const n, budget = 1 << 19, 1 << 20
	keepAll := func() chain.Fold[int, []int, []int] {
		return chain.Fold[int, []int, []int]{
			Add:    func(kept []int, v int) []int { return append(kept, v) },
			Merge:  func(a, b []int) []int { return append(a, b...) },
			Result: func(kept []int) []int { return kept },
		}
	}
	liveHeap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	var growth int
	values := oneKey(0).FlatMap(func(k string, _ int) iter.Seq2[string, int] {
		return func(yield func(string, int) bool) {
			before := liveHeap()
			for i := 0; i < n && yield(k, 1); i++ {
				continue
			}
			growth = liveHeap() - before
		}
	})
	flat := task.Fields(task.Into(keepAll, func(s *summary, kept []int) { s.Total = lo.Sum(kept) }))
	for _, fold := range []func() chain.Fold[int, task.Accumulators, summary]{flat, task.Fields(task.Into(flat, func(s *summary, inner summary) { *s = inner }))} {
		got, err := values.Aggregate(fold).Collect(t.Context(), chain.Memory(budget), chain.TempDir(t.TempDir()))
		require.NoError(t, err)
		assert.Equal(t, n, got[0].Value.Total)
		assert.Less(t, growth, 2*budget)
	}
}
