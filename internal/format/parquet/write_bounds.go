package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"
)

// longestBound keeps a footer small, however long the values.
const longestBound = 64

// setBounds notes the least and the greatest of some plain values.
// Floats with a NaN among them have none, since readers order those in different ways.
func (l *leaf) setBounds(s *format.Statistics, values []byte) {
	switch {
	case len(values) == 0 || l.width > longestBound:
	case l.kind == parquet.Boolean:
		s.MinValue, s.MaxValue = []byte{lo.Ternary[byte](bytes.IndexByte(values, 0) < 0, 1, 0)}, []byte{lo.Ternary[byte](bytes.IndexByte(values, 1) < 0, 0, 1)}
	case l.kind == parquet.FixedLenByteArray:
		s.MinValue, s.MaxValue = l.arrayBounds(values)
	case l.kind == parquet.ByteArray:
		least, greatest := stringBounds(values)
		if above, ok := boundAbove(greatest, l.text); ok {
			s.MinValue, s.MaxValue = bytes.Clone(shortened(least, l.text)), above
			s.IsMinValueExact, s.IsMaxValueExact = thrift.New(len(least) <= longestBound), thrift.New(len(greatest) <= longestBound)
		}
	default:
		s.MinValue, s.MaxValue = l.numberBounds(values)
	}
}

// stringBounds settles most values by their first eight bytes.
func stringBounds(values []byte) (least, greatest []byte) {
	var low, high uint64
	for rest := values; len(rest) > 0; {
		size := int(binary.LittleEndian.Uint32(rest))
		value := rest[lengthSize : lengthSize+size]
		rest = rest[lengthSize+size:]
		var start uint64
		if cap(value) >= 8 {
			start = binary.BigEndian.Uint64(value[:8]) &^ (math.MaxUint64 >> (8 * uint(min(size, 8))))
		} else {
			start = binary.BigEndian.Uint64(append(slices.Clip(value), 0, 0, 0, 0, 0, 0, 0, 0))
		}
		if least == nil || start < low || start == low && bytes.Compare(value, least) < 0 {
			least, low = value, start
		}
		if greatest == nil || start > high || start == high && bytes.Compare(value, greatest) > 0 {
			greatest, high = value, start
		}
	}
	return least, greatest
}

// shortened returns the start of a value, and of a text whole characters.
func shortened(value []byte, text bool) []byte {
	end := min(len(value), longestBound)
	for text && end < len(value) && !utf8.RuneStart(value[end]) {
		end--
	}
	return value[:end]
}

// boundAbove returns a value itself if it is short, or else its start with the last byte or character raised that can be.
func boundAbove(value []byte, text bool) (_ []byte, ok bool) {
	bound := bytes.Clone(shortened(value, text))
	if len(bound) == len(value) {
		return bound, true
	}
	for len(bound) > 0 {
		last, size := rune(bound[len(bound)-1]), 1
		if text {
			last, size = utf8.DecodeLastRune(bound)
		}
		bound = bound[:len(bound)-size]
		if text && utf8.ValidRune(last+1) {
			return utf8.AppendRune(bound, last+1), true
		}
		if !text && last < math.MaxUint8 {
			return append(bound, byte(last+1)), true
		}
	}
	return nil, false
}

func (l *leaf) arrayBounds(values []byte) (least, greatest []byte) {
	sign := lo.Ternary[byte](l.signed, 0x80, 0)
	less := func(a, b []byte) bool { return cmp.Or(cmp.Compare(a[0]^sign, b[0]^sign), bytes.Compare(a, b)) < 0 }
	least, greatest = values[:l.width], values[:l.width]
	for value := range slices.Chunk(values, l.width) {
		if less(value, least) {
			least = value
		} else if less(greatest, value) {
			greatest = value
		}
	}
	return bytes.Clone(least), bytes.Clone(greatest)
}

// numberBounds puts each number in the top of 64 bits, and flips those bits that give it an int64's order.
func (l *leaf) numberBounds(values []byte) (least, greatest []byte) {
	isFloat, unused := l.kind == parquet.Float || l.kind == parquet.Double, 64-8*l.width
	always, ifNegative := lo.Ternary[int64](l.signed || isFloat, 0, math.MinInt64), lo.Ternary[int64](isFloat, math.MaxInt64, 0)
	flip := func(n int64) int64 { return n ^ always ^ n>>63&ifNegative }
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for rest := values; l.width == 8 && len(rest) >= 8; rest = rest[8:] {
		n := flip(int64(binary.LittleEndian.Uint64(rest)))
		low, high = min(low, n), max(high, n)
	}
	for rest := values; l.width == 4 && len(rest) >= 4; rest = rest[4:] {
		n := flip(int64(binary.LittleEndian.Uint32(rest)) << 32)
		low, high = min(low, n), max(high, n)
	}
	low, high = flip(low), flip(high)
	if isFloat {
		infinity := lo.Ternary[int64](l.width == 8, 0x7ff<<52, 0xff<<55)
		if max(low&math.MaxInt64, high&math.MaxInt64) > infinity {
			return nil, nil
		}
		// The format asks that a bound of zero take in both zeros.
		low, high = lo.Ternary(low == 0, math.MinInt64, low), lo.Ternary(high == math.MinInt64, 0, high)
	}
	plain := func(n int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)>>unused)[:l.width] }
	return plain(low), plain(high)
}
