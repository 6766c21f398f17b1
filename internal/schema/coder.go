package schema

import (
	"encoding"
	"encoding/gob"
	"reflect"

	"github.com/thence/thence/internal/mem"
)

// A Coder is a pair of methods by which a type writes and reads itself. One that it does not declare is nil.
type Coder struct {
	// Append may return other memory than dst's, and is given no dst that holds anything.
	Append func(a mem.Address, dst []byte) ([]byte, error)
	Decode func(a mem.Address, src []byte) error
}

// Complete reports whether the type has both methods.
func (c Coder) Complete() bool { return c.Append != nil && c.Decode != nil }

type (
	keyAppender interface {
		AppendKey(dst []byte) ([]byte, error)
	}
	keyDecoder    interface{ DecodeKey(src []byte) error }
	valueAppender interface {
		AppendValue(dst []byte) ([]byte, error)
	}
	valueDecoder interface{ DecodeValue(src []byte) error }
)

// KeyCoder returns the methods of writable.KeyCoder.
func KeyCoder(t reflect.Type) Coder {
	return Coder{}.appending(t, "AppendKey", keyAppender.AppendKey).decoding(t, "DecodeKey", keyDecoder.DecodeKey)
}

// ValueCoder returns the methods of writable.ValueCoder.
func ValueCoder(t reflect.Type) Coder {
	return Coder{}.appending(t, "AppendValue", valueAppender.AppendValue).decoding(t, "DecodeValue", valueDecoder.DecodeValue)
}

// TextMark is a key in the metadata of a Parquet file or a SequenceFile. It says that a
// string type with a text form is stored as that text. The first release stored the string.
const TextMark = "thence.text_forms"

// TextCoder returns the methods of a text form.
func TextCoder(t reflect.Type) Coder {
	return Coder{}.marshalling(t, "MarshalText", encoding.TextMarshaler.MarshalText).appending(t, "AppendText", encoding.TextAppender.AppendText).
		decoding(t, "UnmarshalText", encoding.TextUnmarshaler.UnmarshalText)
}

// StandardCoders returns the standard library's pairs, the most exact first.
func StandardCoders(t reflect.Type) []Coder {
	return []Coder{
		Coder{}.marshalling(t, "MarshalBinary", encoding.BinaryMarshaler.MarshalBinary).appending(t, "AppendBinary", encoding.BinaryAppender.AppendBinary).
			decoding(t, "UnmarshalBinary", encoding.BinaryUnmarshaler.UnmarshalBinary),
		Coder{}.marshalling(t, "GobEncode", gob.GobEncoder.GobEncode).decoding(t, "GobDecode", gob.GobDecoder.GobDecode),
		TextCoder(t),
	}
}

// appending sets Append if t declares the method of I; likewise marshalling, and decoding for Decode.
func (c Coder) appending[I any](t reflect.Type, name string, method func(I, []byte) ([]byte, error)) Coder {
	if declares[I](t, name) {
		methods := mem.MethodsOf[I](t)
		c.Append = func(a mem.Address, dst []byte) ([]byte, error) { return method(methods.On(a), dst) }
	}
	return c
}

func (c Coder) marshalling[I any](t reflect.Type, name string, method func(I) ([]byte, error)) Coder {
	return c.appending(t, name, func(v I, _ []byte) ([]byte, error) { return method(v) })
}

func (c Coder) decoding[I any](t reflect.Type, name string, method func(I, []byte) error) Coder {
	if declares[I](t, name) {
		methods := mem.MethodsOf[I](t)
		c.Decode = func(a mem.Address, src []byte) error { return method(methods.On(a), src) }
	}
	return c
}
