//go:build thorough && linux

package spark_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/spark"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

// slowly returns the master for the tests that .ci/yarn runs, and .ci/run has no time for.
func slowly(t *testing.T) string {
	t.Helper()
	server(t, "THENCE_SPARK_SLOW")
	return server(t, "THENCE_SPARK_MASTER")
}

// executor returns the process ID of the JVM that this worker descends from.
func executor() int {
	for pid := os.Getppid(); ; {
		stat := strings.Fields(string(lo.Must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))))
		if stat[1] == "(java)" {
			return pid
		}
		pid = lo.Must(strconv.Atoi(stat[3]))
	}
}

// meet returns once tasks on two executors have called it with a name.
func meet(name string) {
	once(fmt.Sprint(name, "-", executor()))
	await(name+"-*", 2)
}

// met returns the executors that have met under a name.
func met(name string) []int {
	return lo.Map(lo.Must(filepath.Glob("marks/"+name+"-*")), func(mark string, _ int) int {
		return lo.Must(strconv.Atoi(strings.TrimPrefix(mark, "marks/"+name+"-")))
	})
}

func gone(pid int) bool { return syscall.Kill(pid, 0) != nil }

func awaitLoss(executors ...int) {
	for !slices.ContainsFunc(executors, gone) {
		time.Sleep(50 * time.Millisecond)
	}
}

// ending has each task on a cluster call f as it ends.
func ending[K, V any](c chain.Chain[K, V], f func()) chain.Chain[K, V] {
	hook := chain.PerTask(func(*chain.Context) (bool, error) { return spark.IsWorker(), nil }, func(isWorker bool) error {
		if isWorker {
			f()
		}
		return nil
	})
	return c.MapWith(hook, func(_ bool, key K, value V) (K, V) { return key, value })
}

// An upset is what happens to a program that caches its input's words, removes the input, and reads the cache.
type upset struct {
	filling  func()
	readings []reading
}

// A reading is an execution. The driver calls before, and each task during.
type reading struct{ before, during func() }

func (u upset) run(ctx context.Context, on ...chain.Option) {
	lines, _ := io.TextInput("in.txt").Trap(3)
	words, release, err := ending(lines.Try(tokenize).Then(io.TextOutput[string, int64]("out/words")), u.filling).Combine(task.Add).Cache(ctx, on...)
	defer release()
	fmt.Println(err)
	isDriver := *master != "" && !spark.IsWorker()
	if isDriver {
		lo.Must0(os.Remove("in.txt"))
	}
	for i, r := range u.readings {
		if isDriver {
			r.before()
		}
		report, err := ending(words, r.during).Try(func(ctx *chain.Context, word string, n int64, emit func(int64, string)) error {
			ctx.Count("words", n)
			emit(n, word)
			return nil
		}).Reduce(wordList).Then(io.TextOutput[int64, string](fmt.Sprint("out/", i))).Execute(ctx, on...)
		fmt.Println(err, report.Counters)
	}
}

// straggle has one attempt hang, until Spark has run another and stops it.
func straggle(name string) func() {
	return func() {
		if once(name) {
			await("never", 1)
		}
	}
}

func calm() {}

var upsets = map[string]upset{
	"plain": {calm, []reading{{calm, calm}}},
	// Neither of the executors that filled the cache lives to the end.
	"losses": {func() { meet("first") }, []reading{
		{func() { lo.Must0(syscall.Kill(met("first")[0], syscall.SIGKILL)); awaitLoss(met("first")[0]) }, func() { meet("second") }},
		{calm, func() {
			survivor := met("first")[1]
			if executor() == survivor {
				lo.Must0(syscall.Kill(survivor, syscall.SIGKILL))
			}
			awaitLoss(survivor)
		}},
	}},
	"disaster": {func() { meet("first") }, []reading{{func() {
		for _, pid := range met("first") {
			lo.Must0(syscall.Kill(pid, syscall.SIGKILL))
		}
	}, calm}}},
	"speculation": {straggle("slow-filling"), []reading{{calm, straggle("slow-reading")}}},
	// One task waits until Spark has taken away the executor that finished the others. Later it takes one that has the cache.
	"removal": {func() {
		meet("first")
		if once("waiting") {
			awaitLoss(met("first")...)
		}
	}, []reading{{calm, func() { meet("second") }}, {func() { awaitLoss(met("second")...) }, calm}}},
}

func init() {
	programs["loop"], programs["width"] = loop, width
	for name, u := range upsets {
		programs[name] = u.run
	}
}

func survives(t *testing.T, name, master, conf string) *process {
	t.Helper()
	local, remote := startProgram(t, name, "").finish(t), startProgram(t, name, master, "-conf", conf).finish(t)
	require.Regexp(t, `^<nil>\n(<nil> map\[words:\d+\]\n)+$`, local.stdout.String())
	require.Equal(t, local.stdout.String(), remote.stdout.String())
	for _, out := range local.glob("", "out/*") {
		requireSame(t, rows(t, local.Dir, out), rows(t, remote.Dir, out))
	}
	assert.Equal(t, local.glob("", "out/*"), remote.glob("", "out/*"), "nothing staged is left")
	assert.Equal(t, local.glob("", "out/*/[^p]*"), remote.glob("", "out/*/[^p]*"))
	return remote
}

