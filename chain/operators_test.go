package chain_test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

func pair[K, V any](k K, v V) chain.Pair[K, V] { return chain.Pair[K, V]{Key: k, Value: v} }

// numbers returns the chain of (i, i) for i below n.
func numbers(n int) chain.Chain[int, int] {
	pairs := make([]chain.Pair[int, int], n)
	for i := range pairs {
		pairs[i] = pair(i, i)
	}
	return chain.Of(pairs...)
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// everySetting is the defaults, one worker, and all that spills and splits as much as it can.
var everySetting = [][]chain.Option{
	nil,
	{chain.Workers(1)},
	{chain.Workers(3), chain.Memory(1 << 10), chain.SplitSize(1), tuned(exec.Tuning{WorkerMemory: 1, RangeWeight: 1})},
}

func assertGives[K, V any](t *testing.T, c chain.Chain[K, V], want ...chain.Pair[K, V]) {
	t.Helper()
	for _, options := range everySetting {
		got, err := c.Collect(t.Context(), options...)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

// collectReport is Collect that returns the report too.
func collectReport[K, V any](t *testing.T, c chain.Chain[K, V], options ...chain.Option) ([]chain.Pair[K, V], chain.Report, error) {
	var report chain.Report
	pairs, err := c.Collect(t.Context(), append(slices.Clone(options), chain.Progress(func(r chain.Report) { report = r }))...)
	return pairs, report, err
}

func listValues[K, V any](k K, values iter.Seq[V]) iter.Seq2[K, []V] {
	return task.Single(k, slices.Collect(values))
}

func firstValue[K, V any](k K, values iter.Seq[V]) iter.Seq2[K, V] {
	for v := range values {
		return task.Single(k, v)
	}
	return nil
}

func TestAReducerMayKeepItsValues(t *testing.T) {
	c := chain.Of(pair(1, []byte("aa")), pair(1, []byte("bb")), pair(1, []byte("cc")))
	assertGives(t, c.Reduce(listValues), pair(1, [][]byte{[]byte("aa"), []byte("bb"), []byte("cc")}))
}

func TestAReducerMayEmitNothingOrStopEarly(t *testing.T) {
	c := chain.Of(pair("a", 1), pair("a", 2), pair("b", 3), pair("b", 4), pair("c", 5))
	assertGives(t, c.Reduce(func(k string, values iter.Seq[int]) iter.Seq2[string, int] {
		if k == "a" {
			return nil
		}
		return firstValue(k, values)
	}), pair("b", 3), pair("c", 5))
}

func TestValuesCanBePulledSideBySide(t *testing.T) {
	c := numbers(500).KeyBy(func(int) bool { return true }).Reduce(func(k bool, values iter.Seq[int]) iter.Seq2[bool, int] {
		ahead, stop := iter.Pull(values)
		defer stop()
		ahead()
		gaps := 0
		for v := range values {
			if next, ok := ahead(); ok {
				gaps += next - v
			}
		}
		return task.Single(k, gaps)
	})
	assertGives(t, c, pair(true, 499))
}

func TestValuesKeptPastTheirReducerAreAnError(t *testing.T) {
	var kept iter.Seq[int]
	_, err := numbers(2).Reduce(func(k int, values iter.Seq[int]) iter.Seq2[int, int] {
		if kept == nil {
			kept = values
		}
		return firstValue(k, kept)
	}).Collect(t.Context(), chain.Workers(1))
	require.ErrorContains(t, err, "after its reducer had finished")
}

func TestAMeanIsNotAMeanOfMeans(t *testing.T) {
	c := chain.Of(pair("k", 2), pair("k", 4)).Union(chain.Of(pair("k", 12)))
	assertGives(t, c.Aggregate(task.Mean), pair("k", 6.0))
}

func TestNumbersSortByValue(t *testing.T) {
	c := chain.Of(pair[int64](10, 0), pair[int64](-1, 0), pair[int64](2, 0), pair[int64](-20, 0), pair[int64](math.MinInt64, 0))
	want := []chain.Pair[int64, int]{{Key: math.MinInt64}, {Key: -20}, {Key: -1}, {Key: 2}, {Key: 10}}
	assertGives(t, c.Reduce(task.Sum), want...)
	assertGives(t, c.Combine(task.Add), want...)
}

func TestFieldsOfAKeyDoNotRunTogether(t *testing.T) {
	type name struct{ First, Last string }
	c := chain.Of(pair(name{"ab", "c"}, 1), pair(name{"a", "bc"}, 2))
	assertGives(t, c.Reduce(task.Sum), pair(name{"a", "bc"}, 2), pair(name{"ab", "c"}, 1))
	assertGives(t, c.Combine(task.Add), pair(name{"a", "bc"}, 2), pair(name{"ab", "c"}, 1))
}

func TestValuesKeepTheOrderOfTheirFiles(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"1": "k\tz\n", "2": "k\ta\n", "3": "k\tm\n"} {
		writeFile(t, dir, name, text)
	}
	assertGives(t, io.KeyValueInput(dir).Reduce(firstValue), pair("k", "z"))
}

func TestNilIsAKeyLikeAnyOther(t *testing.T) {
	left, right := chain.Of(pair[*int](nil, "L"), pair(new(0), "A")), chain.Of(pair[*int](nil, "R"), pair(new(0), "B"))
	assertGives(t, left.Union(right).Combine(func(a, b string) string { return max(a, b) }), pair[*int](nil, "R"), pair(new(0), "B"))
	assertGives(t, left.CoGroup(right, func(k *int, lefts, rights iter.Seq[string]) iter.Seq2[*int, string] {
		return task.Single(k, slices.Collect(lefts)[0]+slices.Collect(rights)[0])
	}), pair[*int](nil, "LR"), pair(new(0), "AB"))
}

func TestAnAggregatedSideJoinsOnlyItsOwnKeys(t *testing.T) {
	right := chain.Of(pair("p", "x"), pair("q", "y"))
	keep := func(_ string, n int, _ string) int { return n }
	assertGives(t, chain.Of(pair("p", 1)).Aggregate(task.Total).Join(right, keep), pair("p", 1))
	assertGives(t, chain.Of(pair("p", 1)).Combine(task.Add).Join(right, keep), pair("p", 1))
}

func TestGroupKeysAreCanonicalAndSortsKeepOriginals(t *testing.T) {
	negativeZero, otherNaN := math.Copysign(0, -1), math.Float64frombits(0xfff8000000000123)
	floats := chain.Of(pair(otherNaN, 1), pair(negativeZero, 1), pair(math.Inf(1), 1), pair(0.0, 1), pair(math.NaN(), 1))
	for _, grouped := range []chain.Chain[float64, int]{floats.Combine(task.Add), floats.Reduce(task.Sum), floats.SortByKey().Reduce(task.Sum)} {
		text := grouped.Map(func(k float64, n int) (string, int) { return fmt.Sprint(k), n })
		assertGives(t, text, pair("0", 2), pair("+Inf", 1), pair("NaN", 2))
	}
	bits := func(k float64, n int) (uint64, int) { return math.Float64bits(k), n }
	assertGives(t, floats.Distinct().Map(bits), pair(bits(negativeZero, 1)), pair(bits(math.Inf(1), 1)), pair(bits(otherNaN, 1)))

	noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	times := chain.Of(pair(noon, 1), pair(noon.UTC(), 2))
	format := func(k time.Time, n int) (string, int) { return k.Format(time.RFC3339), n }
	assertGives(t, times.Combine(task.Add).Map(format), pair("2020-01-01T11:00:00Z", 3))
	assertGives(t, times.SortByKey().Map(format), pair("2020-01-01T12:00:00+01:00", 1), pair("2020-01-01T11:00:00Z", 2))
}

func TestACombinerMayChangeItsFirstArgument(t *testing.T) {
	shared := []byte{1}
	c := numbers(100).Map(func(int, int) (int, []byte) { return 0, shared }).Combine(func(a, b []byte) []byte {
		a[0] += b[0]
		return a
	})
	assertGives(t, c, pair(0, []byte{100}))
	assert.Equal(t, []byte{1}, shared)
}

func TestAggregatesOfNothing(t *testing.T) {
	assertGives(t, numbers(0).AggregateAll(task.Count), pair(writable.Null{}, int64(0)))
	assertGives(t, numbers(0).AggregateAll(task.CountDistinct), pair(writable.Null{}, int64(0)))
	assertGives(t, numbers(0).AggregateAll(task.Min))
	assertGives(t, numbers(0).Aggregate(task.Count))
}

func TestRecordsLargerThanTheBudget(t *testing.T) {
	huge := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 300<<10) }
	c := numbers(9).Map(func(i, _ int) (string, []byte) { return string(huge(i % 3)), huge(i) })
	lengths := func(k string, v []byte) (byte, int) { return k[len(k)-1], len(v) }
	assertGives(t, c.Combine(func(a, b []byte) []byte { return append(a, b...) }).Map(lengths),
		pair(byte(0), 900<<10), pair(byte(1), 900<<10), pair(byte(2), 900<<10))
	assertGives(t, c.Reduce(firstValue).Map(func(_ string, v []byte) (byte, int) { return v[0], len(v) }),
		pair(byte(0), 300<<10), pair(byte(1), 300<<10), pair(byte(2), 300<<10))
}

