package parquet

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/thence/thence/internal/schema/decimal"
)

// maxNesting is the deepest that a schema may nest. A list or a map takes two levels.
const maxNesting = 100

// A column is a node of a file's schema. The several ways in which writers
// have laid out lists and maps are all brought to one.
type column struct {
	name, path string
	meaning    meaning
	typeName   string // for messages
	optional   bool
	// defined is the definition level from which the column is not null.
	defined byte

	// A struct has children. A list or a map has an element, which is present
	// from the definition level filled, and repeats at the level repeats.
	children        []*column
	element         *column
	filled, repeats byte

	// A leaf has the rest.
	index    int
	physical format.Type
	width    int // in bytes, of a value of fixed size
	unsigned bool
	// text marks a binary column that is declared to hold text.
	text  bool
	scale int
	unit  time.Duration
	// local marks a timestamp with no zone.
	local bool
	// noted marks a plain integer that the file's metadata gives a meaning and a unit.
	noted bool
	// unitLost marks a plain integer of which damaged metadata might have said so.
	unitLost bool
	calendar calendar
}

// A meaning is what a column's values stand for.
type meaning int

const (
	unreadable meaning = iota
	alwaysNull
	booleans
	integers
	floats
	decimals
	binaries
	uuids
	timestamps // dates too, whose unit is a day
	julianTimestamps
	timesOfDay // durations too
	structs
	lists
	maps
)

// eachLeaf visits the leaves at or below c.
func (c *column) eachLeaf(visit func(*column)) {
	for _, child := range c.children {
		child.eachLeaf(visit)
	}
	if c.element != nil {
		c.element.eachLeaf(visit)
	} else if c.meaning != structs {
		visit(c)
	}
}

// A schemaParser turns the footer's flat list of elements into a tree.
type schemaParser struct {
	rest   []format.SchemaElement
	leaves int
}

// element is a node of the schema as it is stored.
type element struct {
	*format.SchemaElement
	path             string
	children         []*element
	index            int
	defined, repeats byte
}

func parseSchema(schema []format.SchemaElement) (*column, error) {
	root, err := (&schemaParser{rest: schema}).next(nil, 0)
	if err != nil {
		return nil, err
	}
	return root.asStruct(), nil
}

func (p *schemaParser) next(parent *element, depth int) (*element, error) {
	if len(p.rest) == 0 {
		return nil, damaged(errors.New("the schema ends too soon"))
	}
	if depth > maxNesting {
		return nil, fmt.Errorf("the schema nests more than %d levels deep", maxNesting)
	}
	e := &element{SchemaElement: &p.rest[0], index: p.leaves}
	p.rest = p.rest[1:]
	if parent != nil {
		e.path, e.defined, e.repeats = strings.TrimPrefix(parent.path+"."+e.Name, "."), parent.defined, parent.repeats
		if e.is(format.Optional) || e.is(format.Repeated) {
			e.defined++
		}
		if e.is(format.Repeated) {
			e.repeats++
		}
	}
	if isLeaf(*e.SchemaElement) {
		p.leaves++
		return e, nil
	}
	for range e.NumChildren.V {
		child, err := p.next(e, depth+1)
		if err != nil {
			return nil, err
		}
		e.children = append(e.children, child)
	}
	return e, nil
}

// isLeaf allows for the writers that give a group a type.
func isLeaf(e format.SchemaElement) bool { return e.Type.Valid && e.NumChildren.V == 0 }

func (e *element) is(repetition format.FieldRepetitionType) bool {
	return e.RepetitionType.Valid && e.RepetitionType.V == repetition
}

// asField treats a repeated element that no list wraps as a list itself.
func (e *element) asField() *column {
	if e.is(format.Repeated) {
		return &column{name: e.Name, path: e.path, meaning: lists, typeName: "a list", element: e.asValue(), filled: e.defined, repeats: e.repeats}
	}
	c := e.asValue()
	c.optional = e.is(format.Optional)
	return c
}

