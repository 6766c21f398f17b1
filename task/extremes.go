package task

import (
	"bytes"
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/thence/thence/chain"
	coding "github.com/thence/thence/internal/schema/codec"
	"github.com/thence/thence/writable"
)

// Min is the aggregator that keeps the least value, in the order of keys: a
// struct compares by its fields in turn, and NaN is greatest. Of values that are
// the same key, such as 0 and -0, it keeps the one whose encoding is least.
func Min[V any]() chain.Fold[V, chain.Maybe[V], V] { return extreme[V](1) }

// Max is the aggregator that keeps the greatest value. Order and ties are as for [Min].
func Max[V any]() chain.Fold[V, chain.Maybe[V], V] { return extreme[V](-1) }

func extreme[V any](direction int) chain.Fold[V, chain.Maybe[V], V] {
	byKey, keyErr := keyOrder[V]()
	byEncoding, valueErr := encodedOrder(writable.Value[V]())
	exact := coding.ExactKey(reflect.TypeFor[V]())
	add := func(best chain.Maybe[V], v V) chain.Maybe[V] {
		if best.OK {
			if order := direction * byKey(v, best.Value); order > 0 || order == 0 && (exact || byEncoding(v, best.Value) >= 0) {
				return best
			}
		}
		return chain.Maybe[V]{Value: v, OK: true}
	}
	return chain.Fold[V, chain.Maybe[V], V]{
		Add: add,
		Merge: func(a, b chain.Maybe[V]) chain.Maybe[V] {
			if !b.OK {
				return a
			}
			return add(a, b.Value)
		},
		Result:     func(best chain.Maybe[V]) V { return best.Value },
		NeedsValue: true,
		Err:        cmp.Or(keyErr, valueErr),
	}
}

// Top makes the aggregator that keeps the n values with the greatest scores,
// greatest first. For the least, wrap the score in [writable.Descending]. Ties go
// to the value that is least as a key, if V can be one, then to the least encoding.
func Top[V, S any](n int, score func(V) S) func() chain.Fold[V, []V, []V] {
	return func() chain.Fold[V, []V, []V] {
		byScore, scoreErr := keyOrder[S]()
		byKey, keyErr := keyOrder[V]()
		byEncoding, valueErr := encodedOrder(writable.Value[V]())
		rank := func(a, b V) int {
			order := byScore(score(b), score(a))
			if order == 0 && keyErr == nil {
				order = byKey(a, b)
			}
			if order == 0 {
				order = byEncoding(a, b)
			}
			return order
		}
		// Once it has n values, the accumulator is a heap with the last in rank at its root.
		add := func(top []V, v V) []V {
			if len(top) < n {
				top = append(top, v)
				for i := n/2 - 1; len(top) == n && i >= 0; i-- {
					siftDown(top, i, top[i], rank)
				}
			} else if rank(v, top[0]) < 0 {
				siftDown(top, 0, v, rank)
			}
			return top
		}
		result := func(top []V) []V {
			top = slices.Clone(top)
			slices.SortFunc(top, rank)
			return top
		}
		merge := func(top, others []V) []V {
			for _, v := range others {
				top = add(top, v)
			}
			return top
		}
		fold := chain.Fold[V, []V, []V]{Add: add, Merge: merge, Result: result, Err: cmp.Or(scoreErr, valueErr)}
		if n < 1 {
			fold.Err = errors.New("task.Top must keep at least one value")
		}
		return fold
	}
}

// siftDown puts v in place of the ith of a heap's values, whose greatest comes first.
func siftDown[V any](heap []V, i int, v V, compare func(a, b V) int) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && compare(heap[child+1], heap[child]) > 0 {
			child++
		}
		if compare(heap[child], v) <= 0 {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = v
}

// keyOrder returns a comparison, for one goroutine, in the order of keys.
func keyOrder[T any]() (func(a, b T) int, error) {
	for _, direct := range []any{cmp.Compare[int], cmp.Compare[int64], strings.Compare, compareFloats} {
		if compare, ok := direct.(func(a, b T) int); ok {
			return compare, nil
		}
	}
	return encodedOrder(writable.Key[T]())
}

// compareFloats puts NaN last, where cmp.Compare puts it first.
func compareFloats(a, b float64) int { return cmp.Compare(-b, -a) }

func encodedOrder[T any](codec writable.Codec[T], err error) (func(a, b T) int, error) {
	var x, y []byte
	return func(a, b T) int {
		var errA, errB error
		x, errA = codec.Append(x[:0], a)
		y, errB = codec.Append(y[:0], b)
		if errA != nil || errB != nil {
			panic(cmp.Or(errA, errB)) // A fold has no other way to fail its job.
		}
		return bytes.Compare(x, y)
	}, err
}
