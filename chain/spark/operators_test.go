//go:build thorough && linux

package spark_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/spark"
	"github.com/thence/thence/internal/format/database/fakedb"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/database"
	"github.com/thence/thence/io/parquet"
	"github.com/thence/thence/task"
)

func init() { programs["operators"] = operators }

type sale struct{ Day, Shop, Cents int64 }

type stats struct {
	Shops          int64
	Exact          []int64
	Approximations []float64
}

func cents(s sale) int64 { return s.Cents }
func shop(s sale) int64  { return s.Shop }

func text[K, V any](name string, c chain.Chain[K, V]) chain.Job {
	return c.Map(func(key K, value V) (string, string) { return name, fmt.Sprint(key, value) }).Then(io.TextOutput[string, string]("out/" + name))
}

// operators prints and writes the same on any runner.
func operators(ctx context.Context, on ...chain.Option) {
	// Each shop has an even number.
	made := chain.FromSeq(func(yield func(int64, sale) bool) {
		r := rand.New(rand.NewPCG(5, 6))
		for i := int64(0); i < 30_000 && yield(i, sale{r.Int64N(5), 2 * r.Int64N(300), r.Int64N(100_000)}); i++ {
		}
	})
	dataset := func(c chain.Chain[int64, sale], option io.Option) {
		_, err := c.Then(parquet.Output[int64, sale]("sales", option).PartitionBy("Day", func(_ int64, s sale) int64 { return s.Day })).Execute(ctx, on...)
		fmt.Println(err)
	}
	dataset(made, io.Append())
	dataset(made.Filter(func(i int64, s sale) bool { return s.Day == 1 && i%2 == 0 }), io.ReplacePartitions())

	sales := parquet.Input[sale]("sales", io.Partitions("Day", func(day int64) bool { return day != 3 }), io.Between[int64]("Cents", 1000, 90_000)).KeyBy(shop)
	server := &fakedb.Server{Results: map[string]fakedb.Result{
		"openings": {
			Columns: []string{"day", "shop", "cents"},
			Rows:    lo.Times(200, func(i int) []driver.Value { return []driver.Value{int64(i % 5), int64(i / 2 * 3), int64(i)} }),
		},
		`SELECT * FROM "t" WHERE 1 = 0`: {Columns: []string{"key", "value"}},
	}}
	db := server.Open()
	openings, day := database.Input[sale](db, "openings").KeyBy(shop), func(s sale) int64 { return s.Day }
	line := func(shop int64, s sale) string { return fmt.Sprint(shop, " ", s.Cents) }
	called, _ := sales.Batch(50).TryConcurrently(4, func(ctx *chain.Context, n int64, batch []chain.Pair[int64, sale], emit func(int64, sale)) error {
		ctx.Count("calls", 1)
		emit(n, batch[len(batch)-1].Value)
		return lo.Ternary(n == 7, errors.New("unlucky"), nil)
	}).Trap(1)
	report, err := chain.Together(
		text("semi", sales.SemiJoin(openings)),
		text("anti", sales.AntiJoin(openings)),
		text("asof", sales.AsOfJoin(openings, day, day, func(_ int64, s sale, last chain.Maybe[sale]) string { return fmt.Sprint(s, last) })),
		text("numbered", sales.MapNumbered(func(n, _ int64, s sale) (int64, sale) { return n, s })),
		text("sample", sales.Sample(0.1, 42)),
		text("calls", called),
		text("piped", sales.Pipe(line, "tr", "0-9", "a-j")),
		text("grouped", sales.PipeReduce(line, "cut", "-d ", "-f1")),
		text("stats", sales.KeyBy(day).Aggregate(task.Fields(
			task.Into(task.On(shop, task.ApproxCountDistinct), func(s *stats, n int64) { s.Shops = n }),
			task.Into(task.On(cents, task.Quantiles[int64](0.5, 0.99)), func(s *stats, q []int64) { s.Exact = q }),
			task.Into(task.On(cents, task.ApproxQuantiles[int64](0.5)), func(s *stats, q []float64) { s.Approximations = q }),
		))),
		sales.KeyBy(day).Aggregate(task.Count).Then(database.Output[int64, int64](db, "t", database.Append)),
	).Execute(ctx, on...)
	fmt.Println(err, report.Counters, report.Trapped, server.Log())
	// The plans differ, as some rewrites are for one machine, but not what the program's own steps count.
	var counts []string
	for _, op := range lo.FlatMap(report.Stages, func(s chain.Stage, _ int) []chain.Operation { return s.Operations }) {
		if op.Unmatched != nil {
			counts = append(counts, fmt.Sprint(op.Name, " missed ", lo.FromPtr(op.Unmatched.Left), lo.FromPtr(op.Unmatched.Right)))
		} else if op.Role == "step" && op.Name == "Map" {
			counts = append(counts, fmt.Sprint("Map ", op.In, op.Out))
		}
	}
	fmt.Println(slices.Sorted(slices.Values(counts)))

	if !spark.IsWorker() {
		lo.Must0(os.WriteFile("misspelt.jsonl", []byte(strings.Repeat(`{"wrod":"a","count":1}`+"\n", 10_000)), 0o600))
	}
	_, err = io.JSONLinesInput[row]("misspelt.jsonl").Collect(ctx, on...)
	fmt.Println(err)
	_, err = made.Collect(ctx, append(slices.Clip(on), chain.Resume("state"))...)
	fmt.Fprint(os.Stderr, err)
}

func TestOperatorsGiveTheirLocalResults(t *testing.T) {
	master := slowly(t)
	local, remote := startProgram(t, "operators", "").finish(t), startProgram(t, "operators", master).finish(t)
	require.Regexp(t, `^<nil>\n<nil>\n<nil> map\[calls:\d+\] 1 \[BEGIN INSERT .* COMMIT\]\n\[.* missed .*Map \d+.*\]\n.*no record has the field "Word"`, local.stdout.String())
	assert.Equal(t, local.stdout.String(), remote.stdout.String())
	require.Len(t, local.glob("", "out/*"), 9)
	for _, out := range local.glob("", "out/*") {
		t.Run(filepath.Base(out), func(t *testing.T) { requireSame(t, rows(t, local.Dir, out), rows(t, remote.Dir, out)) })
	}
	assert.Contains(t, remote.stderr.String(), "cannot be resumed")
	assert.Empty(t, remote.glob("", "state"))
}

func TestSpark35OnPython38(t *testing.T) {
	python := server(t, "THENCE_PYTHON_3_8")
	t.Setenv("PYSPARK_PYTHON", python)
	t.Setenv("SPARK_HOME", filepath.Join(python, "../../lib/python3.8/site-packages/pyspark"))
	local, remote := startProgram(t, "results", "").finish(t), startProgram(t, "results", "local[2]").finish(t)
	requireSame(t, local.stdout.String(), remote.stdout.String())
	survives(t, "plain", "local[2]", "")
}
