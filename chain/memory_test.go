package chain_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// measured returns one task's n values, under one key. The most that the heap has grown is measured before every so many.
func measured[V any](n, every int, value func(int) V) (_ chain.Chain[int, V], growth *int64) {
	growth = new(int64)
	return numbers(1).FlatMap(func(int, int) iter.Seq2[int, V] {
		return func(yield func(int, V) bool) {
			before := liveHeap()
			for i := range n {
				if (i+1)%every == 0 {
					*growth = max(*growth, liveHeap()-before)
				}
				if !yield(0, value(i)) {
					return
				}
			}
		}
	}), growth
}

func TestLargeValuesDoNotPileUpBeforeAFold(t *testing.T) {
	type page struct {
		ID    int
		Parts []string
	}
	pages, growth := measured(60, 20, func(i int) *page { return &page{i, []string{strings.Repeat("x", 1<<20)}} })
	got, err := pages.Aggregate(task.Count).Collect(t.Context(), chain.Memory(4<<20))
	require.NoError(t, err)
	assert.Equal(t, []chain.Pair[int, int64]{{Value: 60}}, got)
	assert.Less(t, *growth, int64(4<<20))
}

func TestBranchesKeepNoCopyOfALargeRecord(t *testing.T) {
	const records, branches, size = 3, 16, 512 << 10
	type texts = chain.Chain[string, string]
	for name, branch := range map[string]func(texts) texts{
		"SortByKey": texts.SortByKey,
		"SortBy":    func(c texts) texts { return c.SortBy(func(_, text string) string { return text }) },
		"Limit":     func(c texts) texts { return c.SortByKey().Limit(records) },
		"Distinct":  texts.Distinct,
		"BroadcastJoin": func(c texts) texts {
			return c.Map(func(key, text string) (int, [2]string) { return 0, [2]string{key, text} }).
				BroadcastJoin(chain.Of(chain.Pair[int, int]{}), func(_ int, both [2]string, _ int) [2]string { return both }).
				Map(func(_ int, both [2]string) (string, string) { return both[0], both[1] }).SortByKey()
		},
		"Combine": func(c texts) texts { return c.Combine(func(a, b string) string { return a + b }) },
	} {
		made, growth := measured(records, 1, func(i int) int { return i })
		sorted := lo.Times(branches, func(int) texts {
			return branch(made.Map(func(_, i int) (string, string) {
				return strings.Repeat(strconv.Itoa(i), size), strings.Repeat("x", size)
			}))
		})
		all := lo.Reduce(sorted[1:], func(all, next texts, _ int) texts { return all.Union(next) }, sorted[0])
		got, err := all.Map(func(key, text string) (byte, int) { return key[size-1], len(text) }).
			Combine(task.Add).Collect(t.Context(), chain.Memory(4<<20))
		require.NoError(t, err, name)
		assert.Equal(t, lo.Times(records, func(i int) chain.Pair[byte, int] {
			return chain.Pair[byte, int]{Key: '0' + byte(i), Value: branches * size}
		}), got, name)
		assert.Less(t, *growth, int64(branches*size/2), name)
	}
}

func TestAFoldKeepsNoValueThatItHasAdded(t *testing.T) {
	const size = 8 << 20
	lists, growth := measured(4, 1, func(int) []int64 { return make([]int64, size/8) })
	_, err := lists.Aggregate(task.Count).Collect(t.Context(), chain.Memory(4<<20))
	require.NoError(t, err)
	assert.Less(t, *growth, int64(size/2))

	// Strings wait in a batch, which the large one and its successor each end.
	texts, growth := measured(8, 8, func(i int) string { return strings.Repeat("x", lo.Ternary(i == 5, size, 1)) })
	_, err = texts.Aggregate(task.Count).Collect(t.Context(), chain.Memory(4<<20))
	require.NoError(t, err)
	assert.Less(t, *growth, int64(size/2))
}

func TestAnAccumulatorThatStartsToGrowLateIsSpilledInTime(t *testing.T) {
	keepAll := func() chain.Fold[[]int64, [][]int64, int] {
		return chain.Fold[[]int64, [][]int64, int]{
			Add: func(kept [][]int64, v []int64) [][]int64 {
				if v == nil {
					return kept
				}
				return append(kept, v)
			},
			Merge:  func(a, b [][]int64) [][]int64 { return append(a, b...) },
			Result: func(kept [][]int64) int { return len(kept) },
		}
	}
	values, growth := measured(5400, 1800, func(i int) []int64 {
		if i < 5000 {
			return nil
		}
		return make([]int64, 4<<10)
	})
	got, err := values.Aggregate(keepAll).Collect(t.Context(), chain.Memory(4<<20))
	require.NoError(t, err)
	assert.Equal(t, []chain.Pair[int, int]{{Value: 400}}, got)
	assert.Less(t, *growth, int64(4<<20))
}

