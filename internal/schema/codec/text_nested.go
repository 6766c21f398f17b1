package codec

import (
	"encoding/json/jsontext"
	"reflect"
	"strconv"
	"unicode/utf8"

	"github.com/samber/lo"
)

// nested returns the writer of t in JSON's notation, which holds no tab or line break.
func (c *textCompiler) nested(t reflect.Type, path string) textWriter {
	if pending, ok := c.nestedWriters[t]; ok {
		return func(e *encoder, dst []byte, a Address, d depth) ([]byte, error) { return (*pending)(e, dst, a, d) }
	}
	if c.refuses(t, path) {
		return nil
	}
	var write textWriter
	c.nestedWriters[t] = &write
	write = c.nestedPresent(t, path)
	if absent := absentMethod(t); absent != nil {
		write = nullIf(absent, write)
	}
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		write = nullIf(func(a Address) bool { return at[Address](a).isNil() }, write)
	}
	return write
}

func nullIf(missing func(Address) bool, write textWriter) textWriter {
	return func(e *encoder, dst []byte, a Address, d depth) ([]byte, error) {
		if missing(a) {
			return append(dst, "null"...), nil
		}
		return write(e, dst, a, d)
	}
}

func (c *textCompiler) nestedPresent(t reflect.Type, path string) textWriter {
	switch leaf, quoted := leafWriter(t); {
	case quoted:
		return func(e *encoder, dst []byte, a Address, d depth) ([]byte, error) {
			out, err := leaf(e, dst, a, d)
			return e.quoteFrom(out, len(dst)), err
		}
	case leaf != nil:
		return leaf
	case t.Kind() == reflect.Struct:
		return c.nestedStruct(t, path)
	case t.Kind() == reflect.Map:
		return c.nestedMap(t, path)
	case t.Kind() == reflect.Pointer:
		return c.nestedPointer(t, path)
	default:
		return c.nestedList(t, path)
	}
}

// quoteFrom quotes the end of out. Text that is not UTF-8, which JSON cannot
// hold, is quoted as in Go.
func (e *encoder) quoteFrom(out []byte, start int) []byte {
	e.buffer = append(e.buffer[:0], out[start:]...)
	if !utf8.Valid(e.buffer) {
		return strconv.AppendQuote(out[:start], stringOf(e.buffer))
	}
	out, _ = jsontext.AppendQuote(out[:start], e.buffer) // fails only on invalid UTF-8
	return out
}

func (c *textCompiler) nestedPointer(t reflect.Type, path string) textWriter {
	write := c.nested(t.Elem(), path)
	return func(e *encoder, dst []byte, a Address, d depth) ([]byte, error) {
		d, err := e.descend(d, t, *at[Address](a), 1)
		if err != nil {
			return nil, err
		}
		return write(e, dst, *at[Address](a), d)
	}
}

func (c *textCompiler) nestedList(t reflect.Type, path string) textWriter {
	write, size := c.nested(t.Elem(), path+"[]"), t.Elem().Size()
	return func(e *encoder, dst []byte, a Address, d depth) (_ []byte, err error) {
		var length int
		if t.Kind() == reflect.Array {
			length = t.Len()
		} else {
			a, length = at[sliceHeader](a).data, at[sliceHeader](a).len
			d, err = e.descend(d, t, a, length)
		}
		dst = append(dst, '[')
		for i := 0; i < length && err == nil; i++ {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst, err = write(e, dst, a.index(i, size), d)
		}
		return append(dst, ']'), err
	}
}

func (c *textCompiler) nestedStruct(t reflect.Type, path string) textWriter {
	fields, transparent := textFields(t)
	members := lo.Map(fields, func(f reflect.StructField, i int) column {
		label := lo.Ternary(i > 0, `,"`, `"`) + f.Name + `":`
		return column{name: label, offset: f.Offset, write: c.nested(f.Type, path+"."+f.Name)}
	})
	return func(e *encoder, dst []byte, a Address, d depth) (_ []byte, err error) {
		if transparent {
			return members[0].write(e, dst, a.plus(members[0].offset), d)
		}
		dst = append(dst, '{')
		for i := 0; i < len(members) && err == nil; i++ {
			dst, err = members[i].write(e, append(dst, members[i].name...), a.plus(members[i].offset), d)
		}
		return append(dst, '}'), err
	}
}

// nestedMap writes entries in key order, or in the order of their text where
// the keys have none. Each is sorted behind its key's encoding, which is then dropped.
func (c *textCompiler) nestedMap(t reflect.Type, path string) textWriter {
	writeKey, writeElem := c.nested(t.Key(), path+"[key]"), c.nested(t.Elem(), path+"[]")
	order := compile(t.Key(), asKey)
	return func(e *encoder, dst []byte, a Address, d depth) ([]byte, error) {
		d, err := e.descend(d, t, *at[Address](a), 1)
		if err != nil {
			return nil, err
		}
		s := e.borrowSorter(a.reflected(t))
		defer e.returnSorter(s)
		dst = append(dst, '{')
		for s.next() {
			start := len(dst)
			if order.err == nil {
				dst, err = order.program.encode(e, dst, s.keyAt, d)
				if err != nil {
					return nil, err
				}
			}
			keep := len(dst)
			dst, err = writeKey(e, dst, s.keyAt, d)
			if err != nil {
				return nil, err
			}
			if dst[keep] != '"' {
				dst = e.quoteFrom(dst, keep)
			}
			dst, err = writeElem(e, append(dst, ':'), s.elemAt, d)
			if err != nil {
				return nil, err
			}
			dst = append(dst, ',')
			s.entries = append(s.entries, entry{start, keep, len(dst)})
		}
		dst = s.sort(dst)
		if len(s.entries) > 0 {
			dst = dst[:len(dst)-1]
		}
		return append(dst, '}'), nil
	}
}
