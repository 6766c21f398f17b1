package faulttest

import (
	"bufio"
	"context"
	"fmt"
	stdio "io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

// killedProgram runs the sales job until it is killed.
func killedProgram(ctx context.Context, w sandbox, argument string) error {
	var price int
	var n, delay int64
	lo.Must(fmt.Sscan(argument, &price, &n, &delay))
	return killedAfter(ctx, n, time.Duration(delay), func(ctx context.Context) error { return lo.T2(w.runSales(ctx, price, 1)).B })
}

// killedAfter kills the process a little after a job's nth file operation. Counting
// operations spreads kills over the job however busy the machine is.
func killedAfter(ctx context.Context, n int64, delay time.Duration, job func(context.Context) error) error {
	kill := func() { lo.Must0(syscall.Kill(os.Getpid(), syscall.SIGKILL)); select {} }
	var count atomic.Int64
	err := job(vfs.WithHook(ctx, func(*vfs.Op) error {
		if i := count.Add(1); i == n {
			time.AfterFunc(delay, kill)
		} else if i >= n+3 {
			kill()
		}
		return nil
	}))
	if err == nil {
		kill()
	}
	return err
}

// pausedProgram stops, with spills open and its output begun, until its standard input ends.
func pausedProgram(ctx context.Context, w sandbox, _ string) error {
	_, err := numbers(1000).Map(scatter).SortBy(func(_, v int) int { return -v }).Map(func(_, v int) (int, int) {
		if v == 500 {
			fmt.Println("paused")
			lo.Must(stdio.ReadAll(os.Stdin))
		}
		return v, v
	}).Then(io.TextOutput[int, int](w.path("out/live"))).Execute(ctx, alwaysSpilling(1, 16<<10), chain.TempDir(w.path("tmp")))
	return err
}

func TestAKillLeavesTheOldOutputOrTheNewAndTheRerunClearsUp(t *testing.T) {
	w, r := newSandbox(t), rand.New(rand.NewPCG(9, 10))
	var operations, publishing atomic.Int64
	w.put("out", salesAt(1))
	lo.Must(w.runSales(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		if n := operations.Add(1); op.Kind == "exchange" {
			publishing.CompareAndSwap(0, n)
		}
		return nil
	}), 1, 1))

	// A neighbour is at work all along, in the same folders.
	live := newChild(t, "paused", w, "")
	resume, progress := lo.Must(live.StdinPipe()), bufio.NewReader(lo.Must(live.StdoutPipe()))
	require.NoError(t, live.Start())
	require.Equal(t, "paused\n", lo.Must(progress.ReadString('\n')))
	neighbours := lo.OmitByKeys(w.files("out"), lo.Keys(salesAt(1)))
	require.NotEmpty(t, neighbours)

	outcomes := map[string]int{}
	for kill := range trials(60) {
		was, next := salesAt(2*kill+1), salesAt(2*kill+2)
		// Half of the kills come near the end, where the outputs change places.
		first := lo.Ternary(kill%2 == 0, 1, max(publishing.Load()-10, 1))
		argument := fmt.Sprint(2*kill+2, first+r.Int64N(operations.Load()-first+1), r.Int64N(int64(200*time.Microsecond)))
		killed := newChild(t, "killed", w, argument)
		require.EqualError(t, killed.Run(), "signal: killed", killed.stderr)

		left, outcome := w.files("out"), ""
		for _, output := range []string{"customers", "regions.txt"} {
			require.Contains(t, []tree{was.under(output), next.under(output)}, left.under(output), argument)
			outcome += lo.Ternary(maps.Equal(was.under(output), left.under(output)), " old", " new")
		}
		outcomes[strings.TrimSpace(outcome)]++
		if len(left) > len(was)+len(neighbours) {
			outcomes["with files to clear"]++
		}

		lo.Must(w.runSales(t.Context(), 2*kill+3, 1))
		require.Equal(t, lo.Assign(salesAt(2*kill+3), neighbours), w.files("out"), argument)
		require.Empty(t, w.files("tmp"), argument)
	}
	require.Subset(t, lo.Keys(outcomes), []string{"old old", "new new", "with files to clear"})
	t.Logf("%d kills: %v", trials(60), outcomes)

	_, err := numbers(1).Then(io.TextOutput[int, int](w.path("out/live"))).Execute(t.Context(), chain.Overwrite())
	require.ErrorIs(t, err, fs.ErrExist, "the live job's destination is its own")
	require.NoError(t, resume.Close())
	require.NoError(t, live.Wait(), live.stderr)
	descending := strings.Join(lo.Times(1000, func(i int) string { return fmt.Sprintf("%d\t%d\n", 999-i, 999-i) }), "")
	require.Equal(t, tree{"_SUCCESS": "", "part-r-00000": descending}, w.files("out/live"))
	require.Empty(t, w.files("out").under("."))
}

func TestOfRacingJobsOneWinsBothOutputs(t *testing.T) {
	const racers = 4
	w := newSandbox(t)
	for range trials(20) {
		w.put("out", nil)
		var running sync.WaitGroup
		errs := make([]error, racers)
		for i := range racers {
			running.Go(func() { _, errs[i] = w.sales(i+1).Execute(t.Context(), chain.TempDir(w.path("tmp"))) })
		}
		running.Wait()
		require.Equal(t, 1, lo.Count(errs, nil), errs)
		for i, err := range errs {
			if err == nil {
				require.Equal(t, salesAt(i+1), w.files("out"))
			} else {
				require.ErrorIs(t, err, fs.ErrExist)
			}
		}
		w.requireNothingHeld(t)
	}
	t.Logf("%d races of %d jobs, each with one winner", trials(20), racers)
}
