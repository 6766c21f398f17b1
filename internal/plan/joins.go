package plan

import (
	"github.com/samber/lo"
)

// A Join is what the Gather of a join offers to rewrites. Its two inputs are numbered as its parents are.
type Join struct {
	// Keeps marks an input whose records are wanted even if they have no match.
	Keeps [2]bool
	// Tests marks a semi or an anti join. Its right input is a combiner's shuffle of how many records have each key.
	Tests bool
	// Index returns a Side of a shuffle of the ith input: its keys and, if asked and if they fit, its values.
	Index func(i int, values bool) *Node
	// Filter returns a Step that drops the ith input's records whose keys the other's index lacks.
	Filter func(i int) *Node
	// Probe returns a Step that joins the ith input's records with the other's index, in any order.
	// It is nil for a join whose results, and not only their order, depend on the order of its inputs.
	Probe func(i int) *Node
	// Combined returns, for an input that is a combiner's shuffle, a Gather of its results and a Shuffle of those.
	Combined func(i int) (read, write *Node)
}

// Counted reports whether the values of the ith input are counts of records.
func (j *Join) Counted(i int) bool { return j.Tests && i == 1 }

func (op *Op) canHash() bool { return op.Join != nil && op.Join.Probe != nil }

// hashJoin streams the larger input of a join past a table of the smaller, where nothing can see the
// order of the result. If the table turns out not to fit, the stream goes to its shuffle after all.
func (b *builder) hashJoin(join *Op) (*Op, string) {
	if !join.canHash() || b.Cluster || b.Resumes || !b.orderIsUnseen(join) || !b.broadcastsAreSmall() {
		return nil, ""
	}
	// Keys that are streamed are not counted first.
	large := lo.Ternary(b.sizeOf(join.In[0]).bytes() >= b.rightSize(join)*lo.Ternary(join.Join.Tests, 1/foldKeeps, 1), 0, 1)
	if join.Join.Keeps[1-large] {
		large = 1 - large
	}
	streamed, held := join.In[large], join.In[1-large]
	if join.Join.Keeps[1-large] || !streamed.ByKey && !join.Join.Counted(large) || !streamed.feedsOnlyOne() ||
		b.sizeOf(held).bytes() > 2*b.sizeOf(streamed.In[0]).bytes() {
		return nil, ""
	}
	if thinned := b.sizeOf(streamed.In[0]); held.Combines && thinned.share < 1 && 2*thinned.bytes() <= b.sizeOf(held.In[0]).bytes() {
		return nil, "" // A key filter saves most of the combiner's work.
	}
	if held.Combines {
		read, write := join.Join.Combined(1 - large)
		held = b.add(write, b.add(read, held))
	}
	from := streamed.In[0]
	from.Out = nil
	probe := b.add(join.Join.Probe(large), from)
	probe.Sides, probe.Fallback, streamed.In = []*Op{b.add(join.Join.Index(1-large, true), held)}, join, []*Op{probe}
	b.sizes[probe] = b.sizeOf(join)
	probe.takeConsumers(join)
	join.StandsIn = probe
	return probe, "nothing can see the order of its results, so it hashes its " + sideNames[1-large] + " side, or merges if that does not fit"
}

var sideNames = [2]string{"left", "right"}

// orderIsUnseen reports whether all of op's records end in a fold, by steps that see one record at a time.
func (b *builder) orderIsUnseen(op *Op) bool {
	return len(op.Out) == 1 && b.unseen.of(op, func() bool {
		switch next := op.Out[0]; {
		case next.Kind == Shuffle && next.Combines:
			return true
		case next.Stateless:
			return b.orderIsUnseen(next)
		case next.ByKey && len(next.Out) == 1 && next.Out[0].canHash():
			return b.orderIsUnseen(next.Out[0])
		}
		return false
	})
}

// broadcastsAreSmall reports whether the plan's broadcast sides, which must fit, are sure
// to do so all at once, and beside the tables of hash joins, which take up to half of their pool.
func (b *builder) broadcastsAreSmall() bool {
	const mostGrowth = 32 // from a file to a table
	if b.broadcast < 0 {
		b.broadcast = lo.SumBy(b.all, func(op *Op) float64 { return lo.Ternary(op.Broadcasts, b.sizeOf(op).read, 0) })
	}
	return b.broadcast*mostGrowth <= float64(b.Pool/2)
}

// filterKeys has the keys of a join's smaller input drop the other's records before they are shuffled.
func (b *builder) filterKeys(join *Op) (*Op, string) {
	if join.Join == nil || b.Cluster || b.Resumes || join.StandsIn != nil {
		return nil, ""
	}
	for _, large := range []int{0, 1} {
		shuffle, small := join.In[large], join.In[1-large]
		// Distinct keeps keys and calls no function, so what it is given can be thinned too.
		if from := shuffle.In[0]; shuffle.ByKey && len(shuffle.Out) == 1 && from.Dedupes && from.feedsOnlyOne() {
			shuffle = from.In[0]
		}
		smallSize := lo.Ternary(large == 0, b.rightSize(join), b.sizeOf(small).bytes())
		// The small side cannot be made from a shuffle that feeds only this join.
		// An Aggregate's shuffle is never a join's, so only a combiner, whose errors depend on the settings anyway, sees less.
		if join.Join.Keeps[large] || shuffle.Cached || len(join.In[large].Out) != 1 || !shuffle.feedsOnlyOne() || 2*smallSize > b.sizeOf(shuffle.In[0]).bytes() {
			continue
		}
		from := shuffle.In[0]
		from.Out = nil
		filter := b.add(join.Join.Filter(large), from)
		filter.Sides, filter.Out, shuffle.In = []*Op{b.add(join.Join.Index(1-large, false), small)}, []*Op{shuffle}, []*Op{filter}
		join.KeyFilter = filter
		return filter, "the keys of the " + sideNames[1-large] + " side drop the other's records that cannot match, before they are shuffled"
	}
	return nil, ""
}

// A size is a guess at how much an op passes on: a share of the bytes that were read for it.
type size struct{ read, share float64 }

func (s size) bytes() float64 { return s.read * s.share }

// rightSize takes the right input for the smaller while the inputs are not listed.
func (b *builder) rightSize(join *Op) float64 {
	return b.sizeOf(join.In[1]).bytes() * lo.Ternary(b.Sizes == nil, 0.25, 1)
}

// foldKeeps is the share that a fold or a filter is supposed to keep.
const foldKeeps = 0.25

// sizeOf supposes that a join follows a foreign key.
func (b *builder) sizeOf(op *Op) size {
	s, known := b.sizes[op]
	if known {
		return s
	}
	ins := lo.Map(op.In, func(in *Op, _ int) size { return b.sizeOf(in) })
	switch {
	case op.Kind == Input:
		s = size{float64(b.Sizes[op.Node] + op.Count + 1), 1}
	case op.Kind == Limit:
		s = size{ins[0].read, min(ins[0].share, float64(op.Count+1)*100/ins[0].read)}
	case op.Join != nil && op.Join.Keeps == [2]bool{}:
		s = size{max(ins[0].read, ins[1].read), ins[0].share * ins[1].share}
	default:
		s.read = lo.SumBy(ins, func(in size) float64 { return in.read })
		s.share = lo.SumBy(ins, size.bytes) / s.read
	}
	if op.Combines || op.Filters && len(op.Sides) == 0 {
		s.share *= foldKeeps
	} else if op.Filters {
		s.share *= b.sizeOf(op.Sides[0]).share
	}
	b.sizes[op] = s
	return s
}
