//go:build linux

package spark_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience is for a busy machine: no test measures time.
const patience, often = 5 * time.Minute, 100 * time.Millisecond

// server returns a variable that .ci/servers env prints.
func server(t *testing.T, variable string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skip(variable + " is not set")
	}
	return os.Getenv(variable)
}

// prose returns lines of words, a few of them common and most rare.
func prose(seed uint64, lines int) string {
	r := rand.New(rand.NewPCG(seed, 1))
	zipf := rand.NewZipf(r, 1.1, 4, 50_000)
	return strings.Join(lo.Times(lines, func(int) string {
		return strings.Join(lo.Times(1+r.IntN(15), func(int) string { return strconv.FormatUint(zipf.Uint64()*7919, 36) }), " ") + "\n"
	}), "")
}

// A process is a program at work in a folder of its own.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	// temp is its temporary folder, and so holds that of its application.
	temp string
}

func start(t *testing.T, dir, program string, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.CommandContext(t.Context(), program, args...)}
	p.temp = lo.Must(os.MkdirTemp("", "t")) //nolint:usetesting // a socket's path must be short
	t.Cleanup(func() { _ = os.RemoveAll(p.temp) })
	p.Dir, p.Stdout, p.Stderr, p.Env = dir, &p.stdout, &p.stderr, append(os.Environ(), "TMPDIR="+p.temp)
	require.NoError(t, p.Start())
	return p
}

func startProgram(t *testing.T, name, master string, args ...string) *process {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "a folder's #name")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "marks"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "in.txt"), []byte(prose(1, 3000)+"not \xff text\n"+prose(2, 3000)+"\xfe\n"), 0o600))
	return start(t, dir, lo.Must(os.Executable()), append(args, "-program", name, "-master", master, "-shortest", "4")...)
}

// finish waits for the program to succeed, and for its application to end and leave nothing.
func (p *process) finish(t *testing.T) *process {
	t.Helper()
	require.NoError(t, p.Wait(), "%s", &p.stderr)
	require.Eventually(t, func() bool { return len(commandLines(p.temp)) == 0 }, patience, often)
	require.Empty(t, p.glob(p.temp, "thence-*"))
	return p
}

func (p *process) glob(dir, pattern string) []string {
	return lo.Must(fs.Glob(os.DirFS(cmp.Or(dir, p.Dir)), pattern))
}

func (p *process) await(t *testing.T, mark string, n int) []string {
	t.Helper()
	require.Eventually(t, func() bool { return len(p.glob("", "marks/"+mark)) >= n }, patience, often)
	return p.glob("", "marks/"+mark)
}

// commandLines returns those of the processes that mention a path.
func commandLines(path string) []string {
	return lo.FilterMap(lo.Must(filepath.Glob("/proc/[0-9]*/cmdline")), func(file string, _ int) (string, bool) {
		line, _ := os.ReadFile(file)
		return string(line), bytes.Contains(line, []byte(path))
	})
}

// parts returns an output's, in name order.
func parts(t *testing.T, dir string) []string {
	t.Helper()
	require.FileExists(t, filepath.Join(dir, "_SUCCESS"))
	return lo.Map(lo.Must(fs.Glob(os.DirFS(dir), "part-*")), func(name string, _ int) string {
		return string(lo.Must(os.ReadFile(filepath.Join(dir, name))))
	})
}

func rows(t *testing.T, dir ...string) string {
	t.Helper()
	return strings.Join(parts(t, filepath.Join(dir...)), "")
}

// requireSame does not print long texts whole.
func requireSame(t *testing.T, want, got string) {
	t.Helper()
	require.NotEmpty(t, want)
	for _, pair := range lo.Zip2(strings.SplitAfter(want, "\n"), strings.SplitAfter(got, "\n")) {
		require.Equal(t, pair.A, pair.B)
	}
}