func (e *element) asValue() *column {
	c := &column{name: e.Name, path: e.path, defined: e.defined}
	logical := e.logicalType()
	if isLeaf(*e.SchemaElement) {
		c.describeLeaf(e, logical)
		return c
	}
	if logical == nil {
		return e.asStruct()
	}
	c.typeName = fmt.Sprintf("a group marked %v", logical)
	if len(e.children) != 1 || !e.children[0].is(format.Repeated) {
		return c
	}
	repeated := e.children[0]
	c.filled, c.repeats = repeated.defined, repeated.repeats
	switch logical.(type) {
	case *format.ListType:
		c.meaning, c.typeName, c.element = lists, "a list", e.listElement(repeated)
	case *format.MapType:
		c.meaning, c.typeName, c.element = maps, "a map", repeated.asStruct()
		for i, child := range c.element.children[:min(2, len(c.element.children))] {
			child.name = [...]string{"key", "value"}[i]
		}
	}
	return c
}

func (e *element) asStruct() *column {
	c := &column{name: e.Name, path: e.path, defined: e.defined, meaning: structs, typeName: "a struct"}
	for _, child := range e.children {
		c.children = append(c.children, child.asField())
	}
	return c
}

// listElement follows the format's rules for the older lists of two levels.
func (e *element) listElement(repeated *element) *column {
	if len(repeated.children) != 1 || repeated.children[0].is(format.Repeated) ||
		repeated.Name == "array" || repeated.Name == e.Name+"_tuple" {
		return repeated.asValue()
	}
	return repeated.children[0].asField()
}

// logicalType returns the element's annotation, in either its present or its older form.
func (e *element) logicalType() format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch converted := e.ConvertedType.V; converted {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.Bson:
		return &format.BsonType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Int8), IsSigned: true}
	}
	return nil
}

var plainMeanings = map[format.Type]struct {
	meaning meaning
	width   int
}{
	format.Boolean: {booleans, 1}, format.Int32: {integers, 4}, format.Int64: {integers, 8}, format.Int96: {julianTimestamps, 12},
	format.Float: {floats, 4}, format.Double: {floats, 8}, format.ByteArray: {binaries, 0}, format.FixedLenByteArray: {binaries, 0},
}

// describeLeaf leaves a column unreadable unless its annotation is known and suits its physical type.
func (c *column) describeLeaf(e *element, logical format.LogicalTypeValue) {
	plain := plainMeanings[e.Type.V]
	c.index, c.physical, c.width, c.repeats, c.typeName = e.index, e.Type.V, plain.width, e.repeats, e.Type.V.String()
	if c.physical == format.FixedLenByteArray {
		c.width = int(e.TypeLength.V)
	}
	if logical != nil {
		c.typeName = fmt.Sprint(logical)
	}
	means := func(m meaning, suits bool) {
		if suits {
			c.meaning = m
		}
	}
	switch logical := logical.(type) {
	case nil:
		means(plain.meaning, !e.ConvertedType.Valid)
		if e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval {
			c.typeName = "INTERVAL"
		}
	case *format.NullType:
		c.meaning = alwaysNull
	case *format.StringType, *format.EnumType, *format.JsonType:
		c.text = true
		means(binaries, plain.meaning == binaries)
	case *format.BsonType, *format.GeometryType, *format.GeographyType:
		means(binaries, plain.meaning == binaries)
	case *format.UUIDType:
		means(uuids, c.physical == format.FixedLenByteArray && c.width == 16)
	case *format.Float16Type:
		means(floats, c.physical == format.FixedLenByteArray && c.width == 2)
	case *format.IntType:
		c.unsigned = !logical.IsSigned
		means(integers, plain.meaning == integers)
	case *format.DecimalType:
		c.scale = int(logical.Scale)
		means(decimals, (plain.meaning == integers || plain.meaning == binaries) && 0 <= c.scale && c.scale <= decimal.MaxScale)
	case *format.DateType:
		c.unit = day
		means(timestamps, c.physical == format.Int32)
	case *format.TimestampType:
		c.unit, c.local = unitOf(logical.Unit), !logical.IsAdjustedToUTC
		means(timestamps, c.physical == format.Int64 && c.unit > 0)
	case *format.TimeType:
		c.unit = unitOf(logical.Unit)
		means(timesOfDay, plain.meaning == integers && c.unit > 0)
	}
}

func unitOf(unit format.TimeUnit) time.Duration {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.Millisecond
	case *format.MicroSeconds:
		return time.Microsecond
	case *format.NanoSeconds:
		return time.Nanosecond
	}
	return 0
}
