package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"
)

// bounds returns the least and the greatest of some plain values. Strings have none, since the footer
// would keep them however long. Nor have floats with a NaN among them, which readers order in different ways.
func (l *leaf) bounds(values []byte) (least, greatest []byte) {
	if len(values) == 0 || l.width == 0 {
		return nil, nil
	}
	switch l.kind {
	case parquet.Boolean:
		return []byte{lo.Ternary[byte](bytes.IndexByte(values, 0) < 0, 1, 0)}, []byte{lo.Ternary[byte](bytes.IndexByte(values, 1) < 0, 0, 1)}
	case parquet.FixedLenByteArray:
		return l.arrayBounds(values)
	default:
		return l.numberBounds(values)
	}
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