func TestAnAccumulatorIsStillMeasuredAfterManyValues(t *testing.T) {
	const idle, growing = 1<<20 + 1<<17, 1 << 19
	keepPositive := func() chain.Fold[int, []int, int] {
		return chain.Fold[int, []int, int]{
			Add: func(kept []int, v int) []int {
				if v <= 0 {
					return kept
				}
				return append(kept, v)
			},
			Merge:  func(a, b []int) []int { return append(a, b...) },
			Result: func(kept []int) int { return len(kept) },
		}
	}
	values, growth := measured(idle+growing, idle+growing, func(i int) int { return i + 1 - idle })
	got, err := values.Aggregate(keepPositive).Collect(t.Context(), chain.Memory(1<<20))
	require.NoError(t, err)
	assert.Equal(t, []chain.Pair[int, int]{{Value: growing}}, got)
	assert.Less(t, *growth, int64(2<<20))
}

func TestManyShufflesInAStageShareOneBudget(t *testing.T) {
	const shuffles = 40
	values, growth := measured(1000, 1000, func(int) string { return strings.Repeat("x", 200) })
	all := values.SortByKey()
	for range shuffles - 1 {
		all = all.Union(values.SortByKey())
	}
	got, err := all.AggregateAll(task.Count).Collect(t.Context(), chain.Memory(2<<20), chain.Workers(1))
	require.NoError(t, err)
	assert.EqualValues(t, shuffles*1000, got[0].Value)
	assert.Less(t, *growth, int64(3<<20))
}

func TestARecordCostsNoAllocation(t *testing.T) {
	dir := t.TempDir()
	allocations := func(lines int) float64 {
		var text strings.Builder
		for i := range lines {
			fmt.Fprintln(&text, i)
		}
		name := fmt.Sprint(lines)
		keyed := io.TextInput(writeFile(t, dir, name, text.String())).
			Filter(func(_ int64, line string) bool { return line != "" }).
			Map(func(offset int64, line string) (int64, string) { return offset / 16, line })
		job := keyed.MapValues(func(line string) int64 { return int64(len(line)) }).
			Combine(task.Add).
			Union(keyed.Aggregate(task.Count)).
			SortBy(func(_, n int64) int64 { return n }).
			Then(io.TextOutput[int64, int64](filepath.Join(dir, name+".out")))
		return testing.AllocsPerRun(1, func() {
			_, err := job.Execute(t.Context(), chain.Workers(1), chain.Memory(256<<20), chain.Overwrite())
			require.NoError(t, err)
		})
	}
	const few, many = 50_000, 250_000
	// Buffers, indexes and tasks grow with the input, but by blocks.
	assert.Less(t, math.Abs(allocations(many)-allocations(few))/(many-few), 0.02)
}

func TestADeepGraphOfForksIsPlannedAtOnce(t *testing.T) {
	c := numbers(2)
	for range 60 {
		c = c.Filter(func(k, _ int) bool { return k == 1 }).Union(c.Filter(func(k, _ int) bool { return k == 0 }))
	}
	got, err := c.Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []chain.Pair[int, int]{{Key: 1, Value: 1}, {}}, got)
}

func TestRareValuesDoNotKeepTheirInputBlocks(t *testing.T) {
	const rare, between = 48, 1 << 20
	var member bytes.Buffer
	zipper := gzip.NewWriter(&member)
	_, err := zipper.Write([]byte("rare\n" + strings.Repeat(strings.Repeat("x", 1023)+"\n", between>>10)))
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	path := writeFile(t, t.TempDir(), "in.gz", strings.Repeat(member.String(), rare))
	before, growth, seen := liveHeap(), int64(0), 0
	got, err := io.TextInput(path).Filter(func(_ int64, line string) bool {
		if line != "rare" {
			return false
		}
		seen++
		if seen == rare {
			growth = liveHeap() - before
		}
		return true
	}).AggregateAll(task.Count).Collect(t.Context(), chain.Memory(4<<20))
	require.NoError(t, err)
	assert.EqualValues(t, rare, got[0].Value)
	assert.Less(t, growth, int64(4<<20))
}

