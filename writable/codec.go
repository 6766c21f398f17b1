package writable

import (
	"reflect"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema/codec"
)

// A typedCodec works on a copy of the value that it holds, which is on the heap
// already, so that the caller's value does not move there.
type typedCodec[T any] struct {
	coder *codec.Coder
	held  T
}

func newCodec[T any](newCoder func(reflect.Type) (*codec.Coder, error)) (Codec[T], error) {
	coder, err := newCoder(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	return &typedCodec[T]{coder: coder}, nil
}

func (c *typedCodec[T]) Append(dst []byte, v T) ([]byte, error) {
	c.held = v
	return c.coder.Append(dst, mem.AddressOf(&c.held))
}

func (c *typedCodec[T]) Decode(src []byte) (zero T, n int, err error) {
	c.held = zero
	n, err = c.coder.Decode(src, mem.AddressOf(&c.held))
	if err != nil {
		return zero, 0, err
	}
	return c.held, n, nil
}
