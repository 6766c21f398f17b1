package task_test

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
)

var (
	ctx    = context.Background()
	scores = chain.Of([]chain.Pair[string, int]{
		{Key: "red", Value: 4}, {Key: "blue", Value: 7}, {Key: "red", Value: 1}, {Key: "red", Value: 4},
	}...)
)

func ExampleMapReduce() {
	tokenize := func(_ int, line string) iter.Seq2[string, int] {
		return func(yield func(string, int) bool) {
			for word := range task.Words(line) {
				if !yield(word, 1) {
					return
				}
			}
		}
	}
	lines := chain.Of(chain.Pair[int, string]{Value: "to be or not to be"})
	fmt.Println(lines.Then(task.MapReduce(tokenize, task.Sum, "Count").WithCombiner(task.Add)).Collect(ctx))
	// Output: [{be 2} {not 1} {or 1} {to 2}] <nil>
}

func ExampleFlip() {
	fmt.Println(scores.FlatMap(task.Flip).Collect(ctx))
	// Output: [{4 red} {7 blue} {1 red} {4 red}] <nil>
}

func ExampleSum() {
	fmt.Println(scores.Reduce(task.Sum).Collect(ctx))
	// Output: [{blue 7} {red 9}] <nil>
}

func ExampleAdd() {
	fmt.Println(scores.Combine(task.Add).Collect(ctx))
	// Output: [{blue 7} {red 9}] <nil>
}

func ExampleCount() {
	fmt.Println(scores.Aggregate(task.Count).Collect(ctx))
	// Output: [{blue 1} {red 3}] <nil>
}

func ExampleCountDistinct() {
	fmt.Println(scores.Aggregate(task.CountDistinct).Collect(ctx))
	// Output: [{blue 1} {red 2}] <nil>
}

func ExampleTotal() {
	tenths := chain.Of(slices.Repeat([]chain.Pair[string, float64]{{Key: "tenth", Value: 0.1}}, 10)...)
	fmt.Println(tenths.Aggregate(task.Total).Collect(ctx)) // A plain loop gives 0.9999999999999999.
	// Output: [{tenth 1}] <nil>
}

func ExampleMean() {
	fmt.Println(scores.Aggregate(task.Mean).Collect(ctx))
	// Output: [{blue 7} {red 3}] <nil>
}

func ExampleMin() {
	fmt.Println(scores.Aggregate(task.Min).Collect(ctx))
	// Output: [{blue 7} {red 1}] <nil>
}

func ExampleMax() {
	fmt.Println(scores.Aggregate(task.Max).Collect(ctx))
	// Output: [{blue 7} {red 4}] <nil>
}

func ExampleTop() {
	fmt.Println(scores.AggregateAll(task.Top(2, func(score int) int { return score })).Collect(ctx))
	// Output: [{{} [7 4]}] <nil>
}

func ExampleQuantiles() {
	fmt.Println(scores.AggregateAll(task.Quantiles[int](0.25, 0.5, 0.9)).Collect(ctx))
	// Output: [{{} [1 4 7]}] <nil>
}

func ExampleApproxQuantiles() {
	milliseconds := func(score int) int { return 1001 * score }
	fmt.Println(scores.AggregateAll(task.On(milliseconds, task.ApproxQuantiles[int](0.5, 1))).Collect(ctx)) // The median is 4004.
	// Output: [{{} [4000 7007]}] <nil>
}

func ExampleApproxCountDistinct() {
	fmt.Println(scores.Aggregate(task.ApproxCountDistinct).Collect(ctx))
	// Output: [{blue 1} {red 2}] <nil>
}

func ExampleFields() {
	type stats struct {
		Games       int64
		Mean        float64
		Low, Median int
	}
	teams, err := scores.Aggregate(task.Fields(
		task.Into(task.Count[int], func(s *stats, n int64) { s.Games = n }),
		task.Into(task.Mean[int], func(s *stats, mean float64) { s.Mean = mean }),
		task.Into(task.Quantiles[int](0.1, 0.5), func(s *stats, q []int) { s.Low, s.Median = q[0], q[1] }),
	)).Collect(ctx)
	fmt.Printf("%+v %v\n", teams, err)
	// Output: [{Key:blue Value:{Games:1 Mean:7 Low:7 Median:7}} {Key:red Value:{Games:3 Mean:3 Low:1 Median:4}}] <nil>
}

func ExampleBoth() {
	fmt.Println(scores.Aggregate(task.Both(task.Min[int], task.Max[int])).Collect(ctx))
	// Output: [{blue {7 7}} {red {1 4}}] <nil>
}

func ExampleOn() {
	square := func(score int) int { return score * score }
	fmt.Println(scores.Aggregate(task.On(square, task.Total)).Collect(ctx))
	// Output: [{blue 49} {red 33}] <nil>
}

func ExampleWords() {
	fmt.Printf("%q\n", slices.Collect(task.Words(" one\ttwo\u00a0three ")))
	// Output: ["one" "two" "three"]
}
