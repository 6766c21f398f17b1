package chaintest

import (
	"fmt"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/plan"
)

// noteMutation notes a step that changes its record. The steps that it feeds return
// before it does, so the first to be noted is the one that did it.
func (r *trialRun) noteMutation(op *plan.Op, fed any) any {
	return intercept(fed, func(parts []reflect.Value, pass func() bool) bool {
		before, live := dump(parts...), pass()
		if after := dump(parts...); after != before && r.mutation == nil {
			r.mutation = mutationError(op, "changes a record that it is handed, which other steps may share", before, after)
		}
		return live
	})
}

// findMutation returns an error if any record is no longer as it was passed on.
func (r *trialRun) findMutation() error {
	if r.mutation != nil {
		return r.mutation
	}
	for _, op := range r.ops {
		for _, noted := range r.noted(op) {
			if now := dumpRecord(op, noted.parts); now != noted.dump {
				what := "yields a record that changes afterwards, as a buffer that is used again does"
				return mutationError(op, lo.Ternary(op.Kind == plan.Side, "builds a value that the steps which share it change", what), noted.dump, now)
			}
		}
	}
	return nil
}

func mutationError(op *plan.Op, what, before, after string) error {
	before, after = contrast(before, after)
	return fmt.Errorf("chaintest: %s %s\n\tit was:   %s\n\tand then: %s", declared(op), what, before, after)
}
