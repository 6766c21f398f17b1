package plan

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
)

// IsSource reports whether a stage starts at op.
func (op *Op) IsSource() bool { return op.Kind == Input || op.Kind == Gather || op.Kind == Side }

// buffer ends a stage before op's ith input, for a reason, and returns the Gather that starts the next.
func (b *builder) buffer(op *Op, i int, why string) *Op {
	from := op.In[i]
	options := BufferOptions{Places: b.asksPlace(op)}
	if op.Kind == Limit {
		options.PerTask = max(op.Count, 1)
	}
	writeNode, readNode := from.Flow.Buffer(Label{Operator: "Buffer", Scope: op.Scope, Site: op.Site}, options)
	if writeNode.Err != nil {
		b.refuse(op.Node, fmt.Errorf("its records must be buffered, as bytes, because %s: %w", why, writeNode.Err))
	}
	write := &Op{Node: writeNode, In: []*Op{from}}
	read := &Op{Node: readNode, In: []*Op{write}, Out: []*Op{op}}
	write.Out = []*Op{read}
	from.Out[slices.Index(from.Out, op)], op.In[i] = write, read
	b.all = append(b.all, write, read)
	return read
}

// asksPlace reports whether op, or one that it feeds before any shuffle, needs its records' places.
func (b *builder) asksPlace(op *Op) bool {
	return b.asking.of(op, func() bool {
		return op.AsksPlace || (op.Kind != Shuffle || op.Buffers) && slices.ContainsFunc(op.Out, b.asksPlace)
	})
}

// bufferNumbered starts a stage at each step that must know where its records are in the chain.
func (b *builder) bufferNumbered() {
	for _, op := range slices.Clone(b.all) {
		if op.Kind == Step && op.Grain > 0 {
			b.buffer(op, 0, "they are counted first").Grain = op.Grain
		}
	}
}

// bufferOutputs gives a stage of its own to each output that cannot take any task's records where that task runs.
func (b *builder) bufferOutputs() {
	for _, op := range slices.Clone(b.all) {
		if op.Kind == Output && (op.Parts > 1 || b.Cluster && (op.Parts == 1 || op.Local)) {
			b.buffer(op, 0, lo.Ternary(b.Cluster, "they travel between machines", "they are counted before they are divided into parts")).Parts = max(op.Parts, 1)
		} else if op.Kind == Output && b.Resumes && op.In[0].isWorthKeeping() {
			b.buffer(op, 0, "they are kept")
		}
	}
}

// isWorthKeeping reports whether op's records can be stored, and are not stored just as they are already.
func (op *Op) isWorthKeeping() bool {
	write, _ := op.Flow.Buffer(Label{}, BufferOptions{})
	return write.Err == nil && (len(op.Out) > 1 || !op.Sorts)
}

// isolateLimits makes sure that a limit, which stops its whole stage, cuts short no other branch.
func (b *builder) isolateLimits() {
	var isolate func(*Op)
	isolate = func(op *Op) {
		if op.IsSource() {
			return
		}
		for i, in := range op.In {
			if len(in.Out) > 1 || in.Kind == Rejects {
				b.buffer(op, i, "another branch needs those past the limit")
			} else if in.Kind != Limit { // That has its own turn.
				isolate(in)
			}
		}
	}
	for _, op := range slices.Clone(b.all) {
		if op.Kind == Limit {
			isolate(op)
		}
	}
}

// orderUnions buffers each side of a union that cannot simply be read first, or second, in the union's stage.
func (b *builder) orderUnions() {
	for _, op := range slices.Clone(b.all) {
		if op.Kind != Union {
			continue
		}
		for i, in := range op.In {
			if !in.feedsOnlyOne() {
				b.buffer(op, i, "a side that has a fork, a limit or a trap must wait for its turn")
			}
		}
		op.ordered = true
	}
}

// feedsOnlyOne reports whether all of op's stage, up to op, serves op's one consumer and runs to its end.
func (op *Op) feedsOnlyOne() bool {
	if len(op.Out) > 1 || len(op.Rejects) > 0 || op.Kind == Limit || op.Kind == Rejects {
		return false
	}
	return op.IsSource() || op.ordered || !slices.ContainsFunc(op.In, func(in *Op) bool { return !in.feedsOnlyOne() })
}

func (b *builder) assignStage(op *Op) {
	if op.Stage != nil {
		return
	}
	for _, earlier := range slices.Concat(op.In, op.Sides) {
		b.assignStage(earlier)
	}
	if op.Stage != nil {
		return // A hash join's step has seen to its fallback.
	}
	switch {
	case op.StandsIn != nil:
		op.Stage = op.StandsIn.Stage
		op.Stage.Fallbacks = append(op.Stage.Fallbacks, op)
	case op.IsSource():
		op.Stage = &Stage{Sources: []*Op{op}}
		for _, shuffle := range op.In {
			op.Stage.await(shuffle.Stage)
		}
	case op.Kind == Union:
		// No stage waits for either side, since each feeds only the union.
		first, second := op.In[0].Stage, op.In[1].Stage
		op.Stage, first.after, second.fusedInto = first, append(first.after, second), first
	default:
		// A side that is made from this very stage's records is not ready until they have all passed.
		b.searches++
		own := op.In[0].Stage
		if own.awaited && slices.ContainsFunc(op.Sides, func(side *Op) bool { return side.Stage.waitsFor(own, b.searches) }) {
			b.assignStage(b.buffer(op, 0, "they must wait for a side that is made from them"))
		}
		op.Stage = op.In[0].Stage
	}
	for _, side := range op.Sides {
		op.Stage.await(side.Stage)
	}
	op.Stage.Serial = op.Stage.Serial || op.Kind == Limit
	op.Shuffled = op.Kind == Gather && !op.Buffers || slices.ContainsFunc(op.In, func(in *Op) bool { return in.Shuffled })
	b.staged = append(b.staged, op)
	if op.Fallback != nil {
		op.Shuffled = true
		b.assignStage(op.Fallback)
	}
}

func (s *Stage) await(earlier *Stage) { s.after, earlier.awaited = append(s.after, earlier), true }

// whole returns the stage that s has become part of.
func (s *Stage) whole() *Stage {
	if s.fusedInto == nil {
		return s
	}
	s.fusedInto = s.fusedInto.whole()
	return s.fusedInto
}

func (s *Stage) waitsFor(other *Stage, search int) bool {
	if s == other || s.searched == search {
		return s == other
	}
	s.searched = search
	return slices.ContainsFunc(s.after, func(earlier *Stage) bool { return earlier.waitsFor(other, search) })
}
