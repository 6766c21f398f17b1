package parquet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// Workers shred rows side by side, and a [groupEncoder] puts the pieces in columns. Between them a row is
// its length and its entries, in the order of the leaves. An entry is its definition level, if the leaf has
// any, and then its value unless that is absent. Within a list the leaves take turns, so there an entry starts
// with its leaf's number, from 1, as a varint, and its repetition level. The outermost list ends with listEnd.
const lengthSize, listEnd = 4, 0

// maxRow keeps every page well within the format's limit of 2 GiB.
const maxRow = 1 << 30

// A shredder appends the entries of the value at an address. The first entry
// of each leaf has the given repetition level.
type shredder func(dst []byte, from mem.Address, repetition byte) ([]byte, error)

// A Layout says how rows of a Go type are written. Goroutines may share it.
type Layout struct {
	shred       shredder
	leaves      []leaf
	emptyFooter func() (format.FileMetaData, error)
}

type leaf struct {
	levels
	path   []string
	kind   parquet.Kind
	width  int // of a value in bytes, or 0 if its length comes first
	signed bool
	text   bool
	// endsList marks the last leaf of an outermost list.
	endsList bool
}

// sizeOf returns the size of the first of some values.
func (l *leaf) sizeOf(values []byte) int {
	if l.width > 0 {
		return l.width
	}
	return lengthSize + int(binary.LittleEndian.Uint32(values))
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
	root := parquet.NewSchema("schema", node)
	for i, path := range root.Columns() {
		l.leaves[i].path = path
	}
	l.shred, l.emptyFooter = shred, sync.OnceValues(func() (format.FileMetaData, error) { return footerOf(root) })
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
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-lengthSize))
	return dst, nil
}

// appendLevels starts an entry of a leaf that has the highest levels given.
func (highest levels) appendLevels(dst []byte, leaf int, repetition, definition byte) []byte {
	if highest.repeats > 0 {
		dst = append(binary.AppendUvarint(dst, uint64(leaf+1)), repetition)
	}
	if highest.defined > 0 {
		dst = append(dst, definition)
	}
	return dst
}

// absence returns what appends a null or an empty list, for the leaves from first to the latest.
func (l *Layout) absence(first int, above levels) func(dst []byte, repetition byte) []byte {
	end := len(l.leaves)
	return func(dst []byte, repetition byte) []byte {
		for i := first; i < end; i++ {
			dst = l.leaves[i].appendLevels(dst, i, repetition, above.defined)
			if above.repeats == 0 && l.leaves[i].endsList {
				dst = append(dst, listEnd)
			}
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
	null := l.absence(first, above)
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
	return l.addLeaf(s, above)
}

func (l *Layout) addLeaf(s shape, above levels) (parquet.Node, shredder, error) {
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
	l.leaves = append(l.leaves, leaf{levels: above, kind: kind, width: width, signed: s.Writes != schema.Uint && s.Writes != schema.Array, text: s.Writes != schema.Bytes})
	return node, func(dst []byte, from mem.Address, repetition byte) ([]byte, error) {
		dst, err := put(above.appendLevels(dst, index, repetition, above.defined), from)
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

type memberShredder struct {
	offset uintptr
	shred  shredder
	// bareSize is set for a number whose entry is its own bytes and no more, which needs no call.
	bareSize uintptr
}

func (l *Layout) addStruct(s shape, above levels) (parquet.Node, shredder, error) {
	group := orderedGroup{Group: parquet.Group{}}
	fields := lo.Must(s.Members(s.path, false))
	members := make([]memberShredder, len(fields))
	paths := map[string]string{}
	for i, f := range fields {
		folded := strings.ToLower(strings.ToUpper(f.Name))
		if other, taken := paths[folded]; taken {
			return nil, nil, fmt.Errorf("the columns of the fields %s and %s differ only in case, which most readers ignore", other, f.Path)
		}
		paths[folded] = f.Path
		node, shred, err := l.add(shapeOf(f), above)
		if err != nil {
			return nil, nil, err
		}
		group.Group[f.Name], members[i] = node, memberShredder{offset: f.Offset, shred: shred}
		if isPlain := f.Writes == schema.Int || f.Writes == schema.Uint || f.Writes == schema.Float; isPlain && above.defined == 0 && !f.Nullable() && int(f.Size) == l.leaves[len(l.leaves)-1].width {
			members[i].bareSize = f.Size
		}
		group.fields = append(group.fields, parquet.Group{f.Name: node}.Fields()...)
	}
	return group, func(dst []byte, from mem.Address, repetition byte) (_ []byte, err error) {
		for i := range members {
			switch m := &members[i]; m.bareSize {
			case 8:
				dst = binary.LittleEndian.AppendUint64(dst, *mem.At[uint64](from.Plus(m.offset)))
			case 4:
				dst = binary.LittleEndian.AppendUint32(dst, *mem.At[uint32](from.Plus(m.offset)))
			default:
				dst, err = m.shred(dst, from.Plus(m.offset), repetition)
			}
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
	if err != nil {
		return nil, nil, err
	}
	empty, outermost := l.absence(first, above), above.repeats == 0
	l.leaves[len(l.leaves)-1].endsList = outermost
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
		if outermost {
			dst = append(dst, listEnd)
		}
		return dst, nil
	}, nil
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
