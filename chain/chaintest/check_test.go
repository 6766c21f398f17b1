package chaintest_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/chaintest"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// under returns values that all have one key.
func under[V any](values ...V) chain.Chain[string, V] {
	return chain.Of(lo.Map(values, func(v V, _ int) chain.Pair[string, V] { return chain.Pair[string, V]{Key: "k", Value: v} })...)
}

func same[K, V any](k K, v V) (K, V) { return k, v }

func first[K, V any](k K, values iter.Seq[V]) iter.Seq2[K, V] {
	return task.Single(k, slices.Collect(values)[0])
}

// requireBlames checks that the step declared on the caller's line is named, first and alone, for this reason.
func requireBlames(t *testing.T, step, reason string, job chain.Job) {
	t.Helper()
	_, _, line, _ := runtime.Caller(1)
	err := chaintest.Check(t.Context(), job)
	require.Error(t, err)
	require.Regexp(t, fmt.Sprintf(`^chaintest: %s at check_test.go:%d [a-z].*%s`, regexp.QuoteMeta(step), line, reason), err.Error())
}

func TestCheckNamesAnUnsoundCombiner(t *testing.T) {
	mean := func(a, b int) int { return (a + b) / 2 }
	requireBlames(t, "Combine", "associative", under(2, 4, 12).Combine(mean))
	requireBlames(t, "Combine", "associative", under(9, 3, 1).Combine(func(a, b int) int { return a - b }))
	requireBlames(t, "Combine", "associative", under(1, 1, 1).Combine(func(a, _ int) int { return a + 1 }))
	requireBlames(t, "Combine", "associative", under(0.1, 0.2, 0.3).Combine(func(a, b float64) float64 { return a + b }))
	requireBlames(t, "Combine", "another order", under(1e100, 1, 1e100, -1e100, 1, -1e100, 0).Combine(func(a, b float64) float64 { return a + b }))
	requireBlames(t, "Combine", "commutative", under("a", "b").Combine(func(a, b string) string { return a + b }))
	requireBlames(t, "Combine", "commutative", under(1, 2).Combine(func(a, _ int) int { return a }))
	requireBlames(t, "Combine", "commutative", under([]int{1}, []int{2}).Combine(func(a, b []int) []int { return append(a, b...) }))
	requireBlames(t, "Combine", "commutative", under("ab", "c", "de").Combine(func(a, b string) string { return lo.Ternary(len(b) > len(a), b, a) }))
	requireBlames(t, "Mean/Combine", "associative", under(2, 4, 12).Then(task.MapReduce(task.Single[string, int], task.Sum, "Mean").WithCombiner(mean)))

	sound := under(2, 4, 12).Combine(task.Add)
	add := func(_ string, a, b int) int { return a + b }
	requireBlames(t, "Combine", "associative", sound.Join(under(2, 4, 12).Combine(mean), add).Map(same).SortByKey())
	requireBlames(t, "Combine", "associative", sound.BroadcastJoin(under(2, 4, 12).Combine(mean), add))
	requireBlames(t, "Combine", "associative", sound.MapWith(under(2, 4, 12).Combine(mean).Side(task.Only), func(s int, k string, v int) (string, int) { return k, s + v }))
}

func TestCheckNamesAFoldWhoseMergeIsWrong(t *testing.T) {
	type running struct{ Mean, Count float64 }
	meanOfMeans := func() chain.Fold[float64, running, float64] {
		return chain.Fold[float64, running, float64]{
			Add:    func(a running, v float64) running { return running{(a.Mean*a.Count + v) / (a.Count + 1), a.Count + 1} },
			Merge:  func(a, b running) running { return running{(a.Mean + b.Mean) / 2, a.Count + b.Count} },
			Result: func(a running) float64 { return a.Mean },
		}
	}
	requireBlames(t, "Aggregate", "grouped differently", under(2.0, 4, 12).Aggregate(meanOfMeans))
}

