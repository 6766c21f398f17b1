package chain_test

import (
	"context"
	"iter"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/io"
)

func counting(n int) chain.Chain[int, int] {
	return chain.Of(lo.Times(n, func(i int) chain.Pair[int, int] { return chain.Pair[int, int]{Key: i * 7919 % n, Value: i} })...)
}

// Each ending holds memory that is unmapped when its job ends.
func TestWhatAFunctionKeepsReachesNoFreedMemory(t *testing.T) {
	const n = 40_000
	add := func(_, a, b int) int { return a + b }
	endings := map[string]func(chain.Chain[int, int]) chain.Chain[int, int]{
		"an output": func(c chain.Chain[int, int]) chain.Chain[int, int] {
			return c.Then(io.TextOutput[int, int](filepath.Join(t.TempDir(), "out")))
		},
		"a sort": func(c chain.Chain[int, int]) chain.Chain[int, int] { return c.SortByKey() },
		"a fold": func(c chain.Chain[int, int]) chain.Chain[int, int] {
			return c.Combine(func(a, b int) int { return a + b })
		},
		"a join": func(c chain.Chain[int, int]) chain.Chain[int, int] { return c.BroadcastJoin(counting(n), add) },
	}
	for name, end := range endings {
		var emit func(int, int)
		var yield func(int, int) bool
		var get func()
		side := chain.PerTask(func(*chain.Context) (int, error) { return 0, nil }, nil)
		keeping := counting(n).Try(func(ctx *chain.Context, k, v int, kept func(int, int)) error {
			emit, get = kept, func() { side.Get(ctx) }
			kept(k, v)
			return nil
		}).FlatMap(func(k, v int) iter.Seq2[int, int] {
			return func(kept func(int, int) bool) { yield = kept; kept(k, v) }
		})
		got, err := end(keeping).Collect(t.Context(), chain.Workers(1))
		require.NoError(t, err, name)
		assert.Panics(t, func() { emit(1, 1) }, name)
		assert.Panics(t, get, name)
		assert.Less(t, lo.CountBy(lo.Range(n), func(i int) bool { return yield(i, i) }), n, name)
		assert.Len(t, got, n, name)
	}
}

func TestEmitOutsideItsCallFailsTheJob(t *testing.T) {
	var emit func(int, int)
	_, err := counting(10).Filter(func(int, int) bool {
		if emit != nil {
			var late sync.WaitGroup
			late.Go(func() { emit(0, 0) })
			late.Wait()
		}
		return true
	}).Try(func(_ *chain.Context, _, _ int, kept func(int, int)) error { emit = kept; return nil }).Collect(t.Context(), chain.Workers(1))
	assert.ErrorContains(t, err, "emit was called after its call had returned")
}

func TestASequenceThatIsPausedDoesNotOutliveItsCall(t *testing.T) {
	var nextValue func() (int, bool)
	var nextRecord func() (int, int, bool)
	side := counting(40_000).Side(func(records iter.Seq2[int, int]) (int, error) {
		nextRecord, _ = iter.Pull2(records)
		k, _, _ := nextRecord()
		return k, nil
	})
	_, err := counting(40_000).MapWith(side, func(_, _, v int) (int, int) { return 0, v }).Reduce(func(_ int, values iter.Seq[int]) iter.Seq2[int, int] {
		nextValue, _ = iter.Pull(values)
		nextValue()
		return nil
	}).Collect(t.Context())
	require.NoError(t, err)
	assert.PanicsWithError(t, "a key's values were ranged over after its reducer had finished; collect those that must be kept", func() { nextValue() })
	assert.PanicsWithError(t, "a side's records were ranged over after it was built", func() { nextRecord() })
}

func TestResultsKeepNoneOfWhatTheyWereCutFrom(t *testing.T) {
	const blocks, blockSize = 40, 1 << 20
	starts := counting(blocks).MapValues(func(int) string { return strings.Repeat("x", blockSize)[:10] })
	before := liveHeap()
	got, err := starts.Collect(t.Context())
	require.NoError(t, err)
	assert.Less(t, liveHeap()-before, int64(blockSize))
	assert.Len(t, got, blocks)
}

// Oversized records end a worker's shift, and so do the blocks that hold them.
func TestOversizedRecordsKeepTheirOrder(t *testing.T) {
	const n = 60
	text := func(v int) string { return strings.Repeat(string(rune('A'+v)), 1+v%3/2*300_000) }
	want := make([]chain.Pair[int, string], 4)
	for v := range n {
		k := v * 7919 % n % len(want)
		want[k] = chain.Pair[int, string]{Key: k, Value: want[k].Value + text(v)}
	}
	joined := counting(n).Map(func(k, v int) (int, string) { return k % len(want), text(v) }).Reduce(func(k int, values iter.Seq[string]) iter.Seq2[int, string] {
		return func(yield func(int, string) bool) {
			for v := range values {
				yield(k, v)
			}
		}
	})
	for _, workers := range []int{1, 2, 8} {
		got := make([]chain.Pair[int, string], len(want))
		for pair, err := range joined.All(t.Context(), chain.Workers(workers), chain.Memory(1<<20), tuned(exec.Tuning{WorkerMemory: 1})) {
			require.NoError(t, err)
			got[pair.Key] = chain.Pair[int, string]{Key: pair.Key, Value: got[pair.Key].Value + pair.Value}
		}
		assert.True(t, assert.ObjectsAreEqual(want, got), "%d workers", workers)
	}
}

func TestAnExecutionInsideAnotherDoesNotWaitForItsMemory(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(64 << 20))
	large := counting(3).MapValues(func(int) string { return strings.Repeat("x", 6<<20) }).SortByKey()
	sizes, err := large.Try(func(ctx *chain.Context, k int, _ string, emit func(int, int)) error {
		inner, err := large.Collect(lo.Ternary[context.Context](k == 0, ctx, t.Context()))
		emit(k, len(inner))
		return err
	}).Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []chain.Pair[int, int]{{Key: 0, Value: 3}, {Key: 1, Value: 3}, {Key: 2, Value: 3}}, sizes)
}
