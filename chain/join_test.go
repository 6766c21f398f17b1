package chain_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

func matchOf(_, _ int, w chain.Maybe[int]) int { return lo.Ternary(w.OK, w.Value, -1) }

func valuesOf(t *testing.T, c chain.Chain[int, int]) []int {
	got, err := c.Collect(t.Context())
	require.NoError(t, err)
	return lo.Map(got, func(p chain.Pair[int, int], _ int) int { return p.Value })
}

func TestAsOfJoin(t *testing.T) {
	// A value's tens are its time.
	tens := func(v int) int { return v / 10 }
	left, right := chain.Of(pair(1, 41), pair(1, 20), pair(0, 90), pair(1, 40), pair(1, 5)), chain.Of(pair(1, 50), pair(1, 22), pair(1, 21), pair(1, 30), pair(2, 0))
	both := func(k, v int, w chain.Maybe[int]) int { return 100*v + max(matchOf(k, v, w), 0) }
	assert.Equal(t, []int{9000, 500, 2021, 4130, 4030}, valuesOf(t, left.AsOfJoin(right, tens, tens, both)))

	backwards := func(v int) writable.Desc[int] { return writable.Descending(v / 10) }
	assert.Equal(t, []int{9000, 4150, 4050, 2021, 521}, valuesOf(t, left.AsOfJoin(right, backwards, backwards, both)))
}

func TestANilTimeNeedsARule(t *testing.T) {
	left, right := chain.Of(pair(1, 0), pair(1, 2), pair(1, 4)), chain.Of(pair(1, 0), pair(1, 3))
	_, err := left.AsOfJoin(right, lo.EmptyableToPtr, lo.EmptyableToPtr, matchOf).Collect(t.Context())
	require.ErrorContains(t, err, "a record's time is or holds a nil")
	assert.Equal(t, []int{-1, -1, 3}, valuesOf(t, left.AsOfJoin(right, lo.EmptyableToPtr, lo.EmptyableToPtr, matchOf, chain.NilMatchesNothing)))
	assert.Equal(t, []int{0, 0, 3}, valuesOf(t, left.AsOfJoin(right, lo.EmptyableToPtr, lo.EmptyableToPtr, matchOf, chain.NilMatchesNil)))
}

func TestSemiAntiAndAsOfJoinsRefuseWhatOtherJoinsDo(t *testing.T) {
	lines, lengths := io.TextInput("../testdata/tide.txt").MapValues(func(line string) int { return len(line) }), chain.Of(pair(int64(0), 0))
	asOf := func(_ int64, v int, _ chain.Maybe[int]) int { return v }
	for _, c := range []chain.Chain[int64, int]{lines.SemiJoin(lengths), lengths.AntiJoin(lines), lengths.AsOfJoin(lines, unchanged, unchanged, asOf)} {
		_, err := c.Collect(t.Context())
		require.ErrorContains(t, err, "say what to join on with KeyBy")
	}
	nils := chain.Of(pair(pointerKeys.of(0), pointerValues.of(1)))
	for _, c := range []chain.Chain[*pointerKey, *box]{nils.SemiJoin(nils), nils.AntiJoin(nils.Union(nils)).Combine(pointerValues.add)} {
		_, err := c.Collect(t.Context())
		require.ErrorContains(t, err, "both sides have this key")
	}
}

// A join that paired these would make ten billion calls.
func TestAHotKeyNeedsNeitherMemoryNorPairs(t *testing.T) {
	const n = 100_000
	hot := keyed(n, func(int) int { return 0 })
	odd := hot.Filter(func(_, v int) bool { return v%2 == 1 })
	for _, c := range []struct {
		joined chain.Chain[int, int]
		want   int
	}{
		{hot.SemiJoin(odd), n * (n - 1) / 2},
		{hot.AntiJoin(odd), 0},
		{hot.AsOfJoin(odd, unchanged, unchanged, matchOf), n*(n-1)/2 - n/2},
	} {
		got, report, err := collectReport(t, c.joined.AggregateAll(task.Total), chain.Memory(256<<10), without(exec.NoRewrites))
		require.NoError(t, err)
		assert.Equal(t, c.want, got[0].Value)
		assert.Positive(t, lo.SumBy(report.Stages, func(s chain.Stage) int64 { return s.Spills }))
	}
}

func TestASemiJoinStreamsTheKeysOfALargeRightSide(t *testing.T) {
	const n = 60_000
	left := keyed(n, func(i int) int { return i / 2 * 1000 }).Filter(func(int, int) bool { return true })
	// The right values could not be shuffled.
	right := keyed(3*n, func(i int) int { return i % n * 3000 }).MapValues(func(int) func() { return nil })
	for _, memory := range []int64{64 << 20, 1 << 20} {
		used := map[string]bool{}
		_, report, err := collectReport(t, left.SemiJoin(right).AggregateAll(task.Total), chain.Workers(3), chain.Memory(memory), rewritesOf(used))
		require.NoError(t, err)
		assert.Contains(t, flows(report), "SemiJoin 180000 20000 40000 150000")
		assert.Equal(t, memory == 1<<20, used["fallback"])
	}
}
