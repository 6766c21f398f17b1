package chain

import (
	"reflect"

	"github.com/thence/thence/internal/exec/typed"
)

// SortByKey sorts the records by key, stably.
func (c Chain[K, V]) SortByKey() Chain[K, V] {
	return Chain[K, V]{tip: c.tip.sortByKey("SortByKey", nil)}
}

// SortValues sorts the records by key, and each key's values by what order
// derives from them, stably. A Reduce, CoGroup or join that follows gets the
// values in that order, from the same shuffle: Hadoop's secondary sort.
func (c Chain[K, V]) SortValues[S any](order func(V) S) Chain[K, V] {
	return Chain[K, V]{tip: c.tip.sortByKey("SortValues", orderBy(func(_ K, v V) S { return order(v) }))}
}

func (t *tip) sortByKey(operator string, secondary *typed.Order) *tip {
	result := t.then(typed.SortByKey(t.label(operator), t.last(), secondary))
	result.sorted = &sorted{shuffle: result.node.Parents[0]}
	return result
}

// SortBy sorts the records, stably, by what order derives from them. A struct
// sorts by its fields in turn, and writable.Descending reverses any part.
func (c Chain[K, V]) SortBy[S any](order func(K, V) S) Chain[K, V] {
	return Chain[K, V]{tip: c.tip.then(typed.SortBy(c.tip.label("SortBy"), c.tip.last(), orderBy(order)))}
}

func orderBy[K, V, S any](order func(K, V) S) *typed.Order {
	return &typed.Order{Type: reflect.TypeFor[S](), Bind: func() (derive, key any) {
		derived := new(S)
		return func(k K, v V) bool { *derived = order(k, v); return true }, derived
	}}
}

// Distinct keeps the first of each set of records that have the same key and
// the same value, and sorts them by key, then value. Values compare as keys do.
func (c Chain[K, V]) Distinct() Chain[K, V] {
	return Chain[K, V]{tip: c.tip.distinct()}
}

func (t *tip) distinct() *tip { return t.then(typed.Distinct(t.label("Distinct"), t.last())) }
