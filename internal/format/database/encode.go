package database

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// Columns are those of a type, worked out once for reading or for writing.
type Columns []schema.Column

// Bind returns the columns of a type, or says why it does not fit a table.
func Bind(t *schema.Type, reading bool) (Columns, error) {
	columns, err := t.Columns(reading)
	if err != nil {
		return nil, err
	}
	methods := lo.Ternary(reading, "sql.Scanner or encoding.TextUnmarshaler", "driver.Valuer or encoding.TextMarshaler")
	for _, c := range columns {
		switch kind := c.Stored(reading); {
		case kind == schema.Struct && len(c.Fields) == 0:
			return nil, fmt.Errorf(`%s has no exported fields to serve as columns; export them, implement %s, or tag it db:"-"`, c.Path, methods)
		case !kind.IsScalar() && kind != schema.Custom:
			return nil, fmt.Errorf(`%s is a %s, which does not fit in a column; implement %s, or tag it db:"-"`, c.Path, c.Go, methods)
		}
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("%s has no exported fields to serve as columns", t.Go)
	}
	return columns, nil
}

func (cs Columns) names() []string {
	return lo.Map(cs, func(c schema.Column, _ int) string { return c.Name })
}

// Encoder returns a function that appends the record at an address to a block.
func (cs Columns) Encoder(record mem.Address) func(block []byte) ([]byte, error) {
	encoders := lo.Map(cs, func(c schema.Column, _ int) cellEncoder { return encoderOf(c.Type) })
	return func(block []byte) (_ []byte, err error) {
		for i := range cs {
			value, present := cs[i].Locate(record)
			if !present {
				block = openCell(block, nullCell)
				continue
			}
			block, err = encoders[i](block, value)
			if err != nil {
				return block, fmt.Errorf("the field %s: %w", cs[i].Path, err)
			}
		}
		return block, nil
	}
}

type cellEncoder func(block []byte, from mem.Address) ([]byte, error)

var (
	cellKinds = map[schema.Kind]cellKind{
		schema.Bool: boolCell, schema.Int: intCell, schema.Uint: intCell, schema.Duration: intCell, schema.Float: floatCell,
		schema.Decimal: decimalCell, schema.Time: dateCell,
	}
	plainTime  = schema.Of(reflect.TypeFor[time.Time](), schema.DB)
	plainFloat = schema.Of(reflect.TypeFor[float64](), schema.DB)
)

func encoderOf(t *schema.Type) cellEncoder {
	switch {
	case t.Writes == schema.Custom:
		methods := mem.MethodsOf[driver.Valuer](t.Go)
		return func(block []byte, from mem.Address) ([]byte, error) {
			value, err := methods.On(from).Value()
			if err != nil {
				return block, err
			}
			if when, ok := value.(time.Time); ok {
				return appendTime(block, &when)
			}
			return appendValue(block, value)
		}
	case t.Writes == schema.Bytes:
		return func(block []byte, from mem.Address) ([]byte, error) {
			return appendValue(block, *mem.At[[]byte](from))
		}
	case t.Writes == schema.Time && !t.Date:
		when := new(time.Time)
		return func(block []byte, from mem.Address) ([]byte, error) {
			*when = *mem.At[time.Time](from)
			return appendTime(block, when)
		}
	}
	kind, hasNil := lo.ValueOr(cellKinds, t.Writes, textCell), t.HasNil()
	return func(block []byte, from mem.Address) ([]byte, error) {
		if hasNil && t.IsNull(from) {
			return openCell(block, nullCell), nil
		}
		return appendText(block, kind, t, from)
	}
}

// appendTime moves the time to UTC, so that a column without a zone holds the instant too.
func appendTime(block []byte, when *time.Time) ([]byte, error) {
	*when = when.UTC()
	return appendText(block, timeCell, plainTime, mem.AddressOf(when))
}

func appendText(block []byte, kind cellKind, t *schema.Type, from mem.Address) ([]byte, error) {
	longer, err := schema.Plain.Append(openCell(block, kind), t, from)
	if err != nil {
		return block, err
	}
	return closeCell(longer, len(block))
}
