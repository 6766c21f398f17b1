// Package writable turns Go values into bytes: ordered keys ([Key]), compact
// values ([Value]) and tab-separated columns ([Text]).
//
// It needs no registration. A type is examined once, and one that cannot be
// kept faithfully is refused with the path of the field at fault. Encodings
// are the same in every process, on every operating system and processor.
//
// A type can bring its own encodings by implementing [KeyCoder] or [ValueCoder].
package writable

import (
	"github.com/thence/thence/internal/schema/codec"
)

// Null is Hadoop's NullWritable: no bytes as a key or a value, and no text
// column. Any other empty struct behaves the same.
type Null struct{}

// Desc reverses the order of Value as a key, alone or inside a larger key.
// As a value and as text it is Value itself.
type Desc[T any] struct {
	Value T `writable:"descending"`
}

// Descending wraps v so that it sorts in reverse.
func Descending[T any](v T) Desc[T] { return Desc[T]{v} }

// A Codec turns values into bytes and back. It is for one goroutine; making
// another is cheap.
type Codec[T any] interface {
	// Append adds the encoding of v to dst. On an error it returns dst as it was.
	Append(dst []byte, v T) ([]byte, error)
	// Decode reads one value from the front of src and says how many bytes it
	// took. The value shares no memory with src. Damaged input is an error.
	Decode(src []byte) (v T, n int, err error)
}

// KeyCoder is implemented by *T to give T an order of its own.
//
// Keys sort as the bytes that AppendKey adds, and are the same key when those
// are equal. DecodeKey is called on a zero T with exactly those bytes, which it
// may keep, and must make a value that gives the same bytes again. The bytes
// need no length or terminator.
type KeyCoder interface {
	AppendKey(dst []byte) ([]byte, error)
	DecodeKey(src []byte) error
}

// ValueCoder is implemented by *T to give T a value encoding of its own.
//
// DecodeValue is called on a zero T with exactly the bytes that AppendValue
// added, which it may keep, and must restore the value. The bytes need no
// length or terminator. To be a key as well, T must also be a [KeyCoder].
type ValueCoder interface {
	AppendValue(dst []byte) ([]byte, error)
	DecodeValue(src []byte) error
}

// ErrSeparator is wrapped by the error for a column that holds a line break,
// or a tab where it would shift the columns after it.
var ErrSeparator = errSeparator

var errSeparator = codec.ErrSeparator

// Key returns a codec whose byte order is the order of T's values. Equal keys
// give equal bytes, no encoding is a prefix of another, and Decode gives the
// canonical form of a key: 0 for -0, one NaN, UTC, nil for an empty slice.
func Key[T any]() (Codec[T], error) { return newCodec[T](codec.Key) }

// Value returns a compact codec that gives back what it was given. Pointers
// come back as pointers to copies.
func Value[T any]() (Codec[T], error) { return newCodec[T](codec.Value) }
