package parquet

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"unicode/utf8"
)

// bindLeaf returns nil if no value of the column could fit the field.
func (a *assembler) bindLeaf(s *shape, c *cursor) loader {
	if c.meaning == alwaysNull {
		return func(address) { c.fail(errors.New("it has a value, though its type is null")) }
	}
	switch s.kind {
	case boolKind:
		if c.meaning == booleans {
			return func(to address) { *at[bool](to) = c.boolean() }
		}
	case integerKind:
		return integerLoaders[s.goType.Kind()](a, s, c)
	case floatKind:
		if s.goType.Kind() == reflect.Float32 {
			return floatLoader[float32](a, s, c)
		}
		return floatLoader[float64](a, s, c)
	case stringKind, textKind:
		return a.textLoader(s, c)
	case bytesKind, byteArrayKind:
		return a.bytesLoader(s, c)
	case timeKind:
		return a.timeLoader(s, c)
	case durationKind:
		return a.durationLoader(s, c)
	}
	return nil
}

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

var integerLoaders = map[reflect.Kind]func(*assembler, *shape, *cursor) loader{
	reflect.Int: integerLoader[int], reflect.Int8: integerLoader[int8], reflect.Int16: integerLoader[int16],
	reflect.Int32: integerLoader[int32], reflect.Int64: integerLoader[int64],
	reflect.Uint: integerLoader[uint], reflect.Uint8: integerLoader[uint8], reflect.Uint16: integerLoader[uint16],
	reflect.Uint32: integerLoader[uint32], reflect.Uint64: integerLoader[uint64],
}

// store reports whether N holds n, which has the bits of a uint64 if it is unsigned.
func store[N integer](to address, n int64, unsigned bool) bool {
	narrow := N(n)
	*at[N](to) = narrow
	return int64(narrow) == n && (narrow < 0) == (n < 0 && !unsigned)
}

const (
	outOfRange = "it is out of range"
	inexact    = "it would be rounded"
)

func integerLoader[N integer](a *assembler, s *shape, c *cursor) loader {
	switch {
	case c.meaning == integers && s.option.scale == 0:
		return func(to address) {
			if n := c.integer(); !store[N](to, n, c.unsigned) {
				a.reject(s, c.column, decimalOf(n, c.unsigned).String(), outOfRange)
			}
		}
	case c.meaning == integers || c.meaning == decimals:
		return func(to address) {
			d := c.decimal()
			scaled, exact := d.rescale(s.option.scale)
			if !exact {
				a.reject(s, c.column, d.String(), fmt.Sprintf("%s; tagged decimal(%d,%d), it would hold a count of the last digit's units", inexact, maxDigits, d.scale))
			} else if n, unsigned, fits := scaled.bits(); !fits || !store[N](to, n, unsigned) {
				a.reject(s, c.column, d.String(), outOfRange)
			}
		}
	case c.meaning == floats && s.option.precision == 0:
		// pandas saves whole numbers as floats once a column has had a gap.
		return func(to address) {
			f := c.float()
			if f != math.Trunc(f) {
				a.reject(s, c.column, formatFloat(f), "it is not a whole number")
			} else if n, fits := wholeBits(f); !fits || !store[N](to, n, f >= 0) {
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

func floatLoader[F float32 | float64](a *assembler, s *shape, c *cursor) loader {
	switch c.meaning {
	case floats:
		return func(to address) {
			f := c.float()
			*at[F](to) = F(f)
			if float64(F(f)) != f && !math.IsNaN(f) {
				a.reject(s, c.column, formatFloat(f), inexact)
			}
		}
	case integers:
		return func(to address) {
			n := c.integer()
			f := F(n)
			if c.unsigned {
				f = F(uint64(n))
			}
			*at[F](to) = f
			if back, fits := wholeBits(float64(f)); !fits || back != n {
				a.reject(s, c.column, decimalOf(n, c.unsigned).String(), inexact)
			}
		}
	case decimals:
		bitSize := s.goType.Bits()
		return func(to address) {
			d := c.decimal()
			f, exact := d.float(bitSize)
			*at[F](to) = F(f)
			if !exact {
				a.reject(s, c.column, d.String(), inexact+"; a string holds any decimal")
			}
		}
	}
	return nil
}

func (a *assembler) textLoader(s *shape, c *cursor) loader {
	var read func() []byte
	var buffer []byte
	switch c.meaning {
	case binaries:
		read = c.bytes
	case decimals:
		read = func() []byte { buffer = c.decimal().append(buffer[:0]); return buffer }
	case uuids:
		read = func() []byte { buffer = appendUUID(buffer[:0], c.bytes()); return buffer }
	default:
		return nil
	}
	return func(to address) {
		text := read()
		a.charge(len(text))
		switch {
		case !utf8.Valid(text):
			a.reject(s, c.column, strconv.Quote(string(text)), "it is not UTF-8, so use []byte")
		case s.kind == stringKind:
			*at[string](to) = a.copies.String(text)
		default:
			if err := textAt(s, to).UnmarshalText(a.copies.Bytes(text)); err != nil {
				a.reject(s, c.column, strconv.Quote(string(text)), err.Error())
			}
		}
	}
}

func textAt(s *shape, a address) textValue {
	value, _ := reflect.TypeAssert[textValue](a.value(s.goType).Addr())
	return value
}

func appendUUID(dst, id []byte) []byte {
	const digits = "0123456789abcdef"
	for i, b := range id {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = append(dst, digits[b>>4], digits[b&15])
	}
	return dst
}

func (a *assembler) bytesLoader(s *shape, c *cursor) loader {
	if c.meaning != binaries && c.meaning != uuids {
		return nil
	}
	if s.kind == bytesKind {
		return func(to address) {
			data := c.bytes()
			a.charge(len(data))
			*at[[]byte](to) = a.copies.Bytes(data)
		}
	}
	length := s.goType.Len()
	return func(to address) {
		data := c.bytes()
		copy(to.bytes(length), data)
		if len(data) != length {
			a.reject(s, c.column, strconv.Quote(string(data)), fmt.Sprintf("it has %d bytes", len(data)))
		}
	}
}
