package hive

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A Column is what one folder says of all the records under it.
type Column struct {
	// Name and Text are unescaped. A null has no Text.
	Name, Text string
	Null       bool
	folder     string
	// foreign says that the file under it is another tool's.
	foreign bool
}

// Columns are those of the folders round a file, outermost first.
type Columns []Column

// Parse reads folders such as "year=2026/city=New%20York".
func Parse(partition string) (columns Columns) {
	for folder := range strings.SplitSeq(partition, "/") {
		name, value, _ := strings.Cut(folder, "=")
		if null := value == nullPartition; name != "" {
			columns = append(columns, Column{Name: unescape(name), Text: lo.Ternary(null, "", unescape(value)), Null: null, folder: folder})
		}
	}
	return columns
}

var ownPart = regexp.MustCompile(`(^|[/\\])part-(seq\d+-\w+-)?[mr]-\d+(\.[\w.]+)?$`)

// Around is Parse for the folders round a file.
func Around(file, partition string) Columns {
	columns := Parse(partition)
	for i := range columns {
		columns[i].foreign = !ownPart.MatchString(file)
	}
	return columns
}

// Find returns the column whose name is closest to a field's. Of two, the inner one is the dataset's.
func (cs Columns) Find(name string) (closest Column, found bool) {
	least := 0
	for _, c := range cs {
		if distance := schema.Distance(name, c.Name); distance > 0 && (least == 0 || distance <= least) {
			closest, least = c, distance
		}
	}
	return closest, least > 0
}

// Beside returns the columns that match none of a record's own names, each once.
func (cs Columns) Beside(names []string) (others Columns) {
	for _, c := range cs {
		if found, _ := cs.Find(c.Name); found == c && !slices.Contains(others, c) && !Among(c.Name, names) {
			others = append(others, c)
		}
	}
	return others
}

// Among reports whether a column's name matches one of some names.
func Among(column string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return schema.Distance(name, column) > 0 })
}

// A Fill gives a record's field the value of a folder. It is for one goroutine, and a null leaves the field as it is.
// Records share nothing that can be changed, provided that the hops on the way to the field are null.
type Fill func(record mem.Address)

// Fill returns an error if the field cannot hold the value.
func (c Column) Fill(field schema.Column) (Fill, error) {
	load, err := c.loader(field.Type, field.Nulls > 0 || field.Omissible())
	offset := field.Offset
	switch {
	case err != nil:
		return nil, fmt.Errorf("the folder %s does not fit %s: %w", schema.Excerpt(c.folder), strings.TrimSpace(field.Path+" ("+field.Go.String()+")"), err)
	case load == nil:
		return func(mem.Address) {}, nil
	case field.Hops == nil:
		return func(record mem.Address) { load(record.Plus(offset)) }, nil
	}
	reach := field.Reacher()
	return func(record mem.Address) { load(reach(record)) }, nil
}

// As returns the value as a new variable of a type. Errors call that what.
func (c Column) As(t *schema.Type, what string) (mem.Address, error) {
	value := mem.New(t.Go)
	fill, err := c.Fill(schema.Column{Field: schema.Field{Type: t, Path: what}})
	if err == nil {
		fill(value)
	}
	return value, err
}

// loader returns nil for a null that leaves a zero.
func (c Column) loader(t *schema.Type, nullable bool) (func(to mem.Address), error) {
	switch t.Reads {
	case schema.Pointer, schema.Maybe:
		load, err := c.loader(t.Elem, true)
		if load == nil {
			return nil, err
		}
		return within(t, load), nil
	case schema.Custom:
		t = schema.Of(t.Go, schema.CSV) // JSON's methods say nothing of a folder's name.
	}
	if !t.Reads.IsScalar() && t.Go != reflect.TypeFor[any]() {
		return nil, errors.New("a folder holds one string, number, bool or time, or a type with UnmarshalText")
	}
	value := mem.New(t.Go)
	nullable = nullable || t.IsNull(value)
	err := c.parse(t, value)
	null := c.Null || err != nil && c.standsForNull()
	switch {
	case null && nullable:
		return nil, nil
	case null && err != nil:
		return nil, errors.New("it is null, which takes a pointer")
	case err != nil:
		return nil, fmt.Errorf("%s %w", schema.Excerpt(c.Text), err)
	}
	switch t.Kind {
	case schema.String:
		text := *mem.At[string](value)
		return func(to mem.Address) { *mem.At[string](to) = text }, nil
	case schema.Time:
		at := *mem.At[time.Time](value)
		return func(to mem.Address) { *mem.At[time.Time](to) = at }, nil
	case schema.Bool, schema.Int, schema.Uint, schema.Float, schema.Duration:
		size, bits := t.Size, value.Unsigned(t.Size)
		return func(to mem.Address) { to.SetBits(size, bits) }, nil
	}
	return func(to mem.Address) { _ = c.parse(t, to) }, nil // It has passed once.
}

// standsForNull is for a text that is no value of its type. Older versions of DuckDB write NULL.
func (c Column) standsForNull() bool { return c.Text == "" || c.Text == "NULL" }

// within loads the value of a pointer or a Maybe.
func within(t *schema.Type, load func(mem.Address)) func(mem.Address) {
	if t.Kind == schema.Maybe {
		return func(to mem.Address) {
			load(to)
			t.SetPresent(to)
		}
	}
	targets := mem.Maker(t.Elem.Go)
	return func(to mem.Address) {
		target := targets()
		load(target)
		*mem.At[mem.Address](to) = target
	}
}

// parse takes the spellings of Thence, Spark, DuckDB, pyarrow and Polars.
func (c Column) parse(t *schema.Type, to mem.Address) error {
	parser := schema.Parser{Notation: schema.Plain}
	switch {
	case t.Reads != schema.Bytes && !utf8.ValidString(c.Text):
		return errors.New("is not UTF-8, so use []byte")
	case t.Reads == schema.Opaque:
		*mem.At[any](to) = c.Text
		return nil
	case t.Layout != "":
		iso := *t // The layout is that of the files, and perhaps of the folders.
		iso.Layout = ""
		if parser.Parse(&iso, to, c.Text) == nil {
			return nil
		}
	case t.Reads == schema.Duration:
		return c.parseDuration(t, to)
	}
	return parser.Parse(t, to, c.Text)
}

// parseDuration takes a time of day, or a count. Thence's is of nanoseconds, and only a field's tag can tell another tool's unit.
func (c Column) parseDuration(t *schema.Type, to mem.Address) error {
	duration, parser := mem.At[time.Duration](to), schema.Parser{Notation: schema.Plain}
	if clock, err := time.Parse(time.TimeOnly, c.Text); err == nil {
		*duration = clock.Sub(clock.Truncate(24 * time.Hour))
		return nil
	}
	switch err := parser.Parse(t, to, c.Text); {
	case err != nil || !c.foreign:
		return err
	case t.Unit == 0:
		return errors.New("counts a unit that only the file's writer knows, so use an int64")
	case *duration*t.Unit/t.Unit != *duration:
		return errors.New("is more than 292 years")
	}
	*duration *= t.Unit
	return nil
}