func TestCheckNamesAFunctionWithStateOrChance(t *testing.T) {
	lines := chaintest.Lines("[a]", "1", "2", "[b]", "3")
	count := 0
	number := func(_ int64, line string) (int, string) { count++; return count, line }
	requireBlames(t, "Map", "run again", lines.Filter(func(int64, string) bool { return true }).Map(number).Reduce(first))

	// A second run sets this state up again, so only another order of tasks shows it.
	section := ""
	inSection := func(_ int64, line string) iter.Seq2[string, string] {
		if strings.HasPrefix(line, "[") {
			section = line
			return nil
		}
		return task.Single(section, line)
	}
	requireBlames(t, "FlatMap", "another order", lines.FlatMap(inSection).SortByKey())

	seen := chain.PerTask(func(*chain.Context) (*int, error) { return new(int), nil }, nil)
	many := chaintest.Lines(slices.Repeat([]string{"x"}, 20)...)
	requireBlames(t, "MapWith", "tiny splits", many.MapWith(seen, func(n *int, k int64, _ string) (int64, int) { *n++; return k, *n }))

	hundred := under(lo.Range(100)...)
	chance := func(string, int) bool { return rand.IntN(2) == 0 }
	keysOf := func(k string, values iter.Seq[int]) iter.Seq2[string, []int] {
		return task.Single(k, slices.Collect(maps.Keys(lo.Keyify(slices.Collect(values)))))
	}
	drawn := func(iter.Seq2[string, int]) (int64, error) { return rand.Int64(), nil }
	flaky := func(*chain.Context, string, int, func(int, int)) error {
		return lo.Ternary(chance("", 0), errors.New("unlucky"), nil)
	}
	requireBlames(t, "Reduce", "", hundred.Reduce(keysOf))
	requireBlames(t, "Filter", "run again", hundred.Filter(chance).Map(same).Limit(30))
	requireBlames(t, "Filter", "run again", hundred.Union(hundred.Filter(chance)).Distinct().Union(hundred.Filter(chance)))
	requireBlames(t, "Side", "run again", hundred.MapWith(hundred.Side(drawn), func(s int64, k string, _ int) (string, int64) { return k, s }))
	requireBlames(t, "Try", "run again", lo.T2(hundred.Try(flaky).Trap(100)).B)
}

func TestCheckNamesAStepThatChangesARecord(t *testing.T) {
	sortInPlace := func(v []int) []int { slices.Sort(v); return v }
	requireBlames(t, "MapValues", "that it is handed", under([]int{2, 1}).Map(same).MapValues(sortInPlace).Filter(func(string, []int) bool { return true }))
	refill := func(k, v string) iter.Seq2[string, []byte] {
		buffer := []byte(v)
		return func(yield func(string, []byte) bool) {
			for range 3 {
				yield(k, buffer)
				buffer[0]++
			}
		}
	}
	refilled := under("b", "c", "a")
	last := chain.PerTask(func(*chain.Context) (*[]byte, error) { return new([]byte), nil }, nil)
	previous := func(last *[]byte, k string, v []byte) (string, string) { v, *last = *last, v; return k, string(v) }
	requireBlames(t, "MapWith", "must copy a record to keep it", refilled.Limit(1).FlatMap(refill).Map(same).MapWith(last, previous))
	require.NoError(t, chaintest.Check(t.Context(), chain.Together(refilled.FlatMap(refill).Map(same).SortByKey(), refilled.FlatMap(refill).Aggregate(task.Max))))
	mark := func(set map[string]bool, k string, v int) (string, int) { set["more"] = true; return k, v }
	requireBlames(t, "Side", "share it change", under(1).MapWith(under(1).Side(task.Set), mark))
}

func TestCheckLooksPastADifferenceThatDoesNotReachTheAnswer(t *testing.T) {
	gathered := under([]int{3}, []int{1}, []int{2}).Combine(func(a, b []int) []int { return append(a, b...) })
	sorted := gathered.MapValues(func(v []int) []int { return slices.Sorted(slices.Values(v)) })
	require.NoError(t, chaintest.Check(t.Context(), sorted))
	requireBlames(t, "MapValues", "run again", sorted.MapValues(func([]int) int64 { return rand.Int64() }))
}

func TestCheckComparesEveryOutputAndWritesNone(t *testing.T) {
	dir := t.TempDir()
	output := io.TextOutput[string, int](filepath.Join(dir, "out"), io.Parts(2))
	nothing := func(string, int) bool { return false }
	requireBlames(t, "Combine", "commutative", under(1, 2).Combine(func(a, _ int) int { return a }).Then(output).Filter(nothing))
	require.NoError(t, chaintest.Check(t.Context(), chain.Together(under(1, 2).Then(output), under(3).Then(io.TextOutput[string, int]("-")))))
	require.Empty(t, lo.Must(os.ReadDir(dir)))
}