func TestACacheOutlivesItsExecutors(t *testing.T) { survives(t, "losses", slowly(t), "") }

func TestACacheThatLostBothCopiesSaysSo(t *testing.T) {
	remote := startProgram(t, "disaster", slowly(t)).finish(t)
	assert.Contains(t, remote.stdout.String(), "a cache's records were lost with the executors that held them")
	assert.Equal(t, []string{"out/words"}, remote.glob("", "out/*"))
}

func TestSpeculationGivesEachRowOnce(t *testing.T) {
	remote := survives(t, "speculation", slowly(t),
		"spark.speculation=true spark.speculation.quantile=0.1 spark.speculation.multiplier=1 spark.speculation.efficiency.enabled=false")
	assert.Len(t, remote.glob("", "marks/slow-*"), 2)
}

func TestDynamicAllocationGivesEachRowOnce(t *testing.T) {
	const dynamic = " spark.dynamicAllocation."
	remote := survives(t, "removal", slowly(t), "spark.executor.cores=1"+dynamic+"enabled=true"+dynamic+"minExecutors=1"+
		dynamic+"executorIdleTimeout=5s"+dynamic+"cachedExecutorIdleTimeout=5s"+dynamic+"shuffleTracking.timeout=5s")
	assert.Len(t, remote.glob("", "marks/waiting"), 1)
}

// width prints how many tasks read an input that one could.
func width(ctx context.Context, on ...chain.Option) {
	lines, _ := io.TextInput("in.txt").Trap(3)
	report, err := lines.Then(io.TextOutput[int64, string]("out")).Execute(ctx, append(on, chain.SplitSize(1<<30))...)
	fmt.Println(err, report.Stages[0].Tasks)
}

// Until an executor has registered, Spark says that there are two cores. Only this test's own worker has three.
func TestTheFirstStageHasTheClustersWidth(t *testing.T) {
	master, dir := slowly(t), t.TempDir()
	worker := exec.Command(os.Getenv("SPARK_HOME")+"/bin/spark-class", "org.apache.spark.deploy.worker.Worker",
		"--host", "127.0.0.1", "--port", "0", "--webui-port", "0", "--cores", "3", "--memory", "2g", "--work-dir", dir, master)
	worker.Env, worker.SysProcAttr = append(os.Environ(), "SPARK_LOCAL_DIRS="+dir), &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, worker.Start())
	t.Cleanup(func() { _, _ = syscall.Kill(-worker.Process.Pid, syscall.SIGKILL), worker.Wait() })
	assert.Equal(t, "<nil> 3\n", startProgram(t, "width", master, "-conf", "spark.executor.cores=3").finish(t).stdout.String())
}

// filesIn counts those below some folders whose names match.
func filesIn(pattern string, folders ...string) (n int) {
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error { // Files come and go.
			if err == nil && !entry.IsDir() && regexp.MustCompile(pattern).MatchString(entry.Name()) {
				n++
			}
			return nil
		})
	}
	return n
}

const rounds = 32

// loop caches each round, and prints what the executors then hold.
func loop(ctx context.Context, on ...chain.Option) {
	state, release, _ := chain.Of(chain.Pair[string, int64]{}).Cache(ctx, on...)
	for round := range rounds {
		began, releaseLast := time.Now(), release
		state, release, _ = state.MapValues(func(n int64) int64 { return n + 1 }).Cache(ctx, on...)
		releaseLast()
		got, err := state.Collect(ctx, on...)
		if !spark.IsWorker() {
			workers := lo.Must(filepath.Glob(filepath.Join(filepath.Dir(os.Getenv("THENCE_SPARK_WORKERS")), "spark-worker-*")))
			fmt.Println(round, err, got, filesIn("^rdd_", workers...), filesIn("^shuffle_", workers...), filesIn(`^thence-\d`, workers...), time.Since(began))
		}
	}
	release()
}

func TestALoopOfCachesDoesNotFillTheExecutors(t *testing.T) {
	printed := startProgram(t, "loop", slowly(t), "-conf", "spark.cleaner.periodicGC.interval=1s").finish(t).stdout.String()
	t.Log("round, error, records; files of caches, of shuffles, and shared; time\n", printed)
	lines := strings.Split(strings.TrimSpace(printed), "\n")
	require.Len(t, lines, rounds)
	count := func(column int) []int {
		return lo.Map(lines[rounds-8:], func(line string, _ int) int { return lo.Must(strconv.Atoi(strings.Fields(line)[column])) })
	}
	assert.Contains(t, lines[rounds-1], fmt.Sprintf("<nil> [{ %d}]", rounds))
	// Spark removes files in the background, so they are counted at their fewest.
	assert.Less(t, slices.Min(count(4)), 8)
	assert.Less(t, slices.Min(count(5)), 2*rounds)
	assert.Zero(t, slices.Max(count(6)))
}
