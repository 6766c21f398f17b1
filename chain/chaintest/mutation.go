package chaintest

import (
	"fmt"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/clone"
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

// findMutation returns an error if a step has changed a record that it was handed, or a side.
func (r *trialRun) findMutation() error {
	for _, op := range r.ops {
		if op.Kind != plan.Side || r.mutation != nil {
			continue
		}
		if noted, changed := r.changed(op); changed {
			return mutationError(op, "builds a value that the steps which share it change", noted.dump, dumpRecord(op, noted.parts))
		}
	}
	return r.mutation
}

// changed finds one of op's records that is no longer as it was passed on.
func (r *trialRun) changed(op *plan.Op) (record, bool) {
	return lo.Find(r.noted(op), func(noted record) bool { return dumpRecord(op, noted.parts) != noted.dump })
}

// copies returns a key and a value that can be kept.
func copies(parts []reflect.Value) []reflect.Value {
	return lo.Map(parts, func(part reflect.Value, _ int) reflect.Value {
		variable := reflect.New(part.Type()).Elem()
		variable.Set(part)
		new(clone.Cloner).Detach(variable)
		return variable
	})
}

func mutationError(op *plan.Op, what, before, after string) error {
	before, after = contrast(before, after)
	return fmt.Errorf("chaintest: %s %s\n\tit was:   %s\n\tand then: %s", declared(op), what, before, after)
}