func TestATrapDoesNotHoldLargeRecordsInMemory(t *testing.T) {
	const emitted = 15
	var growth int64
	good, _ := numbers(1).Try(func(_ *chain.Context, _, _ int, emit func(int, string)) error {
		before := liveHeap()
		for i := range emitted {
			emit(i, strings.Repeat("x", 1<<20+i))
		}
		growth = liveHeap() - before
		return nil
	}).Trap(0)
	got, err := good.MapValues(func(s string) int { return len(s) - 1<<20 }).Collect(t.Context(), chain.Memory(4<<20))
	require.NoError(t, err)
	want, err := numbers(emitted).Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Less(t, growth, int64(10<<20), "the encoder's scratch has copies of one record")
}

func TestAnAccumulatorKeepsAStringButNotWhatItWasCutFrom(t *testing.T) {
	type named struct {
		At   time.Time
		Name string
		N    int
	}
	const keys = 200
	values, growth := measured(keys, keys, func(i int) named {
		return named{Name: strings.Repeat(strconv.Itoa(1000+i), 32<<10)[:4], N: 1}
	})
	got, err := values.FlatMap(func(_ int, v named) iter.Seq2[string, named] {
		return func(yield func(string, named) bool) {
			for i := 0; i < 32 && yield(strconv.Itoa(i%2)+v.Name, v); i++ {
			}
		}
	}).Combine(func(a, b named) named { b.N += a.N; return b }).Collect(t.Context(), chain.Memory(4<<20))
	require.NoError(t, err)
	require.Len(t, got, 2*keys)
	assert.Equal(t, chain.Pair[string, named]{Key: "01007", Value: named{Name: "1007", N: 16}}, got[7])
	assert.Less(t, *growth, int64(4<<20))
}

func TestALoneAccumulatorLargerThanItsTableIsNotMadeAgainAndAgain(t *testing.T) {
	const n = 20_000
	made := 0
	histogram := func() chain.Fold[int, []int, int] {
		return chain.Fold[int, []int, int]{
			Add: func(a []int, _ int) []int {
				if a == nil {
					a, made = make([]int, 128<<10), made+1
				}
				a[0]++
				return a
			},
			Merge:  func(a, b []int) []int { a[0] += b[0]; return a },
			Result: func(a []int) int { return a[0] },
		}
	}
	values, _ := measured(n, math.MaxInt, func(i int) int { return i })
	got, err := values.Aggregate(histogram).Collect(t.Context(), chain.Memory(8<<20), chain.Workers(1))
	require.NoError(t, err)
	assert.Equal(t, []chain.Pair[int, int]{{Value: n}}, got)
	assert.Equal(t, 1, made)
}

func TestFewerWorkersFoldIntoHugeArrays(t *testing.T) {
	type array [128 << 10]int64
	var running, overlaps atomic.Int32
	counting := func() chain.Fold[int, array, int] {
		return chain.Fold[int, array, int]{
			Add: func(a array, _ int) array {
				overlaps.Add(running.Add(1) - 1)
				defer running.Add(-1)
				time.Sleep(5 * time.Millisecond)
				a[0]++
				return a
			},
			Merge:  func(a, b array) array { a[0] += b[0]; return a },
			Result: func(a array) int { return int(a[0]) },
		}
	}
	got, err := numbers(8).Aggregate(counting).Collect(t.Context(), chain.Memory(16<<20), chain.Workers(4), chain.SplitSize(1))
	require.NoError(t, err)
	assert.Len(t, got, 8)
	assert.Zero(t, overlaps.Load())
}

func TestNewKeysMayHaveLargerAccumulatorsThanAnyBefore(t *testing.T) {
	const hot, keys, size = 300_000, 400, 16 << 10
	padded := func() chain.Fold[int, []int, int] {
		return chain.Fold[int, []int, int]{
			Add:    func(a []int, v int) []int { return append(a, make([]int, v)...) },
			Merge:  func(a, b []int) []int { return append(a, b...) },
			Result: func(a []int) int { return len(a) },
		}
	}
	values, growth := measured(hot+keys, hot/2+keys/4, func(i int) int { return i })
	got, err := values.Map(func(_, i int) (int, int) { return max(i-hot+1, 0) * 7919 % (keys + 1), lo.Ternary(i < hot, 0, size) }).
		Aggregate(padded).Filter(func(_, n int) bool { return n == size }).Collect(t.Context(), chain.Memory(16<<20))
	require.NoError(t, err)
	assert.Len(t, got, keys)
	assert.Less(t, *growth, int64(8<<20))
}
