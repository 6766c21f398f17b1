package json

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// An Encoder writes values, for one goroutine.
type Encoder struct {
	members map[*schema.Type][]labelled
	// checked are the types that interfaces have held.
	checked map[*schema.Type]bool
	// recent are the members of recentType, which is most often the record's.
	recentType *schema.Type
	recent     []labelled
	depth      int
	scratch    []byte
}

// NewEncoder returns an encoder for any type.
func NewEncoder() *Encoder {
	return &Encoder{members: map[*schema.Type][]labelled{}, checked: map[*schema.Type]bool{}}
}

type labelled struct {
	schema.Column
	// label is the name, with its quotes and colon.
	label []byte
	// always marks a member that is never null, left out or quoted.
	always bool
}

var errTooDeep = fmt.Errorf("the value nests more than %d deep, or contains itself", maxDepth)

// Append appends the value at an address, whose type has passed [Check].
func (e *Encoder) Append(dst []byte, t *schema.Type, from mem.Address) (_ []byte, err error) {
	if t.Nullable() && (t.Writes != schema.Text && t.Writes != schema.Custom || !t.HasNil()) && t.IsNull(from) {
		return append(dst, "null"...), nil
	}
	return e.appendPresent(dst, t, from)
}

func (e *Encoder) appendPresent(dst []byte, t *schema.Type, from mem.Address) (_ []byte, err error) {
	switch t.Writes {
	case schema.Bool, schema.Int, schema.Uint, schema.Duration:
		return schema.Plain.Append(dst, t, from)
	case schema.Decimal:
		out, err := schema.Plain.Append(dst, t, from)
		if t.Scale > 0 && bytes.IndexByte(out[len(dst):], '.') < 0 {
			out = append(out, ".0"...)
		}
		return out, err
	case schema.Float:
		if f := t.Float(from); t.Size == 8 && math.Abs(f) >= 1e-6 && math.Abs(f) < 1e21 {
			out, err := schema.Plain.Append(dst, t, from)
			return bytes.TrimSuffix(out, []byte(".0")), err
		} else if !math.IsNaN(f) && !math.IsInf(f, 0) {
			return jsontext.AppendFloat(dst, f, 8*int(t.Size)), nil
		}
		return dst, misfitf("JSON has no %v", t.Float(from))
	case schema.String:
		return appendQuoted(dst, *mem.At[string](from))
	case schema.Time, schema.Text:
		e.scratch, err = schema.Plain.Append(e.scratch[:0], t, from)
		if err != nil {
			return dst, &misfit{cause: err}
		}
		if t.Writes == schema.Time && t.Layout == "" {
			return append(append(append(dst, '"'), e.scratch...), '"'), nil
		}
		return appendQuoted(dst, mem.StringOf(e.scratch))
	case schema.Maybe:
		return e.Append(dst, t.Elem, from)
	}
	if e.depth == maxDepth {
		return dst, errTooDeep
	}
	e.depth++
	dst, err = e.appendNested(dst, t, from)
	e.depth--
	return dst, err
}

func appendQuoted(dst []byte, text string) ([]byte, error) {
	out, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return dst, misfitf("%s is not UTF-8, as JSON must be", schema.Excerpt(text))
	}
	return out, nil
}

func (e *Encoder) appendNested(dst []byte, t *schema.Type, from mem.Address) ([]byte, error) {
	switch {
	case t.Writes == schema.Pointer:
		return e.Append(dst, t.Elem, *mem.At[mem.Address](from))
	case t.Writes == schema.List:
		return e.appendList(dst, t.Elem, mem.At[mem.Slice](from).Data, mem.At[mem.Slice](from).Len)
	case t.Writes == schema.Array && t.Elem.Go != reflect.TypeFor[byte]():
		return e.appendList(dst, t.Elem, from, t.Go.Len())
	case t.Writes == schema.Map:
		return e.appendMap(dst, t, from)
	case t.Writes == schema.Struct && (len(t.Fields) > 0 || t.Size == 0):
		return e.appendStruct(dst, t, from)
	case t.Go.Kind() == reflect.Interface:
		held := from.Value(t.Go).Elem()
		inner, address := schema.Of(held.Type(), schema.JSON), mem.New(held.Type())
		if err := check(inner, inner.Go.Name(), false, e.checked); err != nil {
			clear(e.checked)
			return dst, err
		}
		address.Value(inner.Go).Set(held)
		return e.Append(dst, inner, address)
	}
	text, err := json.Marshal(from.Value(t.Go).Addr().Interface(), libraryOptions)
	if err != nil {
		return dst, misfitf("%v cannot be written as JSON: %w", t.Go, cmp.Or(causeOf(err), errors.ErrUnsupported))
	}
	return append(dst, text...), nil
}

