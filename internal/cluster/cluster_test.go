package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/chaintest"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

func rangesOf(weight int64) chain.Option {
	return exec.Option(func(c *exec.Config) { c.RangeWeight = weight })
}

func constant(v int64) records {
	return numbers(1, 1).MapValues(func(int64) int64 { return v })
}

var errOdd = errors.New("odd")

func rejectOdd(ctx *chain.Context, k string, v int64, emit func(string, int64)) error {
	ctx.Count("seen", 1)
	emit(k, v)
	return lo.Ternary(v%2 == 1, errOdd, nil)
}

func TestWorkersReplayEarlierExecutions(t *testing.T) {
	dir := t.TempDir()
	var got []record
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) (err error) {
		var facts []int64
		collected, _ := numbers(100, 10).Combine(task.Add).Collect(ctx, on, rangesOf(64))
		facts = append(facts, int64(len(collected)), lo.SumBy(collected, func(r record) int64 { return r.Value }))

		good, _ := numbers(50, 5).Try(rejectOdd).Trap(25)
		report, _ := good.Write(new(memoryOutput)).Execute(ctx, on)
		facts = append(facts, report.Counters["seen"], report.Trapped)

		for r, err := range numbers(500, 5).All(ctx, on, rangesOf(256)) {
			if err != nil || r.Value == 123 {
				facts = append(facts, r.Value)
				break
			}
		}

		_, failed := numbers(9, 3).Try(rejectOdd).Collect(ctx, on)
		_, missing := io.TextInput(filepath.Join(dir, "missing")).Collect(ctx, on)
		facts = append(facts, lo.Ternary[int64](errors.Is(failed, errOdd), 1, 0), lo.Ternary[int64](errors.Is(missing, fs.ErrNotExist), 1, 0))

		local, _ := numbers(7, 7).Collect(ctx)
		facts = append(facts, int64(len(local)))

		// Only the workers' facts can get into this result.
		got, err = constant(0).Map(func(string, int64) (string, int64) { return fmt.Sprint(facts), 0 }).Collect(ctx, on)
		return err
	})
	require.NoError(t, s.drive(t.Context()))
	require.Equal(t, []record{{Key: "[10 4950 50 25 123 1 1 7]"}}, got)
}

func TestTheDriversObserversSeeWhatItWrites(t *testing.T) {
	var written []string
	observer := exec.Option(func(c *exec.Config) {
		c.OnWrite = append(c.OnWrite, func(output *plan.Op) { written = append(written, output.Operator) })
	})
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) (err error) {
		for _, err = range numbers(3, 3).All(ctx, observer, on) {
			written = append(written, "record")
		}
		return err
	})
	require.NoError(t, s.drive(t.Context()))
	assert.Equal(t, []string{"All", "record", "record", "record"}, written)
}

func TestCheckStaysOffTheClusterAndWritesNothing(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) error {
		first := numbers(9, 3).Combine(func(a, _ int64) int64 { return a })
		finding := chaintest.Check(ctx, first.Then(io.TextOutput[string, int64](out)), on)
		assert.ErrorContains(t, finding, "must be commutative")
		_, err := constant(1).Collect(ctx, on)
		return err
	})
	require.NoError(t, s.drive(t.Context()))
	assert.Len(t, s.rounds, 1)
	assert.NoDirExists(t, out)
}

func TestARetriedTaskCountsOnce(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	var report chain.Report
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) (err error) {
		good, _ := numbers(10, 1).Try(rejectOdd).Trap(5)
		report, err = good.Then(io.TextOutput[string, int64](out)).Execute(ctx, on)
		return err
	})
	s.twice = true
	require.NoError(t, s.drive(t.Context()))

	parts, _ := filepath.Glob(filepath.Join(out, "part-*"))
	text := lo.Map(parts, func(part string, _ int) string { return string(lo.Must(os.ReadFile(part))) })
	assert.Greater(t, len(parts), 1)
	assert.Equal(t, "\t0\n\t2\n\t4\n\t6\n\t8\n", strings.Join(text, ""))
	assert.Equal(t, map[string]int64{"seen": 10}, report.Counters)
	assert.EqualValues(t, 5, report.Trapped)
}

