package chain_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

// The examples start from these two chains, and show their results with dump.
var (
	sales = chain.Of([]chain.Pair[string, int]{
		{Key: "pear", Value: 5}, {Key: "apple", Value: 3}, {Key: "pear", Value: 2}, {Key: "fig", Value: 9},
	}...)
	colours = chain.Of([]chain.Pair[string, string]{
		{Key: "apple", Value: "red"}, {Key: "lime", Value: "green"}, {Key: "pear", Value: "yellow"},
	}...)
)

func dump[K, V any](c chain.Chain[K, V]) {
	if _, err := c.Then(io.TextOutput[K, V]("-")).Execute(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func ExampleOf() {
	dump(chain.Of(chain.Pair[string, float64]{Key: "one", Value: 1}))
	// Output: one	1.0
}

func ExampleChain_Then() {
	dump(sales.Then(task.MapReduce(task.Single[string, int], task.Sum, "Sum")))
	// Output:
	// apple	3
	// fig	9
	// pear	7
}

func ExampleChain_Execute() {
	report, err := sales.Limit(1).Then(io.TextOutput[string, int]("-")).Execute(context.Background(), chain.Memory(64<<20))
	fmt.Println(report.Stages[0].RecordsOut, err)
	// Output:
	// pear	5
	// 1 <nil>
}

func ExampleChain_Collect() {
	fmt.Println(sales.Collect(context.Background()))
	// Output: [{pear 5} {apple 3} {pear 2} {fig 9}] <nil>
}

func ExampleChain_All() {
	for record, err := range colours.All(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(record.Key, "is", record.Value)
	}
	// Output:
	// apple is red
	// lime is green
	// pear is yellow
}

func ExampleChain_Map() {
	dump(colours.Map(func(fruit, colour string) (string, int) { return colour, len(fruit) }))
	// Output:
	// red	5
	// green	4
	// yellow	4
}

func ExampleChain_MapValues() {
	dump(colours.MapValues(strings.ToUpper))
	// Output:
	// apple	RED
	// lime	GREEN
	// pear	YELLOW
}

func ExampleChain_KeyBy() {
	dump(colours.KeyBy(func(colour string) int { return len(colour) }))
	// Output:
	// 3	red
	// 5	green
	// 6	yellow
}

func ExampleChain_FlatMap() {
	dump(colours.Limit(1).FlatMap(func(_, colour string) iter.Seq2[int, string] {
		return slices.All(strings.Split(colour, ""))
	}))
	// Output:
	// 0	r
	// 1	e
	// 2	d
}

func ExampleChain_Filter() {
	dump(sales.Filter(func(_ string, n int) bool { return n > 4 }))
	// Output:
	// pear	5
	// fig	9
}

func ExampleChain_Limit() {
	dump(sales.Limit(2))
	// Output:
	// pear	5
	// apple	3
}

func ExampleChain_Union() {
	dump(colours.Limit(1).Union(sales.Limit(1).MapValues(strconv.Itoa)))
	// Output:
	// apple	red
	// pear	5
}

func ExampleChain_Reduce() {
	dump(sales.Reduce(func(fruit string, amounts iter.Seq[int]) iter.Seq2[string, []int] {
		return task.Single(fruit, slices.Collect(amounts))
	}))
	// Output:
	// apple	[3]
	// fig	[9]
	// pear	[5,2]
}

func ExampleChain_Combine() {
	dump(sales.Combine(func(a, b int) int { return min(a, b) }))
	// Output:
	// apple	3
	// fig	9
	// pear	2
}

func ExampleChain_Aggregate() {
	dump(sales.Aggregate(task.Mean))
	// Output:
	// apple	3.0
	// fig	9.0
	// pear	3.5
}

func ExampleChain_AggregateAll() {
	dump(sales.AggregateAll(task.Total))
	// Output: 19
}

func ExampleFold() {
	// The number of odd values.
	odd := func() chain.Fold[int, int, int] {
		return chain.Fold[int, int, int]{
			Add:    func(n, v int) int { return n + v&1 },
			Merge:  task.Add[int],
			Result: func(n int) int { return n },
		}
	}
	dump(sales.AggregateAll(odd))
	// Output: 3
}

func ExampleChain_SortByKey() {
	dump(sales.SortByKey())
	// Output:
	// apple	3
	// fig	9
	// pear	5
	// pear	2
}

func ExampleChain_SortValues() {
	dump(sales.SortValues(func(n int) int { return n }))
	// Output:
	// apple	3
	// fig	9
	// pear	2
	// pear	5
}

func ExampleChain_SortBy() {
	dump(sales.SortBy(func(_ string, n int) writable.Desc[int] { return writable.Descending(n) }))
	// Output:
	// fig	9
	// pear	5
	// apple	3
	// pear	2
}

func ExampleChain_Distinct() {
	dump(sales.MapValues(func(int) writable.Null { return writable.Null{} }).Distinct())
	// Output:
	// apple
	// fig
	// pear
}

func ExampleChain_Join() {
	dump(sales.Join(colours, func(_ string, n int, colour string) string { return fmt.Sprint(n, " ", colour) }))
	// Output:
	// apple	3 red
	// pear	5 yellow
	// pear	2 yellow
}

func ExampleChain_LeftJoin() {
	dump(sales.LeftJoin(colours, func(_ string, _ int, colour chain.Maybe[string]) bool { return colour.OK }))
	// Output:
	// apple	true
	// fig	false
	// pear	true
	// pear	true
}

func ExampleChain_SemiJoin() {
	dump(sales.SemiJoin(colours))
	// Output:
	// apple	3
	// pear	5
	// pear	2
}

func ExampleChain_AntiJoin() {
	dump(sales.AntiJoin(colours))
	// Output:
	// fig	9
}

func ExampleChain_AsOfJoin() {
	type price struct{ Day, Cents int }
	prices := chain.Of(pair("pear", price{1, 40}), pair("pear", price{5, 55}), pair("apple", price{4, 30}))
	// Each sale's value is taken for its day.
	dump(sales.AsOfJoin(prices, func(day int) int { return day }, func(p price) int { return p.Day },
		func(_ string, day int, p chain.Maybe[price]) string { return fmt.Sprint(day, p.OK, p.Value.Cents) }))
	// Output:
	// apple	3 false 0
	// fig	9 false 0
	// pear	2 true 40
	// pear	5 true 55
}

func ExampleChain_RightJoin() {
	dump(sales.RightJoin(colours, func(_ string, n chain.Maybe[int], _ string) int { return n.Value }))
	// Output:
	// apple	3
	// lime	0
	// pear	5
	// pear	2
}

func ExampleChain_FullJoin() {
	dump(sales.Combine(task.Add).FullJoin(colours, func(_ string, n chain.Maybe[int], colour chain.Maybe[string]) string {
		return fmt.Sprint(n.OK, colour.OK)
	}))
	// Output:
	// apple	true true
	// fig	true false
	// lime	false true
	// pear	true true
}

func ExampleChain_CoGroup() {
	dump(sales.CoGroup(colours, func(fruit string, amounts iter.Seq[int], colours iter.Seq[string]) iter.Seq2[string, string] {
		return task.Single(fruit, fmt.Sprint(slices.Collect(amounts), slices.Collect(colours)))
	}))
	// Output:
	// apple	[3] [red]
	// fig	[9] []
	// lime	[] [green]
	// pear	[5 2] [yellow]
}

func ExampleChain_BroadcastJoin() {
	dump(sales.BroadcastJoin(colours, func(_ string, _ int, colour string) string { return colour }))
	// Output:
	// pear	yellow
	// apple	red
	// pear	yellow
}

func ExampleChain_BroadcastLeftJoin() {
	dump(sales.BroadcastLeftJoin(colours, func(_ string, _ int, colour chain.Maybe[string]) bool { return colour.OK }))
	// Output:
	// pear	true
	// apple	true
	// pear	true
	// fig	false
}

func ExampleNilRule() {
	type id = chain.Maybe[int]
	orders := chain.Of(chain.Pair[id, string]{Value: "a guest's order"})
	customers := chain.Of(chain.Pair[id, string]{Value: "a customer with no ID"})
	matched := func(_ id, _ string, customer chain.Maybe[string]) bool { return customer.OK }
	for _, rule := range []chain.NilRule{chain.NilMatchesNothing, chain.NilMatchesNil} {
		records, err := orders.LeftJoin(customers, matched, rule).Collect(context.Background())
		fmt.Println(records[0].Value, err)
	}
	// Output:
	// false <nil>
	// true <nil>
}

func ExampleChain_MapWith() {
	total := sales.AggregateAll(task.Total).Side(task.Only)
	dump(sales.Limit(2).MapWith(total, func(total int, fruit string, n int) (string, int) { return fruit, 100 * n / total }))
	// Output:
	// pear	26
	// apple	15
}

func ExampleChain_FlatMapWith() {
	dump(sales.FlatMapWith(colours.Side(task.Set), func(known map[string]bool, fruit string, n int) iter.Seq2[string, int] {
		if known[fruit] {
			return nil
		}
		return task.Single(fruit, n)
	}))
	// Output: fig	9
}

func ExampleChain_ReduceWith() {
	count := sales.AggregateAll(task.Count).Side(task.Only)
	dump(sales.ReduceWith(count, func(count int64, fruit string, amounts iter.Seq[int]) iter.Seq2[string, string] {
		return task.Single(fruit, fmt.Sprint(len(slices.Collect(amounts)), " of ", count))
	}))
	// Output:
	// apple	1 of 4
	// fig	1 of 4
	// pear	2 of 4
}

func ExampleChain_Side() {
	names := colours.Side(func(records iter.Seq2[string, string]) (all []string, err error) {
		for fruit := range records {
			all = append(all, fruit)
		}
		return all, nil
	})
	dump(sales.Limit(2).MapWith(names, func(names []string, fruit string, _ int) (string, int) { return fruit, slices.Index(names, fruit) }))
	// Output:
	// pear	2
	// apple	0
}

func ExamplePerTask() {
	scratch := chain.PerTask(func(*chain.Context) (*strings.Builder, error) { return new(strings.Builder), nil }, nil)
	dump(colours.Limit(1).MapWith(scratch, func(b *strings.Builder, fruit, colour string) (string, string) {
		b.Reset()
		b.WriteString(colour + " " + fruit)
		return fruit, b.String()
	}))
	// Output: apple	red apple
}

func ExampleChain_Try() {
	report, err := sales.Try(func(ctx *chain.Context, fruit string, n int, emit func(string, int)) error {
		ctx.Count("sold", int64(n))
		if n > 5 {
			emit(fruit, n)
		}
		return nil
	}).Then(io.TextOutput[string, int]("-")).Execute(context.Background())
	fmt.Println(report.Counters, err)
	// Output:
	// fig	9
	// map[sold:19] <nil>
}

func ExampleChain_TryReduce() {
	errRepeated := errors.New("sold twice")
	_, err := sales.TryReduce(func(_ *chain.Context, fruit string, amounts iter.Seq[int], emit func(string, int)) error {
		all := slices.Collect(amounts)
		if len(all) > 1 {
			return errRepeated
		}
		emit(fruit, all[0])
		return nil
	}).Collect(context.Background())
	fmt.Println(errors.Is(err, errRepeated))
	// Output: true
}

func ExampleChain_Trap() {
	good, bad := sales.Try(func(_ *chain.Context, fruit string, n int, emit func(string, int)) error {
		if n > 5 {
			return errors.New("too many")
		}
		emit(fruit, n)
		return nil
	}).Trap(10)
	dump(good.AggregateAll(task.Total))
	dump(bad.Map(func(_ chain.Place, bad chain.Bad) (chain.Raw, chain.Raw) { return bad.Cause, bad.Record }))
	// Output:
	// 10
	// too many	fig\t9
}

func ExampleNamed() {
	bestSeller := chain.Named("BestSeller", func(c chain.Chain[string, int]) chain.Chain[string, int] {
		return c.Combine(task.Add).SortBy(func(_ string, n int) int { return -n }).Limit(1)
	})
	dump(sales.Then(bestSeller))
	// Output: fig	9
}

func ExampleTogether() {
	totals := sales.Combine(task.Add)
	report, err := chain.Together(
		totals.Then(io.TextOutput[string, int](os.DevNull)),
		totals.AggregateAll(task.Max).Then(io.TextOutput[writable.Null, int]("-")),
	).Execute(context.Background())
	fmt.Println(len(report.Stages), "stages", err)
	// Output:
	// 9
	// 3 stages <nil>
}

func ExampleChain_Also() {
	printTotal := sales.AggregateAll(task.Total).Then(io.TextOutput[writable.Null, int]("-"))
	fmt.Println(sales.Limit(1).Also(printTotal).Collect(context.Background()))
	// Output:
	// 19
	// [{pear 5}] <nil>
}

// countdown is an Input of one split.
type countdown int

func (countdown) Describe() (kind, location string, err error) { return "Countdown", "", nil }

func (countdown) List(context.Context, chain.Settings) (chain.Listing, error) {
	return chain.Listing{Splits: make([]chain.Split, 1)}, nil
}

func (c countdown) Read(_ context.Context, _ chain.Settings, _ chain.Split, feed *chain.Feed[int, writable.Null]) error {
	for n := int(c); n > 0 && feed.Emit(n, writable.Null{}); n-- {
	}
	return nil
}

func ExampleFrom() {
	dump(chain.From(countdown(2)))
	// Output:
	// 2
	// 1
}

func ExampleChain_Write() {
	output := &memoryOutput{parts: 2} // It implements chain.Output.
	_, err := sales.MapValues(func(n int) int64 { return int64(n) }).Write(output).Execute(context.Background())
	fmt.Print(output.published[1], err)
	// Output:
	// "pear" 2
	// "fig" 9
	// <nil>
}

func ExampleChain_MapNumbered() {
	dump(sales.SortByKey().MapNumbered(func(n int64, fruit string, _ int) (int64, string) { return n, fruit }))
	// Output:
	// 1	apple
	// 2	fig
	// 3	pear
	// 4	pear
}

func ExampleChain_Sample() {
	// With this seed, SplitMix64's first numbers are 0.35, 0.17, 0.53 and 0.25 of its range.
	dump(sales.Sample(0.3, 1234567))
	// Output:
	// apple	3
	// fig	9
}

func ExampleChain_Batch() {
	dump(sales.Batch(3).MapValues(func(batch []chain.Pair[string, int]) string { return fmt.Sprint(batch) }))
	// Output:
	// 1	[{pear 5} {apple 3} {pear 2}]
	// 2	[{fig 9}]
}

func ExampleChain_TryConcurrently() {
	price := func(_ context.Context, fruit string) (int, error) { return len(fruit), nil } // a slow service
	dump(sales.TryConcurrently(100, func(ctx *chain.Context, fruit string, n int, emit func(string, int)) error {
		each, err := price(ctx, fruit)
		emit(fruit, n*each)
		return err
	}))
	// Output:
	// pear	20
	// apple	15
	// pear	8
	// fig	27
}
