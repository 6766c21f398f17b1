package chain_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/mem/offheap"
	"github.com/thence/thence/task"
)

func ExampleChain_Cache() {
	ctx := context.Background()
	// Each round halves the numbers, until all are small.
	next, releaseLast := chain.Of(chain.Pair[int, int]{Key: 1, Value: 100}, chain.Pair[int, int]{Key: 2, Value: 12}), func() {}
	defer func() { releaseLast() }()
	for {
		numbers, release, err := next.Cache(ctx)
		releaseLast()
		releaseLast = release
		if err != nil {
			panic(err)
		}
		if large, err := numbers.Filter(func(_, n int) bool { return n > 10 }).Limit(1).Collect(ctx); err != nil || len(large) == 0 {
			fmt.Println(numbers.Collect(ctx))
			return
		}
		next = numbers.MapValues(func(n int) int { return n / 2 })
	}
	// Output: [{1 6} {2 0}] <nil>
}

func TestRandomChainsOfCachesMatchTheReference(t *testing.T) {
	t.Run("string", func(t *testing.T) { checkCachedChains(t, stringKeys, integerValues) })
	t.Run("pointer", func(t *testing.T) { checkCachedChains(t, pointerKeys, pointerValues) })
}

func checkCachedChains[K, V any](t *testing.T, keys keyType[K], values valueType[V]) {
	tempDir, before := t.TempDir(), offheap.InUse()
	for seed := range uint64(*randomChains) {
		r, inChain := rand.New(rand.NewPCG(seed, 16)), values.shared()
		twins, story, counts := randomGraph(r, keys, inChain, 0)
		var releases []func()
		for range 2 {
			cached := []twin[K, V]{twins[r.IntN(len(twins))], twins[len(twins)-1]}
			for i := range cached {
				c, release, err := cached[i].chain.Cache(t.Context(), randomSettings(r, 1+r.IntN(4), tempDir)...)
				require.NoError(t, err, "seed %d: %q", seed, story)
				cached[i].chain, releases = c, append(releases, release)
			}
			var more []string
			twins, more, counts = extendGraph(r, keys, inChain, cached...)
			story = append(append(story, "cache"), more...)
		}
		last := twins[len(twins)-1]
		got, report, err := collectReport(t, last.chain, randomSettings(r, 1+r.IntN(4), tempDir)...)
		require.NoError(t, err, "seed %d: %q", seed, story)
		gotRecords := lo.Map(got, func(p chain.Pair[K, V], _ int) record[K] { return record[K]{p.Key, values.number(p.Value)} })
		require.Equal(t, keys.evenParts(last.want, 1), keys.evenParts(gotRecords, 1), "seed %d: %q", seed, story)
		counts.check(t, report, fmt.Sprintf("seed %d: %q", seed, story))
		lo.ForEach(releases, func(release func(), _ int) { release() })
	}
	assert.Equal(t, before, offheap.InUse())
}

func TestACacheIsComputedOnceAndJoinedWithoutAShuffle(t *testing.T) {
	const n = 50_000
	var calls atomic.Int64
	sorted, release, err := counting(n).MapValues(func(v int) int { calls.Add(1); return v }).SortByKey().Cache(t.Context())
	require.NoError(t, err)
	defer release()
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			got, report, err := collectReport(t, sorted.Join(sorted, func(k, _, v int) int { return v*7919%n - k }))
			assert.NoError(t, err)
			assert.Equal(t, lo.Times(n, func(k int) chain.Pair[int, int] { return chain.Pair[int, int]{Key: k} }), got)
			for _, stage := range report.Stages {
				assert.False(t, lo.SomeBy(stage.Operations, func(op chain.Operation) bool { return op.Role == "shuffle" }))
			}
		})
	}
	readers.Wait()
	assert.EqualValues(t, n, calls.Load())
}

func TestCachesTogetherKeepAQuarterOfTheBudget(t *testing.T) {
	const budget = 8 << 20
	before, text := offheap.InUse(), strings.Repeat("x", 1000)
	for range 10 {
		cached, release, err := counting(700).MapValues(func(int) string { return text }).Cache(t.Context(), chain.Memory(budget))
		require.NoError(t, err)
		defer release()
		got, err := cached.Collect(t.Context(), chain.Memory(budget))
		require.NoError(t, err)
		require.Len(t, got, 700)
	}
	assert.InDelta(t, budget/5, offheap.InUse()-before, budget/20)
}

func TestAReleaseWaitsForReadersAndStopsLaterOnes(t *testing.T) {
	const n = 50_000
	before := offheap.InUse()
	cached, release, err := counting(n).Cache(t.Context())
	require.NoError(t, err)
	got, err := cached.FlatMap(func(k, v int) iter.Seq2[int, int] { release(); return task.Single(k, v) }).Collect(t.Context())
	require.NoError(t, err)
	assert.Len(t, got, n)
	assert.Equal(t, before, offheap.InUse())
	_, err = cached.Collect(t.Context())
	assert.ErrorContains(t, err, "have been released")
}

func TestALoopOfCachesKeepsNoEarlierRound(t *testing.T) {
	next, releaseLast, before := counting(10), func() {}, liveHeap()
	for range 30 {
		cached, release, err := next.Cache(t.Context())
		require.NoError(t, err)
		releaseLast()
		held := make([]int, 1<<17)
		next, releaseLast = cached.MapValues(func(v int) int { return v + held[v] }), release
	}
	assert.Less(t, liveHeap()-before, int64(5<<20))
	_, err := next.Collect(t.Context())
	assert.NoError(t, err)
	releaseLast()
}
