package parquet

import (
	"encoding/binary"
	"math"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/offheap"
	"github.com/thence/thence/internal/schema"
	"github.com/thence/thence/internal/schema/decimal"
)

// A converter stores values as a loader would, and reports whether it could.
type converter func(to slots, from values) bool

// converter tries a tight loop on the usual values of the usual types, and leaves others to load.
func (a *assembler) converter(s shape, c *cursor, kind schema.Kind, f *flatField, load loader) converter {
	tight := a.tightLoop(s, c.column, kind, f)
	return func(to slots, from values) bool {
		if tight != nil && tight(to, from) {
			return true
		}
		defer func(s stretch) { c.stretch, a.bad = s, nil }(c.stretch)
		c.stretch, a.bad, f.longest = stretch{entries: from.count, values: from}, nil, 0
		for i := 0; i < from.count && a.bad == nil; i++ {
			a.size = math.MinInt32 // a value that is too long is for its row to refuse
			load(to.first.Index(i, to.stride))
			f.longest = max(f.longest, int(a.size-math.MinInt32))
		}
		return a.bad == nil
	}
}

// isCount reports whether a field is an integer in the units of its column.
func isCount(s shape, c *column, kind schema.Kind) bool {
	return (kind == schema.Int || kind == schema.Uint || kind == schema.Decimal) && (s.Kind == schema.Int || s.Kind == schema.Uint) &&
		(c.meaning == integers || c.meaning == decimals) && c.scale == s.Scale
}

func (a *assembler) tightLoop(s shape, c *column, kind schema.Kind, f *flatField) converter {
	switch {
	case kind == schema.String && c.meaning == binaries && c.physical == format.ByteArray:
		return func(to slots, from values) (valid bool) {
			f.longest, valid = cutStrings(to, from)
			return valid
		}
	case kind == schema.Float && c.physical == format.Float && s.Size == 8:
		return func(to slots, from values) bool {
			for i, x := range offheap.As[float32](from.data) {
				*slot[float64](to, i) = float64(x)
			}
			return true
		}
	case kind == schema.Time && c.meaning == julianTimestamps:
		return func(to slots, from values) bool { return storeJulian(to, from, c.calendar) }
	case c.physical != format.Int32 && c.physical != format.Int64 && (c.meaning != decimals || c.physical != format.FixedLenByteArray || c.width > 16):
		return nil
	}
	store := integerLoop(s, c, kind)
	if store == nil {
		return nil
	}
	return func(to slots, from values) bool {
		for done := 0; from.count > 0; done += stretchEntries {
			numbers, fit := widen(c, from.cut(min(from.count, stretchEntries), c.width), &a.widened)
			if !fit || !store(slots{to.first.Index(done, to.stride), to.stride}, numbers) {
				return false
			}
		}
		return true
	}
}

// widen returns integers or decimals as int64s, and whether they all fit.
func widen(c *column, from values, room *[]int64) (_ []int64, fit bool) {
	if c.physical == format.Int64 {
		numbers := offheap.As[int64](from.data)
		return numbers, !c.unsigned || within(numbers, 0, math.MaxInt64)
	}
	numbers := resize(room, from.count)
	if c.physical == format.Int32 {
		mask := lo.Ternary[int64](c.unsigned, math.MaxUint32, -1)
		for i, n := range offheap.As[int32](from.data)[:len(numbers)] {
			numbers[i] = int64(n) & mask
		}
		return numbers, true
	}
	// These are big-endian. Buffers have room to read 8 bytes at the last.
	width, data, unfit := c.width, from.data[:cap(from.data)], int64(0)
	if len(data) < len(from.data)+8 {
		return nil, false
	}
	for i := range numbers {
		first := int64(binary.BigEndian.Uint64(data[i*width:]))
		if width <= 8 {
			numbers[i] = first >> ((64 - 8*width) & 63)
			continue
		}
		numbers[i] = int64(binary.BigEndian.Uint64(data[(i+1)*width-8:]))
		unfit |= first>>((128-8*width)&63) ^ numbers[i]>>63
	}
	return numbers, unfit == 0
}

func within(numbers []int64, least, most int64) bool {
	for _, n := range numbers {
		if uint64(n-least) > uint64(most-least) {
			return false
		}
	}
	return true
}

