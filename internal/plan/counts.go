package plan

import (
	"cmp"
	"slices"
)

// Counting says how the number of records that an op passes on is learnt, if it does not follow from
// what the op takes. Counting on the way costs every record a call, so a later op is asked where one can tell.
type Counting struct {
	// Teller is a later op that counts what it takes, and takes just what this one passes on.
	Teller *Op
	// Shared says that a union lies between, so that the teller's count is this op's only in its own sources' tasks.
	// Shares are, for a source, the ops for which it is one of those.
	Shared bool
	Shares []*Op
	// Tapped says that nothing can tell, and that the worker counts the records as they pass.
	Tapped bool
}

// PassesAll reports whether op passes on as many records as it takes.
func (op *Op) PassesAll() bool { return op.OneToOne || op.Kind == Union }

// IsSink reports whether op writes the records that it takes.
func (op *Op) IsSink() bool { return op.Kind == Shuffle || op.Kind == Output }

// planCounts is given ops that each come after those that they take records from.
func planCounts(ops []*Op) {
	for _, op := range slices.Backward(ops) {
		if op.IsSink() || op.Kind == Side || op.StandsIn != nil {
			continue
		}
		for _, out := range op.Out {
			if out.IsSink() || out.CountsTaken {
				op.Teller, op.Shared = out, false
			} else if op.Teller == nil && out.PassesAll() {
				op.Teller, op.Shared = out.Teller, out.Shared || out.Kind == Union
			}
		}
		if op.Kind != Input && op.Kind != Rejects && !op.PassesAll() {
			op.Tapped = op.Teller == nil
			if op.Shared && !op.Tapped {
				op.shareWithSources(op)
			}
		}
	}
}

func (op *Op) shareWithSources(shared *Op) {
	if source := cmp.Or(op.Fallback, op); source.IsSource() {
		source.Shares = append(source.Shares, shared)
	}
	for i := 0; i < len(op.In) && !op.IsSource(); i++ {
		op.In[i].shareWithSources(shared)
	}
}
