package codec

import (
	"encoding"
	"fmt"
	"reflect"
	"runtime/debug"
)

// The halves of the method pairs by which a type can write and read itself.
type (
	keyAppender interface {
		AppendKey(dst []byte) ([]byte, error)
	}
	keyDecoder    interface{ DecodeKey(src []byte) error }
	valueAppender interface {
		AppendValue(dst []byte) ([]byte, error)
	}
	valueDecoder interface{ DecodeValue(src []byte) error }
	gobEncoder   interface{ GobEncode() ([]byte, error) }
	gobDecoder   interface{ GobDecode(src []byte) error }
)

// decodeMethod is a type's own way to read into the value at an address.
type decodeMethod func(a Address, src []byte) error

// appender returns nil unless t declares the method of I; likewise marshaler and unmarshaler.
func appender[I any](t reflect.Type, find lookup, method func(I, []byte) ([]byte, error)) appendMethod {
	if !declares[I](t, find) {
		return nil
	}
	m := methodsOf[I](t)
	return func(a Address, dst []byte) ([]byte, error) { return method(m.on(a), dst) }
}

func marshaler[I any](t reflect.Type, find lookup, method func(I) ([]byte, error)) appendMethod {
	return appender(t, find, func(v I, _ []byte) ([]byte, error) { return method(v) })
}

func unmarshaler[I any](t reflect.Type, find lookup, method func(I, []byte) error) decodeMethod {
	if !declares[I](t, find) {
		return nil
	}
	m := methodsOf[I](t)
	return func(a Address, src []byte) error { return method(m.on(a), src) }
}

func binaryMethod(t reflect.Type) appendMethod {
	if method := appender(t, findAppendBinary, encoding.BinaryAppender.AppendBinary); method != nil {
		return method
	}
	return marshaler(t, findMarshalBinary, encoding.BinaryMarshaler.MarshalBinary)
}

func textMethod(t reflect.Type) appendMethod {
	if method := appender(t, findAppendText, encoding.TextAppender.AppendText); method != nil {
		return method
	}
	return marshaler(t, findMarshalText, encoding.TextMarshaler.MarshalText)
}

// marshalled is the bytes from a type's own method, framed as a string is.
type marshalled struct {
	typ   reflect.Type
	role  role
	write appendMethod
	read  decodeMethod
}

// ownCoder holds whichever methods of KeyCoder or ValueCoder t declares.
func ownCoder(t reflect.Type, r role) marshalled {
	if r == asKey {
		return marshalled{t, r, appender(t, findAppendKey, keyAppender.AppendKey), unmarshaler(t, findDecodeKey, keyDecoder.DecodeKey)}
	}
	return marshalled{t, r, appender(t, findAppendValue, valueAppender.AppendValue), unmarshaler(t, findDecodeValue, valueDecoder.DecodeValue)}
}

// standardMarshalling finds the most exact pair of the standard library's methods that t declares.
func standardMarshalling(t reflect.Type) (marshalled, bool) {
	for _, p := range []marshalled{
		{t, asValue, binaryMethod(t), unmarshaler(t, findUnmarshalBinary, encoding.BinaryUnmarshaler.UnmarshalBinary)},
		{t, asValue, marshaler(t, findGobEncode, gobEncoder.GobEncode), unmarshaler(t, findGobDecode, gobDecoder.GobDecode)},
		{t, asValue, textMethod(t), unmarshaler(t, findUnmarshalText, encoding.TextUnmarshaler.UnmarshalText)},
	} {
		if p.complete() {
			return p, true
		}
	}
	return marshalled{}, false
}

func (p marshalled) complete() bool { return p.write != nil && p.read != nil }

func (p marshalled) encode(e *encoder, dst []byte, a Address, _ depth) ([]byte, error) {
	b, err := e.marshal(p.write, a)
	switch {
	case err != nil:
		return nil, fmt.Errorf("writable: encoding %v: %w", p.typ, err)
	case p.role == asKey:
		return appendEscaped(dst, b), nil
	default:
		return appendSized(dst, b), nil
	}
}

func (p marshalled) decode(d *decoder, src []byte, a Address, _ int) ([]byte, error) {
	var b []byte
	var n int
	if p.role == asKey {
		b, n = d.unescape(src)
	} else {
		b, n = readSized(src)
		b = d.clone(b)
	}
	if n == 0 {
		return nil, errDamaged
	}
	if err := p.readGuarded(a, b); err != nil {
		return nil, fmt.Errorf("writable: decoding %v from %.200q: %w", p.typ, b, err)
	}
	return src[n:], nil
}

// readGuarded turns a panic into an error, as a method may trust bytes that are damaged.
func (p marshalled) readGuarded(a Address, b []byte) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("panic: %w\n%s", cause, debug.Stack())
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return p.read(a, b)
}