func TestAFieldThatNoTaskSawFailsTheJob(t *testing.T) {
	type item struct{ Sku string }
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a"), []byte(strings.Repeat("{\"suk\":1}\n", 50)), 0o600))
	read := func(limit int64) error {
		return newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) error {
			items := io.JSONLinesInput[item](dir)
			if limit > 0 {
				items = items.Limit(limit)
			}
			_, err := items.Collect(ctx, on, chain.SplitSize(64))
			return err
		}).drive(t.Context())
	}
	require.ErrorContains(t, read(0), `no record has the field "Sku" of cluster_test.item; the names found are "suk"`)
	require.NoError(t, read(3))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "b"), []byte(`{"sku":"x"}`), 0o600))
	require.NoError(t, read(0))
}

func TestFailuresAreClear(t *testing.T) {
	collect := func(build func(isWorker bool) records) program {
		return func(ctx context.Context, on chain.Option, isWorker bool) error {
			_, err := build(isWorker).Collect(ctx, on)
			return err
		}
	}
	out := filepath.Join(t.TempDir(), "out")
	for name, test := range map[string]struct {
		program program
		want    []string
	}{
		"a trap's limit is for all tasks together": {
			collect(func(bool) records { good, _ := numbers(100, 5).Try(rejectOdd).Trap(49); return good }),
			[]string{"limit of 49", "50 in all", "cluster_test.go"},
		},
		"a panic has its stack": {
			collect(func(bool) records { return numbers(3, 3).Filter(func(string, int64) bool { panic("no such luck") }) }),
			[]string{"Filter at cluster_test.go", "panic: no such luck", "goroutine "},
		},
		"a worker builds another plan": {
			collect(func(isWorker bool) records { return numbers(9, 3).Limit(lo.Ternary[int64](isWorker, 4, 5)) }),
			[]string{"another plan", "driver: Limit(5)", "worker: Limit(4)"},
		},
		"nil keys would match": {
			collect(func(bool) records {
				keyless := numbers(9, 3).KeyBy(func(int64) *int { return nil })
				return keyless.Join(keyless, func(_ *int, a, _ int64) int64 { return a }).KeyBy(keyOf)
			}),
			[]string{"Join at cluster_test.go", "chain.NilMatchesNothing"},
		},
		"a side's records cannot travel": {
			collect(func(bool) records {
				side := constant(1).MapValues(func(v int64) any { return v }).Side(task.Only)
				return constant(1).MapWith(side, func(_ any, k string, v int64) (string, int64) { return k, v })
			}),
			[]string{"Side at cluster_test.go", "between machines", "is an interface"},
		},
		"a broadcast side does not fit": {
			func(ctx context.Context, on chain.Option, _ bool) error {
				_, err := constant(1).BroadcastJoin(numbers(20_000, 20_000), pair).Collect(ctx, on, chain.Memory(256<<10))
				return err
			},
			[]string{"the small side needs", "256 KiB"},
		},
		"a local execution would be written by every task": {
			func(ctx context.Context, on chain.Option, _ bool) error {
				_, err := constant(1).Then(io.TextOutput[string, int64](out)).Execute(ctx, chain.Overwrite())
				return errors.Join(err, lo.T2(constant(2).Collect(ctx, on)).B)
			},
			[]string{"TextOutput(" + out, "every task would write it again", "IsWorker"},
		},
		"too much was streamed to replay": {
			func(ctx context.Context, on chain.Option, _ bool) error {
				n := 0
				for _, err := range numbers(3000, 1).MapValues(func(int64) string { return strings.Repeat("x", 1000) }).All(ctx, on, rangesOf(100<<10)) {
					n += lo.Ternary(err == nil, 1, 0)
				}
				_, err := constant(1).Collect(ctx, on)
				return fmt.Errorf("after %d: %w", n, err)
			},
			[]string{"after 3000", "All at cluster_test.go", "more than 1.0 MiB"},
		},
		"two executions overlap": {
			func(ctx context.Context, on chain.Option, _ bool) (err error) {
				for _, outer := range numbers(3000, 1).All(ctx, on, rangesOf(256)) {
					_, inner := constant(1).Collect(ctx, on)
					err = errors.Join(outer, inner)
				}
				return err
			},
			[]string{"at once", "chain.Together"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			err := newScheduler(t, test.program).drive(t.Context())
			for _, want := range test.want {
				assert.ErrorContains(t, err, want)
			}
		})
	}
}

