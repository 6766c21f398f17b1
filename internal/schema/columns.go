package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
)

// A Column is a field that may lie deep inside a record. Its Offset counts from its last hop.
type Column struct {
	Field
	Hops []Hop
	// Nulls is how many of the last hops wrap this field alone, and no struct round it.
	Nulls int
	// prefix is the names of the structs round the field, and depth the number of those that are embedded.
	prefix string
	depth  int
}

// A Hop is a value that can be null on the way to a column: a pointer, a Maybe, or a type with the method Absent.
type Hop struct {
	*Type
	Offset uintptr
}

// Omissible reports whether the tag lets the field be absent, and then be zero.
func (f *Field) Omissible() bool { return f.OmitEmpty || f.OmitZero }

// Locate finds the column's value in a record, unless a hop is null.
func (c *Column) Locate(record mem.Address) (value mem.Address, present bool) {
	for _, hop := range c.Hops {
		record = record.Plus(hop.Offset)
		if hop.Kind == Pointer {
			record = *mem.At[mem.Address](record)
		}
		if record.IsNil() || hop.absent != nil && hop.absent(record) {
			return record, false
		}
	}
	return record.Plus(c.Offset), true
}

// Reacher returns a function, for one goroutine, that makes every hop present and returns the column's address.
func (c *Column) Reacher() func(record mem.Address) mem.Address {
	makers := lo.Map(c.Hops, func(hop Hop, _ int) func() mem.Address { return mem.Maker(cmp.Or(hop.Elem, hop.Type).Go) })
	return func(record mem.Address) mem.Address {
		for i, hop := range c.Hops {
			record = record.Plus(hop.Offset)
			switch hop.Kind {
			case Maybe:
				hop.SetPresent(record)
			case Pointer:
				pointer := mem.At[mem.Address](record)
				if pointer.IsNil() {
					*pointer = makers[i]()
				}
				record = *pointer
			}
		}
		return record.Plus(c.Offset)
	}
}

// Columns returns a type as a flat row. A nested struct's columns are called Outer.Inner,
// and a type that is no struct is one column, "value". Lists and maps stay whole.
func (t *Type) Columns(reading bool) ([]Column, error) {
	w := walker{reading: reading, format: t.format, flat: true}
	root := Column{Field: Field{Type: t, Path: t.Go.String()}}
	if t.isPair {
		root.Path = ""
	}
	if t.Kind == Struct && len(t.Fields) > 0 && t.Writes != Struct && t.format != Lines {
		w.addFields(root) // A table's row is its fields, whatever text it has.
	} else {
		w.add(root)
	}
	if len(w.columns) == 1 && !w.columns[0].Blank {
		w.columns[0].Name = cmp.Or(w.columns[0].Name, "value")
	}
	return w.finish(t.omitted)
}

// Members returns the fields of a struct, with those of an embedded struct in its place. Their paths go on from path.
func (t *Type) Members(path string, reading bool) ([]Column, error) {
	return t.walk(path, reading, false)
}

func (t *Type) walk(path string, reading, flat bool) ([]Column, error) {
	w := walker{reading: reading, format: t.format, flat: flat}
	w.addFields(Column{Field: Field{Type: t, Path: path}})
	return w.finish(t.omitted)
}

type walker struct {
	format        Format
	reading, flat bool
	// open are the types being taken apart. One that is met again stays whole.
	open    []*Type
	columns []Column
	err     error
}

func (w *walker) add(c Column) {
	t, stored := c.Type, c.Stored(w.reading)
	if t.Err != nil {
		w.err = cmp.Or(w.err, fmt.Errorf("the field %s: %w", c.Path, t.Err))
	}
	whole := c.Blank || slices.ContainsFunc(w.open, func(outer *Type) bool { return outer.Go == t.Go }) || !w.flat && !w.lends(c)
	if !whole && (stored == Pointer || w.flat && t.absent != nil) {
		c.Hops, c.Offset, c.Nulls = append(slices.Clip(c.Hops), Hop{t, c.Offset}), 0, c.Nulls+1
	}
	w.open = append(w.open, t)
	switch {
	case w.format == Lines && t.Size == 0:
	case !whole && (stored == Pointer || stored == Maybe):
		c.Type = t.Elem
		w.add(c)
	case !whole && stored == Struct && (len(t.Fields) > 0 || w.format == Lines || c.Embedded):
		w.addFields(c)
	default:
		w.columns = append(w.columns, c)
	}
	w.open = w.open[:len(w.open)-1]
}

// lends reports whether a member's fields are members in its place. In Parquet,
// an embedded pointer stays a group, which can be null as a whole.
func (w *walker) lends(c Column) bool {
	t := c.Type
	if t.Kind == Pointer && w.format != Parquet {
		t = t.Elem
	}
	return c.Embedded && t.Stored(w.reading) == Struct
}

func (w *walker) addFields(outer Column) {
	for _, f := range outer.Fields {
		c := Column{Field: f, Hops: outer.Hops, depth: outer.depth}
		c.Offset, c.Path, c.prefix = outer.Offset+f.Offset, strings.TrimPrefix(outer.Path+"."+f.Path, "."), outer.Name+"."
		if outer.Embedded || outer.Name == "" {
			c.prefix = outer.prefix
		}
		c.Name, c.OmitEmpty, c.OmitZero = c.prefix+f.Name, f.OmitEmpty || outer.OmitEmpty, f.OmitZero || outer.OmitZero
		if outer.Embedded {
			c.depth++
		}
		if w.format == Lines && outer.WrapsOneField() {
			c.Name, c.Embedded = outer.Name, false
		}
		w.add(c)
	}
}

// WrapsOneField reports whether text shows a struct as its only field, as it does a Desc and a type with the method Absent.
func (t *Type) WrapsOneField() bool {
	return len(t.Fields) == 1 && (t.Fields[0].descending || t.absent != nil)
}

// finish lets a field hide one of the same name in an embedded struct, as Go does.
// Of two at one depth, one that its tag names wins.
func (w *walker) finish(omitted []string) (kept []Column, _ error) {
	if w.err != nil || w.format == Lines {
		return w.columns, w.err
	}
	rank := func(c Column) int { return 2*c.depth + lo.Ternary(c.tagged || c.depth == 0, 0, 1) }
	byName := lo.GroupBy(w.columns, func(c Column) string { return c.Name })
	for _, c := range w.columns {
		rivals := lo.Filter(byName[c.Name], func(rival Column, _ int) bool { return !c.Blank && rival.Path != c.Path && rank(rival) <= rank(c) })
		switch {
		case slices.Contains(omitted, c.Name):
		case len(rivals) == 0:
			kept = append(kept, c)
		case !slices.ContainsFunc(rivals, func(rival Column) bool { return rank(rival) < rank(c) }):
			return nil, fmt.Errorf("the fields %s and %s are both the column %q", c.Path, rivals[0].Path, c.Name)
		}
	}
	return kept, nil
}
