package chain_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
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
	"github.com/thence/thence/chain/chaintest"
	"github.com/thence/thence/io"
	"github.com/thence/thence/writable"
)

type lines = chain.Chain[writable.Null, string]

// padded formats a record's value as a line of so many bytes, with its ending.
func padded(size int) func(int, int) string {
	return func(_, v int) string { return strconv.Itoa(v) + strings.Repeat(" ", size-1-len(strconv.Itoa(v))) }
}

func script(c chain.Chain[int, int], text string, args ...string) lines {
	return c.Pipe(padded(1<<10), "sh", append([]string{"-c", text}, args...)...)
}

func linesOf(t *testing.T, c lines, options ...chain.Option) []string {
	t.Helper()
	got, err := c.Collect(t.Context(), options...)
	require.NoError(t, err)
	return lo.Map(got, func(p chain.Pair[writable.Null, string], _ int) string { return p.Value })
}

func TestNoCommandDeadlocks(t *testing.T) {
	const n = 1000 // A megabyte, which fills every pipe.
	all := lo.Times(n, func(i int) string { return padded(1<<10)(i, i) })
	for text, want := range map[string][]string{
		`cat`:                                   all,
		`head -1`:                               all[:1],
		`true`:                                  {},
		`exec >&- 2>&-; cat >/dev/null`:         {},
		`seq 100000 | tail -1; wc -l`:           {"100000", "1000"},
		`yes | head -c 200000; cat >/dev/null`:  lo.Times(100_000, func(int) string { return "y" }),
		`head -c 3000000 /dev/zero >&2; cat`:    all,
		`printf 'a\r\n\n\377\000\rlast'`:        {"a", "", "\xff\x00", "last"},
		`printf 'a\r'; sleep .05; echo; echo b`: {"a", "b"},
		`head -c 200000 /dev/zero`:              {strings.Repeat("\x00", 200_000)},
	} {
		assert.Equal(t, want, linesOf(t, script(numbers(n), text)), text)
	}
}

func TestARunLastsUntilItsOutputEnds(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"early", "late"}, linesOf(t, script(numbers(1), `(sleep 1.3; echo late) & echo early`)))
}

func TestAHolderOfStandardErrorAloneDoesNotHoldUpTheRun(t *testing.T) {
	t.Parallel()
	got := linesOf(t, script(numbers(1000), `setsid sleep 600 >/dev/null & echo $!; wc -l`))
	require.NoError(t, syscall.Kill(lo.Must(strconv.Atoi(got[0])), syscall.SIGKILL))
	assert.Equal(t, []string{"1000"}, got[1:])
}

func TestRunsDependOnTheLinesAlone(t *testing.T) {
	const firstAndCount = `read first; echo $first $(($(wc -l) + 1))`
	for _, options := range [][]chain.Option{{chain.Workers(1), chain.SplitSize(1)}, {chain.Workers(3), chain.Memory(16 << 20)}} {
		// 512 lines make 16 MiB.
		assert.Equal(t, []string{"0 512", "512 88"}, linesOf(t, numbers(600).Pipe(padded(32<<10), "sh", "-c", firstAndCount), options...))
	}
	// The second group starts in the first 16 MiB, and covers the next.
	groups := numbers(1100).KeyBy(func(v int) int { return lo.Ternary(v%100 < 2, v%100*2, 1) })
	assert.Equal(t, []string{"0 1089", "1 11"}, linesOf(t, groups.PipeReduce(padded(32<<10), "sh", "-c", firstAndCount)))

	assert.Equal(t, []string{"0"}, linesOf(t, script(numbers(0), "wc -l")))
	assert.Empty(t, linesOf(t, numbers(0).PipeReduce(padded(9), "wc", "-l")))
	require.NoError(t, chaintest.Check(t.Context(), script(numbers(50), "wc -l").Union(numbers(50).PipeReduce(padded(9), "uniq", "-c"))))
}

func TestRandomChainsComeBackFromCat(t *testing.T) {
	line := func(k string, n int64) string { return fmt.Sprintf("%q %d", k, n) }
	for seed := range uint64(*randomChains / 3) {
		r := rand.New(rand.NewPCG(seed, 11))
		twins, recipe, _ := randomGraph(r, stringKeys, integerValues.shared(), 0)
		last := twins[len(twins)-1]
		numbered := last.chain.MapValues(integerValues.number)
		want := lo.Map(slices.Concat(last.want, stringKeys.sorted(last.want, noOrder)), func(r record[string], _ int) string { return line(r.key, r.n) })
		got := linesOf(t, numbered.Pipe(line, "cat").Union(numbered.PipeReduce(line, "cat")), randomSettings(r, 1+r.IntN(5), t.TempDir())...)
		require.Equal(t, want, got, "seed %d: %q", seed, recipe)
	}
}

