package codec

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"

	"github.com/thence/thence/internal/mem"
)

// valueMap is 0 for nil, or the length plus one and the entries in the order
// of their bytes, so that equal maps are written alike.
type valueMap struct {
	typ       reflect.Type
	key, elem *program
}

func (p valueMap) encode(e *encoder, dst []byte, a mem.Address, d depth) ([]byte, error) {
	m := a.Value(p.typ)
	if m.IsNil() {
		return append(dst, 0), nil
	}
	d, err := e.descend(d, p.typ, *mem.At[mem.Address](a), 1)
	if err != nil {
		return nil, err
	}
	dst = binary.AppendUvarint(dst, uint64(m.Len())+1)
	s := e.borrowSorter(m)
	defer e.returnSorter(s)
	for s.next() {
		start := len(dst)
		dst, err = p.key.encode(e, dst, s.keyAt, d)
		if err != nil {
			return nil, err
		}
		dst, err = p.elem.encode(e, dst, s.elemAt, d)
		if err != nil {
			return nil, err
		}
		s.entries = append(s.entries, entry{start, start, len(dst)})
	}
	return s.sort(dst), nil
}

func (p valueMap) decode(d *decoder, src []byte, a mem.Address, nesting int) ([]byte, error) {
	length, src, err := d.length(src, p.key.minBytes+p.elem.minBytes)
	if err != nil || length < 0 {
		return src, err
	}
	if length > 1 && p.key.minBytes == 0 {
		return nil, errDamaged
	}
	m := reflect.MakeMapWithSize(p.typ, length)
	a.Value(p.typ).Set(m)
	keyAt, elemAt := mem.New(p.key.typ), mem.New(p.elem.typ)
	key, elem := keyAt.Value(p.key.typ), elemAt.Value(p.elem.typ)
	for range length {
		key.SetZero()
		elem.SetZero()
		src, err = p.key.decode(d, src, keyAt, nesting+1)
		if err != nil {
			return nil, err
		}
		src, err = p.elem.decode(d, src, elemAt, nesting+1)
		if err != nil {
			return nil, err
		}
		m.SetMapIndex(key, elem)
	}
	if m.Len() != length {
		return nil, errDamaged
	}
	return src, nil
}

// A mapSorter walks one map, and then puts the entries written for it in order.
type mapSorter struct {
	typ           reflect.Type
	iter          reflect.MapIter
	key, elem     reflect.Value
	keyAt, elemAt mem.Address
	entries       []entry
	sorted        []byte
}

// entry locates a map entry in the output. It is sorted by the bytes from
// start to end, and those from keep to end are kept.
type entry struct{ start, keep, end int }

// borrowSorter reuses sorters. A map inside a map of its own type gets another.
func (e *encoder) borrowSorter(m reflect.Value) *mapSorter {
	t := m.Type()
	var s *mapSorter
	if free := e.sorters[t]; len(free) > 0 {
		s, e.sorters[t] = free[len(free)-1], free[:len(free)-1]
	} else {
		s = &mapSorter{typ: t, keyAt: mem.New(t.Key()), elemAt: mem.New(t.Elem())}
		s.key, s.elem = s.keyAt.Value(t.Key()), s.elemAt.Value(t.Elem())
	}
	s.iter.Reset(m)
	s.entries = s.entries[:0]
	return s
}

func (e *encoder) returnSorter(s *mapSorter) {
	s.iter.Reset(reflect.Value{})
	s.key.SetZero()
	s.elem.SetZero()
	if e.sorters == nil {
		e.sorters = map[reflect.Type][]*mapSorter{}
	}
	e.sorters[s.typ] = append(e.sorters[s.typ], s)
}

// next copies the next entry to keyAt and elemAt.
func (s *mapSorter) next() bool {
	if !s.iter.Next() {
		return false
	}
	s.key.SetIterKey(&s.iter)
	s.elem.SetIterValue(&s.iter)
	return true
}

// sort rewrites the entries, which are the end of out.
func (s *mapSorter) sort(out []byte) []byte {
	if len(s.entries) == 0 {
		return out
	}
	first := s.entries[0]
	if len(s.entries) == 1 && first.start == first.keep {
		return out
	}
	slices.SortFunc(s.entries, func(a, b entry) int {
		return bytes.Compare(out[a.start:a.end], out[b.start:b.end])
	})
	s.sorted = s.sorted[:0]
	for _, en := range s.entries {
		s.sorted = append(s.sorted, out[en.keep:en.end]...)
	}
	return append(out[:first.start], s.sorted...)
}
