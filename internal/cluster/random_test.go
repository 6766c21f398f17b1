package cluster_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/task"
)

var randomChains = flag.Int("chains", 120, "how many random chains to run")

type (
	record  = chain.Pair[string, int64]
	records = chain.Chain[string, int64]
)

// mix depends on the order of its arguments, so that a wrong order shows.
func mix(a, b int64) int64 { return (a*31 + b + 7) % 100_003 }

func digest(values iter.Seq[int64]) (sum int64) {
	for v := range values {
		sum = mix(sum, v)
	}
	return sum
}

func keyOf(n int64) string {
	prefix := []string{"", "k", "\x00", "\xff\xff", strings.Repeat("shared/", 9)}[n%5]
	return prefix + lo.Ternary(n%17 == 0, "", fmt.Sprint(n))
}

func numbers(n int, keys int64) records {
	return chain.Of(lo.Times(n, func(i int) record { return record{Key: keyOf(int64(i) * 7919 % keys), Value: int64(i)} })...)
}

func pair(_ string, v, w int64) int64 { return mix(v, w) }

var operators = []func(a, b records, n int64) records{
	func(a, _ records, n int64) records {
		return a.Map(func(k string, v int64) (string, int64) { return keyOf(v % (n + 1)), mix(v, int64(len(k))) })
	},
	func(a, _ records, n int64) records {
		return a.Filter(func(_ string, v int64) bool { return v%(n%9+1) == 0 })
	},
	func(a, _ records, _ int64) records {
		return a.Reduce(func(k string, values iter.Seq[int64]) iter.Seq2[string, int64] {
			return task.Single(k, mix(digest(values), digest(values)))
		})
	},
	func(a, _ records, _ int64) records { return a.Combine(task.Add) },
	func(a, _ records, _ int64) records {
		store := func(all *int64, n int64) { *all = mix(*all, n) }
		return a.Aggregate(task.Fields(
			task.Into(task.CountDistinct[int64], store), task.Into(task.ApproxCountDistinct[int64], store),
			task.Into(task.Quantiles[int64](0.5), func(all *int64, q []int64) { store(all, q[0]) }),
			task.Into(task.ApproxQuantiles[int64](0.9), func(all *int64, q []float64) { store(all, int64(q[0])) })))
	},
	func(a, _ records, _ int64) records { return a.SortByKey() },
	func(a, _ records, _ int64) records { return a.SortValues(func(v int64) int64 { return v % 7 }) },
	func(a, _ records, _ int64) records { return a.SortBy(func(_ string, v int64) int64 { return -v % 20 }) },
	func(a, _ records, _ int64) records {
		return a.MapValues(func(v int64) int64 { return v % 4 }).Distinct()
	},
	func(a, _ records, n int64) records { return a.Limit(n) },
	func(a, b records, _ int64) records { return a.Union(b) },
	func(a, _ records, _ int64) records {
		return a.MapNumbered(func(n int64, k string, v int64) (string, int64) { return k, mix(n, v) })
	},
	func(a, _ records, n int64) records { return a.Sample(0.7, uint64(n)) },
	func(a, _ records, n int64) records {
		return a.Batch(int(n%40 + 1)).Map(func(n int64, batch []record) (string, int64) { return batch[0].Key, mix(n, batch[len(batch)-1].Value) })
	},
	func(a, _ records, n int64) records {
		return a.TryConcurrently(int(n+1), func(_ *chain.Context, k string, v int64, emit func(string, int64)) error {
			emit(k, v+1)
			return nil
		})
	},
	func(a, b records, _ int64) records { return a.Join(b.Combine(task.Add), pair) },
	func(a, b records, _ int64) records {
		return a.CoGroup(b, func(k string, lefts, rights iter.Seq[int64]) iter.Seq2[string, int64] {
			return task.Single(k, mix(digest(lefts), digest(rights)))
		})
	},
	func(a, b records, _ int64) records { return a.BroadcastJoin(b.Limit(5), pair) },
	func(a, b records, n int64) records { return lo.Ternary(n%2 == 0, a.SemiJoin(b), a.AntiJoin(b)) },
	func(a, b records, _ int64) records {
		time := func(v int64) int64 { return v % 13 }
		return a.AsOfJoin(b, time, time, func(_ string, v int64, w chain.Maybe[int64]) int64 { return mix(v, w.Value) })
	},
	func(a, b records, n int64) records {
		orNil := func(v int64) *int64 { return lo.EmptyableToPtr(v % 7) }
		full := func(_ *int64, v, w chain.Maybe[int64]) int64 { return mix(v.Value, w.Value) }
		return a.KeyBy(orNil).FullJoin(b.Limit(5).KeyBy(orNil), full, lo.Ternary(n%2 == 0, chain.NilMatchesNil, chain.NilMatchesNothing)).KeyBy(keyOf)
	},
	func(a, _ records, _ int64) records {
		sorted := a.Combine(task.Add).SortByKey()
		return sorted.BroadcastJoin(sorted, pair)
	},
	func(a, b records, _ int64) records {
		return a.MapWith(b.AggregateAll(task.Count).Side(task.Only), func(n int64, k string, v int64) (string, int64) { return k, mix(v, n) })
	},
	func(a, b records, _ int64) records {
		return a.ReduceWith(b.Side(task.Set), func(set map[string]bool, k string, values iter.Seq[int64]) iter.Seq2[string, int64] {
			return task.Single(k, mix(int64(len(set)), digest(values)))
		})
	},
	func(a, _ records, _ int64) records {
		good, bad := a.Try(func(_ *chain.Context, k string, v int64, emit func(string, int64)) error {
			emit(k, v)
			return lo.Ternary(v%4 == 0, fmt.Errorf("%d", v), nil)
		}).Trap(1 << 40)
		return bad.Map(func(_ chain.Place, bad chain.Bad) (string, int64) { return string(bad.Cause), 1 }).Union(good)
	},
}

