package chain_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
)

// A reckoning has the reference's counts for each operator of a random chain, whose name in a report is its index.
type reckoning []reckoned

type reckoned struct {
	operator  string
	out       int64
	unmatched []int64
}

// reckonedOperators returns all operators, made to note their counts.
func reckonedOperators[K, V any](keys keyType[K], values valueType[V], counts *reckoning) map[string]operator[K, V] {
	var unmatched []int64
	joins := joinOperators(keys, values, func(left, right int) { unmatched = []int64{int64(left), int64(right)} })
	all := lo.Assign(recordOperators(keys, values), numberedOperators(keys, values), groupOperators(keys, values), sortOperators(keys, values), joins)
	for name, apply := range all {
		all[name] = func(r *rand.Rand, a, b twin[K, V]) (made twin[K, V]) {
			unmatched = nil
			made.chain = a.chain.Then(chain.Named(strconv.Itoa(len(*counts)), func(c chain.Chain[K, V]) chain.Chain[K, V] {
				inner := apply(r, twin[K, V]{c, a.want}, b)
				made.want = inner.want
				return inner.chain
			}))
			*counts = append(*counts, reckoned{name, int64(len(made.want)), unmatched})
			return made
		}
	}
	return all
}

// check compares what each operator passed on to the next, and what each join missed.
func (counts reckoning) check(t *testing.T, report chain.Report, story string) {
	counts.checkKnown(t, report, story, false)
}

// checkKnown is check for a run that may have been resumed, which does not know what its broadcast sides missed.
func (counts reckoning) checkKnown(t *testing.T, report chain.Report, story string, resumed bool) {
	index := func(op chain.Operation) int {
		scope, _, _ := strings.Cut(op.Name, "/")
		i, err := strconv.Atoi(scope)
		return lo.Ternary(err == nil, i, len(counts))
	}
	consumers := map[int][]chain.Operation{}
	// thinned has the operators whose records a later join's keys have dropped, and that join.
	thinned := map[int]bool{}
	all := lo.KeyBy(lo.FlatMap(report.Stages, func(s chain.Stage, _ int) []chain.Operation { return s.Operations }), func(op chain.Operation) int { return op.ID })
	for _, op := range all {
		for _, from := range op.From {
			consumers[from] = append(consumers[from], op)
			if i, join := index(op), index(all[from]); i < join && join < len(counts) && all[from].Role == "step" && all[from].Unmatched == nil &&
				slices.Contains([]string{"Combine", "MapReduce", "Distinct"}, counts[i].operator) {
				thinned[i], thinned[join] = true, true
			}
		}
	}
	for _, stage := range report.Stages {
		limited := slices.ContainsFunc(stage.Operations, func(op chain.Operation) bool { return strings.Contains(op.Name, "Limit(") })
		for _, op := range stage.Operations {
			i := index(op)
			if i == len(counts) {
				continue
			}
			isLast := slices.ContainsFunc(consumers[op.ID], func(next chain.Operation) bool { return index(next) > i })
			if isLast && (op.Role == "step" || op.Role == "read") && !limited && (!thinned[i] || counts[i].unmatched != nil) {
				require.Equal(t, counts[i].out, op.Out, "%s in %s", op.Name, story)
			}
			if op.Unmatched == nil {
				continue
			}
			for side, got := range []*int64{op.Unmatched.Left, op.Unmatched.Right} {
				if unmarked := resumed && side == 1 && strings.Contains(op.Name, "Broadcast"); got != nil || !limited && !thinned[i] && !unmarked {
					require.Equal(t, &counts[i].unmatched[side], got, "side %d of %s in %s", side, op.Name, story)
				}
			}
		}
	}
	for i, want := range counts {
		if ops := lo.Filter(lo.Values(all), func(op chain.Operation, _ int) bool { return index(op) == i }); len(ops) > 0 {
			require.Equal(t, min(len(want.unmatched), 1), lo.CountBy(ops, func(op chain.Operation) bool { return op.Unmatched != nil }), story)
		}
	}
}

// flows lists each operation as "name in out", and a join's unmatched records after that.
func flows(report chain.Report) (lines []string) {
	text := func(n *int64) string { return lo.Ternary(n == nil, "?", fmt.Sprint(lo.FromPtr(n))) }
	for _, stage := range report.Stages {
		for _, op := range stage.Operations {
			line := fmt.Sprint(op.Name, " ", op.In, " ", op.Out)
			if op.Unmatched != nil {
				line += " " + text(op.Unmatched.Left) + " " + text(op.Unmatched.Right)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func TestEveryStepIsCounted(t *testing.T) {
	twice := func(k, v int) iter.Seq2[int, int] {
		return func(yield func(int, int) bool) { _ = yield(k%10, v) && yield(k%10, -v) }
	}
	even := func(k, _ int) bool { return k%2 == 0 }
	first := func(_, v, _ int) int { return v }
	for _, c := range []struct {
		chain chain.Chain[int, int]
		want  []string
	}{
		{numbers(100).Filter(even).FlatMap(twice).Union(numbers(30).FlatMap(twice)).Combine(task.Add), []string{
			"Of 100 100", "Filter 100 50", "FlatMap 50 100", "Of 30 30", "FlatMap 30 60", "Union 160 160", "Combine 160 10", "Combine 10 10", "Collect 10 10",
		}},
		{numbers(1000).Filter(even).SortBy(func(k, _ int) int { return k }).Limit(3), []string{
			"Of 1000 1000", "Filter 1000 500", "SortBy 500 3", "SortBy 3 3", "Limit(3) 3 3", "Collect 3 3",
		}},
		{numbers(100).BroadcastJoin(numbers(10), first).Limit(3), []string{
			"Of 3 3", "Of 10 10", "BroadcastJoin 10 10", "BroadcastJoin 10 10", "BroadcastJoin 3 3 ? ?", "Limit(3) 3 3", "Collect 3 3",
		}},
		{numbers(100).Filter(even).BroadcastJoin(numbers(10), first).Limit(6), []string{
			"Of 100 100", "Filter 100 50", "Of 10 10", "BroadcastJoin 10 10", "BroadcastJoin 10 10", "BroadcastJoin 50 5 45 5", "Limit(6) 5 5", "Collect 5 5",
		}},
	} {
		_, report, err := collectReport(t, c.chain, chain.Workers(1))
		require.NoError(t, err)
		assert.ElementsMatch(t, c.want, flows(report))
	}
}

func TestAJoinThatFailedDoesNotSayWhatItMissed(t *testing.T) {
	_, report, err := collectReport(t, numbers(9).BroadcastJoin(numbers(5), func(k, _, _ int) int { return 1 / (k - 3) }), chain.Workers(1))
	require.ErrorContains(t, err, "divide by zero")
	assert.Contains(t, flows(report), "BroadcastJoin 4 3 ? ?")
}
