package spark_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	goio "io"
	"iter"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/spark"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
	"github.com/thence/thence/task"
)

// With -program, the test binary is one of these programs: the driver, and so also its workers.
// Each works in its current folder, by relative paths, and prints what it finds.
var (
	programs = map[string]func(ctx context.Context, on ...chain.Option){
		"results": results,
		"faults":  func(ctx context.Context, on ...chain.Option) { results(ctx, on...); faults(ctx, on...) },
		"outage":  outage,
		"one": func(ctx context.Context, on ...chain.Option) {
			fmt.Println(lo.T2(chain.Of(chain.Pair[int, int]{}).Collect(ctx, on...)).B)
		},
	}
	programName = flag.String("program", "", "be this program")
	master      = flag.String("master", "", "the program's Spark master")
	binary      = flag.String("binary", "", "what the program's executors run")
	conf        = flag.String("conf", "", "the program's Spark properties, as KEY=VALUE with spaces between")
	shortest    = flag.Int("shortest", 0, "the length of the shortest word that the program counts")
)

const secretValue = "open-sesame"

func TestMain(m *testing.M) {
	flag.Parse()
	if *programName == "" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	options := []chain.Option{chain.SplitSize(100 << 10)}
	if *master != "" {
		properties := lo.Map(strings.Fields(*conf), func(property string, _ int) spark.Option {
			key, value, _ := strings.Cut(property, "=")
			return spark.Conf(key, value)
		})
		options = append(options, spark.Cluster(*master, append(properties, spark.Binary(*binary),
			spark.Conf("spark.executorEnv.SECRET", secretValue), spark.Conf("spark.app.name", "a 'name'; $(with) `no` shell"), spark.Conf("spark.task.maxFailures", "2"))...))
	}
	programs[*programName](ctx, options...)
	stop()
}

func tokenize(ctx *chain.Context, _ int64, line string, emit func(string, int64)) error {
	ctx.Count("lines", 1)
	for word := range task.Words(line) {
		if len(word) >= *shortest {
			emit(word, 1)
		}
	}
	return nil
}

func wordList(n int64, words iter.Seq[string]) iter.Seq2[int64, string] {
	return task.Single(n, strings.Join(slices.Collect(words), " "))
}

type row struct {
	Word  string
	Count int64
}

// results prints and writes the same on any runner.
func results(ctx context.Context, on ...chain.Option) {
	lines, bad := io.TextInput("in.txt").Trap(3)
	words := lines.Try(tokenize).Combine(task.Add)
	rows := words.Map(func(word string, n int64) (string, row) { return word, row{word, n} })
	report, err := chain.Together(
		words.Then(io.TextOutput[string, int64]("out/parts", io.Parts(3))),
		words.Then(io.SequenceFileOutput[string, int64]("between/sequence")),
		rows.KeyBy(func(row) struct{} { return struct{}{} }).
			Then(parquet.Output[struct{}, row]("between/parquet").PartitionBy("odd", func(_ struct{}, r row) int64 { return r.Count % 2 })),
		rows.Then(io.CSVOutput[string, row]("out/single.csv", io.SingleFile())),
		rows.Then(io.JSONLinesOutput[string, row]("between/json", io.Compression("gzip"))),
		bad.Then(io.TextOutput[chain.Place, chain.Bad]("out/bad")),
	).Execute(ctx, on...)
	fmt.Println("first:", err, report.Counters, report.Trapped)

	stored := io.SequenceFileInput[string, int64]("between/sequence")
	top, err := stored.SortBy(func(_ string, n int64) int64 { return -n }).Limit(5).Collect(ctx, on...)
	fmt.Println("top:", err, top)

	// What earlier executions gave the driver must reach these functions in the workers.
	byWord := func(_ int64, r row) (string, int64) { return r.Word, r.Count }
	total := stored.AggregateAll(task.Total).Side(task.Only)
	mixed := parquet.Input[row]("between/parquet").Map(byWord).
		Join(stored, func(_ string, a, b int64) int64 { return a + b + report.Counters["lines"] }).
		BroadcastLeftJoin(chain.Of(top...), func(_ string, n int64, best chain.Maybe[int64]) int64 { return n + best.Value }).
		MapWith(total, func(total int64, word string, n int64) (string, int64) {
			if spark.IsWorker() && word == top[0].Key {
				fmt.Println("a task may print")
			}
			return word, n + total
		}).
		Union(io.TextInput("between/json").Map(func(_ int64, line string) (string, int64) { return line, 0 }))
	// Ranges so small make the driver fetch several.
	_, err = mixed.Then(io.TextOutput[string, int64]("-")).Execute(ctx, append(slices.Clip(on), exec.Option(func(c *exec.Config) { c.RangeWeight = 250 << 10 }))...)
	fmt.Println("mixed:", err)

	for pair, err := range stored.All(ctx, on...) {
		fmt.Println("streamed:", err, pair)
		if pair.Key > top[0].Key[:1] {
			break
		}
	}
}

