package parquet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// Workers shred rows side by side, and a file's writer puts the pieces in
// columns. Between them a row is its length, in four bytes, and its entries.
// An entry is a leaf's number as a varint, the repetition and definition
// levels, and then the value unless it is absent.

// maxRow keeps every page well within the format's limit of 2 GiB.
const maxRow = 1 << 30

// A shredder appends the entries of the value at an address. The first entry
// of each leaf has the given repetition level.
type shredder func(dst []byte, from mem.Address, repetition byte) ([]byte, error)

// A Layout says how rows of a Go type are written. Goroutines may share it.
type Layout struct {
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

// NewLayout returns an error for a row that Parquet cannot hold.
func NewLayout(row *schema.Type) (*Layout, error) {
	if _, err := Check(row, false); err != nil {
		return nil, err
	}
	l := new(Layout)
	node, shred, err := l.addStruct(rowShape(row), levels{})
	if err != nil {
		return nil, err
	}
	l.schema, l.shred = parquet.NewSchema("schema", node), shred
	return l, nil
}

// AppendRow appends the row at an address to a block, which goes to a [Writer].
func (l *Layout) AppendRow(dst []byte, row mem.Address) ([]byte, error) {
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
func (l *Layout) absence(first int, definition byte) func(dst []byte, repetition byte) []byte {
	end := len(l.leaves)
	return func(dst []byte, repetition byte) []byte {
		for leaf := first; leaf < end; leaf++ {
			dst = appendEntry(dst, leaf, repetition, definition)
		}
		return dst
	}
}

func (l *Layout) add(s shape, above levels) (parquet.Node, shredder, error) {
	if above.defined > maxNesting {
		return nil, nil, fmt.Errorf("the field %s nests more than %d levels deep", s.path, maxNesting)
	}
	if !s.Nullable() {
		return l.addPresent(s, above)
	}
	first := len(l.leaves)
	node, shred, err := l.addPresent(s, levels{above.defined + 1, above.repeats})
	if err != nil {
		return nil, nil, err
	}
	null := l.absence(first, above.defined)
	return parquet.Optional(node), func(dst []byte, from mem.Address, repetition byte) ([]byte, error) {
		if s.IsNull(from) {
			return null(dst, repetition), nil
		}
		return shred(dst, from, repetition)
	}, nil
}

func (l *Layout) addPresent(s shape, above levels) (parquet.Node, shredder, error) {
	switch s.Writes {
	case schema.Pointer:
		node, shred, err := l.addPresent(s.element(), above)
		return node, func(dst []byte, from mem.Address, repetition byte) ([]byte, error) {
			return shred(dst, *mem.At[mem.Address](from), repetition)
		}, err
	case schema.Maybe:
		return l.addPresent(s.element(), above)
	case schema.Struct:
		return l.addStruct(s, above)
	case schema.List:
		element, shred, err := l.addRepeated(s.element(), above)
		if err != nil {
			return nil, nil, err
		}
		return parquet.List(element), shred, nil
	case schema.Map:
		return l.addMap(s, above)
	}
	return l.addLeaf(s, above.defined)
}

func (l *Layout) addLeaf(s shape, defined byte) (parquet.Node, shredder, error) {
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
	l.leaves = append(l.leaves, leaf{kind, width, defined, s.Writes == schema.String || s.Writes == schema.Text})
	return node, func(dst []byte, from mem.Address, repetition byte) ([]byte, error) {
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

func (l *Layout) addStruct(s shape, above levels) (parquet.Node, shredder, error) {
	group := orderedGroup{Group: parquet.Group{}}
	fields := lo.Must(s.Members(s.path, false))
	shredders := make([]shredder, len(fields))
	for i, f := range fields {
		if j := slices.IndexFunc(fields[:i], func(other schema.Column) bool { return strings.EqualFold(other.Name, f.Name) }); j >= 0 {
			return nil, nil, fmt.Errorf("the columns of the fields %s and %s differ only in case, which most readers ignore", fields[j].Path, f.Path)
		}
		node, shred, err := l.add(shapeOf(f), above)
		if err != nil {
			return nil, nil, err
		}
		group.Group[f.Name], shredders[i] = node, shred
		group.fields = append(group.fields, parquet.Group{f.Name: node}.Fields()...)
	}
	return group, func(dst []byte, from mem.Address, repetition byte) (_ []byte, err error) {
		for i, shred := range shredders {
			dst, err = shred(dst, from.Plus(fields[i].Offset), repetition)
			if err != nil {
				return nil, err
			}
		}
		return dst, nil
	}, nil
}

// addRepeated returns the node of an element, and the shredder of a slice of them.
func (l *Layout) addRepeated(element shape, above levels) (parquet.Node, shredder, error) {
	first, inner, size := len(l.leaves), levels{above.defined + 1, above.repeats + 1}, element.Size
	node, shred, err := l.add(element, inner)
	empty := l.absence(first, above.defined)
	return node, func(dst []byte, from mem.Address, repetition byte) (_ []byte, err error) {
		slice := mem.At[mem.Slice](from)
		if slice.Len == 0 {
			return empty(dst, repetition), nil
		}
		for i := range slice.Len {
			dst, err = shred(dst, slice.Data.Index(i, size), repetition)
			if err != nil {
				return nil, err
			}
			repetition = inner.repeats
		}
		return dst, nil
	}, err
}

// addMap writes entries in the order of their keys, so that the same map gives the same bytes.
func (l *Layout) addMap(s shape, above levels) (parquet.Node, shredder, error) {
	entry, shred, err := l.addRepeated(s.element(), above)
	if err != nil {
		return nil, nil, err
	}
	parts, entriesType := entry.(orderedGroup).Group, reflect.SliceOf(s.element().Go)
	return parquet.Map(parts["key"], parts["value"]), func(dst []byte, from mem.Address, repetition byte) ([]byte, error) {
		source := from.Value(s.Go)
		keys := source.MapKeys()
		slices.SortFunc(keys, compareKeys)
		entries := reflect.MakeSlice(entriesType, len(keys), len(keys))
		for i, key := range keys {
			entries.Index(i).Field(0).Set(key)
			entries.Index(i).Field(1).Set(source.MapIndex(key))
		}
		return shred(dst, mem.AddressOf(&mem.Slice{Data: mem.AddressAt(entries.UnsafePointer()), Len: len(keys)}), repetition)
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