func TestCheckReportsAJobThatFails(t *testing.T) {
	cause := errors.New("no good")
	require.ErrorIs(t, chaintest.Check(t.Context(), under(1).Try(func(*chain.Context, string, int, func(int, int)) error { return cause })), cause)
	require.ErrorContains(t, chaintest.Check(t.Context(), under[int8](-100, 100, 100).Combine(task.Add)), "fails when a key's values are grouped differently")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, chaintest.Check(ctx, under(1)), context.Canceled)
}

func TestCheckPassesSoundJobs(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	csv := "name,amount\n" + strings.Join(lo.Times(300, func(i int) string {
		return fmt.Sprintf("n%d,%s\n", r.IntN(20), lo.Ternary(i%50 == 7, "?", fmt.Sprint(r.Float64())))
	}), "")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "in.csv"), []byte(csv), 0o666))
	type payment struct {
		Name   string  `csv:"name"`
		Amount float64 `csv:"amount"`
	}
	good, bad := io.CSVInput[payment](filepath.Join(dir, "in.csv")).Trap(10)
	amounts := good.Map(func(_ int64, p payment) (string, float64) { return p.Name, p.Amount })
	counts := amounts.MapValues(func(float64) int { return 1 }).Combine(task.Add)
	type awkward struct {
		when  time.Time
		what  any
		do    func()
		again *awkward
	}
	perTask := chain.PerTask(func(*chain.Context) (*regexp.Regexp, error) { return regexp.Compile(`\d`) }, nil)
	pattern := counts.Side(func(iter.Seq2[string, int]) (*regexp.Regexp, error) { return regexp.Compile(`^n1+$|2`) })
	replacer := counts.Side(func(iter.Seq2[string, int]) (*strings.Replacer, error) { return strings.NewReplacer("n", "no"), nil })
	replace := func(r *strings.Replacer, k string, v int) (string, int) { return r.Replace(k), v }
	matches := func(re *regexp.Regexp, k string, _ float64) (string, bool) { return k, re.MatchString(k) }

	for name, job := range map[string]chain.Job{
		"nothing":          under[int]().Combine(task.Add),
		"words":            chaintest.Lines("a b a", "", "c a b").Then(task.MapReduce(tokenize, task.Sum, "Count").WithCombiner(task.Add)),
		"exact float sums": chain.Together(amounts.Aggregate(task.Total), amounts.AggregateAll(task.Mean), bad),
		"order of values":  amounts.Reduce(first).SortBy(func(_ string, v float64) float64 { return v }),
		"joins":            amounts.Join(counts, func(_ string, v float64, n int) float64 { return v / float64(n) }).BroadcastJoin(amounts, func(_ string, a, b float64) float64 { return a - b }).Limit(500),
		"limits":           chain.Together(amounts.Limit(7).Union(amounts).Limit(20), counts.Limit(0), amounts.Distinct().Limit(3)),
		"sides":            amounts.MapWith(perTask, matches).Union(amounts.MapWith(pattern, matches)),
		"a lazy side":      counts.MapWith(replacer, replace),
		"rows":             io.CSVInput[io.Row](filepath.Join(dir, "in.csv")).SortBy(func(k int64, _ io.Row) int64 { return -k }),
		"NaN":              under(math.NaN(), 1, 2).Combine(func(a, b float64) float64 { return lo.Ternary(cmp.Less(a, b), a, b) }),
		"big numbers":      under(big.NewInt(5), big.NewInt(-5), new(big.Int)).Combine(func(a, b *big.Int) *big.Int { return a.Add(a, b) }),
		"maps":             under(map[int]bool{1: true}, map[int]bool{2: true}, map[int]bool{3: true}).Combine(func(a, b map[int]bool) map[int]bool { maps.Copy(a, b); return a }),
		"what no codec takes": under(1, 2).MapValues(func(v int) *awkward {
			a := &awkward{when: time.Unix(int64(v), 0), what: map[string]any{"v": v, "w": nil}, do: func() {}}
			a.again = a
			return a
		}),
	} {
		t.Run(name, func(t *testing.T) { require.NoError(t, chaintest.Check(t.Context(), job, chain.TempDir(dir))) })
	}
}

func TestCheckSpillsEvenOneRecord(t *testing.T) {
	var spills int64
	require.NoError(t, chaintest.Check(t.Context(), under(1).SortByKey(), chain.Progress(func(report chain.Report) {
		spills += lo.SumBy(report.Stages, func(stage chain.Stage) int64 { return stage.Spills })
	})))
	require.Positive(t, spills)
}
