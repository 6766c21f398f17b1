package chaintest

import (
	"fmt"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
)

// redeal returns a combining shuffle that holds its records back to the end, and
// then deals each key's to several tables, as several workers would get them.
// The reducer's side merges the tables' results in the order they were bound.
func (r *rehearsal) redeal(w *exec.Worker, op *plan.Op, bind func() any) any {
	var held [][]reflect.Value
	var tables []any
	// This comes first, so that it is called before the tables are drained.
	w.AtFinish(op, func() {
		for _, group := range lo.PartitionBy(held, func(parts []reflect.Value) string { return spell(parts[0]) }) {
			for table, hand := range r.deal(len(group)) {
				for _, i := range hand {
					reflect.ValueOf(tables[table]).Call(group[i])
				}
			}
		}
	})
	tables = lo.Times(mostHands, func(int) any { return bind() })
	return intercept(tables[0], func(parts []reflect.Value, _ func() bool) bool {
		held = append(held, parts)
		return w.Live()
	})
}

type turn struct{ stage, task int }

// awaitTurn waits for the task after this one, among those that the workers hold
// at once. So tasks run one at a time, as 3, 2, 1, 0, 7, 6 and so on.
func (r *rehearsal) awaitTurn(w *exec.Worker, stage *plan.Stage, task int) (done func()) {
	if next := task + 1; next%workers != 0 && next < r.run.Progress().Stages[stage.ID].Tasks {
		select {
		case <-r.ended(turn{stage.ID, next}):
		case <-w.Context.Done():
		}
	}
	return func() { close(r.ended(turn{stage.ID, task})) }
}

func (r *rehearsal) ended(t turn) chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turns[t] == nil {
		r.turns[t] = make(chan struct{})
	}
	return r.turns[t]
}

// watch notes a step that changes its record. The steps that it feeds return
// before it does, so the first to be noted is the one that did it.
func (r *rehearsal) watch(op *plan.Op, fed any) any {
	return intercept(fed, func(parts []reflect.Value, pass func() bool) bool {
		before, live := spell(parts...), pass()
		if after := spell(parts...); after != before && r.change == nil {
			r.change = changed(op, "changes a record that it is handed, which other steps may share", before, after)
		}
		return live
	})
}

// changedRecord returns an error if any record is no longer as it was passed on.
func (r *rehearsal) changedRecord() error {
	if r.change != nil {
		return r.change
	}
	for _, op := range r.ops {
		for _, noted := range r.noted(op) {
			if now := spellRecord(op, noted.parts); now != noted.spelling {
				what := "yields a record that changes afterwards, as a buffer that is used again does"
				return changed(op, lo.Ternary(op.Kind == plan.Side, "builds a value that the steps which share it change", what), noted.spelling, now)
			}
		}
	}
	return nil
}

func changed(op *plan.Op, what, before, after string) error {
	before, after = contrast(before, after)
	return fmt.Errorf("chaintest: %s %s\n\tit was:   %s\n\tand then: %s", declared(op), what, before, after)
}