func TestAChainUsedTwiceIsComputedOnce(t *testing.T) {
	var calls atomic.Int64
	counted := numbers(100).Map(func(k, v int) (int, int) { calls.Add(1); return k, v })
	total := counted.AggregateAll(task.Total).Side(task.Only)
	scaled := counted.MapWith(total, func(total, k, v int) (int, int) { return k, total - v })
	got, err := scaled.Join(counted, func(_, a, b int) int { return a + b }).Union(counted.Limit(1)).Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []chain.Pair[int, int]{pair(99, 4950), pair(0, 0)}, got[99:])
	assert.EqualValues(t, 100, calls.Load())
}

func TestSortedInputIsNotSortedAgain(t *testing.T) {
	sortedRecords := func(c chain.Chain[int, int]) (sorted []int64) {
		_, report, err := collectReport(t, c, chain.Workers(1))
		require.NoError(t, err)
		for _, stage := range report.Stages {
			for _, operation := range stage.Operations {
				if operation.Role == "shuffle" {
					sorted = append(sorted, operation.Sorted)
				}
			}
		}
		return sorted
	}
	backwards := numbers(100).KeyBy(func(i int) int { return -i })
	add := func(_, a, b int) int { return a + b }
	assert.Equal(t, []int64{100, 0}, sortedRecords(backwards.Join(numbers(100), add)))
	assert.Equal(t, []int64{100, 0}, sortedRecords(backwards.Reduce(task.Sum).Reduce(task.Sum)))
	assert.Equal(t, []int64{100}, sortedRecords(backwards.SortValues(func(v int) int { return v }).Reduce(task.Sum)))
}

