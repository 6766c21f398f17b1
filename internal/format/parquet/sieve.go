package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema"
)

// A sieve is a range in the terms of one file's column. It judges values as they are stored,
// so no value is rounded, and one that no Go type could hold is still in the range or out of it.
type sieve struct {
	// column is nil if the file lacks it.
	*column
	keeps func(value []byte) bool
	// misses reports whether no value from least to most is kept.
	misses func(least, most []byte) bool
}

func (r *valueRange) sieveFor(root *column) (s sieve, err error) {
	c, err := root.descendant(r.column)
	if c == nil {
		return s, err
	}
	kind := r.typ.Kind
	isNumber := kind == schema.Int || kind == schema.Uint || kind == schema.Float || kind == schema.Decimal
	perUnit := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(c.scale)), nil))
	switch m := c.meaning; {
	case m == alwaysNull:
		s = sieve{keeps: func([]byte) bool { return false }, misses: func(_, _ []byte) bool { return true }}
	case isNumber && m == floats:
		s = r.floatSieve()
	case isNumber && (m == integers || m == decimals), kind == schema.Bool && m == booleans:
		s = r.countSieve(c, perUnit)
	case kind == schema.Time && (m == timestamps || m == julianTimestamps), kind == schema.Duration && m == timesOfDay:
		s, err = r.countSieve(c, big.NewRat(1, int64(max(c.unit, 1)))), r.checkCalendar(c)
	case m == binaries && (kind == schema.String || kind == schema.Bytes), (m == binaries || m == uuids) && r.isArray() && c.width == int(r.typ.Size):
		s = r.sieveOf(func(value []byte) []byte { return value }, bytes.Compare, func(b *bound, _ int) []byte { return b.bytes })
	default:
		err = fmt.Errorf("the column is %s, which cannot be compared with a %v: give bounds of the column's kind", c.typeName, r.typ.Go)
	}
	s.column = c
	return s, err
}

// descendant finds a column by its name, or by its path through structs.
func (c *column) descendant(path string) (*column, error) {
	names := lo.Map(c.children, func(child *column, _ int) string { return child.name })
	outer, inner, nested := strings.Cut(path, ".")
	at, err := schema.MatchOne(path, names)
	switch {
	case at >= 0:
		return c.children[at], nil
	case err != nil || !nested:
		return nil, err
	}
	at, err = schema.MatchOne(outer, names)
	if at < 0 {
		return nil, err
	}
	if c.children[at].meaning != structs {
		return nil, fmt.Errorf("the column %q is %s, and only a struct has columns to compare", c.children[at].path, c.children[at].typeName)
	}
	return c.children[at].descendant(inner)
}

// sieveOf takes a way to round a bound, which is inwards: up, by 1, for the least, and down, by -1, for the most.
func (r *valueRange) sieveOf[E any](decode func([]byte) E, compare func(a, b E) int, round func(b *bound, inwards int) E) sieve {
	var least, most E
	hasLeast, hasMost := r.least != nil, r.most != nil
	if hasLeast {
		least = round(r.least, 1)
	}
	if hasMost {
		most = round(r.most, -1)
	}
	return sieve{
		keeps: func(stored []byte) bool {
			value := decode(stored)
			return (!hasLeast || compare(value, least) >= 0) && (!hasMost || compare(value, most) <= 0)
		},
		misses: func(storedLeast, storedMost []byte) bool {
			low, high := decode(storedLeast), decode(storedMost)
			// Writers that mistake a signed order for an unsigned one, or the reverse, are wrong only where that swaps the two.
			return compare(low, high) <= 0 && (hasLeast && compare(high, least) < 0 || hasMost && compare(low, most) > 0)
		},
	}
}

func floatOf(stored []byte) float64 {
	switch len(stored) {
	case 8:
		return math.Float64frombits(binary.NativeEndian.Uint64(stored))
	case 4:
		return float64(math.Float32frombits(binary.NativeEndian.Uint32(stored)))
	}
	return halfFloat(binary.LittleEndian.Uint16(stored))
}

