package codec

import (
	"fmt"
	"reflect"
	"runtime/debug"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// marshalled is the bytes from a type's own method, framed as a string is.
type marshalled struct {
	typ  reflect.Type
	role role
	schema.Coder
}

// ownCoder holds whichever methods of KeyCoder or ValueCoder t declares.
func ownCoder(t reflect.Type, r role) marshalled {
	if r == asKey {
		return marshalled{t, r, schema.KeyCoder(t)}
	}
	return marshalled{t, r, schema.ValueCoder(t)}
}

// standardMarshalling finds the most exact pair of the standard library's methods that t declares.
func standardMarshalling(t reflect.Type) (marshalled, bool) {
	coder, found := lo.Find(schema.StandardCoders(t), schema.Coder.Complete)
	return marshalled{t, asValue, coder}, found
}

func (p marshalled) encode(e *encoder, dst []byte, a mem.Address, _ depth) ([]byte, error) {
	b, err := e.marshal(p.Coder, a)
	switch {
	case err != nil:
		return nil, fmt.Errorf("writable: encoding %v: %w", p.typ, err)
	case p.role == asKey:
		return appendEscaped(dst, b), nil
	default:
		return appendSized(dst, b), nil
	}
}

func (p marshalled) decode(d *decoder, src []byte, a mem.Address, _ int) ([]byte, error) {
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
func (p marshalled) readGuarded(a mem.Address, b []byte) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("panic: %w\n%s", cause, debug.Stack())
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return p.Decode(a, b)
}
