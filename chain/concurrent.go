package chain

import (
	"context"
	"errors"
	"fmt"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// TryConcurrently is [Chain.Try] for a slow function, such as a call to a service. It has up to n calls in
// flight, in all, on a cluster too. Their records, counts and errors take effect in the chain's order.
//
// No two calls that are in flight share the value of a [PerTask] side, and a tear-down cannot emit.
// Calls may have started past a failure or a [Chain.Limit]; their context ends, and the job waits for them.
// The records are buffered first, and the steps that follow in the same pass run on one worker.
func (c Chain[K, V]) TryConcurrently[K2, V2 any](n int, f func(ctx *Context, key K, value V, emit func(K2, V2)) error, needs ...Need) Chain[K2, V2] {
	return Chain[K2, V2]{untyped: c.untyped.concurrently(n, typed.FlowOf[K2, V2](), needs, func(w *exec.Worker, op *plan.Op, next any) any {
		inOrder := newCall(w, op, next.(func(K2, V2) bool))
		flights := w.NewFlights(op, n, exec.Calls{
			Make: func(ctx context.Context, lane *exec.Lane, record any, emit func(any)) error {
				in := record.(*Pair[K, V])
				return f(&Context{ctx, w, op, lane}, in.Key, in.Value, func(k K2, v V2) { emit(&Pair[K2, V2]{k, v}) })
			},
			Begin: inOrder.begin,
			Pass: func(record any) {
				out := record.(*Pair[K2, V2])
				inOrder.emit(out.Key, out.Value)
			},
			End:    inOrder.end,
			Reject: inOrder.reject,
			Describe: func(record any) string {
				in := record.(*Pair[K, V])
				return typed.Describe(op, in.Key, in.Value)
			},
		})
		return func(k K, v V) bool { return flights.Start(&Pair[K, V]{k, v}) }
	})}
}

func (u *untypedChain) concurrently(n int, flow *typed.Flow, needs []Need, bind typed.Binder) *untypedChain {
	result := u.numbered("TryConcurrently", flow, plan.OneTask, bind, needs...)
	result.node.Fallible, result.node.AsksPlace, result.node.Detail = true, true, fmt.Sprint(n)
	if n < 1 {
		result.node.Err = errors.New("at least 1 call must be in flight")
	}
	return result
}