// randomChain returns a chain that also writes one of its own earlier parts to an output.
func randomChain(seed uint64, output *memoryOutput) records {
	r := rand.New(rand.NewPCG(seed, 1))
	input := func() records { return numbers(r.IntN(1<<r.IntN(10)), 1+r.Int64N(1<<r.IntN(10))) }
	all := []records{input(), input()}
	for range 1 + r.IntN(6) {
		a := lo.Ternary(r.IntN(3) == 0, r.IntN(len(all)), len(all)-1)
		all = append(all, all[a].Then(chain.Named(fmt.Sprint(len(all)), func(a records) records {
			return operators[r.IntN(len(operators))](a, all[r.IntN(len(all))], r.Int64N(1<<r.IntN(9)))
		})))
	}
	return all[len(all)-1].Also(all[r.IntN(len(all))].Write(output))
}

// knownCounts returns the option that notes the counts that do not depend on the plan, by step and side.
func knownCounts(counts map[string]int64) chain.Option {
	return chain.Progress(func(report chain.Report) {
		for _, stage := range lo.Ternary(report.Done, report.Stages, nil) {
			for _, op := range stage.Operations {
				if op.Unmatched == nil {
					continue
				}
				for side, n := range map[string]*int64{" left": op.Unmatched.Left, " right": op.Unmatched.Right} {
					if n != nil {
						counts[op.Name+side], counts[op.Name+" out"] = *n, op.Out
					}
				}
			}
		}
	})
}

func TestRandomChainsGiveTheirLocalResults(t *testing.T) {
	workers, compared := 0, 0
	for seed := range uint64(*randomChains) {
		r := rand.New(rand.NewPCG(seed, 2))
		parts := r.IntN(4)
		local, remote := &memoryOutput{parts: parts}, &memoryOutput{parts: parts}
		wantCounts, gotCounts := map[string]int64{}, map[string]int64{}
		want, err := randomChain(seed, local).Collect(t.Context(), knownCounts(wantCounts))
		require.NoError(t, err, "seed %d", seed)

		tuning := exec.Tuning{WorkerMemory: 1, RangeWeight: r.Int64N(2) << (10 + r.IntN(4)), NoCombining: r.IntN(4) == 0}
		options := []chain.Option{
			chain.Memory(256 << 10 << r.IntN(1+r.IntN(8))), chain.SplitSize(2 << 10 << r.IntN(6)), exec.Option(func(c *exec.Config) { c.Tuning = tuning }),
		}
		var got []record
		s := newScheduler(t, func(ctx context.Context, on chain.Option, isWorker bool) (err error) {
			options := append(options[:3:3], on)
			if !isWorker { // A worker ends with its process, so in this one its observer would never stop.
				options = append(options, knownCounts(gotCounts))
			}
			got, err = randomChain(seed, remote).Collect(ctx, options...)
			return err
		})
		s.slots, s.twice = 1+r.IntN(4), r.IntN(6) == 0

		require.NoError(t, s.drive(t.Context()), "seed %d", seed)
		require.Equal(t, want, got, "seed %d", seed)
		require.Equal(t, strings.Join(local.published, ""), strings.Join(remote.published, ""), "seed %d", seed)
		for name, n := range lo.PickByKeys(gotCounts, lo.Keys(wantCounts)) {
			require.Equal(t, wantCounts[name], n, "seed %d: %s", seed, name)
			compared++
		}
		if parts > 0 {
			require.Equal(t, local.published, remote.published, "seed %d", seed)
		}
		require.Empty(t, s.blocks, "seed %d: blocks were not released", seed)
		for _, round := range s.rounds {
			workers = max(workers, len(round.Assignments))
		}
	}
	require.Greater(t, workers, 4, "no stage had more workers than slots")
	require.Positive(t, compared)
}

