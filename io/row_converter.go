package io

import (
	"reflect"
	"sync"

	"github.com/thence/thence/internal/format/delimited"
)

// A rowConverter converts between rows and the variable that pointer points at.
// It keeps its last binding, which the next row is likely to share.
type rowConverter struct {
	pool               *sync.Pool
	typ                reflect.Type
	pointer            any
	readable           *delimited.Schema
	decoder            *delimited.Decoder
	encoder            *delimited.Encoder
	decoding, encoding delimited.Notation
	names, fields      []string
}

// rowConverters holds a pool of converters for each type.
var rowConverters sync.Map

func borrowConverter(t reflect.Type) *rowConverter {
	stored, ok := rowConverters.Load(t)
	if !ok {
		pool := new(sync.Pool)
		pool.New = func() any { return &rowConverter{pool: pool, typ: t, pointer: reflect.New(t).Interface()} }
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
	if c.decoder == nil || c.decoding != notation || !sameNames(c.names, r.names) {
		if c.readable == nil {
			c.readable, err = delimited.ForReading(c.typ)
			if err != nil {
				return err
			}
		}
		c.decoder, err = c.readable.Decoder(delimited.Table{Dialect: csvDialect, Names: r.names}, notation, c.pointer)
		if err != nil {
			return err
		}
		c.names, c.decoding = r.names, notation
	}
	// RowOf shares the variable, and may have left something in the fields that are no columns.
	reflect.ValueOf(c.pointer).Elem().SetZero()
	return c.decoder.FromCells(r.cells)
}

func (c *rowConverter) toRow(options []Option) (Row, error) {
	notation, err := notationOf("RowOf", fieldsToCells, options)
	if err != nil {
		return Row{}, err
	}
	if c.encoder == nil || c.encoding != notation {
		schema, err := delimited.ForWriting(c.typ)
		if err != nil {
			return Row{}, err
		}
		c.encoder = schema.Encoder(delimited.Style{Dialect: csvDialect, Notation: notation}, c.pointer)
		c.encoding, c.fields = notation, schema.Names()
	}
	cells, err := c.encoder.Cells()
	if err != nil {
		return Row{}, err
	}
	return Row{c.fields, cells}, nil
}

func notationOf(kind string, uses use, given []Option) (delimited.Notation, error) {
	if len(given) == 0 {
		return delimited.Notation{}, nil
	}
	o, err := gather(kind, uses, given)
	if err != nil {
		return o.notation, err
	}
	return o.notation, checkNotation(o.notation)
}
