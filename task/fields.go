package task

import (
	"cmp"
	"errors"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec/typed"
	coding "github.com/thence/thence/internal/schema/codec"
)

// A Field is an aggregator of V, with the place of its result in an R. [Into] makes one for [Fields].
type Field[V, R any] struct {
	accumulator reflect.Type
	bind        func(layout *typed.Layout, offset uintptr) boundField[V, R]
}

// A boundField's functions are given the address of a struct of all the fields' accumulators.
type boundField[V, R any] struct {
	add        func(all unsafe.Pointer, v V)
	merge      func(all, others unsafe.Pointer)
	set        func(result *R, all unsafe.Pointer)
	distinct   []chain.FoldDistinct[V, Accumulators]
	needsValue bool
	err        error
}

// Accumulators is the accumulator of [Fields]: one for each field.
type Accumulators struct{ box typed.Box }

// Into pairs an aggregator with the function that stores its result in one or more fields of an R.
func Into[V, A, S, R any](newFold func() chain.Fold[V, A, S], set func(*R, S)) Field[V, R] {
	return Field[V, R]{reflect.TypeFor[A](), func(layout *typed.Layout, offset uintptr) boundField[V, R] {
		fold := newFold()
		add := fold.Add
		get := func(a Accumulators) A { return *(*A)(unsafe.Add(layout.Open(&a.box), offset)) }
		put := func(a Accumulators, own A) Accumulators {
			*(*A)(unsafe.Add(layout.Open(&a.box), offset)) = own
			return a
		}
		if fold.Err == nil && (add == nil || fold.Merge == nil || fold.Result == nil || set == nil) {
			fold.Err = errors.New("task.Into needs a Fold with Add, Merge and Result, and a function to store the result")
		}
		return boundField[V, R]{
			add: func(all unsafe.Pointer, v V) {
				own := (*A)(unsafe.Add(all, offset))
				*own = add(*own, v)
			},
			merge: func(all, others unsafe.Pointer) {
				own := (*A)(unsafe.Add(all, offset))
				*own = fold.Merge(*own, *(*A)(unsafe.Add(others, offset)))
			},
			set:      func(result *R, all unsafe.Pointer) { set(result, fold.Result(*(*A)(unsafe.Add(all, offset)))) },
			distinct: within(fold.Distinct, get, put), needsValue: fold.NeedsValue, err: fold.Err,
		}
	}}
}

// Fields makes one aggregator of any number, which run in one pass. Their results are
// stored in a zero R, in the order given. It needs a value if any of them does.
func Fields[V, R any](fields ...Field[V, R]) func() chain.Fold[V, Accumulators, R] {
	fields = append([]Field[V, R](nil), fields...)
	types := make([]reflect.Type, len(fields))
	for i, field := range fields {
		types[i] = field.accumulator
	}
	all, err := structOf(types)
	return func() (fold chain.Fold[V, Accumulators, R]) {
		fold.Err = err
		if err != nil {
			return fold
		}
		layout, bound, result := typed.NewLayout(all), make([]boundField[V, R], len(fields)), new(R)
		for i, field := range fields {
			bound[i] = field.bind(layout, all.Field(i).Offset)
			fold.Distinct = append(fold.Distinct, bound[i].distinct...)
			fold.NeedsValue, fold.Err = fold.NeedsValue || bound[i].needsValue, cmp.Or(fold.Err, bound[i].err)
		}
		fold.Add = func(a Accumulators, v V) Accumulators {
			at := layout.Open(&a.box)
			for i := range bound {
				bound[i].add(at, v)
			}
			return a
		}
		fold.Merge = func(a, b Accumulators) Accumulators {
			if at := layout.Open(&a.box); !b.box.Empty() {
				others := layout.Open(&b.box)
				for i := range bound {
					bound[i].merge(at, others)
				}
			}
			return a
		}
		fold.Result = func(a Accumulators) R {
			at := layout.Open(&a.box)
			*result = *new(R)
			for i := range bound {
				bound[i].set(result, at)
			}
			return *result
		}
		return fold
	}
}

// structOf returns a struct with a field of each type, or why a shuffle could not store it.
func structOf(types []reflect.Type) (reflect.Type, error) {
	fields := make([]reflect.StructField, len(types))
	for i, t := range types {
		if t == nil {
			return nil, errors.New("task.Fields was given a Field that task.Into did not make")
		}
		if _, err := coding.Value(t); err != nil {
			return nil, err
		}
		fields[i] = reflect.StructField{Name: "Field" + strconv.Itoa(i+1), Type: t}
	}
	return reflect.StructOf(fields), nil
}
