package chain_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

func without(rewrites uint) chain.Option {
	return exec.Option(func(c *exec.Config) { c.WithoutRewrites = rewrites })
}

// rewritesOf returns the option that notes which rewrites a run used, and whether a hash join had to merge.
func rewritesOf(used map[string]bool) chain.Option {
	return exec.Option(func(c *exec.Config) {
		c.OnProgress = append(c.OnProgress, func(run *exec.Run) {
			progress := run.Progress()
			for _, applied := range progress.Plan().Applied {
				used[applied.Name] = used[applied.Name] || !progress.End.IsZero()
				if fallback := applied.Op.Fallback; fallback != nil && progress.Ops[fallback.ID].Records > 0 {
					used["fallback"] = true
				}
			}
		})
	})
}

func TestRandomChainsWithEachRewriteOnAndOff(t *testing.T) {
	t.Run("string", func(t *testing.T) { checkRewrites(t, stringKeys, integerValues) })
	t.Run("integer", func(t *testing.T) { checkRewrites(t, integerKeys, pointerValues) })
	t.Run("pointer", func(t *testing.T) { checkRewrites(t, pointerKeys, pointerValues) })
}

// checkRewrites draws chains of the shapes that rewrites look for, which those of randomGraph seldom have.
func checkRewrites[K, V any](t *testing.T, keys keyType[K], values valueType[V]) {
	shared := values.shared()
	tempDir, used := t.TempDir(), map[string]bool{}
	for seed := range uint64(max(*randomChains/2, 30)) {
		r := rand.New(rand.NewPCG(seed, 7))
		var recipe []string
		var counts reckoning
		operators := reckonedOperators(keys, shared, &counts)
		apply := func(a, b twin[K, V], choices ...string) twin[K, V] {
			name := choices[r.IntN(len(choices))]
			for step := range strings.FieldsSeq(name) {
				if next := operators[step](r, a, b); len(next.want) <= 3000 {
					a, recipe = next, append(recipe, step)
				}
			}
			return a
		}
		side := func() twin[K, V] {
			input := randomInput(r, keys, shared, 0)
			return apply(input, input, "", "", "Filter", "Filter Filter", "Combine", "Distinct", "Aggregate Filter", "SortByKey", "Map", "Limit")
		}
		last := side()
		for range r.IntN(4) {
			last = apply(last, lo.Ternary(r.IntN(8) == 0, last, side()), "Join", "Join", "Join Map", "LeftJoin", "RightJoin Filter", "FullJoin", "Join BroadcastJoin",
				"SemiJoin", "Filter SemiJoin", "AntiJoin", "AsOfJoin")
		}
		last = apply(last, last, "Combine", "Combine", "Aggregate", "FlatMap Combine", "Batch Combine", "SortBy Limit", "SortValues Map Limit",
			"Aggregate Filter Reduce", "Filter SortByKey", "")
		settings := randomSettings(r, 1+r.IntN(5), tempDir)
		if seed%2 == 0 && !slices.Contains(recipe, "BroadcastJoin") {
			settings = append(settings, chain.Memory(1<<10)) // Few tables fit in this.
		}
		for _, off := range []uint{exec.NoRewrites, 0, 1 << r.IntN(len(plan.Rewrites))} {
			got, report, err := collectReport(t, last.chain, append(slices.Clip(settings), without(off), rewritesOf(used))...)
			story := fmt.Sprintf("seed %d, without %b: %q", seed, off, recipe)
			require.NoError(t, err, story)
			gotRecords := lo.Map(got, func(p chain.Pair[K, V], _ int) record[K] { return record[K]{p.Key, values.number(p.Value)} })
			require.Equal(t, keys.evenParts(last.want, 1), keys.evenParts(gotRecords, 1), story)
			counts.check(t, report, story)
		}
	}
	for _, rewrite := range plan.Rewrites {
		assert.True(t, used[rewrite.Name], rewrite.Name)
	}
}

func keyed[K any](n int, key func(int) K) chain.Chain[K, int] {
	return chain.Of(lo.Times(n, func(i int) chain.Pair[K, int] { return pair(key(i), i) })...)
}

// checkLargeTable joins sides that are large enough to be probed in batches, and counts by hand.
func checkLargeTable[K comparable](t *testing.T, key func(int) K) {
	const small, large = 60_000, 90_000
	smallKey, largeKey := func(i int) K { return key(i % (small - 500) * 2) }, func(i int) K { return key(i*7919%(3*small) - 100) }
	matches := lo.GroupBy(lo.Range(small), smallKey)
	var want [2]int
	missedLeft, unmatched := 0, maps.Clone(matches)
	for i := range large {
		found := matches[largeKey(i)]
		want[0] += i*len(found) + 3*lo.Sum(found)
		missedLeft += lo.Ternary(found == nil, 1, 0)
		delete(unmatched, largeKey(i))
		want[1] += lo.Ternary(found == nil, i, 0)
	}
	add := func(_ K, v int, w chain.Maybe[int]) int { return v + 3*w.Value }
	left, right := keyed(large, largeKey), keyed(small, smallKey)
	for i, joined := range []chain.Chain[K, int]{
		left.Join(right, func(_ K, v, w int) int { return v + 3*w }), left.LeftJoin(right, add), left.BroadcastLeftJoin(right, add),
	} {
		for _, memory := range []int64{64 << 20, 1 << 20}[:2-i/2] { // A broadcast has to fit.
			used := map[string]bool{}
			got, report, err := collectReport(t, joined.AggregateAll(task.Total), chain.Workers(3), chain.Memory(memory), rewritesOf(used))
			require.NoError(t, err)
			assert.Equal(t, want[0]+min(i, 1)*want[1], got[0].Value)
			assert.Regexp(t, fmt.Sprintf(`Join %d \d+ %d %d\b`, large, missedLeft, len(lo.Flatten(lo.Values(unmatched)))), flows(report))
			assert.Equal(t, i < 2, used["hash-join"])
			assert.Equal(t, memory == 1<<20, used["fallback"])
		}
	}
}

