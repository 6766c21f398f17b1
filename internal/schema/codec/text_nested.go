package codec

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// textWriter appends the text of the value at a.
type textWriter func(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error)

// A textCompiler builds the writers of one root type. It keeps the first refusal in err.
type textCompiler struct {
	root    reflect.Type
	writers map[*schema.Type]*textWriter
	err     error
}

// nested returns the writer of t in JSON's notation, which holds no tab or line break.
func (c *textCompiler) nested(t *schema.Type, path string) textWriter {
	write := c.writers[t]
	if write == nil {
		write = new(textWriter)
		c.writers[t] = write
		*write = c.nestedPresent(t, path)
	}
	return func(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error) {
		if t.IsNull(a) {
			return append(dst, "null"...), nil
		}
		return (*write)(e, dst, a, d)
	}
}

func (c *textCompiler) nestedPresent(t *schema.Type, path string) textWriter {
	if t.Err != nil {
		c.err = cmp.Or(c.err, fmt.Errorf("the field %v%s: %w", c.root, path, t.Err))
		return nil
	}
	switch reason := notData(t.Go); {
	case t.Writes.IsScalar():
		bare := slices.Contains([]schema.Kind{schema.Bool, schema.Int, schema.Uint, schema.Float, schema.Duration, schema.Decimal}, t.Writes)
		return func(e *encoder, dst []byte, a mem.Address, _ depth) ([]byte, error) {
			out, err := schema.Plain.Append(dst, t, a)
			if bare || err != nil {
				return out, err
			}
			return e.quoteFrom(out, len(dst)), nil
		}
	case reason != "":
		c.err = cmp.Or(c.err, refusal(c.root, asText, path, t.Go, reason))
		return nil
	case t.Kind == schema.Maybe:
		return c.nested(t.Elem, path)
	case t.Kind == schema.Struct:
		return c.nestedStruct(t, path)
	case t.Kind == schema.Map:
		return c.nestedMap(t, path)
	case t.Kind == schema.Pointer:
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
		return strconv.AppendQuote(out[:start], mem.StringOf(e.buffer))
	}
	out, _ = jsontext.AppendQuote(out[:start], e.buffer) // fails only on invalid UTF-8
	return out
}

func (c *textCompiler) nestedPointer(t *schema.Type, path string) textWriter {
	write := c.nested(t.Elem, path)
	return func(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error) {
		d, err := e.descend(d, t.Go, *mem.At[mem.Address](a), 1)
		if err != nil {
			return nil, err
		}
		return write(e, dst, *mem.At[mem.Address](a), d)
	}
}

func (c *textCompiler) nestedList(t *schema.Type, path string) textWriter {
	write, size := c.nested(t.Elem, path+"[]"), t.Elem.Size
	return func(e *encoder, dst []byte, a mem.Address, d depth) (_ []byte, err error) {
		var length int
		if t.Kind == schema.Array {
			length = t.Go.Len()
		} else {
			a, length = mem.At[mem.Slice](a).Data, mem.At[mem.Slice](a).Len
			d, err = e.descend(d, t.Go, a, length)
		}
		dst = append(dst, '[')
		for i := 0; i < length && err == nil; i++ {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst, err = write(e, dst, a.Index(i, size), d)
		}
		return append(dst, ']'), err
	}
}

func (c *textCompiler) nestedStruct(t *schema.Type, path string) textWriter {
	writers := lo.Map(t.Fields, func(f schema.Field, _ int) textWriter { return c.nested(f.Type, path+"."+f.Path) })
	return func(e *encoder, dst []byte, a mem.Address, d depth) (_ []byte, err error) {
		if t.WrapsOneField() {
			return writers[0](e, dst, a.Plus(t.Fields[0].Offset), d)
		}
		dst = append(dst, '{')
		for i := 0; i < len(writers) && err == nil; i++ {
			f := &t.Fields[i]
			dst = append(append(append(dst, lo.Ternary(i > 0, `,"`, `"`)...), f.Name...), `":`...)
			dst, err = writers[i](e, dst, a.Plus(f.Offset), d)
		}
		return append(dst, '}'), err
	}
}

// nestedMap writes entries in key order, or in the order of their text where
// the keys have none. Each is sorted behind its key's encoding, which is then dropped.
func (c *textCompiler) nestedMap(t *schema.Type, path string) textWriter {
	writeKey, writeElem := c.nested(t.Key, path+"[key]"), c.nested(t.Elem, path+"[]")
	order := compile(t.Key.Go, asKey)
	return func(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error) {
		d, err := e.descend(d, t.Go, *mem.At[mem.Address](a), 1)
		if err != nil {
			return nil, err
		}
		s := e.borrowSorter(a.Value(t.Go))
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
