package chain

import (
	"errors"
	"fmt"
	"iter"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// A Side is a value that functions are given beside their records: a small
// chain's result, from [Chain.Side], or a resource, from [PerTask].
type Side[S any] struct {
	node    *plan.Node
	perTask *perTask[S]
}

type perTask[S any] struct {
	setUp    func(*Context) (S, error)
	tearDown func(S) error
}

// A Need is a [Side] of any type.
type Need interface{ need() *plan.Node }

func (s Side[S]) need() *plan.Node {
	if s.node == nil && s.perTask == nil {
		return &plan.Node{Kind: plan.Side, Label: plan.Label{Operator: "Side", Site: plan.Site("")}, Err: errors.New("a zero Side has no value")}
	}
	return s.node
}

func needed(needs []Need) []*plan.Node {
	return lo.Compact(lo.Map(needs, func(need Need, _ int) *plan.Node { return need.need() }))
}

// Side returns the value that build makes of all of c's records, such as a set
// of stop words or a total: Hadoop's DistributedCache. It is built before the
// steps that use it, is shared by their goroutines, and must not be changed.
// Like all that user code holds, it is outside the memory budget. So are c's
// records while it is built, if their type is one that package writable refuses.
func (c Chain[K, V]) Side[S any](build func(iter.Seq2[K, V]) (S, error)) Side[S] {
	return Side[S]{node: c.untyped.side([]Pair[K, V](nil), func(w *exec.Worker, op *plan.Op, _ any) any {
		return func(task exec.Task) { buildSide(w, op, task, build) }
	})}
}

func (u *untypedChain) side(none any, bind typed.Binder) *plan.Node {
	buffer, _ := u.flow().Buffer(u.label("Side"), plan.BufferOptions{})
	buffer.Parents = []*plan.Node{u.last()}
	if buffer.Err != nil {
		buffer.Err, buffer.ClusterErr = nil, fmt.Errorf("its records travel between machines as bytes: %w", buffer.Err)
		buffer.Impl = exec.Impl{Bind: func(w *exec.Worker, op *plan.Op, _ any) any {
			return keeping(w, op, none, func(batch any) { w.Kept(op)[w.Task.Index] = batch })
		}}
	}
	return typed.Node(plan.Side, buffer.Label, u.flow(), bind, buffer)
}

var errSideBuilt = errors.New("a side's records were ranged over after it was built")

func buildSide[K, V, S any](w *exec.Worker, op *plan.Op, task exec.Task, build func(iter.Seq2[K, V]) (S, error)) {
	// A pass holds a reader's memory, so those that have ended are used again.
	type pass struct {
		yield func(K, V) bool
		read  func(exec.Task)
	}
	var idle []*pass
	// last is the record in hand, or the one at which a loop was left.
	var last struct {
		key   K
		value V
		known bool
	}
	describeLast := func() string {
		if !last.known {
			return ""
		}
		return typed.Describe(op, last.key, last.value)
	}
	built := false
	defer func() {
		if !built {
			built = true
			w.Panicked(op, recover(), describeLast())
		}
	}()
	value, err := build(func(yield func(K, V) bool) {
		if built {
			panic(errSideBuilt)
		}
		p := new(pass)
		if n := len(idle); n > 0 {
			p, idle = idle[n-1], idle[:n-1]
		} else {
			p.read = sideReader(w, op, func(k K, v V) bool {
				last.key, last.value, last.known = k, v, true
				more := p.yield(k, v)
				if built && more {
					panic(errSideBuilt)
				}
				last.known = !more
				return more
			})
		}
		p.yield = yield
		p.read(task)
		idle = append(idle, p)
	})
	built = true
	if err != nil {
		w.FailRecord(op, describeLast(), err)
	}
	w.SetSide(op, value, nil)
}

// sideReader returns the function that passes all of a side's records to yield.
func sideReader[K, V any](w *exec.Worker, op *plan.Op, yield func(K, V) bool) func(exec.Task) {
	if flow := typed.FlowOfNode(op.Node); flow.Check() == nil {
		record := flow.NewRecord()
		// Decoded strings share their memory, and a side may keep few of them.
		detach, pass := record.Detacher(), record.Out(yield)
		return typed.ReadBuffer(w, op, record, func() bool { detach(); return pass() }, false)
	}
	return func(exec.Task) {
		for _, kept := range w.Kept(op.In[0]) {
			batch, _ := kept.([]Pair[K, V]) // A task past a limit has none.
			for _, pair := range batch {
				if !w.Live() || !yield(pair.Key, pair.Value) {
					return
				}
			}
		}
	}
}

// PerTask returns a side that each task sets up for itself, on first use, and
// may change: a parser, a connection. When the task ends, however it does,
// tearDown is called, if it is not nil. An error from either fails the job.
//
// Sides are torn down upstream first, each with the last step that has used it,
// so a tear-down may flush records through the emit of a [Chain.Try]. If those
// reach a step whose side has been torn down, that side is set up again.
func PerTask[S any](setUp func(*Context) (S, error), tearDown func(S) error) Side[S] {
	return Side[S]{perTask: &perTask[S]{setUp, tearDown}}
}

// Get returns the side's value, within a function given to [Chain.Try] or
// [Chain.TryReduce]. A side made from a chain must be among that step's needs.
func (s Side[S]) Get(ctx *Context) S {
	w, op := ctx.worker, ctx.op
	if w.Ended() {
		panic(errors.New("Get was called after its step had ended"))
	}
	if s.perTask == nil {
		value, needed := w.Side(op, s.node)
		if !needed {
			panic(errors.New("Get was called on a side that this step does not list among its needs"))
		}
		side, _ := value.(S) // It is nil only if S is an interface.
		return side
	}
	return *ctx.caller.TaskValue(op, s.perTask, func() (any, func()) {
		w.UsePerTask(op)
		value, err := s.perTask.setUp(&Context{w.Context, w, op, ctx.caller}) // The value outlasts the call.
		if err != nil {
			// The job has failed with err, and the caller must not go on without its value.
			ctx.caller.Fail(op, err)
			panic(err)
		}
		return &value, func() {
			if s.perTask.tearDown == nil {
				return
			}
			if err := s.perTask.tearDown(value); err != nil {
				ctx.caller.Fail(op, err)
			}
		}
	}).(*S)
}

// getter returns a function that gives the side's value for the task in hand.
func (s Side[S]) getter(w *exec.Worker, op *plan.Op) func() S {
	ctx := newContext(w, op)
	if s.perTask != nil {
		return func() S { return s.Get(ctx) }
	}
	value := s.Get(ctx)
	return func() S { return value }
}

// MapWith is [Chain.Map] for a function that is given a side.
func (c Chain[K, V]) MapWith[S, K2, V2 any](side Side[S], f func(S, K, V) (K2, V2)) Chain[K2, V2] {
	return Chain[K2, V2]{untyped: c.untyped.step("MapWith", typed.FlowOf[K2, V2](), func(w *exec.Worker, op *plan.Op, next any) any {
		get := side.getter(w, op)
		return mapping(func(k K, v V) (K2, V2) { return f(get(), k, v) })(w, op, next)
	}, side)}
}

// FlatMapWith is [Chain.FlatMap] for a function that is given a side.
func (c Chain[K, V]) FlatMapWith[S, K2, V2 any](side Side[S], f func(S, K, V) iter.Seq2[K2, V2]) Chain[K2, V2] {
	return Chain[K2, V2]{untyped: c.untyped.step("FlatMapWith", typed.FlowOf[K2, V2](), func(w *exec.Worker, op *plan.Op, next any) any {
		get := side.getter(w, op)
		return flatMapping(func(k K, v V) iter.Seq2[K2, V2] { return f(get(), k, v) })(w, op, next)
	}, side)}
}

// ReduceWith is [Chain.Reduce] for a function that is given a side.
func (c Chain[K, V]) ReduceWith[S, K2, V2 any](side Side[S], f func(S, K, iter.Seq[V]) iter.Seq2[K2, V2]) Chain[K2, V2] {
	return Chain[K2, V2]{untyped: reduce(c.untyped, "ReduceWith", typed.FlowOf[K2, V2](), func(w *exec.Worker, op *plan.Op, untyped any) func(K, iter.Seq[V]) {
		get, next := side.getter(w, op), untyped.(func(K2, V2) bool)
		return func(k K, values iter.Seq[V]) { drain(f(get(), k, values), next) }
	}, side)}
}
