package chain_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/chaintest"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

// These tests run in bubbles, whose clocks are exact, and which fail if a goroutine is left.

func echo(_ *chain.Context, k, v int, emit func(int, int)) error {
	emit(k, v)
	return nil
}

func TestCallsInFlightAreAsManyAsAskedUnderAnySettings(t *testing.T) {
	want := lo.Must(numbers(1000).Collect(t.Context()))
	for _, options := range [][]chain.Option{{chain.Workers(1), chain.SplitSize(1)}, {chain.Workers(8)}} {
		for first, took := range map[time.Duration]time.Duration{time.Second: 10 * time.Second, time.Minute: time.Minute} {
			synctest.Test(t, func(t *testing.T) {
				var flying pauses
				start := time.Now()
				got, err := numbers(1000).TryConcurrently(100, func(ctx *chain.Context, k, v int, emit func(int, int)) error {
					flying.count(1)
					defer flying.count(-1)
					time.Sleep(lo.Ternary(k == 0, first, time.Second))
					return echo(ctx, k, v, emit)
				}).Collect(t.Context(), options...)
				require.NoError(t, err)
				assert.Equal(t, want, got)
				assert.Equal(t, 100, flying.most)
				assert.Equal(t, took, time.Since(start), "the rest go on behind a slow call")
			})
		}
	}
}

func TestWhatWaitsBehindASlowCallIsBounded(t *testing.T) {
	const each, size, memory = 300, 10 << 10, 4 << 20
	synctest.Test(t, func(t *testing.T) {
		var emitted, waiting atomic.Int64
		text := strings.Repeat("x", size)
		got, err := numbers(8).TryConcurrently(4, func(_ *chain.Context, k, _ int, emit func(int, string)) error {
			if k == 0 {
				time.Sleep(time.Hour)
				waiting.Store(emitted.Load())
			}
			for range each {
				emit(k, text)
				emitted.Add(1)
			}
			return nil
		}).Map(func(k int, _ string) (int, int) { return k, k }).Collect(t.Context(), chain.Memory(memory))
		require.NoError(t, err)
		assert.Equal(t, lo.Times(8*each, func(i int) chain.Pair[int, int] { return pair(i/each, i/each) }), got)
		assert.Positive(t, waiting.Load())
		assert.Less(t, waiting.Load()*size, int64(memory/4))
	})
}

func TestTheFirstCallToFailInTheChainsOrderIsBlamed(t *testing.T) {
	path, cause := writeFile(t, t.TempDir(), "in", strings.Repeat("line\n", 50)), errors.New("refused")
	for complaint, fail := range map[string]func() error{
		"refused":        func() error { return cause },
		"panic: refused": func() error { panic(cause) },
		"runtime.Goexit": func() error { runtime.Goexit(); return nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			var started, cancelled atomic.Int64
			_, err := io.TextInput(path).TryConcurrently(5, func(ctx *chain.Context, _ int64, _ string, _ func(int, int)) error {
				started.Add(1)
				switch ctx.Line() {
				case 1:
					time.Sleep(time.Hour)
					return nil
				case 2:
					time.Sleep(time.Minute)
					return fail()
				case 3:
					time.Sleep(time.Second)
					return errors.New("sooner, but later in the chain")
				}
				<-ctx.Done()
				cancelled.Add(1)
				return ctx.Err()
			}).Collect(t.Context())
			assert.Regexp(t, `^TryConcurrently\(5\) at concurrent_test.go:\d+: .*in:2: `+complaint+`.*\n\trecord: "5\\tline"`, err)
			assert.Equal(t, complaint != "runtime.Goexit", errors.Is(err, cause))
			assert.Equal(t, complaint != "refused", strings.Contains(err.Error(), "concurrent_test.go:") && strings.Contains(err.Error(), "goroutine"))
			assert.Equal(t, []int64{5, 2}, []int64{started.Load(), cancelled.Load()})
		})
	}
}

func TestCallsPastALimitCountForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		good, _ := numbers(1000).TryConcurrently(5, func(ctx *chain.Context, k, v int, emit func(int, int)) error {
			started.Add(1)
			ctx.Count("calls", 1)
			time.Sleep(lo.Ternary(k < 3, time.Second, 0))
			emit(k, v)
			return lo.Ternary(k == 1 || k > 2, errors.New("refused"), nil)
		}).Trap(1000)
		got, report, err := collectReport(t, good.Limit(2))
		require.NoError(t, err)
		assert.Equal(t, []chain.Pair[int, int]{pair(0, 0), pair(2, 2)}, got)
		assert.Equal(t, []int64{3, 1}, []int64{report.Counters["calls"], report.Trapped})
		assert.LessOrEqual(t, started.Load(), int64(3+5))
	})
}

func TestACallThatOutgrowsTheBudgetStillCountsAtALimit(t *testing.T) {
	text := strings.Repeat("x", 1<<20)
	got, report, err := collectReport(t, numbers(3).TryConcurrently(3, func(ctx *chain.Context, k, _ int, emit func(int, string)) error {
		for range 4 {
			emit(k, text)
		}
		ctx.Count("calls", 1)
		return nil
	}).Limit(5), chain.Memory(4<<20))
	require.NoError(t, err)
	assert.Equal(t, []int{0, 0, 0, 0, 1}, lo.Map(got, func(p chain.Pair[int, string], _ int) int { return p.Key }))
	assert.EqualValues(t, 2, report.Counters["calls"])
}

func TestACancelEndsTheCallsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var ended atomic.Int64
		_, err := numbers(100).TryConcurrently(10, func(ctx *chain.Context, _, _ int, _ func(int, int)) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			ended.Add(1)
			return errors.New("interrupted")
		}).Collect(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.EqualValues(t, 10, ended.Load())
	})
}

func TestEachCallInFlightHasAPerTaskValueToItself(t *testing.T) {
	broken := errors.New("broken")
	for _, c := range []struct{ setUp, tearDown error }{{}, {setUp: broken}, {tearDown: broken}} {
		synctest.Test(t, func(t *testing.T) {
			var opened, closed atomic.Int64
			var lasting atomic.Pointer[chain.Context]
			own := chain.PerTask(func(ctx *chain.Context) (*int, error) {
				lasting.Store(ctx)
				opened.Add(lo.Ternary[int64](c.setUp == nil, 1, 0))
				return new(int), c.setUp
			}, func(*int) error { closed.Add(1); return cmp.Or(c.tearDown, lasting.Load().Err()) })
			count := numbers(40).AggregateAll(task.Count).Side(task.Only)
			good, _ := numbers(40).TryConcurrently(4, func(ctx *chain.Context, k, v int, emit func(int, int)) error {
				*own.Get(ctx) = v
				time.Sleep(time.Second)
				emit(k, *own.Get(ctx)+int(count.Get(ctx)))
				return nil
			}, count).Trap(100)
			got, err := good.Collect(t.Context())
			assert.Equal(t, opened.Load(), closed.Load())
			if c.setUp != nil || c.tearDown != nil {
				require.ErrorIs(t, err, broken)
				return
			}
			assert.Equal(t, lo.Times(40, func(i int) chain.Pair[int, int] { return pair(i, i+40) }), got)
			assert.EqualValues(t, 4, opened.Load())
		})
	}
}

func TestEmitAfterAConcurrentCallFailsTheJob(t *testing.T) {
	var kept func(int, int)
	_, err := numbers(2).TryConcurrently(1, func(_ *chain.Context, k, v int, emit func(int, int)) error {
		if kept == nil {
			kept = emit
		}
		kept(k, v)
		return nil
	}).Collect(t.Context())
	require.ErrorContains(t, err, "after its call had returned")
}

func TestNumberedStepsPassChaintest(t *testing.T) {
	sizes := numbers(200).Sample(0.5, 1).TryConcurrently(3, echo).
		MapNumbered(func(n int64, k, _ int) (int, int) { return k, int(n) }).
		Batch(7).Map(func(n int64, batch []chain.Pair[int, int]) (int64, string) { return n, fmt.Sprint(batch) })
	require.NoError(t, chaintest.Check(t.Context(), sizes))
}
