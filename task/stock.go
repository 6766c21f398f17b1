package task

import (
	"errors"
	"iter"

	"github.com/thence/thence/writable"
)

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Number is any integer or floating-point type.
type Number interface {
	Integer | ~float32 | ~float64
}

// Summable is what [Total], [Mean] and [Sum] add.
type Summable interface{ Number | writable.Decimal }

// Single returns the sequence of one record. As a mapper, it changes nothing.
func Single[K, V any](key K, value V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { yield(key, value) }
}

// Flip is the mapper that swaps key and value.
func Flip[K, V any](key K, value V) iter.Seq2[V, K] { return Single(value, key) }

// Sum is the reducer that adds a key's values, as [Total] does.
func Sum[K any, V Summable](key K, values iter.Seq[V]) iter.Seq2[K, V] {
	return Single(key, arithmeticOf[V]().sum(values))
}

// Add is the combiner that adds integers. The job fails if a sum overflows V,
// a partial one included. Float addition is not associative: for floats, use [Total].
func Add[V Integer](a, b V) V {
	sum := a + b
	if (sum < a) != (b < 0) {
		overflow[V]()
	}
	return sum
}

// Set builds a side of the chain's keys; see [chain.Chain.Side].
func Set[K comparable, V any](records iter.Seq2[K, V]) (map[K]bool, error) {
	set := map[K]bool{}
	for key := range records {
		set[key] = true
	}
	return set, nil
}

// Only builds a side of the value of the chain's one record; see [chain.Chain.Side].
func Only[K, V any](records iter.Seq2[K, V]) (only V, err error) {
	err = errors.New("task.Only needs one record, and the chain has none")
	for _, value := range records {
		if err == nil {
			return only, errors.New("task.Only needs one record, and the chain has more")
		}
		only, err = value, nil
	}
	return only, err
}
