package faulttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

func TestOneJobCanBeExecutedTwice(t *testing.T) {
	w := newSandbox(t)
	job := w.sales(1)
	for _, workers := range []int{1, 3} {
		w.put("out", nil)
		lo.Must(job.Execute(t.Context(), alwaysSpilling(workers, 24<<10), chain.TempDir(w.path("tmp"))))
		require.Equal(t, salesAt(1), w.files("out"))
	}
}

// TestOneChainCanBeExecutedByManyAtOnce uses every operator that keeps state while it runs.
func TestOneChainCanBeExecutedByManyAtOnce(t *testing.T) {
	const bad, kept = 23, 50
	w := newSandbox(t)
	totals, trapped := map[string]int{}, 0
	for i := range orders {
		if customer, amount := order(i); amount == bad {
			trapped++
		} else {
			totals[customer] += amount
		}
	}
	want := lo.Times(kept, func(i int) chain.Pair[string, string] {
		return chain.Pair[string, string]{Key: customerName(i), Value: fmt.Sprint(totals[customerName(i)], " ", regionName(i), regionName(i), customers)}
	})

	places := io.KeyValueInput(w.path("in/customers.txt"))
	parser := chain.PerTask(func(*chain.Context) (func(string) (int, error), error) { return strconv.Atoi, nil }, nil)
	amounts, _ := io.KeyValueInput(w.path("in/orders")).Try(func(ctx *chain.Context, customer, text string, emit func(string, int)) error {
		ctx.Count("lines", min(ctx.Line(), 1))
		amount, err := parser.Get(ctx)(text)
		emit(customer, amount)
		return errors.Join(err, lo.Ternary(amount == bad, errInjected, nil))
	}).Trap(int64(trapped))
	shared := amounts.Aggregate(task.Total).
		Join(places.Union(places).Distinct(), func(_ string, total int, region string) string { return fmt.Sprint(total, " ", region) }).
		BroadcastJoin(places, func(_, text, region string) string { return text + region }).
		MapWith(places.Side(task.Set), func(all map[string]bool, customer, text string) (string, string) {
			return customer, fmt.Sprint(text, len(all))
		}).
		SortBy(func(customer, _ string) string { return customer }).Limit(kept)

	var running sync.WaitGroup
	for i := range 8 {
		running.Go(func() {
			for round := range trials(5) {
				ctx, cancel := context.WithCancel(t.Context())
				var report chain.Report
				options := []chain.Option{
					alwaysSpilling(1+i%3, 32<<10), chain.SplitSize(int64(200 + 100*i)), chain.TempDir(w.path("tmp")),
					chain.Progress(func(r chain.Report) { report = r }),
				}
				// One execution's end must not touch the others.
				if i == 0 {
					for _, err := range shared.All(ctx, options...) {
						assert.NoError(t, err)
						break
					}
				} else {
					got, err := shared.Collect(ctx, options...)
					assert.NoError(t, err)
					assert.True(t, slices.Equal(want, got), "goroutine %d, round %d: %v", i, round, got)
					assert.Equal(t, map[string]int64{"lines": orders}, report.Counters)
					assert.EqualValues(t, trapped, report.Trapped)
				}
				cancel()
			}
		})
	}
	running.Wait()
	w.requireNothingHeld(t)
}
