package chain

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// numbered returns the chain that ends at a step whose tasks start at multiples of grain records, and which can call NextNumber.
func (u *untypedChain) numbered(operator string, flow *typed.Flow, grain int64, bind typed.Binder, needs ...Need) *untypedChain {
	result := u.step(operator, flow, bind, needs...)
	result.node.Grain, result.node.Stateless = grain, false
	return result
}

// MapNumbered is [Chain.Map] for a function that is also given the record's number in the chain, from 1.
// The records are buffered first, to count them.
func (c Chain[K, V]) MapNumbered[K2, V2 any](f func(n int64, key K, value V) (K2, V2)) Chain[K2, V2] {
	return Chain[K2, V2]{untyped: c.untyped.numbered("MapNumbered", typed.FlowOf[K2, V2](), 1, func(w *exec.Worker, op *plan.Op, next any) any {
		return mapping(func(k K, v V) (K2, V2) { return f(w.NextNumber(), k, v) })(w, op, next)
	})}
}

// Sample keeps each record with a probability, from 0 to 1. Which are kept depends only on the seed and the
// records' numbers, so equal records are drawn independently, and a larger fraction keeps all that a smaller one does.
// The records are buffered first, to count them.
func (c Chain[K, V]) Sample[F float64](fraction F, seed uint64) Chain[K, V] {
	return Chain[K, V]{untyped: c.untyped.sample(float64(fraction), seed)}
}

func (u *untypedChain) sample(fraction float64, seed uint64) *untypedChain {
	result := u.numbered("Sample", u.flow(), 1, func(w *exec.Worker, _ *plan.Op, untyped any) any {
		record := u.flow().NewRecord()
		next := record.Out(untyped)
		return record.In(func() bool {
			if draw(seed, w.NextNumber()) < fraction {
				return next()
			}
			return w.Live()
		})
	})
	result.node.Detail = fmt.Sprint(fraction)
	if !(fraction >= 0 && fraction <= 1) {
		result.node.Err = errors.New("the fraction must be from 0 to 1")
	}
	return result
}

// draw returns the nth number of the generator SplitMix64, scaled to lie in [0, 1).
func draw(seed uint64, n int64) float64 {
	x := seed + uint64(n)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return float64((x^x>>31)>>11) / (1 << 53)
}

// Batch makes one record of every n, and one of any that are left. Its key is the batch's number,
// from 1, and its [Place] is that of the first. The records are buffered first, to count them.
func (c Chain[K, V]) Batch[B []Pair[K, V]](n int) Chain[int64, B] {
	return Chain[int64, B]{untyped: c.untyped.batch(typed.FlowOf[int64, B](), int64(n), B(nil), func(next any, number int64, batch any) bool {
		return next.(func(int64, B) bool)(number, batch.(B))
	})}
}

func (u *untypedChain) batch(flow *typed.Flow, n int64, none any, pass func(next any, number int64, batch any) bool) *untypedChain {
	result := u.numbered("Batch", flow, n, func(w *exec.Worker, op *plan.Op, next any) any {
		record, batch := u.flow().NewRecord(), newBatch(none)
		var first exec.Place
		var number int64
		var size int
		send := func() bool {
			defer func(current exec.Place) { w.Place = current }(w.Place)
			full := batch.Interface()
			batch.SetZero()
			w.Place, size = first, 0
			return pass(next, number, full)
		}
		sendRest := func(flush bool) {
			if flush && batch.Len() > 0 {
				send()
			}
		}
		return record.In(func() bool {
			at := w.NextNumber()
			if batch.Len() == 0 {
				first, number = w.KeptPlace(op), (at-1)/n+1
				w.AtTaskExit(op, sendRest)
			}
			step := bits.Len(uint(size))
			size += record.Footprint()
			if bits.Len(uint(size)) > step { // In steps, since each takes a lock.
				w.Admit(1 << bits.Len(uint(size)))
			}
			record.AppendPair(batch)
			if at%n == 0 {
				return send()
			}
			return w.Live()
		})
	})
	result.node.Detail = fmt.Sprint(n)
	if n < 1 {
		result.node.Err = errors.New("a batch must have at least 1 record")
	}
	return result
}
