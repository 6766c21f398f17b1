package chain

import (
	"context"
	"iter"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// A Context is what a function that can fail knows of its job. It is for that
// call's goroutine. As a context.Context, it ends when the task should stop.
type Context struct {
	context.Context
	worker *exec.Worker
	op     *plan.Op
	// caller is the worker, unless the call is on another goroutine.
	caller exec.Caller
}

func newContext(w *exec.Worker, op *plan.Op) *Context { return &Context{w.Context, w, op, w} }

// A Place is where a record was read. Places sort by file, then offset.
type Place struct {
	File   string
	Offset int64
}

// Count adds n to a counter in [Report.Counters], even if the call then fails and is trapped.
func (c *Context) Count(name string, n int64) { c.caller.Count(name, n) }

// Place returns where the record came from. After a shuffle it is the zero Place.
func (c *Context) Place() Place {
	place := c.caller.Where()
	return Place{place.File, place.Offset}
}

// Line returns the record's line in its file, from 1, or 0 if it has none.
// It is worked out on request, which may read the file again.
func (c *Context) Line() int64 { return c.caller.Line(c.op) }

// Try is [Chain.FlatMap] for a function that can fail, count, and know where
// its record came from. An error fails the job, unless [Chain.Trap] follows.
// The needs are the sides whose values f gets with [Side.Get].
// The tear-down of a [PerTask] side may still call emit, to flush a batch. At any other time
// outside f, or from two goroutines at once, emit fails the job, or panics if the step has ended.
func (c Chain[K, V]) Try[K2, V2 any](f func(ctx *Context, key K, value V, emit func(K2, V2)) error, needs ...Need) Chain[K2, V2] {
	tried := c.untyped.step("Try", typed.FlowOf[K2, V2](), func(w *exec.Worker, op *plan.Op, next any) any {
		call := newCall(w, op, next.(func(K2, V2) bool))
		return func(k K, v V) bool {
			returned := false
			defer func() {
				if !returned {
					w.Panicked(op, recover(), typed.Describe(op, k, v))
				}
			}()
			call.begin()
			if err := f(call.ctx, k, v, call.emit); !call.end(err) {
				call.reject(typed.Describe(op, k, v), err)
			}
			returned = true
			return w.Live()
		}
	}, needs...)
	tried.node.Fallible, tried.node.AsksPlace = true, true
	return Chain[K2, V2]{untyped: tried}
}

// TryReduce is [Chain.Reduce] for a function like that of [Chain.Try]. A trap is given the key.
func (c Chain[K, V]) TryReduce[K2, V2 any](f func(ctx *Context, key K, values iter.Seq[V], emit func(K2, V2)) error, needs ...Need) Chain[K2, V2] {
	reduced := reduce(c.untyped, "TryReduce", typed.FlowOf[K2, V2](), func(w *exec.Worker, op *plan.Op, next any) func(K, iter.Seq[V]) {
		call := newCall(w, op, next.(func(K2, V2) bool))
		return func(k K, values iter.Seq[V]) {
			call.begin()
			if err := f(call.ctx, k, values, call.emit); !call.end(err) {
				call.reject(typed.NewCell(new(k)).Text(), err)
			}
		}
	}, needs...)
	reduced.node.Fallible = true
	return Chain[K2, V2]{untyped: reduced}
}

// A call carries what a fallible function emits. Under a trap, that is held back until the function has succeeded.
type call[K, V any] struct {
	ctx    *Context
	emit   func(K, V)
	reject func(record string, cause error) bool
	held   *typed.Held[K, V]
	gate   *exec.Gate
	// running is false between calls, when a tear-down may emit.
	running bool
}

func newCall[K, V any](w *exec.Worker, op *plan.Op, next func(K, V) bool) *call[K, V] {
	c := &call[K, V]{ctx: newContext(w, op), reject: rejecter(w, op), gate: w.NewGate(op)}
	if op.Trapped {
		c.held = typed.NewHeld(w, op, next)
	}
	c.emit = func(k K, v V) {
		if !c.gate.Enter() {
			return
		}
		defer c.gate.Leave()
		if c.running && c.held != nil {
			c.held.Add(k, v)
		} else if w.Live() && (c.running || !w.PastLimit(op)) {
			next(k, v)
		}
	}
	return c
}

func (c *call[K, V]) begin() {
	c.running = true
	c.gate.Open()
}

// end passes on or drops what is held, and reports whether the call succeeded.
func (c *call[K, V]) end(err error) bool {
	c.gate.Close()
	c.running = false
	if c.held != nil {
		c.held.End(err == nil)
	}
	return err == nil
}
