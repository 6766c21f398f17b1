package faulttest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/faulttest/effort"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

// A landing adds or replaces one row, its number, in each of some days.
type landing struct {
	appends             bool
	number, first, days int
}

func (l landing) run(ctx context.Context, w sandbox) error {
	_, err := numbers(l.days).Map(func(day, _ int) (int, int) { return l.first + day, l.number }).
		Then(io.TextOutput[int, int](w.path("out/days"), lo.Ternary(l.appends, io.Append, io.ReplacePartitions)()).PartitionBy("day", func(day, _ int) int { return day })).
		Execute(ctx, chain.TempDir(w.path("tmp")))
	return err
}

// after returns the lines that a dataset then holds, by day.
func (l landing) after(before map[int][]string) map[int][]string {
	days := lo.Assign(before)
	for day := l.first; day < l.first+l.days; day++ {
		days[day] = append(lo.Ternary(l.appends, slices.Clone(days[day]), nil), fmt.Sprint(day, "\t", l.number))
	}
	return days
}

func (w sandbox) readDays(ctx context.Context) (map[int][]string, error) {
	records, err := io.TextInput(w.path("out/days")).Collect(ctx)
	days := map[int][]string{}
	for _, record := range records {
		var day int
		lo.Must(fmt.Sscan(record.Value, &day))
		days[day] = append(days[day], record.Value)
	}
	return days, err
}

func (l landing) child(t *testing.T, w sandbox, killAt int64, delay time.Duration) child {
	return newChild(t, "landing", w, fmt.Sprint(l.appends, l.number, l.first, l.days, killAt, int64(delay)))
}

// landingProgram has few descriptors, and is killed a little after its nth file operation, unless n is 0.
func landingProgram(ctx context.Context, w sandbox, argument string) error {
	var l landing
	var n, delay int64
	lo.Must(fmt.Sscan(argument, &l.appends, &l.number, &l.first, &l.days, &n, &delay))
	setLimit(syscall.RLIMIT_NOFILE, 64)
	if n == 0 {
		return l.run(ctx, w)
	}
	return killedAfter(ctx, n, time.Duration(delay), func(ctx context.Context) error { return l.run(ctx, w) })
}

func TestAKilledJobLeavesADatasetWholeOrRefusedAndTheRerunRepairsIt(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for _, appends := range []bool{false, true} {
		w, outcomes := newSandbox(t), map[string]int{}
		days := landing{days: 4}.after(nil)
		require.NoError(t, landing{days: 4}.run(t.Context(), w))
		for trial := range trials(50) {
			// One run shows at which operations the next, which is like it, changes the dataset.
			var operations, publishing atomic.Int64
			l := landing{appends, 2*trial + 1, 1 + r.IntN(3), 3}
			require.NoError(t, l.run(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
				if n := operations.Add(1); vfs.Base(op.To) == "intent" {
					publishing.Store(n)
				}
				return nil
			}), w))
			days = l.after(days)
			l.number++
			first := lo.Ternary(trial%5 == 0, 1, publishing.Load())
			killed := l.child(t, w, first+r.Int64N(operations.Load()-first+1), time.Duration(r.Int64N(int64(200*time.Microsecond))))
			require.EqualError(t, killed.Run(), "signal: killed", killed.stderr)

			left, err := w.readDays(t.Context())
			switch {
			case err != nil:
				require.ErrorContains(t, err, "unfinished")
				outcomes["refused"]++
			case fmt.Sprint(left) == fmt.Sprint(days):
				outcomes["old"]++
			default:
				require.Equal(t, l.after(days), left, killed.Args)
				days = left
				outcomes["new"]++
			}
			require.NoError(t, l.run(t.Context(), w))
			days = l.after(days)
			require.Equal(t, days, lo.Must(w.readDays(t.Context())), killed.Args)
			require.Empty(t, w.files("out").under("."))
		}
		require.Contains(t, outcomes, "refused")
		t.Logf("appends: %v: %v", appends, outcomes)
	}
}

func TestProcessesKeepUpOneDatasetAtOnce(t *testing.T) {
	for _, appends := range []bool{false, true} {
		for range trials(5) {
			w, landings := newSandbox(t), []landing{{appends, 1, 0, 3}, {appends, 2, 0, 3}, {appends, 3, 3, 1}, {appends, 4, 4, 2}}
			children := lo.Map(landings, func(l landing, _ int) child { return l.child(t, w, 0, 0) })
			for _, c := range children {
				require.NoError(t, c.Start())
			}
			for _, c := range children {
				require.NoError(t, c.Wait(), c.stderr)
			}
			apart := landings[3].after(landings[2].after(nil))
			either := []map[int][]string{landings[0].after(landings[1].after(apart)), landings[1].after(landings[0].after(apart))}
			require.Contains(t, either, lo.Must(w.readDays(t.Context())))
			require.Empty(t, w.files("out").under("."))
		}
	}
}

func TestThousandsOfFoldersNeedFewOpenFiles(t *testing.T) {
	w, days := newSandbox(t), effort.Size(100, 10_000)
	for _, l := range []landing{{false, 1, 0, days}, {false, 2, 0, days}, {true, 3, 0, days}} {
		program := l.child(t, w, 0, 0)
		require.NoError(t, program.Run(), program.stderr)
	}
	rows := strings.Join(lo.Values(w.files("out")), "")
	require.Equal(t, []int{0, days, days}, []int{strings.Count(rows, "\t1\n"), strings.Count(rows, "\t2\n"), strings.Count(rows, "\t3\n")})
}