func (r *valueRange) floatSieve() sieve {
	closed := *r
	closed.least = cmp.Or(r.least, floatBound(math.Inf(-1), 64)) // which leaves out NaN, the least of all to cmp.Compare
	s := closed.sieveOf(floatOf, cmp.Compare[float64], func(b *bound, inwards int) float64 {
		f, exact := b.number.Float64()
		if !exact && !math.IsInf(f, 0) && r.typ.Kind != schema.Decimal && b.number.Cmp(new(big.Rat).SetFloat64(f)) == inwards {
			return math.Nextafter(f, math.Inf(inwards))
		}
		return f
	})
	misses := s.misses
	s.misses = func(least, most []byte) bool { return !math.IsNaN(floatOf(least)) && misses(least, most) }
	return s
}

// A count is an integer of up to 64 bits, signed or not, or a bound that lies beyond them all.
type count struct {
	high int64
	low  uint64
}

func compareCounts(a, b count) int {
	if a.high != b.high {
		return cmp.Compare(a.high, b.high)
	}
	return cmp.Compare(a.low, b.low)
}

// countSieve is for a column of whole numbers, of which so many make one of a bound's units.
func (r *valueRange) countSieve(c *column, perUnit *big.Rat) sieve {
	round := func(b *bound, inwards int) *big.Int {
		n := new(big.Rat).Mul(lo.Ternary(c.meaning == decimals, b.printed, b.number), perUnit)
		floor := new(big.Int).Div(n.Num(), n.Denom())
		if inwards > 0 && !n.IsInt() {
			floor.Add(floor, big.NewInt(1))
		}
		return floor
	}
	switch c.physical {
	case format.ByteArray, format.FixedLenByteArray:
		return r.sieveOf(func(value []byte) []byte { return value }, compareSigned, func(b *bound, inwards int) []byte {
			n := round(b, inwards)
			size := n.BitLen()/8 + 1
			return n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size))
		})
	case format.Int96:
		return r.sieveOf(julianOf, time.Time.Compare, func(b *bound, inwards int) time.Time {
			seconds, nanos := new(big.Int).DivMod(round(b, inwards), big.NewInt(1e9), new(big.Int))
			return time.Unix(seconds.Int64(), nanos.Int64())
		})
	}
	return r.sieveOf(c.countOf, compareCounts, func(b *bound, inwards int) count {
		n := round(b, inwards)
		if n.IsInt64() {
			return count{n.Int64() >> 63, uint64(n.Int64())}
		}
		return lo.Ternary(n.IsUint64(), count{0, n.Uint64()}, count{2 * int64(n.Sign()), 0})
	})
}

func (c *column) countOf(stored []byte) count {
	var n int64
	switch {
	case c.width == 8:
		n = int64(binary.NativeEndian.Uint64(stored))
	case c.width == 1:
		n = int64(stored[0])
	case c.unsigned:
		n = int64(binary.NativeEndian.Uint32(stored))
	default:
		n = int64(int32(binary.NativeEndian.Uint32(stored)))
	}
	if c.unsigned {
		return count{0, uint64(n)}
	}
	return count{n >> 63, uint64(n)}
}

// compareSigned takes big-endian integers of any lengths, in two's complement.
func compareSigned(a, b []byte) int {
	sign := func(n []byte) int8 { return int8(lo.FirstOrEmpty(n)) >> 7 }
	if sign(a) != sign(b) {
		return cmp.Compare(sign(a), sign(b))
	}
	padding := byte(sign(a))
	trim := func(n []byte) []byte {
		for len(n) > 0 && n[0] == padding {
			n = n[1:]
		}
		return n
	}
	a, b = trim(a), trim(b)
	if longer := cmp.Compare(len(a), len(b)); longer != 0 {
		return lo.Ternary(padding == 0, longer, -longer)
	}
	return bytes.Compare(a, b)
}

// checkCalendar refuses a bound among the values that are not stored as they are read. Above those, the order is the same.
func (r *valueRange) checkCalendar(c *column) error {
	first := lo.Ternary(c.calendar == shifted, standardTime, reform)
	isEarly := func(b *bound) bool { return b != nil && b.number.Cmp(nanosOf(first)) < 0 }
	if c.calendar != gregorian && slices.ContainsFunc([]*bound{r.least, r.most}, isEarly) {
		return fmt.Errorf("the file's writer used an older calendar before %s: give later bounds, or a nil pointer for an open end", first.Format(time.DateOnly))
	}
	return nil
}
