package parquet

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/delimited"
	"github.com/thence/thence/internal/mem/slab"
)

// A loader moves a column's next value to an address that holds a zero.
type loader func(address)

// An assembler builds rows of a Go type from the columns of one file.
type assembler struct {
	load    loader
	cursors []*cursor
	limit   rowLimit
	allowed int64 // a size that limit has passed
	copies  slab.Slab

	// size and bad are of the row being built.
	size int64
	bad  *badValue
}

// A badValue is one that its field cannot hold exactly.
type badValue struct {
	// text is column=value.
	text  string
	cause error
}

// newAssembler returns an error if a column is missing, or no value of it could fit its field.
func newAssembler(row *shape, root *column, limit rowLimit) (a *assembler, err error) {
	a = &assembler{limit: limit}
	a.load, err = a.bind(row, root)
	return a, err
}

// reject marks the row as bad. Loading goes on, to keep the columns in step.
func (a *assembler) reject(s *shape, c *column, value, reason string) {
	if a.bad == nil {
		a.bad = &badValue{
			text:  c.path + "=" + value,
			cause: fmt.Errorf("the column %q holds %.80s, which does not fit the field %s (%v): %s", c.path, value, s.path, s.goType, reason),
		}
	}
}

// charge counts bytes that the row takes beyond its struct.
func (a *assembler) charge(n int) {
	a.size += int64(n)
	if a.size > a.allowed {
		if err := a.limit(a.size); err != nil {
			panic(refusal{err})
		}
		a.allowed = a.size
	}
}

func mismatch(s *shape, c *column, advice string) error {
	return fmt.Errorf("the column %q is %s, which cannot be read into the field %s (%v): %s", c.path, c.typeName, s.path, s.goType, advice)
}

func (a *assembler) bind(s *shape, c *column) (loader, error) {
	before := len(a.cursors)
	load, err := a.bindPresent(s, c)
	if err != nil || !c.optional {
		return load, err
	}
	cursors := a.cursors[before:]
	first, nullable := cursors[0], s.nullable()
	return func(to address) {
		if first.definition() >= c.defined {
			load(to)
			return
		}
		for _, cursor := range cursors {
			cursor.skip(c.defined)
		}
		if !nullable {
			a.reject(s, c, "null", "make the field a pointer")
		}
	}, nil
}

// bindPresent returns the loader for values that are not null.
func (a *assembler) bindPresent(s *shape, c *column) (loader, error) {
	switch {
	case s.kind == pointerKind:
		return a.bindPointer(s, c)
	case s.kind == maybeKind:
		load, err := a.bindPresent(s.element, c)
		return func(to address) {
			load(to)
			*at[bool](to.plus(s.flag)) = true
		}, err
	case c.meaning == structs && s.kind == structKind:
		return a.bindStruct(s, c)
	case (c.meaning == lists || c.meaning == maps) && s.kind == sliceKind:
		return a.bindList(s, c)
	case c.meaning == maps && s.kind == mapKind:
		return a.bindMap(s, c)
	}
	cursor := &cursor{column: c}
	a.cursors = append(a.cursors, cursor)
	if load := a.bindLeaf(s, cursor); load != nil {
		return load, nil
	}
	return nil, mismatch(s, c, advice[c.meaning])
}

var advice = map[meaning]string{
	unreadable:       "no Go type reads it, so leave the field out",
	booleans:         "use bool",
	integers:         "use an integer or a float; a time or a duration needs its unit in the tag: millis, micros or nanos",
	floats:           "use float64",
	decimals:         "use string, float64, or an integer tagged decimal(precision,scale)",
	binaries:         "use string or []byte",
	uuids:            "use [16]byte or string",
	timestamps:       "use time.Time",
	julianTimestamps: "use time.Time",
	timesOfDay:       "use time.Duration",
	structs:          "use a struct",
	lists:            "use a slice, of anything but bytes",
	maps:             "use a map, or a slice of structs with the fields Key and Value",
}

func (a *assembler) bindPointer(s *shape, c *column) (loader, error) {
	load, err := a.bindPresent(s.element, c)
	targets := newArena(s.element.goType)
	return func(to address) {
		a.charge(int(targets.size))
		load(targets.add())
		*at[address](to) = targets.cut().first
	}, err
}

func (a *assembler) bindStruct(s *shape, c *column) (loader, error) {
	type member struct {
		load   loader
		offset uintptr
	}
	members := make([]member, len(s.fields))
	for i, f := range s.fields {
		child, err := c.child(f)
		if err != nil {
			return nil, err
		}
		members[i].offset = f.offset
		members[i].load, err = a.bind(f.shape, child)
		if err != nil {
			return nil, err
		}
	}
	return func(to address) {
		for _, m := range members {
			m.load(to.plus(m.offset))
		}
	}, nil
}

// child finds a field's column, by the rule that matches a CSV header.
func (c *column) child(f field) (*column, error) {
	i, err := delimited.MatchOne(f.name, lo.Map(c.children, func(child *column, _ int) string { return child.name }))
	within := lo.Ternary(c.path == "", "", fmt.Sprintf(" in %q", c.path))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w%s, or tag the field %s with its exact name", err, within, f.path)
	case i < 0:
		return nil, fmt.Errorf("no column %q%s for the field %s; the columns found are %s", f.name, within, f.path, quoteNames(c.children))
	}
	return c.children[i], nil
}

func quoteNames(columns []*column) string {
	return strings.Join(lo.Map(columns, func(c *column, _ int) string { return strconv.Quote(c.name) }), ", ")
}

func (a *assembler) bindList(s *shape, c *column) (loader, error) {
	before := len(a.cursors)
	load, err := a.bind(s.element, c.element)
	if err != nil {
		return nil, err
	}
	cursors, elements := a.cursors[before:], newArena(s.element.goType)
	first := cursors[0]
	return func(to address) {
		more := first.definition() >= c.filled
		if !more {
			for _, cursor := range cursors {
				cursor.skip(c.filled)
			}
		}
		for more {
			a.charge(int(elements.size))
			load(elements.add())
			more = first.repetition() == c.repeats
			for _, cursor := range cursors[1:] {
				if (cursor.repetition() == c.repeats) != more {
					cursor.fail(errUneven)
				}
			}
		}
		*at[sliceHeader](to) = elements.cut()
	}, nil
}

// bindMap reflects on each entry, for there is no other way into a map of any type.
func (a *assembler) bindMap(s *shape, c *column) (loader, error) {
	load, err := a.bindList(s, c)
	entryType := s.element.goType
	var entries sliceHeader
	return func(to address) {
		load(addressOf(&entries))
		result := reflect.MakeMapWithSize(s.goType, entries.length)
		for i := range entries.length {
			entry := entries.first.plus(uintptr(i) * entryType.Size()).value(entryType)
			result.SetMapIndex(entry.Field(0), entry.Field(1))
			if result.Len() <= i {
				a.reject(s, c, fmt.Sprintf("the key %#v twice", entry.Field(0)), "use a slice of structs with the fields Key and Value")
				break
			}
		}
		to.value(s.goType).Set(result)
	}, err
}
