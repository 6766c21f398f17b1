package cluster_test

import (
	"context"
	"flag"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
)

var loopRounds = flag.Int("rounds", 6, "the rounds of the loop of caches; -v shows what they cost")

func TestALoopOfCachesLeavesOnlyAShortHistory(t *testing.T) {
	var sum int64
	var s *scheduler
	s = newScheduler(t, func(ctx context.Context, on chain.Option, isWorker bool) error {
		state, release, err := numbers(10, 10).Cache(ctx, on)
		defer func() { release() }()
		for round := 1; round <= *loopRounds && err == nil; round++ {
			began, releaseLast := time.Now(), release
			one := constant(1).Side(task.Only)
			state, release, _ = state.MapWith(one, func(one int64, k string, v int64) (string, int64) { return k, v + one }).Cache(ctx, on)
			releaseLast()
			var all []record
			all, err = state.Collect(ctx, on)
			if isWorker {
				continue
			}
			sum = lo.SumBy(all, func(r record) int64 { return r.Value })
			job, tasks := len(s.rounds[len(s.rounds)-1].Job), 0
			for _, r := range s.rounds {
				tasks += len(r.Assignments)
			}
			s.rounds = nil
			assert.Len(t, s.blocks, 1, "only the last cache is kept")
			assert.Less(t, job, 4<<10+round<<10)
			if round%max(1, *loopRounds/6) == 0 && testing.Verbose() {
				took := time.Since(began)
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				t.Logf("round %d: %v a task, a job of %d bytes, a heap of %d KiB", round, took/time.Duration(tasks), job, memory.HeapAlloc>>10)
			}
		}
		return err
	})
	require.NoError(t, s.drive(t.Context()))
	assert.EqualValues(t, 45+10**loopRounds, sum)
	assert.Empty(t, lo.Must(os.ReadDir(s.dir)), "small sides and results need no shared file")
}

func TestLargeSidesAndResultsAreSharedAsFiles(t *testing.T) {
	var got []record
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) (err error) {
		// The first ranges would fit in the job.
		all, _ := numbers(3000, 1).Collect(ctx, on, rangesOf(4<<10))
		text := constant(2 << 20).MapValues(func(n int64) string { return strings.Repeat("x", int(n)) }).Side(task.Only)
		got, err = constant(0).MapWith(text, func(text, _ string, _ int64) (string, int64) {
			return "", int64(len(text)) + lo.SumBy(all, func(r record) int64 { return r.Value })
		}).Collect(ctx, on)
		return err
	})
	require.NoError(t, s.drive(t.Context()))
	assert.Equal(t, []record{{Value: 2<<20 + 3000*2999/2}}, got)
	assert.Len(t, lo.Must(os.ReadDir(s.dir)), 2)
}

func TestAWorkerThatBuildsAnotherEarlierPlanFails(t *testing.T) {
	drifted := false
	err := newScheduler(t, func(ctx context.Context, on chain.Option, isWorker bool) error {
		_, _ = numbers(9, 3).Limit(lo.Ternary[int64](drifted, 4, 5)).Collect(ctx, on)
		drifted = drifted || !isWorker
		_, err := constant(1).Collect(ctx, on)
		return err
	}).drive(t.Context())
	require.ErrorContains(t, err, "another plan than the driver for execution 1")
}
