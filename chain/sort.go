package chain

import (
	"reflect"

	"github.com/thence/thence/internal/exec/typed"
)

// SortByKey sorts the records by key, stably.
func (c Chain[K, V]) SortByKey() Chain[K, V] {
	return Chain[K, V]{untyped: c.untyped.sortByKey("SortByKey", nil)}
}

// SortValues sorts the records by key, and each key's values by what order
// derives from them, stably. A Reduce, CoGroup or join that follows gets the
// values in that order, from the same shuffle: Hadoop's secondary sort.
func (c Chain[K, V]) SortValues[S any](order func(V) S) Chain[K, V] {
	return Chain[K, V]{untyped: c.untyped.sortByKey("SortValues", orderBy(func(_ K, v V) S { return order(v) }))}
}

func (u *untypedChain) sortByKey(operator string, secondary *typed.Order) *untypedChain {
	result := u.then(typed.SortByKey(u.label(operator), u.last(), secondary))
	result.keyedShuffle = &keyedShuffle{shuffle: result.node.Parents[0]}
	return result
}

// SortBy sorts the records, stably, by what order derives from them. A struct
// sorts by its fields in turn, and writable.Descending reverses any part.
func (c Chain[K, V]) SortBy[S any](order func(K, V) S) Chain[K, V] {
	return Chain[K, V]{untyped: c.untyped.then(typed.SortBy(c.untyped.label("SortBy"), c.untyped.last(), orderBy(order)))}
}

func orderBy[K, V, S any](order func(K, V) S) *typed.Order {
	return &typed.Order{Type: reflect.TypeFor[S](), Filter: filtering[K, V], Bind: func(variable any, then func() bool) any {
		derived := variable.(*S)
		return func(k K, v V) bool { *derived = order(k, v); return then() }
	}}
}

// Distinct keeps the first of each set of records that have the same key and
// the same value, and sorts them by key, then value. Values compare as keys do.
func (c Chain[K, V]) Distinct() Chain[K, V] {
	return Chain[K, V]{untyped: c.untyped.distinct()}
}

func (u *untypedChain) distinct() *untypedChain {
	return u.then(typed.Distinct(u.label("Distinct"), u.last()))
}