func TestResultsAndFaults(t *testing.T) {
	master := server(t, "THENCE_SPARK_MASTER")
	local, remote := startProgram(t, "results", "").finish(t), startProgram(t, "faults", master).finish(t)
	printed := strings.Split(remote.stdout.String(), "\f")
	said := lo.SliceToMap(printed[1:], func(section string) (string, string) {
		name, text, _ := strings.Cut(section, "\n")
		return name, strings.TrimSpace(text)
	})

	t.Run("several executions, closed over a flag and over each other's results, give the local ones", func(t *testing.T) {
		require.Contains(t, local.stdout.String(), "first: <nil> map[lines:6000] 2\ntop: <nil> [{")
		require.Contains(t, local.stdout.String(), "mixed: <nil>\nstreamed: <nil>")
		requireSame(t, local.stdout.String(), printed[0])
		assert.Empty(t, remote.stderr.String())
		assert.Equal(t, parts(t, filepath.Join(local.Dir, "out/parts")), parts(t, filepath.Join(remote.Dir, "out/parts")))
		requireSame(t, rows(t, local.Dir, "out/bad"), rows(t, remote.Dir, "out/bad"))
		single := func(p *process) string { return string(lo.Must(os.ReadFile(filepath.Join(p.Dir, "out/single.csv")))) }
		requireSame(t, single(local), single(remote))
		assert.Greater(t, len(parts(t, filepath.Join(remote.Dir, "between/sequence"))), 1)
	})
	t.Run("a task dies just after writing", func(t *testing.T) {
		assert.DirExists(t, filepath.Join(remote.Dir, "marks/died"))
		assert.Equal(t, "map[lines:6000]", said["retried"])
		words := lo.Filter(strings.Fields(prose(1, 3000)+prose(2, 3000)), func(word string, _ int) bool { return len(word) >= 4 })
		requireSame(t, strings.Join(words, "\t1\n")+"\t1\n", rows(t, remote.Dir, "retried"))
	})
	t.Run("a worker writes half and exits with 3", func(t *testing.T) {
		assert.Regexp(t, `^a worker on \S+ exited with status 3 before it had finished its task:\ngiving up half way$`, said["exit"])
	})
	t.Run("a panic", func(t *testing.T) {
		assert.Regexp(t, `(?s)^Filter at programs_test.go:\d+: in.txt:\d+: panic: out of luck.*spark_test.explode`, said["panic"])
		assert.NotRegexp(t, `Traceback|org\.apache`, said["panic"])
	})
	t.Run("nothing of a failed job is left", func(t *testing.T) {
		assert.Equal(t, []string{"between", "in.txt", "marks", "out", "retried"}, remote.glob("", "*"))
	})
	t.Run("standard input is refused", func(t *testing.T) { assert.Contains(t, said["stdin"], "cannot read a stream") })
	t.Run("a worker has its variables, no standard input, and no sign for its children", func(t *testing.T) {
		assert.Equal(t, "[{0 true true true}]", said["surroundings"])
	})
	t.Run("a worker builds another plan", func(t *testing.T) {
		assert.Regexp(t, `(?s)^a worker built another plan.*driver: Limit\(2\).*worker: Limit\(1\)`, said["plan"])
	})
}

func TestAKilledWorkerAndThenCtrlC(t *testing.T) {
	master, workers := server(t, "THENCE_SPARK_MASTER"), server(t, "THENCE_SPARK_WORKERS")
	local, remote := startProgram(t, "outage", "").finish(t), startProgram(t, "outage", master)
	t.Cleanup(func() {
		revive := exec.Command("../../.ci/servers", "start", "spark") // The test's context has ended.
		revive.Env = append(os.Environ(), "THENCE_SERVERS_STATE="+filepath.Dir(workers))
		output, err := revive.CombinedOutput()
		assert.NoError(t, err, "%s", output)
	})

	remote.await(t, "reduce-*", 2) // Each worker has one core, so both are in mid-task.
	pid := lo.Must(strconv.Atoi(strings.TrimSpace(string(lo.Must(os.ReadFile(filepath.Join(workers, "2.pid")))))))
	require.NoError(t, syscall.Kill(-pid, syscall.SIGKILL)) // Its executor is in its group.
	require.NoError(t, os.Mkdir(filepath.Join(remote.Dir, "marks/killed"), 0o700))

	stuck := strings.TrimPrefix(remote.await(t, "stuck-*", 1)[0], "marks/stuck-")
	logs := lo.Map(remote.glob(remote.temp, "*/spark.log"), func(name string, _ int) string {
		return string(lo.Must(os.ReadFile(filepath.Join(remote.temp, name))))
	})
	lines := commandLines(remote.temp)
	require.Len(t, logs, 1)
	require.NotEmpty(t, lines)
	assert.NotContains(t, fmt.Sprint(logs, lines, commandLines(filepath.Dir(workers))), secretValue)
	assert.Contains(t, fmt.Sprint(lines), "spark.app.name=a 'name'; $(with) `no` shell")

	require.NoError(t, remote.Process.Signal(os.Interrupt))
	remote.finish(t)
	assert.Equal(t, "interrupted: true\n", remote.stderr.String())
	assert.Equal(t, []string{"in.txt", "marks", "out"}, remote.glob("", "*"))
	assert.Eventually(t, func() bool { line, _ := os.ReadFile("/proc/" + stuck + "/cmdline"); return len(line) == 0 }, patience, often)

	require.Contains(t, local.stdout.String(), "<nil> map[lines:6000 words:")
	assert.Equal(t, local.stdout.String(), remote.stdout.String())
	requireSame(t, rows(t, local.Dir, "out/same"), rows(t, remote.Dir, "out/same"))
	tasks := lo.Must(strconv.Atoi(strings.TrimPrefix(remote.await(t, "tasks-*", 1)[0], "marks/tasks-")))
	assert.Greater(t, len(remote.glob("", "marks/re*-*")), tasks, "the lost work was done again")
}