// once reports whether this is the first call with a name, in any process.
func once(name string) bool { return os.Mkdir(filepath.Join("marks", name), 0o700) == nil }

func await(pattern string, n int) {
	for len(lo.Must(filepath.Glob(filepath.Join("marks", pattern)))) < n {
		time.Sleep(50 * time.Millisecond)
	}
}

// lastGasp is an output that ends its process, once, when the outputs before it have been written and closed.
type lastGasp struct{}

func (lastGasp) Describe() (chain.Target, error) {
	return chain.Target{Kind: "LastGasp", Location: "nowhere"}, nil
}

func (lastGasp) Begin(context.Context, chain.Settings, []string) (chain.Commit, error) {
	return nothing{}, nil
}

func (lastGasp) Encoder(chain.Settings) (func([]byte, string, int64) ([]byte, error), error) {
	return func(block []byte, _ string, _ int64) ([]byte, error) { return block, nil }, nil
}

func (lastGasp) Create(context.Context, chain.Settings, chain.Attempt) (goio.WriteCloser, error) {
	if once("died") {
		os.Exit(9)
	}
	return os.OpenFile(os.DevNull, os.O_WRONLY, 0)
}

type nothing struct{}

func (nothing) Staging() string                                { return "" }
func (nothing) Prepare(context.Context, []chain.Attempt) error { return nil }
func (nothing) Publish(context.Context) error                  { return nil }
func (nothing) Undo(context.Context) error                     { return nil }
func (nothing) Close(context.Context) error                    { return nil }

func faults(ctx context.Context, on ...chain.Option) {
	lines, _ := io.TextInput("in.txt").Trap(3)
	words := lines.Try(tokenize)
	section := func(name string, err error) { fmt.Printf("\f%s\n%v\n", name, err) }

	report, err := words.Then(io.TextOutput[string, int64]("retried")).Write(lastGasp{}).Execute(ctx, on...)
	section("retried", cmp.Or(err, fmt.Errorf("%v", report.Counters)))

	seen := 0
	_, err = words.Filter(func(string, int64) bool {
		seen++
		if seen == 5000 {
			fmt.Fprintln(os.Stderr, "giving up half way")
			os.Exit(3)
		}
		return true
	}).Then(io.TextOutput[string, int64]("halved")).Execute(ctx, append(slices.Clip(on), chain.Memory(256<<10))...)
	section("exit", err)

	_, err = words.Filter(explode).Then(io.TextOutput[string, int64]("panicked")).Execute(ctx, on...)
	section("panic", err)

	_, err = io.TextInput("-").Collect(ctx, on...)
	section("stdin", err)

	got, err := chain.Of(chain.Pair[int, int]{}).MapValues(func(int) string {
		_, err := os.Stdin.Read(make([]byte, 1))
		return fmt.Sprint(os.Getenv("SECRET") == secretValue, !errors.Is(err, goio.EOF), os.Getenv("THENCE_WORKER") == "")
	}).Collect(ctx, on...)
	section("surroundings", cmp.Or(err, fmt.Errorf("%v", got)))

	_, err = words.Limit(lo.Ternary[int64](spark.IsWorker(), 1, 2)).Collect(ctx, on...)
	section("plan", err)
}

func explode(string, int64) bool { panic("out of luck") }

// outage is WordsWithSameCount, which waits in its second stage until a worker has been killed, and then a job that never ends.
func outage(ctx context.Context, on ...chain.Option) {
	// The first two tasks wait for each other, so that both executors hold blocks.
	mark := chain.PerTask(func(*chain.Context) (bool, error) {
		if spark.IsWorker() {
			once(fmt.Sprint("read-", os.Getpid()))
			await("read-*", 2)
		}
		return true, nil
	}, nil)
	lines, _ := io.TextInput("in.txt").Trap(3)
	report, err := lines.MapWith(mark, func(_ bool, offset int64, line string) (int64, string) { return offset, line }).
		Try(tokenize).Combine(task.Add).
		Try(func(ctx *chain.Context, word string, n int64, emit func(int64, string)) error {
			ctx.Count("words", 1)
			if spark.IsWorker() && !killed {
				once(fmt.Sprint("reduce-", os.Getpid()))
				await("killed", 1)
				killed = true
			}
			emit(n, word)
			return nil
		}).
		Reduce(wordList).Then(io.TextOutput[int64, string]("out/same")).Execute(ctx, on...)
	fmt.Println(err, report.Counters)
	if *master == "" {
		return
	}
	if !spark.IsWorker() {
		once(fmt.Sprint("tasks-", report.Stages[0].Tasks+report.Stages[1].Tasks))
	}
	_, err = lines.Filter(func(int64, string) bool {
		once(fmt.Sprint("stuck-", os.Getpid()))
		await("never", 1)
		return true
	}).Then(io.TextOutput[int64, string]("interrupted")).Execute(ctx, on...)
	fmt.Fprintln(os.Stderr, "interrupted:", errors.Is(err, context.Canceled))
}

var killed bool
