package delimited

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/schema"
)

// A Binding is the columns of a type, worked out once for reading or for writing.
type Binding struct {
	typ reflect.Type
	// columns include the fields called _, which stand for a column by position.
	columns []schema.Column
	// folders are those of the file in hand, if they have a column for some field.
	folders hive.Columns
}

// in returns the binding for a file that lies in some folders.
func (b *Binding) in(folders hive.Columns) *Binding {
	within := &Binding{b.typ, b.columns, folders}
	return lo.Ternary(slices.ContainsFunc(b.columns, within.inFolder), within, b)
}

func (b *Binding) inFolder(c schema.Column) bool {
	_, found := b.folders.Find(c.Name)
	return found && !c.Blank
}

// Bind returns the columns of a type, or says why it does not fit a table.
func Bind(t *schema.Type, reading bool) (*Binding, error) {
	columns, err := t.Columns(reading)
	if err != nil {
		return nil, err
	}
	method := lo.Ternary(reading, "encoding.TextUnmarshaler", "encoding.TextMarshaler")
	for _, c := range named(columns) {
		switch kind := c.Stored(reading); {
		case kind == schema.Struct && len(c.Fields) == 0:
			return nil, fmt.Errorf(`%s has no exported fields to serve as columns; export them, implement %s, or tag it csv:"-"`, c.Path, method)
		case !kind.IsScalar():
			return nil, fmt.Errorf(`%s is a %s, which does not fit in a cell; implement %s, or tag it csv:"-"`, c.Path, c.Go, method)
		case reading && lo.CountBy(c.Hops[len(c.Hops)-c.Nulls:], schema.Hop.HasNil) > 1:
			return nil, fmt.Errorf("%s can be absent in two ways, and a cell in one; use a %s in one Maybe, or a pointer", c.Path, c.Go)
		case reading && !showsItsStructs(c, columns):
			return nil, fmt.Errorf("%s lies in a pointer or a Maybe of a struct whose cells can all be empty, so it can be written but not read; "+
				"use a struct whose fields are pointers", c.Path)
		}
	}
	if len(named(columns)) == 0 {
		return nil, fmt.Errorf("%s has no exported fields to serve as columns", t.Go)
	}
	return &Binding{t.Go, lo.Ternary(reading, columns, named(columns)), nil}, nil
}

// showsItsStructs reports whether each struct round a column that can be nil has a cell that is filled whenever it is not.
func showsItsStructs(c schema.Column, all []schema.Column) bool {
	for i, hop := range c.Hops[:len(c.Hops)-c.Nulls] {
		shown := slices.ContainsFunc(named(all), func(other schema.Column) bool {
			return !isText(other.Reads) && len(other.Hops) > i && slices.Equal(other.Hops[:i+1], c.Hops[:i+1]) &&
				other.Nulls == 0 && !slices.ContainsFunc(other.Hops[i+1:], schema.Hop.HasNil)
		})
		if hop.HasNil() && !shown {
			return false
		}
	}
	return true
}

// isText reports whether a cell's spaces matter to a kind, and an empty one is a value.
func isText(kind schema.Kind) bool {
	return kind == schema.String || kind == schema.Bytes || kind == schema.Text
}

// canBeMissing reports whether a column has a value, nil, for a missing cell.
func canBeMissing(c *schema.Column) bool { return c.Nulls > 0 || c.Writes == schema.Bytes }

func named(columns []schema.Column) []schema.Column {
	return lo.Reject(columns, func(c schema.Column, _ int) bool { return c.Blank })
}

// Names returns the names of the columns.
func (b *Binding) Names() []string {
	return lo.Map(named(b.columns), func(c schema.Column, _ int) string { return c.Name })
}

// Match finds each named column in a header, or gives -1 for one that the file may lack: one whose tag
// says so, one that a folder has and, if there are other files to have it, one that can be nil, alone or with its whole struct.
func (b *Binding) Match(header []string, otherFiles bool) ([]int, error) {
	fields := named(b.columns)
	columns, err := schema.Match(b.Names(), header)
	if err != nil {
		return nil, err
	}
	var needed []string
	lacksAll := slices.Max(columns) < 0 && b.folders == nil
	for i, f := range fields {
		if columns[i] >= 0 || b.inFolder(f) {
			continue
		}
		outer := slices.IndexFunc(f.Hops, schema.Hop.HasNil)
		sharesHop := func(other schema.Column, j int) bool {
			return columns[j] >= 0 && len(other.Hops) > outer && slices.Equal(other.Hops[:outer+1], f.Hops[:outer+1])
		}
		canBeNil := f.HasNil() || outer >= 0 && (f.Hops[len(f.Hops)-1].HasNil() && f.Nulls > 0 || len(lo.Filter(fields, sharesHop)) == 0)
		if !f.Omissible() && (!canBeNil || !otherFiles) || lacksAll {
			needed = append(needed, f.Name)
		}
	}
	return columns, schema.NoColumn(needed, header)
}

// census notes which columns a file has.
func (b *Binding) census(header []string, note func(string)) {
	columns, _ := schema.Match(b.Names(), header)
	for i, f := range named(b.columns) {
		if header != nil && !f.Omissible() && (f.Hops != nil || f.HasNil()) {
			format.NoteField(note, b.typ.String(), f.Name, columns[i] >= 0 || b.inFolder(f))
		}
	}
	if slices.Contains(columns, -1) {
		format.NoteNames(note, b.typ.String(), header)
	}
}

// keepsText reports whether a decoded value holds parts of the text that it was read from.
func (b *Binding) keepsText() bool {
	return slices.ContainsFunc(b.columns, func(c schema.Column) bool { return c.Reads == schema.String })
}
