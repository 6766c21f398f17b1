package parquet

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
	"uuid"

	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
	"github.com/thence/thence/internal/schema/decimal"
)

// bindLeaf returns nil if no value of the column could fit the field.
func (a *assembler) bindLeaf(s shape, c *cursor) loader {
	if c.meaning == alwaysNull {
		return func(mem.Address) { c.fail(errors.New("it has a value, though its type is null")) }
	}
	kind := a.readsAs(s, c.column)
	if c.noted && (kind == schema.Int || kind == schema.Uint || kind == schema.Float || kind == schema.Decimal) {
		plain := *c.column
		plain.meaning = integers
		c.column, c.counted = &plain, true
	}
	switch {
	case kind == schema.Bool && c.meaning == booleans:
		return func(to mem.Address) { *mem.At[bool](to) = c.boolean() }
	case kind == schema.Int, kind == schema.Uint, kind == schema.Decimal && c.meaning != binaries:
		return a.amountLoader(s, c)
	case kind == schema.Float:
		return a.floatLoader(s, c)
	case kind == schema.String, kind == schema.Text, kind == schema.Decimal:
		return a.textLoader(s, c, kind)
	case kind == schema.Bytes, s.isByteArray():
		return a.bytesLoader(s, c)
	case kind == schema.Time:
		return a.timeLoader(s, c)
	case kind == schema.Duration:
		return a.durationLoader(s, c)
	}
	return nil
}

// readsAs goes by a type's text form where the column holds text, and otherwise by what lies under it.
func (a *assembler) readsAs(s shape, c *column) schema.Kind {
	isText := c.meaning == binaries || c.meaning == uuids || c.meaning == decimals && s.Kind == schema.Struct
	switch {
	case s.Reads != schema.Text:
		return s.Reads
	case s.Kind == schema.String:
		isText = !a.rawStrings
	case s.Kind == schema.Bytes, s.isByteArray():
		isText = c.text
	}
	return lo.Ternary(isText, schema.Text, s.Kind)
}

const (
	outOfRange = "it is out of range"
	inexact    = "it would be rounded"
)

func (a *assembler) amountLoader(s shape, c *cursor) loader {
	isInteger := s.Kind == schema.Int || s.Kind == schema.Uint
	switch {
	case isInteger && (c.meaning == integers || c.meaning == decimals && c.physical <= format.Int64) && c.scale == s.Scale:
		return func(to mem.Address) {
			if n := c.integer(); !s.SetInteger(to, n, c.unsigned) {
				a.reject(s, c.column, decimal.Of(n, c.unsigned, c.scale).String(), outOfRange)
			}
		}
	case c.meaning == integers || c.meaning == decimals:
		return func(to mem.Address) {
			amount := c.amount()
			switch err := s.SetAmount(to, amount); {
			case errors.Is(err, schema.ErrNotWhole):
				a.reject(s, c.column, amount.String(), fmt.Sprintf("%s; tagged decimal(%d,%d), it would hold a count of the last digit's units", inexact, decimal.SmallDigits, c.scale))
			case err != nil:
				a.reject(s, c.column, amount.String(), "it "+err.Error())
			}
		}
	case c.meaning == floats && isInteger && s.Precision == 0:
		// pandas saves whole numbers as floats once a column has had a gap.
		return func(to mem.Address) {
			f := c.float()
			if f != math.Trunc(f) {
				a.reject(s, c.column, formatFloat(f), "it is not a whole number")
			} else if n, fits := wholeBits(f); !fits || !s.SetInteger(to, n, f >= 0) {
				a.reject(s, c.column, formatFloat(f), outOfRange)
			}
		}
	}
	return nil
}

// wholeBits returns a whole number as an int64 if it is negative, and as the bits of a uint64 if not.
func wholeBits(f float64) (n int64, fits bool) {
	if f < 0 {
		return int64(f), f >= -(1 << 63)
	}
	return int64(uint64(f)), f < 1<<64
}

func formatFloat(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) }

func (a *assembler) floatLoader(s shape, c *cursor) loader {
	switch c.meaning {
	case floats:
		return func(to mem.Address) {
			f := c.float()
			s.SetFloat(to, f)
			if s.Float(to) != f && !math.IsNaN(f) {
				a.reject(s, c.column, formatFloat(f), inexact)
			}
		}
	case integers:
		return func(to mem.Address) {
			n := c.integer()
			s.SetFloat(to, lo.Ternary(c.unsigned, float64(uint64(n)), float64(n)))
			if back, fits := wholeBits(s.Float(to)); !fits || back != n {
				a.reject(s, c.column, decimal.Of(n, c.unsigned, 0).String(), inexact)
			}
		}
	case decimals:
		return func(to mem.Address) {
			amount := c.amount()
			f, exact := amount.Float(8 * int(s.Size))
			s.SetFloat(to, f)
			if !exact {
				a.reject(s, c.column, amount.String(), inexact+"; a string holds any decimal")
			}
		}
	}
	return nil
}

func (a *assembler) textLoader(s shape, c *cursor, kind schema.Kind) loader {
	var read func() []byte
	var buffer []byte
	switch c.meaning {
	case binaries:
		read = c.bytes
	case decimals:
		read = func() []byte { buffer = c.amount().Append(buffer[:0], '.'); return buffer }
	case uuids:
		read = func() []byte { buffer, _ = uuid.UUID(c.bytes()).AppendText(buffer[:0]); return buffer }
	default:
		return nil
	}
	return func(to mem.Address) {
		text := read()
		a.charge(len(text))
		switch {
		case !utf8.Valid(text):
			a.reject(s, c.column, strconv.Quote(string(text)), "it is not UTF-8, so use []byte")
		case kind == schema.String:
			*mem.At[string](to) = a.parser.Copies.String(text)
		default:
			if err := a.parser.Parse(s.Type, to, mem.StringOf(text)); err != nil {
				a.reject(s, c.column, strconv.Quote(string(text)), "it "+err.Error())
			}
		}
	}
}

func (a *assembler) bytesLoader(s shape, c *cursor) loader {
	if c.meaning != binaries && c.meaning != uuids {
		return nil
	}
	if s.Kind == schema.Bytes {
		return func(to mem.Address) {
			data := c.bytes()
			a.charge(len(data))
			*mem.At[[]byte](to) = a.parser.Copies.Bytes(data)
		}
	}
	length := s.Go.Len()
	return func(to mem.Address) {
		data := c.bytes()
		copy(to.Bytes(length), data)
		if len(data) != length {
			a.reject(s, c.column, strconv.Quote(string(data)), fmt.Sprintf("it has %d bytes", len(data)))
		}
	}
}
