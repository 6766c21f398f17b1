package plan

import (
	"slices"

	"github.com/samber/lo"
)

// A Rewrite changes how a plan runs, and never its answer. Functions are opaque to it; order and keys are not.
type Rewrite struct {
	Name string
	// apply returns the op that now does the work, and what it does, or nil if the rewrite does not suit op.
	apply func(b *builder, op *Op) (changed *Op, effect string)
}

// Rewrites are tried in this order, each on every op from upstream down. Joins are hashed
// before their inputs are filtered, since a table is its own filter, and both come before
// shuffles are shared, since a shuffle with two readers can be neither skipped nor thinned.
var Rewrites = []Rewrite{
	{"keep-order", (*builder).keepOrder},
	{"top-n", (*builder).keepTop},
	{"hash-join", (*builder).hashJoin},
	{"key-filter", (*builder).filterKeys},
	{"share-shuffle", (*builder).shareShuffle},
}

// An Applied is one use of a rewrite.
type Applied struct {
	Name, Effect string
	Op           *Op
}

func (b *builder) rewrite() {
	for i, rewrite := range Rewrites {
		if b.Without>>i&1 != 0 {
			continue
		}
		for _, op := range slices.Clone(b.all) {
			if op.removed {
				continue
			}
			if changed, effect := rewrite.apply(b, op); changed != nil {
				b.applied = append(b.applied, Applied{rewrite.Name, effect, changed})
			}
		}
		b.all = lo.Reject(b.all, func(op *Op, _ int) bool { return op.removed })
	}
}

func (b *builder) add(node *Node, in ...*Op) *Op {
	op := &Op{Node: node, In: in}
	for _, from := range in {
		from.Out = append(from.Out, op)
	}
	b.all = append(b.all, op)
	return op
}

// takeConsumers has op feed all that another fed.
func (op *Op) takeConsumers(from *Op) {
	for _, out := range from.Out {
		out.In = lo.ReplaceAll(out.In, from, op)
	}
	op.Out, from.Out = append(op.Out, from.Out...), nil
}

// remove takes out an op that feeds nothing any more.
func (op *Op) remove() {
	op.removed = true
	for _, in := range op.In {
		at := slices.Index(in.Out, op)
		in.Out = slices.Delete(in.Out, at, at+1)
	}
}

// keepOrder drops a shuffle by key whose records are in that order already, and its reader, if that only
// passes them on. A Reduce gets no shuffle either where each key comes once, as it does from a fold.
func (b *builder) keepOrder(op *Op) (*Op, string) {
	if op.Kind != Gather || len(op.In) != 1 || !op.In[0].ByKey || op.In[0].Secondary || len(op.In[0].Out) != 1 {
		return nil, ""
	}
	shuffle := op.In[0]
	from := shuffle.In[0]
	var step *Op
	switch {
	case b.reachesLimit(op):
		return nil, "" // The limit would cut short steps that have to see every record.
	case b.keysOf(from) >= Ascending && op.Sorts:
		step = b.add(&Node{Kind: Step, Label: op.Label, Flow: op.Flow, KeepsKeys: true, Stateless: true, OneToOne: true}, from)
	case b.keysOf(from) == Unique && op.OnEach != nil && !op.Fallible:
		step = b.add(op.OnEach(), from)
		step.Sides = op.Sides
	default:
		return nil, ""
	}
	step.takeConsumers(op)
	op.remove()
	shuffle.remove()
	return step, "the records are in key order already, so they are not shuffled again"
}

func (b *builder) keysOf(op *Op) KeyOrder {
	if !op.KeepsKeys {
		return op.Keys
	}
	return b.keys.of(op, func() KeyOrder { return b.keysOf(op.In[0]) })
}

func (b *builder) reachesLimit(op *Op) bool {
	return b.limited.of(op, func() bool {
		return op.Kind == Limit || op.Kind != Shuffle && slices.ContainsFunc(op.Out, b.reachesLimit)
	})
}

// keepTop has the shuffle of a sort drop the records that cannot be among a limit's first.
func (b *builder) keepTop(limit *Op) (*Op, string) {
	if limit.Kind != Limit {
		return nil, ""
	}
	from := limit.In[0]
	for from.OneToOne && len(from.Out) == 1 {
		from = from.In[0]
	}
	if !from.Sorts || len(from.Out) != 1 || len(from.In[0].Out) != 1 {
		return nil, ""
	}
	from.In[0].Top = max(limit.Count, 1)
	return from.In[0], "each worker keeps only the records that could be among the first " + limit.Detail
}

// shareShuffle lets the consumers that shuffle one chain by its key read one shuffle.
func (b *builder) shareShuffle(op *Op) (*Op, string) {
	plain := func(op *Op) bool { return op.ByKey && !op.Secondary && !op.StoresKey && op.Top == 0 && !op.Caches }
	if !plain(op) || !slices.Contains(op.In[0].Out, op) { // A hash join's overflow is not among its outputs.
		return nil, ""
	}
	first, _ := lo.Find(op.In[0].Out, plain)
	if first == nil || first == op {
		return nil, ""
	}
	first.takeConsumers(op)
	op.remove()
	return first, "it also serves " + op.Name() + " at " + op.Site
}