func integerLoop(s shape, c *column, kind schema.Kind) func(slots, []int64) bool {
	isNumber := c.meaning == integers || c.meaning == decimals
	switch {
	case isCount(s, c, kind):
		most := int64(min(s.Largest(), math.MaxInt64))
		return scaling(s.Size, 1, lo.Ternary(s.Kind == schema.Uint, 0, -most-1), most)
	case kind == schema.Duration:
		unit := int64(lo.CoalesceOrEmpty(c.unit, s.unit()))
		return scaling(s.Size, unit, math.MinInt64/unit, math.MaxInt64/unit)
	case kind == schema.Time:
		unit := lo.Ternary(c.meaning == integers, s.unit(), c.unit)
		return func(to slots, numbers []int64) bool { return storeTimes(to, numbers, unit, c.calendar) }
	case kind == schema.Float && s.Size == 8 && isNumber && c.scale <= decimal.SmallDigits:
		// Fifteen digits survive a float64, and a quotient of two exact floats is correctly rounded.
		const most = 1e15 - 1
		divisor := math.Pow10(c.scale)
		return func(to slots, numbers []int64) bool {
			for i, n := range numbers {
				*slot[float64](to, i) = float64(n) / divisor
			}
			return within(numbers, -most, most)
		}
	case kind == schema.Decimal && (s.Kind == schema.Decimal || s.Kind == schema.Struct) && isNumber && c.scale <= decimal.MaxDigits && (s.Precision == 0 || c.scale <= s.Scale):
		return func(to slots, numbers []int64) bool {
			for i, n := range numbers {
				*slot[decimal.Number](to, i) = decimal.NumberOf(n, c.scale)
			}
			return true
		}
	}
	return nil
}

// scaling stores multiples of numbers that lie from least to most, as integers of a size.
func scaling(size uintptr, factor, least, most int64) func(slots, []int64) bool {
	store := map[uintptr]func(slots, []int64, int64, int64, int64) bool{
		1: storeIntegers[int8], 2: storeIntegers[int16], 4: storeIntegers[int32], 8: storeIntegers[int64],
	}[size]
	return func(to slots, numbers []int64) bool { return store(to, numbers, factor, least, most) }
}

func storeIntegers[E int8 | int16 | int32 | int64](to slots, numbers []int64, factor, least, most int64) bool {
	for i, n := range numbers {
		if uint64(n-least) > uint64(most-least) {
			return false
		}
		*slot[E](to, i) = E(n * factor)
	}
	return true
}

// storeTimes has a loop for each unit, so that it divides by a constant.
func storeTimes(to slots, numbers []int64, unit time.Duration, counted calendar) bool {
	most := lo.Ternary[int64](unit == day, math.MaxInt32-1, math.MaxInt64/2)
	// All calendars agree from 1970.
	if !within(numbers, lo.Ternary(counted == gregorian, -most, 0), most) {
		return false
	}
	switch unit {
	case day:
		for i, n := range numbers {
			*slot[time.Time](to, i) = time.Unix(n*secondsPerDay, 0).UTC()
		}
	case time.Millisecond:
		for i, n := range numbers {
			*slot[time.Time](to, i) = time.UnixMilli(n).UTC()
		}
	case time.Microsecond:
		for i, n := range numbers {
			*slot[time.Time](to, i) = time.UnixMicro(n).UTC()
		}
	case time.Nanosecond:
		for i, n := range numbers {
			*slot[time.Time](to, i) = time.Unix(0, n).UTC()
		}
	default:
		return false
	}
	return true
}

func storeJulian(to slots, from values, counted calendar) bool {
	earliest := lo.Ternary[int64](counted == gregorian, 0, julianEpoch)
	for i := range from.count {
		data := from.data[12*i : 12*i+12]
		nanos, days := int64(binary.LittleEndian.Uint64(data)), int64(int32(binary.LittleEndian.Uint32(data[8:])))
		if days < earliest || nanos < 0 {
			return false
		}
		*slot[time.Time](to, i) = time.Unix((days-julianEpoch)*secondsPerDay+nanos/1e9, nanos%1e9).UTC()
	}
	return true
}

// cutStrings copies neighbouring strings at one go, with the gaps between them, and reports whether
// all are UTF-8. None is longer than longest. A string that is kept keeps its whole copy, so copies are short.
func cutStrings(to slots, from values) (longest int, valid bool) {
	const copySize = 16 << 10
	offsets, gap := from.offsets[:from.count+1], from.gap
	for first, end := 0, 0; first < from.count; first = end {
		start := offsets[first]
		end = from.count
		if offsets[end]-start > copySize {
			for end = first + 1; end+1 < from.count && offsets[end+1]-start <= copySize; {
				end++
			}
		}
		data := from.data[start:offsets[end]]
		text, at := string(data), uint32(0)
		for i, offset := range offsets[first+1 : end+1] {
			*slot[string](to, first+i) = text[at+gap : offset-start]
			at = offset - start
		}
		for i := lo.Ternary(isASCII(data), end, first); i < end; i++ {
			if !utf8.ValidString(*slot[string](to, i)) {
				return 0, false
			}
		}
		longest = max(longest, len(text))
	}
	return longest, true
}

func isASCII(data []byte) bool {
	var bits uint64
	for ; len(data) >= 32; data = data[32:] {
		bits |= word(data[:8]) | word(data[8:16]) | word(data[16:24]) | word(data[24:32])
	}
	for _, b := range data {
		bits |= uint64(b)
	}
	return bits&0x8080808080808080 == 0
}
