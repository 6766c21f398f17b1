package chain_test

import (
	"fmt"
	"iter"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestMismatchedJointsDoNotCompile(t *testing.T) {
	const program = `package main
import ("iter"; "github.com/thence/thence/io"; "github.com/thence/thence/task")
func lengths(_ int64, line string) iter.Seq2[string, int] { return task.Single(line, len(line)) }
func main() { io.TextInput("in").Then(task.MapReduce(lengths, task.Sum, "Sum")).Then(io.TextOutput[string, VALUE]("out")) }
`
	vet := func(value string) (string, error) {
		path := writeFile(t, t.TempDir(), "main.go", strings.Replace(program, "VALUE", value, 1))
		out, err := exec.CommandContext(t.Context(), "go", "list", "-export", path).CombinedOutput()
		return string(out), err
	}
	out, err := vet("int")
	require.NoError(t, err, out)
	out, err = vet("float64")
	require.Error(t, err)
	assert.Contains(t, out, "Output[string, float64]")
}

func TestWhatCannotRunIsRefusedBeforeAnyRecordIsRead(t *testing.T) {
	type withFunc struct{ Callback func() }
	watched := numbers(1).Filter(func(int, int) bool { t.Error("a record was read"); return true })
	out := io.TextOutput[int, int](filepath.Join(t.TempDir(), "out"))
	unstorable := watched.MapValues(func(int) withFunc { return withFunc{} }).SortByKey().MapValues(func(withFunc) int { return 0 })
	for want, job := range map[string]chain.Job{
		"has no output":      watched.Combine(task.Add),
		"has no output: ":    chain.Together(watched.Then(out), watched),
		"Callback":           unstorable.Then(out),
		"zero Chain":         watched.Union(chain.Chain[int, int]{}).Then(out),
		"cannot be negative": watched.Limit(-1).Then(out),
		"nowhere":            io.TextInput("nowhere").Map(func(int64, string) (int, int) { return 0, 0 }).Union(watched).Then(out),
	} {
		_, err := job.Execute(t.Context())
		assert.ErrorContains(t, err, want)
	}
	for want, option := range map[string]chain.Option{"Workers": chain.Workers(0), "Memory": chain.Memory(-1), "absent": chain.TempDir("absent")} {
		_, err := watched.Then(out).Execute(t.Context(), option)
		assert.ErrorContains(t, err, want)
	}
}

func TestTheReportCountsEachStage(t *testing.T) {
	dir := t.TempDir()
	tokenize := func(_ int64, line string) iter.Seq2[string, int64] {
		return func(yield func(string, int64) bool) {
			for word := range strings.FieldsSeq(line) {
				yield(word, 1)
			}
		}
	}
	report, err := io.TextInput(writeFile(t, dir, "in", "a b a\nc a b\nd\n")).
		Then(task.MapReduce(tokenize, task.Sum, "Sum").WithCombiner(task.Add)).
		Then(task.MapReduce(task.Flip[string, int64], firstValue, "First")).
		Then(io.TextOutput[int64, string](filepath.Join(dir, "out"))).
		Execute(t.Context(), chain.Workers(1))
	require.NoError(t, err)
	require.Len(t, report.Stages, 3)
	read, sum, first := report.Stages[0], report.Stages[1], report.Stages[2]
	assert.Equal(t, []string{"Sum", "First"}, []string{sum.Name, first.Name})
	assert.Equal(t, []int64{3, 4, 4, 4, 4, 3}, []int64{read.RecordsIn, read.RecordsOut, sum.RecordsIn, sum.RecordsOut, first.RecordsIn, first.RecordsOut})
	assert.Equal(t, []int64{14, read.BytesOut, 12}, []int64{read.BytesIn, sum.BytesIn, first.BytesOut})
	assert.Equal(t, chain.Group{Key: "1", Records: 2}, first.LargestGroups[0])
	assert.Zero(t, read.Spills)
	assert.True(t, report.Done && first.Done)
}

func TestTheEarliestErrorIsTheOneReturned(t *testing.T) {
	const ms, never = time.Millisecond, time.Hour
	for name, c := range map[string]struct {
		failsAfter []time.Duration // by task
		want       string
		took       time.Duration
	}{
		"earlier tasks go on":           {[]time.Duration{300 * ms, 200 * ms, 100 * ms}, "task 0", 300 * ms},
		"later tasks are stopped":       {[]time.Duration{100 * ms, 200 * ms, never}, "task 0", 100 * ms},
		"earlier tasks are not awaited": {[]time.Duration{never, 200 * ms, 100 * ms}, "task 1", 600 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			// The bubble's clock moves only when all its goroutines wait, so the order of events is certain.
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, err := numbers(3).Try(func(ctx *chain.Context, task, _ int, _ func(int, int)) error {
					select {
					case <-time.After(c.failsAfter[task]):
					case <-ctx.Done():
					}
					return fmt.Errorf("task %d", task)
				}).Collect(t.Context(), chain.Workers(3), chain.Memory(64<<20))
				require.ErrorContains(t, err, c.want)
				require.Equal(t, c.took, time.Since(start))
			})
		})
	}
}

func TestANamedStepNamesItsOperators(t *testing.T) {
	invert := chain.Named("Invert", func(c chain.Chain[int, int]) chain.Chain[int, int] {
		return c.MapValues(func(v int) int { return 1 / v })
	})
	outer := chain.Named("Outer", func(c chain.Chain[int, int]) chain.Chain[int, int] { return c.Then(invert) })
	_, err := numbers(1).Then(outer).Collect(t.Context())
	assert.Regexp(t, `^Outer/Invert/MapValues at execute_test.go:\d+: panic: runtime error: integer divide by zero\n\trecord: "0\\t0"`, err.Error())
}
