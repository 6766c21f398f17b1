package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
)

var cases = slices.Concat(planCases, fileCases, []growthCase{{"top", 50_000, nil, top}})

// ones are chains whose values add up to a number that is known beforehand.
type ones = chain.Chain[int, int]

func one(key int) ones { return chain.Of(chain.Pair[int, int]{Key: key, Value: 1}) }

func check(got, want int, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("the result is %d, not %d", got, want)
	}
	return err
}

func checkSum(ctx context.Context, c ones, want int, options ...chain.Option) error {
	got, err := c.Collect(ctx, options...)
	return check(lo.SumBy(got, func(p chain.Pair[int, int]) int { return p.Value }), want, err)
}

// repeated is the case that extends a chain n times, each of which adds 1 to its sum. Its plan is shown, too.
func repeated(name string, size int, extend func(c ones, i int) ones) growthCase {
	return growthCase{"stages/" + name, size, nil, func(ctx context.Context, _, _ string, n int) error {
		c := one(0)
		for i := range n {
			c = extend(c, i)
		}
		plan, err := chain.Explain(c.Write(discard{}))
		_, _ = plan.String(), plan.DOT()
		return cmp.Or(err, checkSum(ctx, c, n+1))
	}}
}

var combined = one(0).Combine(task.Add)

func increment(v int) int               { return v + 1 }
func addJoined(_, v, w int) int         { return v + w }
func addSide(side, k, v int) (_, _ int) { return k, v + side }

var planCases = []growthCase{
	repeated("unions of Combines", 800, func(c ones, i int) ones { return c.Union(one(i).Combine(task.Add)) }),
	repeated("unions of one Combine", 800, func(c ones, _ int) ones { return combined.Union(c) }),
	repeated("a Combine of each union", 800, func(c ones, _ int) ones { return c.Union(one(0)).Combine(task.Add) }),
	repeated("steps", 2000, func(c ones, _ int) ones { return c.MapValues(increment) }),
	repeated("sorts", 800, func(c ones, _ int) ones { return c.MapValues(increment).SortByKey() }),
	repeated("limits", 800, func(c ones, _ int) ones { return c.MapValues(increment).Limit(5) }),
	repeated("joins", 400, func(c ones, _ int) ones { return c.Join(one(0), addJoined) }),
	repeated("hash joins", 400, func(c ones, _ int) ones { return c.Join(one(0), addJoined).Combine(task.Add) }),
	repeated("broadcast joins", 400, func(c ones, _ int) ones { return c.BroadcastJoin(one(0), addJoined) }),
	repeated("sides", 400, func(c ones, _ int) ones { return c.MapWith(one(0).Side(task.Only), addSide) }),
	repeated("sides of sides", 400, func(c ones, _ int) ones { return one(0).MapWith(c.Side(task.Only), addSide) }),
	{"stages/together", 400, nil, func(ctx context.Context, _, _ string, n int) error {
		shared := one(0)
		report, err := chain.Together(lo.Times(n, func(int) chain.Job { return shared.Reduce(task.Sum).Write(discard{}) })...).Execute(ctx)
		return check(written(report), n, err)
	}},
}

func written(report chain.Report) (records int) {
	for _, stage := range report.Stages {
		for _, op := range stage.Operations {
			records += lo.Ternary(op.Role == "output", int(op.Records), 0)
		}
	}
	return records
}

// upTo returns the records (i, i) for i below n.
func upTo(n int) ones {
	return one(0).FlatMap(func(int, int) iter.Seq2[int, int] {
		return func(yield func(int, int) bool) {
			for i := 0; i < n && yield(i, i); i++ {
			}
		}
	})
}

// top keeps n of 4n rising values, each of which displaces another.
func top(ctx context.Context, _, _ string, n int) error {
	got, err := upTo(4 * n).AggregateAll(task.Top(n, func(v int) int { return v })).Collect(ctx)
	if err != nil {
		return err
	}
	return check(got[0].Value[n-1], 3*n, nil)
}

// discard is an output, with its commit and its part, that keeps nothing, so that the disk's time hides no other.
type discard struct{}

func (discard) Describe() (chain.Target, error) {
	return chain.Target{Kind: "Discard", Local: true}, nil
}
func (d discard) Begin(context.Context, chain.Settings, []string) (chain.Commit, error) {
	return d, nil
}
func (discard) Staging() string                                { return "" }
func (discard) Prepare(context.Context, []chain.Attempt) error { return nil }
func (discard) Publish(context.Context) error                  { return nil }
func (discard) Undo(context.Context) error                     { return nil }
func (discard) Close(context.Context) error                    { return nil }

func (discard) Encoder(chain.Settings) (func([]byte, int, int) ([]byte, error), error) {
	return func(block []byte, _, _ int) ([]byte, error) { return append(block, 0), nil }, nil
}

func (discard) Create(context.Context, chain.Settings, chain.Attempt) (io.WriteCloser, error) {
	return struct {
		io.Writer
		io.Closer
	}{io.Discard, io.NopCloser(nil)}, nil
}
