package typed

import (
	"encoding/binary"
	"reflect"
	"unsafe"

	"github.com/thence/thence/internal/exec/combine"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/schema/codec"
)

// This file joins typed values to a combine.Table, which knows no types. Its
// casts are sound because the table was made for A, adopting is asked only when
// A is V, and formOf has checked K's kind.

// Strings and integers are the same key exactly when their bytes are equal, so
// a hash table can take them as they are, and encode only the distinct ones.
type keyForm int

const (
	encodedKey keyForm = iota
	stringKey
	integerKey
)

func formOf(key reflect.Type) keyForm {
	switch kind := key.Kind(); {
	case !codec.ExactKey(key):
		return encodedKey
	case kind == reflect.String:
		return stringKey
	case kind >= reflect.Int && kind <= reflect.Uintptr:
		return integerKey
	default:
		return encodedKey
	}
}

// An Adder is the typed part of one worker's folding.
type Adder struct {
	accumulator reflect.Type
	// adopts says that a key's first value is its accumulator, and may be changed.
	adopts bool
	fold   func(*combine.Batch)
	// putter returns a func(K, V) bool that batches the value, and its key unless that must be encoded.
	putter func(*combine.Table, keyForm) any
	// weigher returns a func(K, V) bool that passes weigh a pointer to the value, and then calls put.
	weigher func(put any, weigh func(unsafe.Pointer)) any
}

// NewAdder returns the adder of a fold or, with adopts, of a combiner.
//
//go:noinline
func NewAdder[K, V, A any](add func(A, V) A, adopts bool) Adder {
	values, indirect := new([combine.BatchSize]V), footprint.Indirect(reflect.TypeFor[V]())
	fold := func(b *combine.Batch) {
		for ; b.Done < b.Len; b.Done++ {
			i := uint(b.Done) % combine.BatchSize
			if a := (*A)(unsafe.Add(b.Base, b.Offsets[i])); adopts && b.New>>i&1 != 0 {
				*a = *(*A)(unsafe.Pointer(&values[i]))
			} else {
				*a = add(*a, values[i])
			}
		}
		if indirect {
			clear(values[:b.Len]) // Each may keep an input block alive.
		}
	}
	putter := func(table *combine.Table, form keyForm) any {
		if form == stringKey {
			return func(k K, v V) bool {
				values[table.Batched%combine.BatchSize] = v
				return table.Put(*(*string)(unsafe.Pointer(&k)))
			}
		}
		return func(k K, v V) bool {
			values[table.Batched%combine.BatchSize] = v
			if form == encodedKey {
				return true
			}
			var word uint64
			*(*K)(unsafe.Pointer(&word)) = k
			return table.PutWord(word)
		}
	}
	weigher := func(untyped any, weigh func(unsafe.Pointer)) any {
		put, value := untyped.(func(K, V) bool), new(V)
		return func(k K, v V) bool { *value = v; weigh(unsafe.Pointer(value)); return put(k, v) }
	}
	return Adder{reflect.TypeFor[A](), adopts, fold, putter, weigher}
}

// borrow returns b as a string, which must be dropped before b changes.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// setRaw sets a cell of a string or an integer from its bytes in a table. A string borrows them.
func (c *Cell) setRaw(form keyForm, raw []byte) {
	variable := unsafe.Pointer(c.variable.UnsafeAddr())
	if form == stringKey {
		*(*string)(variable) = borrow(raw)
		return
	}
	var word [8]byte
	binary.NativeEndian.PutUint64(word[:], binary.LittleEndian.Uint64(raw))
	copy(unsafe.Slice((*byte)(variable), c.variable.Type().Size()), word[:])
}

// keyLengthRules returns the rules of a table whose accumulators are the ints in lengths.
func keyLengthRules(lengths *[combine.BatchSize]int, spill func(key []byte, length int) bool) combine.Rules {
	return combine.Rules{
		Accumulator: reflect.TypeFor[int](),
		Fold: func(b *combine.Batch) {
			for ; b.Done < b.Len; b.Done++ {
				*(*int)(b.Accumulator(b.Done)) = lengths[b.Done]
			}
		},
		Spill: func(key []byte, length unsafe.Pointer) bool { return spill(key, *(*int)(length)) },
	}
}