func TestLimitStopsReadingAndIgnoresWhatFollows(t *testing.T) {
	c := numbers(10_000).Try(func(ctx *chain.Context, k, v int, emit func(int, int)) error {
		ctx.Count("seen", 1)
		if k >= 3 {
			return errors.New("past the limit")
		}
		emit(k, v)
		return nil
	}).Limit(3)
	for _, options := range everySetting {
		got, report, err := collectReport(t, c, options...)
		require.NoError(t, err)
		assert.Equal(t, []chain.Pair[int, int]{pair(0, 0), pair(1, 1), pair(2, 2)}, got)
		assert.Equal(t, map[string]int64{"seen": 3}, report.Counters)
		assert.EqualValues(t, 3, report.Stages[0].RecordsIn)
	}
}

func TestLimitEndsAnEndlessMapper(t *testing.T) {
	c := numbers(1).FlatMap(func(int, int) iter.Seq2[int, int] {
		return func(yield func(int, int) bool) {
			for i := 0; yield(i, i); i++ {
			}
		}
	})
	assertGives(t, c.Limit(2), pair(0, 0), pair(1, 1))
}

func TestABroadcastSideMustFit(t *testing.T) {
	keep := func(_, v, _ int) int { return v }
	_, err := numbers(1).BroadcastJoin(numbers(100_000), keep).Collect(t.Context(), chain.Memory(1<<20))
	require.ErrorContains(t, err, "does not fit")

	// Here it fits only if the runs of the shuffle before it make way.
	got, report, err := collectReport(t, numbers(25_000).SortByKey().BroadcastJoin(numbers(10_000), keep), chain.Memory(1<<20))
	require.NoError(t, err)
	assert.Len(t, got, 10_000)
	assert.Positive(t, report.Stages[0].Spills)
}

func TestAllStreamsInOrderAndStopsEarly(t *testing.T) {
	c := numbers(50_000).KeyBy(func(i int) int { return -i }).SortByKey()
	want := 49_999
	for record, err := range c.All(t.Context(), chain.Memory(256<<10)) {
		require.NoError(t, err)
		require.Equal(t, want, record.Value)
		want--
		if want == 100 {
			break
		}
	}
	assert.Equal(t, 100, want)

	var last error
	for _, last = range c.Map(func(k, v int) (int, int) { return k, 1 / v }).All(t.Context()) {
	}
	require.ErrorContains(t, last, "divide by zero")
}

func TestAUnionsStageReportsTheLargestGroupsOfBothSides(t *testing.T) {
	reduced := func(sizes ...int) chain.Chain[int, int] {
		records := lo.FlatMap(sizes, func(size, _ int) []chain.Pair[int, int] {
			return slices.Repeat([]chain.Pair[int, int]{{Key: size}}, size)
		})
		return chain.Of(records...).Reduce(func(int, iter.Seq[int]) iter.Seq2[int, int] { return nil })
	}
	var report chain.Report
	_, err := reduced(1, 3, 5, 7, 9, 11).Union(reduced(2, 8, 10)).Collect(t.Context(),
		tuned(exec.Tuning{RangeWeight: 1}), chain.Progress(func(r chain.Report) { report = r }))
	require.NoError(t, err)
	want := lo.Map([]int64{11, 10, 9, 8, 7}, func(n int64, _ int) chain.Group { return chain.Group{Key: fmt.Sprint(n), Records: n} })
	require.Equal(t, want, lo.LastOrEmpty(report.Stages).LargestGroups)
}
