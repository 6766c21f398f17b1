package exec

import (
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/plan"
)

// A Tally is where an op's records went.
type Tally struct {
	In, Out int64
	// Unmatched, for the op that stands for a join, has each side's records that found no match, or nil where that is not known.
	Unmatched *[2]*int64
}

// takenBy returns what op has taken, given that these are its counts, and that it is a sink or counts that.
func (o *OpProgress) takenBy(op *plan.Op) int64 {
	switch {
	case op.Combines:
		return o.Combined
	case op.CountsTaken || op.Top != 0:
		return o.Taken
	}
	return o.Records
}

// Tallies works out every op's tally, by ID, from the few counts that were made.
func (p Progress) Tallies() []Tally {
	tallies := make([]Tally, len(p.Ops))
	for id, op := range p.plan.Ops {
		counts, t := &p.Ops[id], &tallies[id]
		t.In = lo.SumBy(op.In, func(in *plan.Op) int64 { return tallies[in.ID].Out })
		switch {
		case op.Kind == plan.Input:
			t.In, t.Out = counts.Records+counts.Trapped, counts.Records
		case op.Kind == plan.Rejects:
			t.In, t.Out = p.Ops[op.In[0].ID].Trapped, p.Ops[op.In[0].ID].Trapped
		case op.IsSink():
			t.Out = counts.Records
			if join := op.In[0].Fallback; join != nil && op == op.In[0].Overflow() {
				t.In = counts.takenBy(op)
			}
		case op.Kind == plan.Side || op.PassesAll():
			t.Out = t.In
		case op.StandsIn != nil:
			t.Out = lo.Ternary(counts.Records > 0, tallies[op.StandsIn.ID].Out, 0)
		case op.Tapped || op.Shared:
			t.Out = counts.Passed
		default:
			t.Out = p.Ops[op.Teller.ID].takenBy(op.Teller)
		}
		if op.Kind == plan.Gather {
			// A reader counts a record once it has moved past it, which it does not do after a limit's last.
			t.In = max(counts.Records, lo.Ternary(op.Sorts || op.Dedupes || op.Buffers, t.Out, 0))
		}
	}
	// cutShort marks the ops that feed a limit which has had enough.
	cutShort := make([]bool, len(tallies))
	for id, op := range slices.Backward(p.plan.Ops) {
		cutShort[id] = !op.IsSink() && slices.ContainsFunc(op.Out, func(out *plan.Op) bool {
			return cutShort[out.ID] || out.Kind == plan.Limit && tallies[out.ID].Out == out.Count
		})
		if op.Join != nil && op.StandsIn == nil || op.Probes {
			tallies[id].Unmatched = new([2]*int64)
			if p.Stages[op.Stage.ID].Succeeded && !cutShort[id] {
				*tallies[id].Unmatched = p.unmatched(op, tallies)
			}
		}
	}
	return tallies
}

func (p Progress) unmatched(join *plan.Op, tallies []Tally) [2]*int64 {
	if join.Probes {
		return p.unmatchedByProbe(join)
	}
	counts := p.Ops[join.ID].Unmatched
	missed := [2]*int64{&counts[0], &counts[1]}
	if filter := join.KeyFilter; filter != nil {
		side, dropped := filter.Streams, tallies[filter.ID].In-tallies[filter.ID].Out
		counts[side] += dropped
		// What was dropped ahead of a Combine or a Distinct would have made fewer records, and nothing tells how many.
		if shuffle := filter.Out[0]; dropped > 0 && (shuffle != join.In[side] || shuffle.Combines && !join.Join.Counted(side)) {
			missed[side] = nil
		}
	}
	return missed
}

func (p Progress) unmatchedByProbe(probe *plan.Op) (missed [2]*int64) {
	counts, streamed, held := p.Ops[probe.ID], probe.Streams, 1-probe.Streams
	missed[streamed], missed[held] = new(counts.Taken-counts.Matched[streamed]), new(p.Ops[probe.Sides[0].In[0].ID].Records-counts.Matched[held])
	switch join := probe.Fallback; {
	case p.plan.Apart:
		missed[held] = nil // Each process has marked a table of its own.
	case join != nil && p.Ops[join.ID].Records > 0:
		*missed[streamed] += p.Ops[join.ID].Unmatched[streamed]
		*missed[held] = p.Ops[join.ID].Unmatched[held]
	case join != nil && join.Join.Counted(held):
		*missed[held] = p.Ops[join.In[held].ID].Combined - counts.Matched[held]
	}
	return missed
}