// A memoryOutput is an Output, and its own Commit, that publishes each part as a string.
type memoryOutput struct {
	parts               int
	attempts            sync.Map
	prepared, published []string
}

func (o *memoryOutput) Describe() (chain.Target, error) {
	return chain.Target{Kind: "Memory", Location: "memory", Parts: o.parts}, nil
}

func (o *memoryOutput) Begin(context.Context, chain.Settings, []string) (chain.Commit, error) {
	return o, nil
}

func (o *memoryOutput) Encoder(chain.Settings) (func([]byte, string, int64) ([]byte, error), error) {
	return func(dst []byte, k string, v int64) ([]byte, error) { return fmt.Appendf(dst, "%q %d\n", k, v), nil }, nil
}

type part struct{ bytes.Buffer }

func (*part) Close() error { return nil }

func (o *memoryOutput) Create(_ context.Context, _ chain.Settings, attempt chain.Attempt) (io.WriteCloser, error) {
	p := new(part)
	o.attempts.Store(attempt, p)
	return p, nil
}

func (o *memoryOutput) Staging() string { return "staging" }

func (o *memoryOutput) Prepare(_ context.Context, attempts []chain.Attempt) error {
	for i, attempt := range attempts {
		if attempt.Part != i || attempt.Parts != len(attempts) || attempt.Staging != "staging" {
			return fmt.Errorf("attempt %d of %d is %+v", i, len(attempts), attempt)
		}
		p, _ := o.attempts.Load(attempt)
		o.prepared = append(o.prepared, p.(*part).String())
	}
	return nil
}

func (o *memoryOutput) Publish(context.Context) error { o.published = o.prepared; return nil }
func (o *memoryOutput) Undo(context.Context) error    { o.published = nil; return nil }
func (o *memoryOutput) Close(context.Context) error   { o.prepared = nil; return nil }

func TestRandomChainsOfCachesGiveTheirLocalResults(t *testing.T) {
	for seed := range uint64(*randomChains / 4) {
		output := new(memoryOutput)
		loop := func(ctx context.Context, options ...chain.Option) ([]record, error) {
			r := rand.New(rand.NewPCG(seed, 3))
			next := randomChain(seed, output)
			fixed, release, err := lo.Ternary(seed%2 == 0, next.SortByKey(), next).Cache(ctx, options...)
			defer release()
			for range 3 {
				if err == nil {
					next, release, err = operators[r.IntN(len(operators))](fixed, next.Limit(40), r.Int64N(100)).Cache(ctx, options...)
					defer release()
				}
			}
			return next.Union(fixed).Collect(ctx, options...)
		}
		want, err := loop(t.Context())
		require.NoError(t, err, "seed %d", seed)
		var got []record
		s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) (err error) {
			got, err = loop(ctx, on, chain.SplitSize(4<<10))
			return err
		})
		require.NoError(t, s.drive(t.Context()), "seed %d", seed)
		require.Equal(t, want, got, "seed %d", seed)
		require.Empty(t, s.blocks, "seed %d: blocks were not released", seed)
	}
}

func TestACacheIsReadOnlyWhereItWasMade(t *testing.T) {
	err := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) error {
		cached, release, _ := numbers(10, 3).Cache(ctx)
		defer release()
		_, err := cached.Collect(ctx, on)
		return err
	}).drive(t.Context())
	require.ErrorContains(t, err, "give both executions the same options")
}
