package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/shorttext"
	"github.com/thence/thence/internal/schema"
	"github.com/thence/thence/internal/schema/decimal"
)

// A putter appends the value at an address, in the form that its [leaf] gives.
type putter func(dst []byte, from mem.Address) ([]byte, error)

// leafEncoding returns the column that a field is written as.
func leafEncoding(s shape) (parquet.Node, putter, error) {
	switch s.Writes {
	case schema.Bool:
		return parquet.Leaf(parquet.BooleanType), putArray(1), nil
	case schema.Int, schema.Uint:
		bits := lo.Ternary(s.Go.Kind() == reflect.Int || s.Go.Kind() == reflect.Uint, 64, s.Go.Bits())
		return lo.Ternary(s.Kind == schema.Int, parquet.Int, parquet.Uint)(bits), putNumber(s, max(bits/8, 4)), nil
	case schema.Decimal:
		node, put := decimalEncoding(s)
		return node, put, nil
	case schema.Float:
		return parquet.Leaf(lo.Ternary(s.Size == 4, parquet.FloatType, parquet.DoubleType)), putNumber(s, int(s.Size)), nil
	case schema.String:
		return parquet.String(), putString, nil
	case schema.Text:
		return parquet.String(), putText(s), nil
	case schema.Bytes:
		return parquet.Leaf(parquet.ByteArrayType), putBytes, nil
	case schema.Array: // Spark refuses a whole file for one column that is marked as a UUID.
		return parquet.Leaf(parquet.FixedLenByteArrayType(s.Go.Len())), putArray(s.Go.Len()), nil
	case schema.Time:
		// Microseconds are the finest unit that both Spark and DuckDB keep.
		unit := cmp.Or(s.unit(), time.Microsecond)
		return timeNodes[unit], putTime(unit), nil
	}
	if s.unit() == 0 {
		return nil, nil, errors.New("a time.Duration is written as an integer, and needs its unit in the tag: millis, micros or nanos")
	}
	return parquet.Leaf(durationType{parquet.Int(64).Type(), s.unit()}), putDuration(s.unit()), nil
}

// A durationType takes a column's unit to [footerOf], which notes it in the footer.
type durationType struct {
	parquet.Type
	unit time.Duration
}

var timeNodes = map[time.Duration]parquet.Node{
	day:              parquet.Date(),
	time.Millisecond: parquet.Timestamp(parquet.Millisecond),
	time.Microsecond: parquet.Timestamp(parquet.Microsecond),
	time.Nanosecond:  parquet.Timestamp(parquet.Nanosecond),
}

// putNumber writes the bits of an integer or a float in so many bytes.
func putNumber(s shape, width int) putter {
	return func(dst []byte, from mem.Address) ([]byte, error) {
		bits := lo.Ternary(s.Kind == schema.Int, uint64(from.Signed(s.Size)), from.Unsigned(s.Size))
		return binary.LittleEndian.AppendUint64(dst, bits)[:len(dst)+width], nil
	}
}

// decimalEncoding gives a Decimal with no tag the column that Spark gives a BigDecimal.
func decimalEncoding(s shape) (parquet.Node, putter) {
	const int32Digits, usualScale = 9, 18
	tagged, advice := *s.Type, ""
	if s.Precision == 0 {
		tagged.Precision, tagged.Scale, advice = decimal.MaxDigits, usualScale, `: choose another column with a tag such as decimal:"38,2"`
	}
	physical, width := parquet.FixedLenByteArrayType(16), 16
	if tagged.Precision <= int32Digits {
		physical, width = parquet.Int32Type, 4
	} else if tagged.Precision <= decimal.SmallDigits {
		physical, width = parquet.Int64Type, 8
	}
	return parquet.Decimal(tagged.Scale, tagged.Precision, physical), func(dst []byte, from mem.Address) ([]byte, error) {
		amount, err := tagged.Amount(from)
		if err != nil {
			return nil, fmt.Errorf("%w%s", err, advice)
		}
		if width == 16 {
			return amount.AppendBytes(dst), nil
		}
		n, _, _ := amount.Bits()
		return binary.LittleEndian.AppendUint64(dst, uint64(n))[:len(dst)+width], nil
	}
}

func putArray(length int) putter {
	return func(dst []byte, from mem.Address) ([]byte, error) { return append(dst, from.Bytes(length)...), nil }
}

func putBytes(dst []byte, from mem.Address) ([]byte, error) {
	data := *mem.At[[]byte](from)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(data))), data...), nil
}

func putString(dst []byte, from mem.Address) ([]byte, error) {
	text := *mem.At[string](from)
	// Short ASCII is checked and copied as two words.
	if start := shorttext.Start(text); start != nil && cap(dst)-len(dst) >= lengthSize+len(start) {
		if first, second := shorttext.Words(start, len(text)); (first|second)&0x8080808080808080 == 0 {
			out := binary.LittleEndian.AppendUint32(dst, uint32(len(text)))
			return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(out, first), second)[:len(out)+len(text)], nil
		}
	}
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("%.40q is not UTF-8, as a string column must be: make the field a []byte", text)
	}
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...), nil
}

func putText(s shape) putter {
	return func(dst []byte, from mem.Address) ([]byte, error) {
		data, err := schema.Plain.Append(nil, s.Type, from)
		if err != nil {
			return nil, err
		}
		return putString(dst, mem.AddressOf(new(mem.StringOf(data))))
	}
}

func putTime(unit time.Duration) putter {
	return func(dst []byte, from mem.Address) ([]byte, error) {
		n, err := countOf(*mem.At[time.Time](from), unit)
		if unit == day {
			return binary.LittleEndian.AppendUint32(dst, uint32(n)), err
		}
		return binary.LittleEndian.AppendUint64(dst, uint64(n)), err
	}
}

func putDuration(unit time.Duration) putter {
	return func(dst []byte, from mem.Address) ([]byte, error) {
		d := *mem.At[time.Duration](from)
		if d%unit != 0 {
			return nil, fmt.Errorf("%v is %w", d, errTooFine)
		}
		return binary.LittleEndian.AppendUint64(dst, uint64(d/unit)), nil
	}
}
