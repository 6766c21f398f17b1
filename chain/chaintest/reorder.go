package chaintest

import (
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
)

// A grouping returns, for at most maxAccumulators accumulators, which of n values each gets, in order.
type grouping func(n int) [][]int

const maxAccumulators = 3

func inHalves(n int) [][]int { return [][]int{lo.Range(n)[:n/2], lo.Range(n)[n/2:]} }

func inReverse(n int) [][]int {
	order := lo.Range(n)
	slices.Reverse(order)
	return [][]int{order}
}

func atRandom(seed uint64) grouping {
	r := rand.New(rand.NewPCG(seed, 0))
	return func(n int) [][]int {
		groups := make([][]int, 1+seed%maxAccumulators)
		for _, i := range r.Perm(n) {
			g := r.IntN(len(groups))
			groups[g] = append(groups[g], i)
		}
		return groups
	}
}

// regroup returns a combining shuffle that holds its records back to the end, and
// then divides each key's among several tables, as several workers would get them.
// The reducer's side merges the tables' results in the order they were bound.
func (r *trialRun) regroup(w *exec.Worker, op *plan.Op, bind func() any) any {
	var held [][]reflect.Value
	var tables []any
	// This comes first, so that it is called before the tables are drained.
	w.AtFinish(op, func() {
		for _, group := range lo.PartitionBy(held, func(parts []reflect.Value) string { return dump(parts[0]) }) {
			for table, indexes := range r.grouping(len(group)) {
				for _, i := range indexes {
					reflect.ValueOf(tables[table]).Call(group[i])
				}
			}
		}
	})
	tables = lo.Times(maxAccumulators, func(int) any { return bind() })
	return intercept(tables[0], func(parts []reflect.Value, _ func() bool) bool {
		held = append(held, copies(parts))
		return w.Live()
	})
}

type turn struct{ stage, task int }

// awaitTurn waits for the task after this one, among those that the workers hold
// at once. So tasks run one at a time, as 3, 2, 1, 0, 7, 6 and so on.
func (r *trialRun) awaitTurn(w *exec.Worker, stage *plan.Stage, task int) (done func()) {
	if next := task + 1; next%workers != 0 && next < r.run.Progress().Stages[stage.ID].Tasks {
		select {
		case <-r.turnEnded(turn{stage.ID, next}):
		case <-w.Context.Done():
		}
	}
	return func() { close(r.turnEnded(turn{stage.ID, task})) }
}

func (r *trialRun) turnEnded(t turn) chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turns[t] == nil {
		r.turns[t] = make(chan struct{})
	}
	return r.turns[t]
}
