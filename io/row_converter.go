package io

import (
	"reflect"
	"sync"

	"github.com/thence/thence/internal/format/delimited"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A rowConverter converts between rows and its variable.
// It keeps its last binding, which the next row is likely to share.
type rowConverter struct {
	pool               *sync.Pool
	typ                reflect.Type
	variable           mem.Address
	readable           *delimited.Binding
	decoder            *delimited.Decoder
	encoder            *delimited.Encoder
	decoding, encoding schema.Notation
	names, fields      []string
}

// rowConverters holds a pool of converters for each type.
var rowConverters sync.Map

func borrowConverter(t reflect.Type) *rowConverter {
	stored, ok := rowConverters.Load(t)
	if !ok {
		pool := new(sync.Pool)
		pool.New = func() any { return &rowConverter{pool: pool, typ: t, variable: mem.New(t)} }
		stored, _ = rowConverters.LoadOrStore(t, pool)
	}
	return stored.(*sync.Pool).Get().(*rowConverter)
}

func (c *rowConverter) giveBack() { c.pool.Put(c) }

func (c *rowConverter) fromRow(r Row, options []Option) error {
	notation, err := notationOf("Row.As", cellsToFields, options)
	if err != nil {
		return err
	}
	if c.decoder == nil || c.decoding != notation || !delimited.SameNames(c.names, r.row.Names) {
		if c.readable == nil {
			c.readable, err = delimited.Bind(schema.Of(c.typ, schema.CSV), true)
			if err != nil {
				return err
			}
		}
		c.decoder, err = c.readable.CellDecoder(r.row.Names, notation, c.variable)
		if err != nil {
			return err
		}
		c.names, c.decoding = r.row.Names, notation
	}
	// RowOf shares the variable, and may have left something in the fields that are no columns.
	c.variable.Value(c.typ).SetZero()
	return c.decoder.FromCells(r.row.Cells)
}

func (c *rowConverter) toRow(options []Option) (Row, error) {
	notation, err := notationOf("RowOf", fieldsToCells, options)
	if err != nil {
		return Row{}, err
	}
	if c.encoder == nil || c.encoding != notation {
		writable, err := delimited.Bind(schema.Of(c.typ, schema.CSV), false)
		if err != nil {
			return Row{}, err
		}
		c.encoder = writable.Encoder(delimited.Style{Dialect: csvDialect, Notation: notation}, c.variable)
		c.encoding, c.fields = notation, writable.Names()
	}
	cells, err := c.encoder.Cells()
	if err != nil {
		return Row{}, err
	}
	return Row{delimited.Row{Names: c.fields, Cells: cells}}, nil
}

func notationOf(kind string, uses use, given []Option) (schema.Notation, error) {
	if len(given) == 0 {
		return schema.Notation{}, nil
	}
	o, err := gather(kind, uses, given)
	if err != nil {
		return o.notation, err
	}
	return o.notation, o.notation.Check()
}
