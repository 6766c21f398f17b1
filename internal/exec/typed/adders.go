package typed

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"strings"
	"unsafe"

	"github.com/thence/thence/internal/exec/combine"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/mem/shorttext"
	"github.com/thence/thence/internal/schema/codec"
)

// This file joins typed values to a combine.Table, which knows no types. Its
// casts are sound because the table was made for A, adopting is asked only when
// A is V, and formOf has checked K's kind.

// Strings and integers are the same key exactly when their bytes are equal, so
// a hash table can take them as they are, and encode only the distinct ones.
// An integer's high byte is first, so that the table sees when they rise.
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
	// put is a func(K, V) bool that batches a record, once its target has been filled in.
	put any
	// putRaw returns a shorter put, for strings and integers whose values need no weighing.
	putRaw func(*combine.Table) any
	target *putTarget
}

type putTarget struct {
	table *combine.Table
	form  keyForm
	// The key is left at key, for putKey.
	key    mem.Address
	putKey func() bool
	// weigh, if set, is given each value first, and may flush the table.
	weigh func(unsafe.Pointer)
}

// NewAdder returns the adder of a fold or, with adopts, of a combiner.
//
//go:noinline
func NewAdder[K, V, A any](add func(A, V) A, adopts bool) *Adder {
	values := new([combine.BatchSize]V)
	to, indirect := new(putTarget), holdsReferences(values)
	fold := func(b *combine.Batch) {
		first := b.Done
		for ; b.Done < b.Len; b.Done++ {
			i := uint(b.Done) % combine.BatchSize
			if a := (*A)(unsafe.Add(b.Base, b.Offsets[i])); adopts && b.New>>i&1 != 0 {
				*a = *(*A)(unsafe.Pointer(&values[i]))
			} else {
				*a = add(*a, values[i])
			}
		}
		if indirect {
			clear(values[first:b.Len]) // Each may keep an input block alive.
		}
	}
	put := func(k K, v V) bool {
		table := to.table
		if to.weigh != nil {
			value := &values[table.Batched%combine.BatchSize]
			*value = v
			to.weigh(unsafe.Pointer(value))
			var zero V
			*value = zero // After a flush the value has another place.
		}
		values[table.Batched%combine.BatchSize] = v
		*mem.At[K](to.key) = k
		return to.putKey()
	}
	putRaw := func(table *combine.Table) any {
		if to.form == stringKey {
			return func(k K, v V) bool {
				values[table.Batched%combine.BatchSize] = v
				return table.Put(*(*string)(unsafe.Pointer(&k)))
			}
		}
		return func(k K, v V) bool {
			values[table.Batched%combine.BatchSize] = v
			var word uint64
			*(*K)(unsafe.Pointer(&word)) = k
			return table.PutWords(bits.ReverseBytes64(word), 0, 8)
		}
	}
	return &Adder{pointee((*A)(nil)), adopts, fold, put, putRaw, to}
}

//go:noinline
func pointee(pointer any) reflect.Type { return reflect.TypeOf(pointer).Elem() }

//go:noinline
func holdsReferences(array any) bool { return footprint.Indirect(pointee(array).Elem()) }

// keyPutter returns the function that puts the key in a cell, of a type that is [codec.Coder.Plain], in a table.
func keyPutter(out *writer, table *combine.Table, key *Cell, form keyForm) func() bool {
	switch {
	case form == stringKey:
		return func() bool { return table.Put(*mem.At[string](key.address)) }
	case form == integerKey && key.size == 8:
		return func() bool { return table.PutWords(bits.ReverseBytes64(*mem.At[uint64](key.address)), 0, 8) }
	case form == integerKey:
		return func() bool {
			var word uint64
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&word)), 8), key.address.Bytes(key.size))
			return table.PutWords(bits.ReverseBytes64(word), 0, 8)
		}
	}
	encoded, untried := make([]byte, 0, 64), 0
	out.worker.ShedBuffers(out.op, &encoded)
	return func() bool {
		if untried == 0 {
			if first, second, n := key.keys.ShortKey(key.address); n <= shorttext.Longest {
				return table.PutWords(first, second, n)
			}
			untried = 4 // The next keys are likely to be long too.
		}
		untried--
		encoded, _ = key.AppendKey(encoded[:0])
		return table.Put(borrow(encoded))
	}
}

// owningStrings returns fold, made to copy the strings that it leaves in accumulators,
// at these offsets. Each may be a small part of an input block, which it would keep alive.
func owningStrings(offsets []uintptr, fold func(*combine.Batch)) func(*combine.Batch) {
	owned := make([][combine.BatchSize]*byte, len(offsets))
	return func(b *combine.Batch) {
		if b.Bypasses {
			fold(b)
			return
		}
		first := b.Done
		for field, offset := range offsets {
			for i := first; i < b.Len; i++ {
				owned[field][i] = unsafe.StringData(*(*string)(unsafe.Add(b.Accumulator(i), offset)))
			}
		}
		fold(b)
		for field, offset := range offsets {
			for i := first; i < b.Len; i++ {
				if s := (*string)(unsafe.Add(b.Accumulator(i), offset)); unsafe.StringData(*s) != owned[field][i] {
					*s = strings.Clone(*s)
				}
				owned[field][i] = nil
			}
		}
	}
}

// borrow returns b as a string, which must be dropped before b changes.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// setRaw sets a cell of a string or an integer from its bytes in a table. A string borrows them.
func (c *Cell) setRaw(form keyForm, raw []byte) {
	variable := unsafe.Pointer(mem.At[byte](c.address))
	if form == stringKey {
		*(*string)(variable) = borrow(raw)
		return
	}
	word := binary.BigEndian.Uint64(raw)
	if c.size == 8 {
		*(*uint64)(variable) = word
		return
	}
	copy(c.address.Bytes(c.size), unsafe.Slice((*byte)(unsafe.Pointer(&word)), 8))
}
