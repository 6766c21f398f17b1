package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
)

// A Plan is one execution's stages, in an order in which they can run.
// The same program builds the same plan, with the same IDs, in every process.
type Plan struct {
	Stages []*Stage
	// Ops are all the stages' ops, by ID.
	Ops []*Op
	// Applied are the rewrites that have shaped it.
	Applied []Applied
	// Apart says that a stage's tasks may run in several processes, at once or one run after another.
	Apart bool
}

// Options are what a plan depends on beside its nodes.
type Options struct {
	Cluster bool
	// Resumes says that tasks are kept for the next run, which only those that end in shuffles can be.
	Resumes bool
	// Without has a bit for each of [Rewrites] that is not to be tried.
	Without uint
	// Pool is the memory that sides share.
	Pool int64
	// Sizes are the bytes in each Input, once they are known.
	Sizes map[*Node]int64
}

// A Stage is one pass over records.
type Stage struct {
	ID int
	// Sources are read one after another: there are several where a union is fused.
	Sources []*Op
	// Ops are the sources and all that they feed, each after its inputs.
	Ops []*Op
	// Serial stages run their tasks one by one, so that a limit is exact and nothing past it is read.
	Serial bool
	// Fallbacks are Gathers that run after the sources, in turn, if the step that they stand in for has left them records.
	Fallbacks []*Op

	sinks, reads []*Op
	timesRead    map[*Op]int
	// after are the stages that it waits for and, in their turn, those that were fused into it.
	after     []*Stage
	fusedInto *Stage
	// awaited is set once another stage waits for it, and searched is the last search that came by.
	awaited  bool
	searched int
}

// An Op is a node's place in a plan.
type Op struct {
	*Node
	ID int
	// In and Out are the ops that it takes records from and passes them to.
	In, Out []*Op
	// Sides are the ops of Node.Needs.
	Sides []*Op
	// Rejects take its bad records, if it is Trapped.
	Rejects []*Op
	// Trapped ops may have up to TrapLimit bad records.
	Trapped   bool
	TrapLimit int64
	// Shuffled reports that its records have been through a shuffle by key.
	Shuffled bool
	Stage    *Stage
	// Index is its place in Stage.Ops.
	Index int

	// Top, if not 0, is how many of a Shuffle's first records are wanted.
	Top int64
	// Fallback is the Gather that does a hash join's work if its table does not fit, and StandsIn is that Gather's way back.
	Fallback, StandsIn *Op
	// KeyFilter is the Step that thins an input of a join.
	KeyFilter *Op
	Counting

	readers                []*Op
	lastRead               int
	usedUntrapped, removed bool
	// ordered marks a Union whose sides can be read in turn.
	ordered bool
}

// ErrNoOutput is the error for a job that would write nothing.
var ErrNoOutput = errors.New("the chain that ends here has no output: end it with one, as in c = c.Then(io.TextOutput[K, V](path)), or call Collect")

// New plans the jobs that end at roots. The nodes say what was asked, and [Rewrites] choose how.
func New(roots []*Node, options Options) (*Plan, error) {
	b := &builder{
		ops: map[*Node]*Op{}, passed: map[*Node]bool{}, writes: map[*Node]bool{}, Options: options, sizes: map[*Op]size{}, broadcast: -1,
		unseen: memo[bool]{}, limited: memo[bool]{}, asking: memo[bool]{}, keys: memo[KeyOrder]{},
	}
	if len(roots) == 0 {
		return nil, ErrNoOutput
	}
	for _, root := range roots {
		b.use(root)
		if b.err == nil && !b.hasOutput(root) {
			b.refuse(root, ErrNoOutput)
		}
	}
	if b.err != nil {
		return nil, b.err
	}
	b.rewrite()
	// Limits come before unions, which can be fused once a limit's buffers have ended a fork.
	b.bufferNumbered()
	b.bufferOutputs()
	b.isolateLimits()
	b.orderUnions()
	for _, op := range slices.Clone(b.all) {
		b.assignStage(op)
	}
	return b.finish(), b.err
}

type builder struct {
	ops    map[*Node]*Op
	all    []*Op
	staged []*Op
	passed map[*Node]bool
	writes map[*Node]bool
	Options
	applied []Applied
	sizes   map[*Op]size
	// broadcast is the bytes that are read for all broadcast sides, or -1 until that is needed.
	broadcast float64
	// These keep the answers of orderIsUnseen, reachesLimit, asksPlace and keysOf.
	unseen, limited, asking memo[bool]
	keys                    memo[KeyOrder]
	searches                int
	err                     error
}

// A memo keeps the answers of a walk over the graph, which would otherwise be made again from every op on its way.
// Ops are changed from upstream down, so no later change makes an answer wrong while it is still asked for.
type memo[T any] map[*Op]T

func (m memo[T]) of(op *Op, walk func() T) T {
	answer, known := m[op]
	if !known {
		answer = walk()
		m[op] = answer
	}
	return answer
}

func (b *builder) refuse(node *Node, err error) {
	if b.err == nil && err != nil {
		b.err = fmt.Errorf("%s at %s: %w", node.Name(), node.Site, err)
	}
}

