package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema/decimal"
)

const (
	secondsPerDay = int64(day / time.Second)
	microsPerDay  = int64(day / time.Microsecond)
	// julianEpoch is the Julian day of 1970-01-01.
	julianEpoch = 2440588
)

// isInfinite reports whether a count is DuckDB's mark for an infinite date or timestamp, or too far for a time.Time.
func isInfinite(n int64, unit time.Duration) bool {
	switch unit {
	case day:
		return n >= math.MaxInt32 || n <= -math.MaxInt32
	case time.Second: // time.Unix wraps round
		return n > math.MaxInt64/2 || n < math.MinInt64/2
	}
	return n == math.MaxInt64 || n <= -math.MaxInt64
}

func (a *assembler) timeLoader(s shape, c *cursor) loader {
	unit := c.unit
	switch {
	case c.meaning == julianTimestamps:
		return a.rebasing(s, c.column, func(to mem.Address) {
			data := c.bytes()
			if days := julianDay(data); days < math.MinInt64/microsPerDay {
				a.reject(s, c.column, fmt.Sprint("the Julian day ", days), outOfRange)
			}
			*mem.At[time.Time](to) = julianOf(data).UTC()
		})
	case c.meaning == integers && s.unit() > 0 && !c.unitLost:
		unit = s.unit()
	case c.meaning != timestamps:
		return nil
	}
	return a.rebasing(s, c.column, func(to mem.Address) {
		n := c.integer()
		if isInfinite(n, unit) || c.unsigned && n < 0 {
			a.reject(s, c.column, decimal.Of(n, c.unsigned, 0).String(), "it is infinite or out of range")
		}
		*mem.At[time.Time](to) = instant(n, unit).UTC()
	})
}

func julianDay(stored []byte) int64 { return int64(int32(binary.LittleEndian.Uint32(stored[8:]))) }

func julianOf(stored []byte) time.Time {
	days, nanos := julianDay(stored), int64(binary.LittleEndian.Uint64(stored))
	if days >= 0 {
		return time.Unix((days-julianEpoch)*secondsPerDay, nanos)
	}
	// Spark counts microseconds from Julian day 0 in 64 bits, which wrap round
	// after the year 287,564. The same arithmetic wraps them back.
	return time.UnixMicro((days-julianEpoch)*microsPerDay + nanos/1000).Add(time.Duration(nanos % 1000))
}

func instant(n int64, unit time.Duration) time.Time {
	switch unit {
	case day:
		return time.Unix(n*secondsPerDay, 0)
	case time.Second:
		return time.Unix(n, 0)
	case time.Millisecond:
		return time.UnixMilli(n)
	case time.Microsecond:
		return time.UnixMicro(n)
	}
	return time.Unix(0, n)
}

func (a *assembler) durationLoader(s shape, c *cursor) loader {
	if c.meaning != timesOfDay && (c.meaning != integers || s.unit() == 0 || c.unitLost) {
		return nil
	}
	unit := cmp.Or(c.unit, s.unit())
	return func(to mem.Address) {
		n := c.integer()
		nanos := n * int64(unit)
		*mem.At[int64](to) = nanos
		if nanos/int64(unit) != n || c.unsigned && n < 0 {
			a.reject(s, c.column, strconv.FormatInt(n, 10), outOfRange)
		}
	}
}

// countOf returns the units from 1970 to t. A date is the one on t's own calendar.
func countOf(t time.Time, unit time.Duration) (int64, error) {
	var n int64
	switch unit {
	case day:
		_, offset := t.Zone()
		seconds := t.Unix() + int64(offset)
		n = seconds / secondsPerDay
		if seconds%secondsPerDay != 0 || t.Nanosecond() != 0 {
			return 0, fmt.Errorf("%v is not at midnight, as a date must be", t)
		}
		if isInfinite(n, day) {
			return 0, fmt.Errorf("%v is out of a date's range", t)
		}
		return n, nil
	case time.Millisecond:
		n = t.UnixMilli()
	case time.Microsecond:
		n = t.UnixMicro()
	default:
		n = t.UnixNano()
	}
	if t.Nanosecond()%int(unit) != 0 {
		return 0, fmt.Errorf("%v is %w", t.Round(0), errTooFine)
	}
	if isInfinite(n, unit) || !instant(n, unit).Equal(t) {
		return 0, fmt.Errorf("%v is out of range for a timestamp in units of %v", t, unit)
	}
	return n, nil
}

var errTooFine = errors.New("finer than its column's unit: truncate it; the tag option nanos would keep it, but Spark cannot open such a file")