func TestDamagedAndMissingBlocksAreRefused(t *testing.T) {
	for name, tamper := range map[string]func([][]byte) [][]byte{
		"a flipped bit": func(pieces [][]byte) [][]byte { pieces[0][len(pieces[0])-1] ^= 1; return pieces },
		"a cut":         func(pieces [][]byte) [][]byte { pieces[0] = pieces[0][:len(pieces[0])-1]; return pieces },
		"a gap":         func(pieces [][]byte) [][]byte { return slices.Delete(pieces, 1, 2) },
		"a swap": func(pieces [][]byte) [][]byte {
			pieces[0][11], pieces[1][11] = pieces[1][11], pieces[0][11]
			return pieces
		},
	} {
		output := new(memoryOutput)
		s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) error {
			_, err := numbers(2000, 500).SortByKey().Write(output).Execute(ctx, on)
			return err
		})
		s.tamper = tamper
		require.ErrorContains(t, s.drive(t.Context()), "damaged", name)
		require.Empty(t, output.published, name)
	}
}

func TestRangesAreEvenAndFewBlocksAreCopied(t *testing.T) {
	output, input := new(memoryOutput), numbers(40_000, 39_989)
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) error {
		_, err := input.SortByKey().Write(output).Execute(ctx, on)
		return err
	})
	s.slots = 6
	require.NoError(t, s.drive(t.Context()))

	// A row's text is a fair measure of its weight, once the weight of being a record is added.
	weights := lo.Map(output.published, func(part string, _ int) int { return len(part) + 16*strings.Count(part, "\n") })
	assert.Len(t, weights, 6)
	assert.Less(t, slices.Max(weights), lo.Mean(weights)*5/4)
	assert.Less(t, s.routed, s.written*6/5)
}

func TestTheFirstRowsOfASortMoveLittle(t *testing.T) {
	var got []record
	input := numbers(20_000, 7)
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) (err error) {
		got, err = input.SortBy(func(_ string, v int64) int64 { return -v }).Filter(func(string, int64) bool { return true }).Limit(2).Collect(ctx, on, rangesOf(16<<10))
		return err
	})
	require.NoError(t, s.drive(t.Context()))
	assert.Equal(t, []int64{19_999, 19_998}, lo.Map(got, func(r record, _ int) int64 { return r.Value }))
	assert.Less(t, s.routed, s.written/5)
}

func TestTheDriverTakesOneRangeAtATime(t *testing.T) {
	var sum int64
	input := numbers(20_000, 7)
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) error {
		for r, err := range input.All(ctx, on, rangesOf(32<<10)) {
			sum += r.Value
			if err != nil {
				return err
			}
		}
		return nil
	})
	require.NoError(t, s.drive(t.Context()))
	assert.EqualValues(t, 20_000*19_999/2, sum)
	assert.Less(t, s.largestFetch, s.written/8)
}

func TestWorkersUseTheDriversLiteralRecords(t *testing.T) {
	var want, got []record
	s := newScheduler(t, func(ctx context.Context, on chain.Option, isWorker bool) (err error) {
		// The order of a Go map differs from process to process.
		pairs := lo.MapToSlice(lo.Keyify(lo.Range(100)), func(n int, _ struct{}) record { return record{Value: int64(n)} })
		if !isWorker {
			want = pairs
		}
		got, err = chain.Of(pairs...).Collect(ctx, on)
		return err
	})
	require.NoError(t, s.drive(t.Context()))
	require.Equal(t, want, got)
}
