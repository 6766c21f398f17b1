package parquet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// Workers shred rows side by side, and a file's writer puts the pieces in
// columns. Between them a row is its length, in four bytes, and its entries.
// An entry is a leaf's number as a varint, the repetition and definition
// levels, and then the value unless it is absent.

// maxRow keeps every page well within the format's limit of 2 GiB.
const maxRow = 1 << 30

// A shredder appends the entries of the value at an address. The first entry
// of each leaf has the given repetition level.
type shredder func(dst []byte, from address, repetition byte) ([]byte, error)

// A layout says how rows of a Go type are written. Goroutines may share it.
type layout struct {
	schema *parquet.Schema
	shred  shredder
	leaves []leaf
}

type leaf struct {
	kind       parquet.Kind
	width      int // of a value in bytes, or 0 if its length comes first as a varint
	defined    byte
	dictionary bool
}

// levels are the highest that the columns above a value can give.
type levels struct{ defined, repeats byte }

func newLayout(row *shape) (*layout, error) {
	l := new(layout)
	node, shred, err := l.add(row, levels{})
	if err != nil {
		return nil, err
	}
	l.schema, l.shred = parquet.NewSchema("schema", node), shred
	return l, nil
}

func (l *layout) appendRow(dst []byte, row address) ([]byte, error) {
	start := len(dst)
	dst, err := l.shred(append(dst, 0, 0, 0, 0), row, 0)
	if err != nil {
		return nil, err
	}
	if len(dst)-start > maxRow {
		return nil, fmt.Errorf("a row of %d bytes is past the limit of %d", len(dst)-start, maxRow)
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst, nil
}

func appendEntry(dst []byte, leaf int, repetition, definition byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(leaf)), repetition, definition)
}

// absence returns what appends a null or an empty list, for the leaves from first to the latest.
func (l *layout) absence(first int, definition byte) func(dst []byte, repetition byte) []byte {
	end := len(l.leaves)
	return func(dst []byte, repetition byte) []byte {
		for leaf := first; leaf < end; leaf++ {
			dst = appendEntry(dst, leaf, repetition, definition)
		}
		return dst
	}
}

func (l *layout) add(s *shape, above levels) (parquet.Node, shredder, error) {
	if above.defined > maxNesting {
		return nil, nil, fmt.Errorf("the field %s nests more than %d levels deep", s.path, maxNesting)
	}
	if !s.nullable() {
		return l.addPresent(s, above)
	}
	first := len(l.leaves)
	node, shred, err := l.addPresent(s, levels{above.defined + 1, above.repeats})
	if err != nil {
		return nil, nil, err
	}
	null := l.absence(first, above.defined)
	return parquet.Optional(node), func(dst []byte, from address, repetition byte) ([]byte, error) {
		if s.isNull(from) {
			return null(dst, repetition), nil
		}
		return shred(dst, from, repetition)
	}, nil
}

func (l *layout) addPresent(s *shape, above levels) (parquet.Node, shredder, error) {
	switch s.kind {
	case pointerKind:
		node, shred, err := l.addPresent(s.element, above)
		return node, func(dst []byte, from address, repetition byte) ([]byte, error) {
			return shred(dst, *at[address](from), repetition)
		}, err
	case maybeKind:
		return l.addPresent(s.element, above)
	case structKind:
		return l.addStruct(s, above)
	case sliceKind:
		element, shred, err := l.addRepeated(s.element, above)
		if err != nil {
			return nil, nil, err
		}
		return parquet.List(element), shred, nil
	case mapKind:
		return l.addMap(s, above)
	}
	return l.addLeaf(s, above.defined)
}

func (l *layout) addLeaf(s *shape, defined byte) (parquet.Node, shredder, error) {
	node, put, err := leafEncoding(s)
	if err != nil {
		return nil, nil, fmt.Errorf("the field %s: %w", s.path, err)
	}
	index, kind := len(l.leaves), node.Type().Kind()
	width := (node.Type().Length() + 7) / 8
	switch kind {
	case parquet.FixedLenByteArray:
		width = node.Type().Length()
	case parquet.Int32:
		width = 4
	default:
	}
	l.leaves = append(l.leaves, leaf{kind, width, defined, s.kind == stringKind || s.kind == textKind})
	return node, func(dst []byte, from address, repetition byte) ([]byte, error) {
		dst, err := put(appendEntry(dst, index, repetition, defined), from)
		if err != nil {
			return nil, fmt.Errorf("the field %s: %w", s.path, err)
		}
		return dst, nil
	}, nil
}

// An orderedGroup keeps its fields in the struct's order, where the library's would sort them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (l *layout) addStruct(s *shape, above levels) (parquet.Node, shredder, error) {
	group := orderedGroup{Group: parquet.Group{}}
	shredders := make([]shredder, len(s.fields))
	for i, f := range s.fields {
		if j := slices.IndexFunc(s.fields[:i], func(other field) bool { return strings.EqualFold(other.name, f.name) }); j >= 0 {
			return nil, nil, fmt.Errorf("the columns of the fields %s and %s differ only in case, which most readers ignore", s.fields[j].path, f.path)
		}
		node, shred, err := l.add(f.shape, above)
		if err != nil {
			return nil, nil, err
		}
		group.Group[f.name], shredders[i] = node, shred
		group.fields = append(group.fields, parquet.Group{f.name: node}.Fields()...)
	}
	return group, func(dst []byte, from address, repetition byte) (_ []byte, err error) {
		for i, shred := range shredders {
			dst, err = shred(dst, from.plus(s.fields[i].offset), repetition)
			if err != nil {
				return nil, err
			}
		}
		return dst, nil
	}, nil
}

// addRepeated returns the node of an element, and the shredder of a slice of them.
func (l *layout) addRepeated(element *shape, above levels) (parquet.Node, shredder, error) {
	first, inner, size := len(l.leaves), levels{above.defined + 1, above.repeats + 1}, element.goType.Size()
	node, shred, err := l.add(element, inner)
	empty := l.absence(first, above.defined)
	return node, func(dst []byte, from address, repetition byte) (_ []byte, err error) {
		slice := at[sliceHeader](from)
		if slice.length == 0 {
			return empty(dst, repetition), nil
		}
		for i := range uintptr(slice.length) {
			dst, err = shred(dst, slice.first.plus(i*size), repetition)
			if err != nil {
				return nil, err
			}
			repetition = inner.repeats
		}
		return dst, nil
	}, err
}

// addMap writes entries in the order of their keys, so that the same map gives the same bytes.
func (l *layout) addMap(s *shape, above levels) (parquet.Node, shredder, error) {
	entry, shred, err := l.addRepeated(s.element, above)
	if err != nil {
		return nil, nil, err
	}
	parts, entriesType := entry.(orderedGroup).Group, reflect.SliceOf(s.element.goType)
	return parquet.Map(parts["key"], parts["value"]), func(dst []byte, from address, repetition byte) ([]byte, error) {
		source := from.value(s.goType)
		keys := source.MapKeys()
		slices.SortFunc(keys, compareKeys)
		entries := reflect.MakeSlice(entriesType, len(keys), len(keys))
		for i, key := range keys {
			entries.Index(i).Field(0).Set(key)
			entries.Index(i).Field(1).Set(source.MapIndex(key))
		}
		return shred(dst, addressOf(&sliceHeader{firstOf(entries), len(keys), len(keys)}), repetition)
	}, nil
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	}
	return cmp.Compare(a.String(), b.String())
}
