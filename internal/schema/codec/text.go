package codec

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
)

// A TextForm is the working part of writable.TextForm, for one goroutine.
type TextForm struct {
	// KeepCR lets a column hold CR.
	KeepCR  bool
	layout  *layout
	encoder encoder
}

// Text returns the text form of a type, or an error that names a field that has none.
func Text(t reflect.Type) (*TextForm, error) {
	l := layoutOf(t)
	if l.err != nil {
		return nil, l.err
	}
	return &TextForm{layout: l}, nil
}

// Columns names the columns.
func (f *TextForm) Columns() []string { return slices.Clone(f.layout.names) }

// Append adds the columns of the value at a to dst. On an error it returns dst as it was.
func (f *TextForm) Append(dst []byte, a Address, last bool) ([]byte, error) {
	if kind := f.layout.scalar; kind != notScalar {
		if kind != scalarString || !hasSeparator(bytesOf(*at[string](a)), last, f.KeepCR) {
			return appendTextScalar(dst, kind, a), nil
		}
	}
	out, err := f.layout.append(&f.encoder, dst, a, last, f.KeepCR)
	if err != nil {
		return dst, err
	}
	return out, nil
}

// A layout is the columns of one type. It is immutable and shared.
type layout struct {
	names   []string
	columns []column
	// scalar is set if the whole type is a number, a boolean or a string with no text of its own.
	scalar scalar
	err    error
}

// A column says how to reach one field from the root, and how to write it.
type column struct {
	name   string
	hops   []hop
	offset uintptr // from the last hop
	write  textWriter
}

// A hop moves by offset and then passes through a pointer or, if it has
// absent, asks whether the value there is absent.
type hop struct {
	offset uintptr
	absent func(Address) bool
}

// textWriter appends the text of the value at a.
type textWriter func(e *encoder, dst []byte, a Address, d depth) ([]byte, error)

func (l *layout) append(e *encoder, dst []byte, root Address, last, keepCR bool) (_ []byte, err error) {
	for i := range l.columns {
		c := &l.columns[i]
		if i > 0 {
			dst = append(dst, '\t')
		}
		field, ok := c.locate(root)
		if !ok {
			continue
		}
		start := len(dst)
		dst, err = c.write(e, dst, field, depth{})
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", l.names[i], err)
		}
		if text := dst[start:]; hasSeparator(text, last && i == len(l.columns)-1, keepCR) {
			return nil, fmt.Errorf("column %s holds %.80q: %w", l.names[i], text, ErrSeparator)
		}
	}
	return dst, nil
}

func (c *column) locate(a Address) (field Address, ok bool) {
	for _, h := range c.hops {
		a = a.plus(h.offset)
		if h.absent == nil {
			a = *at[Address](a)
		}
		if a.isNil() || h.absent != nil && h.absent(a) {
			return Address{}, false
		}
	}
	return a.plus(c.offset), true
}

func hasSeparator(text []byte, endsRow, keepCR bool) bool {
	if len(text) <= vectorFrom && !hasByteBelow(text, '\r'+1) {
		return false
	}
	return bytes.IndexByte(text, '\n') >= 0 || !keepCR && bytes.IndexByte(text, '\r') >= 0 ||
		!endsRow && bytes.IndexByte(text, '\t') >= 0
}