// closed ends a list or an object, whose parts each end in a comma.
func closed(dst []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(dst, []byte(",")), bracket)
}

func (e *Encoder) appendList(dst []byte, element *schema.Type, first mem.Address, n int) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range n {
		dst, err = e.Append(dst, element, first.Index(i, element.Size))
		if err != nil {
			return dst, within(strconv.Itoa(i), err)
		}
		dst = append(dst, ',')
	}
	return closed(dst, ']'), nil
}

// appendMap writes the entries in the order of their names.
func (e *Encoder) appendMap(dst []byte, t *schema.Type, from mem.Address) ([]byte, error) {
	entries := map[string]reflect.Value{}
	key, value := mem.New(t.Key.Go), mem.New(t.Elem.Go)
	for k, v := range from.Value(t.Go).Seq2() {
		key.Value(t.Key.Go).Set(k)
		name, err := e.Append(nil, t.Key, key)
		if err == nil && numberLength(string(name)) == 0 {
			name, err = jsontext.AppendUnquote(nil, name)
		}
		if _, twice := entries[string(name)]; twice || err != nil {
			return dst, misfitf("the key %v has no name of its own in JSON", k)
		}
		entries[string(name)] = v
	}
	dst = append(dst, '{')
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		value.Value(t.Elem.Go).Set(entries[name])
		out, err := e.Append(append(lo.Must(appendQuoted(dst, name)), ':'), t.Elem, value)
		if err != nil {
			return dst, within(name, err)
		}
		dst = append(out, ',')
	}
	return closed(dst, '}'), nil
}

func (e *Encoder) appendStruct(dst []byte, t *schema.Type, record mem.Address) (_ []byte, err error) {
	if t != e.recentType {
		e.recentType, e.recent = t, e.membersOf(t)
	}
	members, start, hasRest := e.recent, len(dst), false
	dst = append(dst, '{')
	for i := range members {
		m := &members[i]
		if m.always {
			dst, err = e.appendPresent(append(dst, m.label...), m.Type, record.Plus(m.Offset))
			if err != nil {
				return dst, within(m.Name, err)
			}
			dst = append(dst, ',')
			continue
		}
		from, present := m.Locate(record)
		if !present || m.OmitZero && isZero(from.Value(m.Go)) {
			continue
		}
		before := len(dst)
		dst, err = e.Append(append(dst, m.label...), m.Type, from)
		if err != nil {
			return dst, within(m.Name, err)
		}
		switch value := mem.StringOf(dst[before+len(m.label):]); {
		case (m.OmitEmpty || m.label == nil) && (value == "null" || value == `""` || value == "{}" || value == "[]"):
			dst = dst[:before]
			continue
		case m.label == nil:
			dst, hasRest = append(dst[:before], value[1:len(value)-1]...), true
		case m.Quoted && numberLength(value) > 0:
			dst = append(slices.Insert(dst, before+len(m.label), '"'), '"')
		}
		dst = append(dst, ',')
	}
	dst = closed(dst, '}')
	if hasRest && !jsontext.Value(dst[start:]).IsValid() {
		return dst, misfitf("the embedded field of %v is no object, or repeats another field's name", t.Go)
	}
	return dst, nil
}

// membersOf puts last, with no label, a member that takes the rest.
func (e *Encoder) membersOf(t *schema.Type) []labelled {
	members, known := e.members[t]
	if known {
		return members
	}
	rest, columns := lo.FilterReject(lo.Must(t.Members("", false)), func(c schema.Column, _ int) bool { return takesTheRest(c) })
	for i, c := range append(columns, rest...) {
		m := labelled{Column: c}
		if i < len(columns) {
			m.label = append(lo.Must(appendQuoted(nil, c.Name)), ':')
			m.always = len(c.Hops) == 0 && !c.Nullable() && !c.Omissible() && !c.Quoted
		}
		members = append(members, m)
	}
	e.members[t] = members
	return members
}

// isZero asks the value's own method, if it has one.
func isZero(value reflect.Value) bool {
	receiver := lo.Ternary(value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface, value, value.Addr())
	if method, ok := reflect.TypeAssert[interface{ IsZero() bool }](receiver); ok && !receiver.IsNil() {
		return method.IsZero()
	}
	return value.IsZero()
}
