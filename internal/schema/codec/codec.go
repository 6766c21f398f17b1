// Package codec is the working part of package writable. It has no type
// parameters: a value is given by its address, so that a program's every record
// type does not cost the compiler a copy of the engine.
package codec

import (
	"encoding/binary"
	"errors"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
)

// ErrSeparator is writable.ErrSeparator.
var ErrSeparator = errors.New("a tab or line break cannot be written in tab-separated text")

var errDamaged = errors.New("writable: damaged or truncated encoding")

// A Coder encodes and decodes one type, as a key or as a value, for one goroutine.
type Coder struct {
	program *program
	// keyScalar or valueScalar is set if the whole type is one scalar.
	keyScalar, valueScalar scalar
	encoder                encoder
	decoder                decoder
}

// Key returns the coder of writable.Key.
func Key(t reflect.Type) (*Coder, error) { return newCoder(t, asKey) }

// Value returns the coder of writable.Value.
func Value(t reflect.Type) (*Coder, error) { return newCoder(t, asValue) }

// ExactKey reports whether a type is a key whose Key coder gives back all that
// its Value coder would, so that a sort need not store both.
func ExactKey(t reflect.Type) bool {
	c := compile(t, asKey)
	return c.err == nil && c.exact
}

func newCoder(t reflect.Type, r role) (*Coder, error) {
	compiled := compile(t, r)
	if compiled.err != nil {
		return nil, compiled.err
	}
	c := &Coder{program: compiled.program}
	switch ops := c.program.ops; {
	case len(ops) != 1 || ops[0].offset != 0:
	case r == asKey:
		c.keyScalar = ops[0].scalar
	default:
		c.valueScalar = ops[0].scalar
	}
	return c, nil
}

// Plain reports whether the type is only numbers, bools, strings and times. Append then cannot fail.
func (c *Coder) Plain() bool { return lo.EveryBy(c.program.ops, op.isPlain) }

// Overwrites reports whether Decode sets all of a value, which then need not be zero.
func (c *Coder) Overwrites() bool {
	return lo.EveryBy(c.program.ops, func(o op) bool { return o.isPlain() || o.pointee != nil })
}

// Append adds the encoding of the value at a to dst. On an error it returns dst as it was.
func (c *Coder) Append(dst []byte, a mem.Address) ([]byte, error) {
	switch {
	case c.valueScalar == scalarInt64:
		return binary.AppendVarint(dst, *mem.At[int64](a)), nil
	case c.keyScalar != notScalar:
		return appendKeyScalar(dst, c.keyScalar, a), nil
	case c.valueScalar != notScalar:
		return appendValueScalar(dst, c.valueScalar, a), nil
	}
	out, err := c.program.encode(&c.encoder, dst, a, depth{})
	if err != nil {
		return dst, err
	}
	return out, nil
}

// Decode reads from the front of src into the zero value at a, and returns how many bytes it took.
func (c *Coder) Decode(src []byte, a mem.Address) (n int, err error) {
	switch {
	case c.valueScalar == scalarInt64 && len(src) > 0 && src[0] < 0x80:
		*mem.At[int64](a) = int64(src[0]>>1) ^ -int64(src[0]&1)
		return 1, nil
	case c.keyScalar != notScalar:
		n = c.decoder.keyScalar(src, c.keyScalar, a)
	case c.valueScalar != notScalar:
		n = c.decoder.valueScalar(src, c.valueScalar, a)
	default:
		c.decoder.invert, c.decoder.unclaimed = 0, len(src)
		rest, err := c.program.decode(&c.decoder, src, a, 0)
		if err != nil {
			return 0, err
		}
		return len(src) - len(rest), nil
	}
	if n == 0 {
		return 0, errDamaged
	}
	return n, nil
}