func TestACommandCounts(t *testing.T) {
	_, report, err := collectReport(t, script(numbers(3), `while read _; do echo reporter:counter:g,lines,2; done >&2; printf 'reporter:counter:g,bad,x\r\nreporter:counter:a b,c,-1' >&2`))
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{"g,lines": 6, "a b,c": -1}, report.Counters)
	assert.Contains(t, flows(report), "Pipe(sh) 3 0")
}

func TestAFailedCommandShowsTheEndOfItsStandardError(t *testing.T) {
	_, err := script(numbers(1000), `seq 100000 >&2; printf 'reporter:status:fine\n\033[2Jbad \377' >&2; exit 3`).Collect(t.Context())
	assert.Regexp(t, `(?s)^Pipe\(sh\) at pipe_linux_test.go:\d+: exit status 3; the end of its standard error:\n.{1000}.*\t100000\n\t\\x1b\[2Jbad \\xff$`, err)
	assert.Less(t, len(err.Error()), 4000)

	_, err = script(numbers(1), `(sleep .05; echo passed on >&2) & exit 3`).Collect(t.Context())
	require.ErrorContains(t, err, "passed on")
	_, err = script(numbers(1), `cat /dev/zero`).Collect(t.Context())
	require.ErrorContains(t, err, "a line of its output is longer than 64 MiB")
	_, err = script(numbers(1), `kill -9 $$`).Collect(t.Context())
	require.ErrorContains(t, err, "signal: killed")
	_, err = numbers(1).Map(func(int, int) (int, int) { panic("it ran") }).Pipe(padded(9), "no-such-program").Collect(t.Context())
	require.ErrorContains(t, err, `"no-such-program": executable file not found`)
	noInterpreter := writeFile(t, t.TempDir(), "script", "echo")
	require.NoError(t, os.Chmod(noInterpreter, 0o700))
	_, err = numbers(1).Pipe(padded(9), noInterpreter).Collect(t.Context())
	require.ErrorIs(t, err, syscall.ENOEXEC)
}

func TestALineBreakInARecordFailsTheJob(t *testing.T) {
	path := writeFile(t, t.TempDir(), "in", "a\nb c\n")
	for _, end := range []string{"\n", "\r"} {
		_, err := io.TextInput(path).Pipe(func(_ int64, line string) string { return strings.ReplaceAll(line, " ", end) }, "cat").Collect(t.Context())
		assert.Regexp(t, `in:2: the line holds a line feed or a carriage return`, err)
	}
}

// isAlive counts a process that only waits to be reaped as dead.
func isAlive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestACommandLeavesNoProcessBehind(t *testing.T) {
	t.Parallel()
	elsewhere := errors.New("elsewhere")
	unchanged := func(c lines, _ context.CancelFunc) lines { return c }
	cancelled := func(c lines, cancel context.CancelFunc) lines {
		return c.MapValues(func(line string) string { time.AfterFunc(50*time.Millisecond, cancel); return line })
	}
	for name, c := range map[string]struct {
		redirect, end string
		then          func(lines, context.CancelFunc) lines
		want          error
	}{
		"it exits":                {">/dev/null", "exit", unchanged, nil},
		"a limit":                 {"", "wait", func(c lines, _ context.CancelFunc) lines { return c.Limit(1) }, nil},
		"a cancel":                {"", "wait", cancelled, context.Canceled},
		"a cancel after its exit": {"", "exit", cancelled, context.Canceled},
		"a failure": {"", "wait", func(c lines, _ context.CancelFunc) lines {
			return c.MapValues(func(string) string { panic(elsewhere) })
		}, elsewhere},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			pids := filepath.Join(t.TempDir(), "pids")
			// The grandchild holds all three pipes, unless it is redirected.
			piped := script(numbers(1000), fmt.Sprintf(`exec 3<&0; sleep 600 <&3 %s & echo $$ $! >"$0"; echo started; %s`, c.redirect, c.end), pids)
			got, err := c.then(piped, cancel).Collect(ctx)
			require.ErrorIs(t, err, c.want)
			assert.Len(t, got, lo.Ternary(err == nil, 1, 0))
			for pid := range strings.FieldsSeq(string(lo.Must(os.ReadFile(pids)))) {
				assert.Eventually(t, func() bool { return !isAlive(pid) }, 10*time.Second, time.Millisecond)
			}
		})
	}
}
