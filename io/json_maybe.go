package io

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"reflect"

	"github.com/thence/thence/internal/format/delimited"
)

// In JSON a chain.Maybe is its value or null. It has no methods for that,
// because a struct that embeds it would take them for its own.

// An optional is a pointer to a Maybe, or to another type with its method.
type optional interface{ Absent() bool }

func isMaybe(t reflect.Type) bool {
	_, _, ok := delimited.MaybeParts(t)
	return ok
}

func marshalMaybe(encoder *jsontext.Encoder, pointer optional) error {
	maybe := reflect.ValueOf(pointer).Elem()
	switch {
	case !isMaybe(maybe.Type()):
		return errors.ErrUnsupported
	case pointer.Absent():
		return encoder.WriteToken(jsontext.Null)
	}
	return json.MarshalEncode(encoder, maybe.Field(0).Addr().Interface())
}

func unmarshalMaybe(decoder *jsontext.Decoder, pointer optional) error {
	maybe := reflect.ValueOf(pointer).Elem()
	switch {
	case !isMaybe(maybe.Type()):
		return errors.ErrUnsupported
	case decoder.PeekKind() == 'n':
		maybe.SetZero()
		return decoder.SkipValue()
	}
	maybe.Field(1).SetBool(true)
	return json.UnmarshalDecode(decoder, maybe.Field(0).Addr().Interface())
}
