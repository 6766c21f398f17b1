package chaintest

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/plan"
)

// A comparison is of two runs of one job, whose ops have the same IDs.
type comparison struct{ first, other *trialRun }

// finding returns the error that names the step at fault, or nil if the answer is the same.
// It works back from the answer, so it passes over a difference that a later step evens out.
func (c comparison) finding() error {
	op, found := lo.Find(c.first.answers, c.differs)
	if !found {
		return nil
	}
	op = c.origin(op)
	was, is := c.first.dumps(op), c.other.dumps(op)
	at := firstDifference(was, is)
	x, y := contrast(lo.NthOr(was, at, "missing"), lo.NthOr(is, at, "missing"))
	what := lo.Ternary(op.Kind == plan.Side, "its value", fmt.Sprint("record ", at+1))
	return fmt.Errorf("chaintest: %s changes the answer %s: %s\n\t%s was: %s\n\tand then: %s", c.suspects(op), c.other.when, c.other.rule, what, x, y)
}

// origin goes back from an op whose records differ to one that was given the same.
func (c comparison) origin(op *plan.Op) *plan.Op {
	if op.Kind == plan.Rejects {
		source := c.origin(op.In[0])
		// The step may differ in its bad records alone.
		return lo.Ternary(c.differs(source), source, op)
	}
	if earlier, found := lo.Find(slices.Concat(op.In, op.Sides), c.differs); found {
		return c.origin(earlier)
	}
	return op
}

// suspects names the code that ran in an op. A reducer or a join finishes its inputs' combining.
func (c comparison) suspects(op *plan.Op) string {
	if op.Kind == plan.Rejects {
		return declared(op.In[0])
	}
	names := declared(op)
	for _, in := range op.In {
		switch {
		case !in.Combines || in.Label == op.Label:
		case c.other.grouping == nil:
			names += ", or " + declared(in) + " before it,"
		case c.other.shuffle == in.ID:
			return declared(in)
		}
	}
	return names
}

func declared(op *plan.Op) string { return op.Name() + " at " + op.Site }

// differs reports whether op passed on other records in one run than in the other.
func (c comparison) differs(op *plan.Op) bool {
	if !c.first.recorded[op.ID] {
		return c.differs(op.In[0])
	}
	was, is := c.first.dumps(op), c.other.dumps(op)
	switch at := firstDifference(was, is); at {
	case max(len(was), len(is)):
		return false
	case len(was):
		return !c.first.cutShort(op)
	case len(is):
		return !c.other.cutShort(op)
	}
	return true
}

// cutShort reports whether a Limit later in op's stage had had enough.
func (r *trialRun) cutShort(op *plan.Op) bool {
	return slices.ContainsFunc(op.Out, func(out *plan.Op) bool {
		return out.Stage == op.Stage && (out.Kind == plan.Limit && int64(len(r.dumps(out))) == out.Count || r.cutShort(out))
	})
}