// use returns the op whose records a node stands for.
func (b *builder) use(node *Node) *Op {
	if node.OnOneMachine != nil && !b.Cluster {
		return b.use(node.OnOneMachine)
	}
	b.refuse(node, node.Err)
	switch node.Kind {
	case Pass:
		op := b.use(node.Parents[0])
		if !b.passed[node] {
			b.passed[node] = true
			for _, also := range node.Also {
				b.use(also)
			}
		}
		return op
	case Trap:
		return b.trap(node)
	default:
		op := b.op(node)
		op.usedUntrapped = true
		return op
	}
}

func (b *builder) trap(node *Node) *Op {
	b.refuse(node, node.Err)
	if !node.Parents[0].Fallible {
		b.refuse(node, fmt.Errorf("a trap must come straight after an input, Try, TryConcurrently or TryReduce, not after %s", node.Parents[0].Name()))
		return b.use(node.Parents[0])
	}
	op := b.op(node.Parents[0])
	if !op.Trapped || node.Count < op.TrapLimit {
		op.Trapped, op.TrapLimit = true, node.Count
	}
	return op
}

func (b *builder) op(node *Node) *Op {
	if op, ok := b.ops[node]; ok {
		return op
	}
	b.refuse(node, node.Err)
	if b.Cluster {
		b.refuse(node, node.ClusterErr)
	}
	op := &Op{Node: node}
	b.ops[node] = op
	for _, parent := range node.Parents {
		in := b.use(parent)
		op.In = append(op.In, in)
		if node.Kind == Rejects {
			in.Rejects = append(in.Rejects, op)
		} else {
			in.Out = append(in.Out, op)
		}
	}
	op.Sides = lo.Map(node.Needs, func(side *Node, _ int) *Op { return b.use(side) })
	b.all = append(b.all, op)
	return op
}

func (b *builder) hasOutput(node *Node) bool {
	writes, known := b.writes[node]
	if !known {
		writes = node.Kind == Output || node.Caches || slices.ContainsFunc(slices.Concat(node.Also, node.Parents, node.Needs), b.hasOutput)
		b.writes[node] = writes
	}
	return writes
}

// finish numbers the stages, each after those it waits for, and their ops.
func (b *builder) finish() *Plan {
	p := &Plan{Applied: b.applied, Ops: b.staged, Apart: b.Cluster || b.Resumes}
	planCounts(p.Ops)
	added := map[*Stage]bool{}
	var add func(*Stage)
	// absorb adds what a part of s waits for, and gives s the sources of the stages that were fused into that part.
	var absorb func(s, part *Stage)
	absorb = func(s, part *Stage) {
		for _, other := range part.after {
			if other.fusedInto == nil {
				add(other)
			} else {
				s.Sources = append(s.Sources, other.Sources...)
				absorb(s, other)
			}
		}
	}
	add = func(s *Stage) {
		if !added[s] {
			added[s] = true
			absorb(s, s)
			s.ID, p.Stages = len(p.Stages), append(p.Stages, s.withReads())
		}
	}
	for id, op := range p.Ops {
		s := op.Stage.whole()
		add(s)
		op.ID, op.Stage, op.Index, s.Ops = id, s, len(s.Ops), append(s.Ops, op)
		op.Trapped = op.Trapped && !op.usedUntrapped
		if op.IsSink() {
			s.sinks = append(s.sinks, op)
		}
		for _, read := range lo.Uniq(slices.Concat(op.In, op.Sides)) {
			read.readers, read.lastRead = append(read.readers, op), max(read.lastRead, s.ID)
		}
	}
	return p
}

// Name returns the name of the task or the operator at which the stage starts.
func (s *Stage) Name() string {
	source := s.Sources[0]
	if source.Scope != "" && source.Kind == Gather && !source.Buffers {
		return source.Scope
	}
	return source.Name()
}

// Sinks returns the stage's shuffles and outputs.
func (s *Stage) Sinks() []*Op { return s.sinks }

// Reads returns the shuffles that the stage's sources read.
func (s *Stage) Reads() []*Op { return s.reads }

// ReadsOnce reports whether a shuffle is among the stage's reads just once.
func (s *Stage) ReadsOnce(shuffle *Op) bool { return s.timesRead[shuffle] == 1 }

// Fallback returns the stage as it runs again for the ith of its Fallbacks.
func (s *Stage) Fallback(i int) *Stage {
	return (&Stage{ID: s.ID, Sources: s.Fallbacks[i : i+1], Ops: s.Ops, Fallbacks: s.Fallbacks[i+1:], sinks: s.sinks}).withReads()
}

func (s *Stage) withReads() *Stage {
	s.reads = lo.FlatMap(s.Sources, func(source *Op, _ int) []*Op { return source.In })
	s.timesRead = lo.CountValues(s.reads)
	return s
}

// Sides returns the Side ops whose values the stage needs.
func (s *Stage) Sides() []*Op {
	return lo.Uniq(lo.FlatMap(s.Ops, func(op *Op, _ int) []*Op { return op.Sides }))
}

// Readers returns the ops that read a Shuffle's store or a Side's value.
func (*Plan) Readers(of *Op) []*Op { return of.readers }

// ReadAfter reports whether a stage after the one with a given ID, or a later execution, reads a Shuffle's store or a Side's value.
func (*Plan) ReadAfter(op *Op, stage int) bool {
	return op.Caches || op.readers != nil && op.lastRead > stage
}

// Overflow returns the shuffle that a hash join's step feeds if its table does not fit.
func (op *Op) Overflow() *Op {
	overflow, _ := lo.Find(op.Fallback.In, func(in *Op) bool { return in.In[0] == op })
	return overflow
}