func TestLargeTables(t *testing.T) {
	checkLargeTable(t, func(i int) int { return i - 1000 })
	checkLargeTable(t, func(i int) int { return i*100 + math.MinInt + 20_000 })
	checkLargeTable(t, func(i int) int64 { return int64(i) * 0x1234567_89ABCDEF })
	checkLargeTable(t, func(i int) string { return fmt.Sprint("key ", i) })
}

func TestAHashJoinFailsAsAMergeDoes(t *testing.T) {
	lines := io.TextInput("../testdata/tide.txt").Map(func(_ int64, line string) (int, int) { return 0, len(line) })
	count := func(c chain.Chain[int, int]) chain.Chain[writable.Null, int64] { return c.AggregateAll(task.Count) }
	for _, job := range []chain.Chain[writable.Null, int64]{
		count(lines.Join(keyed(1, func(int) int { return 0 }), func(_, _, _ int) int { panic("no") })),
		count(lines.Join(keyed(1, func(int) int { return 0 }), func(_, _, w int) int { return w }).Filter(func(int, int) bool { panic("no") })),
	} {
		messages := lo.Map([]uint{0, exec.NoRewrites}, func(off uint, _ int) string {
			_, err := job.Collect(t.Context(), without(off))
			message, _, _ := strings.Cut(err.Error(), "\n\n")
			return message
		})
		assert.Equal(t, messages[1], messages[0])
	}
}

func TestTheTopIsFoundWithoutShufflingTheRest(t *testing.T) {
	const n = 50_000
	for name, score := range map[string]func(_, i int) int{
		"improving": func(_, i int) int { return -i }, "ties": func(_, i int) int { return i * 7919 % 11 }, "equal": func(int, int) int { return 0 },
	} {
		want := lo.Range(n)
		slices.SortStableFunc(want, func(a, b int) int { return score(0, a) - score(0, b) })
		got, report, err := collectReport(t, keyed(n, func(int) int { return 0 }).SortBy(score).Limit(300), chain.Workers(4), chain.SplitSize(10_000))
		require.NoError(t, err)
		assert.Equal(t, want[:300], lo.Map(got, func(p chain.Pair[int, int], _ int) int { return p.Value }), name)
		assert.LessOrEqual(t, report.Stages[0].RecordsOut, int64(4*300), name)

		negated := func(k, i int) writable.Desc[float64] { return writable.Descending(-float64(score(k, i))) }
		again, err := keyed(n, func(int) int { return 0 }).SortBy(negated).Limit(300).Collect(t.Context(), chain.Workers(4), chain.SplitSize(10_000))
		require.NoError(t, err)
		assert.Equal(t, got, again, name)
	}
}

func TestExplainNamesTheRewrites(t *testing.T) {
	pairs := io.KeyValueInput("a").Join(io.KeyValueInput("b"), func(_, a, b string) string { return a + b })
	explained := func(c chain.Chain[string, string]) string {
		return lo.Must(chain.Explain(c.Then(io.TextOutput[string, string]("out")))).String()
	}
	hashed := explained(pairs.Combine(func(a, b string) string { return max(a, b) }))
	assert.Regexp(t, `hash-join at 3\.2: .* hashes its right side`, hashed)
	assert.Contains(t, hashed, "only if the side of 3.2 does not fit")
	assert.Regexp(t, `(?s)top-n at .* first 5\n  key-filter at`, explained(pairs.SortBy(func(_, v string) string { return v }).Limit(5)))
}

func TestJoinsThatFallBackCanShareAShuffle(t *testing.T) {
	const n = 400_000 // The shuffle stays in memory and spans huge pages, but its table does not fit.
	plain := keyed(n, func(i int) int { return i })
	sorted := keyed(n, func(i int) int { return i }).SortByKey()
	add := func(_, v int, w chain.Maybe[int]) int { return v + w.Value }
	for name, joined := range map[string]chain.Chain[int, int]{
		"two tables":         plain.LeftJoin(sorted, add).LeftJoin(sorted, add),
		"source and a table": sorted.Map(func(k, v int) (int, int) { return k, 2 * v }).LeftJoin(sorted, add),
	} {
		used := map[string]bool{}
		total := joined.MapValues(func(v int) int64 { return int64(v) }).AggregateAll(task.Total)
		got, err := total.Collect(t.Context(), chain.Workers(1), chain.Memory(32<<20), rewritesOf(used))
		require.NoError(t, err, name)
		assert.Equal(t, []chain.Pair[writable.Null, int64]{{Value: 3 * n * (n - 1) / 2}}, got, name)
		assert.True(t, used["fallback"], name)
	}
}
