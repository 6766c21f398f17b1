package parquet

import (
	"fmt"
	"reflect"

	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/hive"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A loader moves a column's next value to an address that holds a zero.
type loader func(mem.Address)

// An assembler builds rows of a Go type from the columns of one file.
type assembler struct {
	members members
	cursors []*cursor
	// flat are the cursors that fill their fields a batch at a time, and unflat the members that do not.
	flat   []*cursor
	unflat members
	// fills are for the fields that the file leaves to its folders.
	fills   []hive.Fill
	widened []int64
	arenas  mem.Arenas
	limit   rowLimit
	allowed int64 // a size that limit has passed
	parser  schema.Parser
	// rawStrings is set for a file that holds a string type's string where it would now have its text.
	rawStrings bool
	// notes are for the census of the fields that a file may lack.
	notes []string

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
func newAssembler(row *schema.Type, f *file) (a *assembler, err error) {
	a = &assembler{limit: f.limit, parser: schema.Parser{Notation: schema.Plain}, rawStrings: f.rawStrings}
	a.members, err = a.bindMembers(rowShape(row), f.root, f.folders)
	for _, m := range a.members {
		if lo.EveryBy(m.cursors, func(c *cursor) bool { return c.field != nil }) {
			a.flat = append(a.flat, m.cursors...)
		} else {
			a.unflat = append(a.unflat, m)
		}
	}
	return a, err
}

// A member is a field of a struct, and the columns at or below it.
type member struct {
	load    loader
	offset  uintptr
	cursors []*cursor
}

type members []member

func (ms members) load(to mem.Address) {
	for i := range ms {
		ms[i].load(to.Plus(ms[i].offset))
	}
}

// reject marks the row as bad. Loading goes on, to keep the columns in step.
func (a *assembler) reject(s shape, c *column, value, reason string) {
	if a.bad == nil {
		a.bad = &badValue{
			text:  c.path + "=" + value,
			cause: fmt.Errorf("the column %q holds %.80s, which does not fit the field %s (%v): %s", c.path, value, s.path, s.Go, reason),
		}
	}
}

// charge counts bytes that the row takes beyond its struct.
func (a *assembler) charge(n int) {
	a.size += int64(n)
	a.arenas.Made += int64(n)
	if a.size > a.allowed {
		if err := a.limit(a.size); err != nil {
			panic(refusal{err})
		}
		a.allowed = a.size
	}
}

func mismatch(s shape, c *column, advice string) error {
	return fmt.Errorf("the column %q is %s, which cannot be read into the field %s (%v): %s", c.path, c.typeName, s.path, s.Go, advice)
}

func (a *assembler) bind(s shape, c *column) (loader, error) {
	before := len(a.cursors)
	load, err := a.bindPresent(s, c)
	if err != nil || !c.optional {
		return load, err
	}
	cursors := a.cursors[before:]
	first, hasNil := cursors[0], s.HasNil()
	return func(to mem.Address) {
		if first.definition() >= c.defined {
			load(to)
			return
		}
		for _, cursor := range cursors {
			cursor.skip(c.defined)
		}
		if !hasNil && !s.IsNull(to) {
			a.reject(s, c, "null", "make the field a pointer")
		}
	}, nil
}

// bindPresent returns the loader for values that are not null.
func (a *assembler) bindPresent(s shape, c *column) (loader, error) {
	if s.Kind == schema.Pointer || s.Kind == schema.Maybe || c.element != nil {
		defer a.hold(s, c, len(a.cursors))
	}
	switch {
	case s.Err != nil:
		return nil, fmt.Errorf("the field %s: %w", s.path, s.Err)
	case s.Kind == schema.Pointer:
		return a.bindPointer(s, c)
	case s.Kind == schema.Maybe:
		load, err := a.bindPresent(s.element(), c)
		return func(to mem.Address) {
			load(to)
			s.SetPresent(to)
		}, err
	case c.meaning == structs && s.Kind == schema.Struct && len(s.Fields) > 0:
		members, err := a.bindMembers(s, c, nil)
		return members.load, err
	case (c.meaning == lists || c.meaning == maps) && s.Kind == schema.List:
		return a.bindList(s, c)
	case c.meaning == maps && s.Kind == schema.Map:
		return a.bindMap(s, c)
	}
	cursor := &cursor{column: c}
	a.cursors = append(a.cursors, cursor)
	if load := a.bindLeaf(s, cursor); load != nil {
		cursor.field = a.flatField(s, cursor, a.readsAs(s, c), load)
		return load, nil
	}
	return nil, mismatch(s, c, advice[c.meaning])
}

// hold notes that the cursors from first on lie in s. Only a scalar in one pointer or Maybe stays flat.
func (a *assembler) hold(s shape, c *column, first int) {
	for _, cursor := range a.cursors[first:] {
		if f := cursor.field; f != nil && f.holder == 0 && c.meaning < structs {
			f.holder = s.Kind
		} else {
			cursor.field = nil
		}
	}
}

var advice = map[meaning]string{
	unreadable:       "no Go type reads it, so leave the field out",
	booleans:         "use bool",
	integers:         "use an integer or a float; a time or a duration needs its unit in the tag: millis, micros or nanos",
	floats:           "use float64",
	decimals:         "use writable.Decimal, string, float64, or an integer tagged decimal(precision,scale)",
	binaries:         "use string or []byte, or a type with UnmarshalText",
	uuids:            "use [16]byte or string",
	timestamps:       "use time.Time",
	julianTimestamps: "use time.Time",
	timesOfDay:       "use time.Duration",
	structs:          "use a struct",
	lists:            "use a slice, of anything but bytes",
	maps:             "use a map, or a slice of structs with the fields Key and Value",
}

func (a *assembler) bindPointer(s shape, c *column) (loader, error) {
	load, err := a.bindPresent(s.element(), c)
	targets := a.arenas.New(s.Elem.Go)
	return func(to mem.Address) {
		a.charge(int(max(s.Elem.Size, 1)))
		target := targets.New()
		*mem.At[mem.Address](to) = target
		load(target)
	}, err
}

// bindMembers is given folders only for the row itself.
func (a *assembler) bindMembers(s shape, c *column, folders hive.Columns) (members, error) {
	fields, err := s.Members(s.path, true)
	if err != nil {
		return nil, err
	}
	names := lo.Map(c.children, func(child *column, _ int) string { return child.name })
	const fewFields = 8 // which are found sooner than a wide file is indexed
	match := func(name string) (int, error) { return schema.MatchOne(name, names) }
	if len(fields) > fewFields {
		match = schema.NewIndex(names).MatchOne
	}
	within := lo.Ternary(c.path == "", "", fmt.Sprintf(" in %q", c.path))
	note := func(fact string) { a.notes = append(a.notes, fact) }
	var bound members
	var lacking error
	for _, f := range fields {
		m, before := member{offset: f.Offset}, len(a.cursors)
		found, err := match(f.Name)
		folder, inFolder := folders.Find(f.Name)
		if f.HasNil() && !f.Omissible() {
			format.NoteField(note, s.path, f.Name, found >= 0 || inFolder)
		}
		switch {
		case err != nil:
			err = fmt.Errorf("%w%s, or tag the field %s with its exact name", err, within, f.Path)
		case found >= 0:
			m.load, err = a.bind(shapeOf(f), c.children[found])
		case inFolder:
			fill, err := folder.Fill(f)
			if err != nil {
				return nil, err
			}
			a.fills = append(a.fills, fill)
			continue
		case f.Embedded && f.Kind == schema.Struct && len(f.Fields) > 0:
			// An embedded type with a text form may be stored as its fields.
			var inner members
			inner, err = a.bindMembers(shapeOf(f), c, nil)
			m.load = inner.load
		default:
			optional := f.HasNil() || f.Omissible()
			if lacking == nil || !optional {
				lacking = fmt.Errorf("no column %q%s for the field %s; the columns found are %s", f.Name, within, f.Path, schema.Names(names))
			}
			if optional {
				continue
			}
			err = lacking
		}
		if err != nil {
			return nil, err
		}
		m.cursors = a.cursors[before:]
		for _, cursor := range m.cursors {
			if cursor.field != nil {
				cursor.field.offset += m.offset
			}
		}
		bound = append(bound, m)
	}
	if bound == nil && (folders == nil || a.fills == nil) {
		return nil, lacking // With no column, nothing would show where the struct is null, or how many there are.
	}
	if lacking != nil {
		format.NoteNames(note, s.path, names)
	}
	return bound, nil
}

func (a *assembler) bindList(s shape, c *column) (loader, error) {
	before := len(a.cursors)
	load, err := a.bind(s.element(), c.element)
	if err != nil {
		return nil, err
	}
	cursors, elements := a.cursors[before:], a.arenas.New(s.element().Go)
	first, size := cursors[0], int(max(s.element().Size, 1))
	return func(to mem.Address) {
		more := first.definition() >= c.filled
		if !more {
			for _, cursor := range cursors {
				cursor.skip(c.filled)
			}
		}
		for more {
			a.charge(size)
			load(elements.Add())
			more = first.repetition() == c.repeats
			for _, cursor := range cursors[1:] {
				if (cursor.repetition() == c.repeats) != more {
					cursor.fail(errUneven)
				}
			}
		}
		*mem.At[mem.Slice](to) = elements.Cut()
	}, nil
}

// bindMap reflects on each entry, for there is no other way into a map of any type.
func (a *assembler) bindMap(s shape, c *column) (loader, error) {
	load, err := a.bindList(s, c)
	entryType := s.element().Go
	var entries mem.Slice
	return func(to mem.Address) {
		load(mem.AddressOf(&entries))
		result := reflect.MakeMapWithSize(s.Go, entries.Len)
		for i := range entries.Len {
			entry := entries.Data.Index(i, entryType.Size()).Value(entryType)
			result.SetMapIndex(entry.Field(0), entry.Field(1))
			if result.Len() <= i {
				a.reject(s, c, fmt.Sprintf("the key %#v twice", entry.Field(0)), "use a slice of structs with the fields Key and Value")
				break
			}
		}
		to.Value(s.Go).Set(result)
	}, err
}
