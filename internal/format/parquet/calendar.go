package parquet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thence/thence/internal/mem"
)

// Parquet and Go count days in the Gregorian calendar throughout. Java's older
// classes, and so some writers, use a hybrid one that is Julian before the reform.

var (
	reform = time.Date(1582, 10, 15, 0, 0, 0, 0, time.UTC)
	// Before standardTime those classes also give a zone other offsets.
	standardTime = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC)
)

// A calendar says how a column's early values were counted.
type calendar int

const (
	gregorian calendar = iota
	hybrid
	// doubtful is one of those two, or the hybrid in a zone that the file does not name.
	doubtful
	// shifted is the hybrid, to which the writer moved each instant by the rules of a zone other than UTC.
	shifted
)

func (m *metadata) calendarOf(c *column) calendar {
	isDate, isInt96 := c.unit == day, c.meaning == julianTimestamps
	if !isInt96 && (c.meaning != timestamps || c.local || c.noted) {
		return gregorian
	}
	// These are the rules of Spark's DataSourceUtils.
	legacyKey, firstGregorian := "org.apache.spark.legacyDateTime", []int{3, 0}
	if isInt96 {
		legacyKey, firstGregorian = "org.apache.spark.legacyINT96", []int{3, 1}
	}
	_, legacy := m.notes[legacyKey]
	version, versioned := m.notes["org.apache.spark.version"]
	_, bySpark := m.notes["org.apache.spark.sql.parquet.row.metadata"] // early releases give no version
	zone := m.notes["org.apache.spark.timeZone"]
	switch old := (versioned || bySpark) && slices.Compare(releaseOf(version), firstGregorian) < 0; {
	case !legacy && !old:
		return m.hiveCalendar(isDate, isInt96)
	case isDate || slices.Contains([]string{"UTC", "GMT", "Z", "+00:00"}, strings.TrimPrefix(zone, "Etc/")):
		return hybrid
	case legacy:
		return shifted
	}
	return doubtful
}

// releaseOf returns a version's major and minor numbers, which are 0 if it has none.
func releaseOf(version string) []int {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	return []int{major, minor}
}

// hiveCalendar knows that Hive's INT96 is hybrid, after a change of zone. Its dates
// were hybrid until 3.1. It has named its zone since 3.1.2, and later its calendar.
func (m *metadata) hiveCalendar(isDate, isInt96 bool) calendar {
	text := m.notes["writer.date.proleptic"]
	proleptic, err := strconv.ParseBool(text)
	_, zoned := m.notes["writer.time.zone"]
	switch stated := err == nil; {
	case !stated && m.Schema[0].Name != "hive_schema":
	case isDate && stated && !proleptic:
		return hybrid
	case isInt96, isDate && !stated && !zoned:
		return doubtful
	}
	return gregorian
}

// rebasing gives a loader of times the dates that the column's writer meant.
func (a *assembler) rebasing(s shape, c *column, load loader) loader {
	if c.calendar == gregorian {
		return load
	}
	const remedy = `: have Spark 3.1 or later write the file again, with both its settings "RebaseModeInWrite" CORRECTED`
	return func(to mem.Address) {
		load(to)
		switch t := mem.At[time.Time](to); {
		case c.calendar == shifted && t.Before(standardTime), c.calendar == doubtful && t.Before(reform):
			a.reject(s, c, t.Format(time.RFC3339Nano), "in its writer's older calendar, so early a value has more than one reading"+remedy)
		case t.Before(reform):
			year, month, day := julianDate(*t)
			*t = time.Date(year, month, day, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
			if t.Day() != day {
				a.reject(s, c, fmt.Sprintf("%04d-02-29", year), "only the Julian calendar has that day"+remedy)
			}
		}
	}
}

// julianDate returns the date of t in the Julian calendar, which repeats every
// four years and agrees with the Gregorian through most of the third century.
func julianDate(t time.Time) (year int, month time.Month, day int) {
	const cycle = (4*365 + 1) * secondsPerDay
	agreed := time.Date(250, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	cycles := (t.Unix() - agreed) / cycle
	year, month, day = time.Unix(t.Unix()-cycles*cycle, 0).UTC().Date()
	return year + 4*int(cycles), month, day
}
