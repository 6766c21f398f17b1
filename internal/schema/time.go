package schema

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// CheckLayout refuses a layout in another language's style, such as dd/MM/yyyy.
func CheckLayout(layout string) error {
	if layout != "" && time.Date(1999, 11, 28, 9, 58, 57, 0, time.UTC).Format(layout) == layout {
		return fmt.Errorf(`the layout %q has no part of Go's reference time; write 2 January 2006 as the file would, such as "02/01/2006"`, layout)
	}
	return nil
}

const isoWithZoneSeconds = "2006-01-02T15:04:05.999999999Z07:00:00"

// clearLayouts can be read in only one way: the year leads, or the month has a name.
var clearLayouts = func() []string {
	var layouts []string
	for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04"} {
		for _, zone := range []string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " -0700 MST", "Z07:00:00"} {
			layouts = append(layouts, time.DateOnly+clock+zone)
		}
	}
	for _, date := range []string{"2006-1-2", "2006/1/2", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"} {
		layouts = append(layouts, date, date+" 15:04:05", date+" 15:04")
	}
	return append(layouts, "20060102T150405Z0700", "20060102T150405", time.RFC1123Z)
}()

// parseTime reads a time by the layout or, failing that, by a clear one.
// A time without a zone is in UTC. The index of the clear layout that fitted
// last is kept in recent.
func parseTime(text, layout string, recent *int) (time.Time, error) {
	if layout != "" {
		t, err := time.ParseInLocation(layout, text, time.UTC)
		if err == nil {
			return t, checkZone(t, layout)
		}
		// A layout that leads with the year may put day and month either way round.
		if t, clearErr := parseTime(text, "", recent); clearErr == nil && !strings.HasPrefix(layout, "2006") {
			return t, nil
		}
		return t, fmt.Errorf("is not a time in the layout %q", layout)
	}
	if t, ok := parsePlainISO(text); ok {
		return t, nil
	}
	for i := range clearLayouts {
		i = (i + *recent) % len(clearLayouts)
		if t, err := time.ParseInLocation(clearLayouts[i], text, time.UTC); err == nil {
			*recent = i
			return t, nil
		}
	}
	return time.Time{}, timeAdvice(text)
}

// checkZone refuses a zone such as EST, to which package time gives the offset 0.
func checkZone(t time.Time, layout string) error {
	name, offset := t.Zone()
	if offset != 0 || name == "" || name == "UTC" || name == "GMT" || strings.Contains(layout, "07") {
		return nil
	}
	return fmt.Errorf("names the zone %s without its offset; read the column as a string and use time.ParseInLocation", name)
}

// parsePlainISO reads the commonest spellings: a date, then perhaps seconds, their fraction and a Z.
func parsePlainISO(text string) (time.Time, bool) {
	clock, nanos := "00:00:00", 0
	if len(text) >= 19 && (text[10] == 'T' || text[10] == ' ') {
		if rest := strings.TrimSuffix(text[19:], "Z"); rest != "" {
			if rest[0] != '.' || len(rest) < 2 || len(rest) > 10 {
				return time.Time{}, false
			}
			for i, unit := 1, int(1e8); i < len(rest); i, unit = i+1, unit/10 {
				if rest[i]-'0' > 9 {
					return time.Time{}, false
				}
				nanos += int(rest[i]-'0') * unit
			}
		}
		text, clock = text[:10], text[11:19]
	}
	if len(text) != 10 || text[4] != '-' || text[7] != '-' || clock[2] != ':' || clock[5] != ':' {
		return time.Time{}, false
	}
	century, year, month, day := twoDigits(text), twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
	hour, minute, second := twoDigits(clock), twoDigits(clock[3:]), twoDigits(clock[6:])
	if max(century, year) > 99 || month < 1 || month > 12 || day < 1 || hour > 23 || max(minute, second) > 59 {
		return time.Time{}, false
	}
	t := time.Date(100*century+year, time.Month(month), day, hour, minute, second, nanos, time.UTC)
	return t, day <= 28 || t.Day() == day
}

// twoDigits returns 100 for what is not two digits.
func twoDigits(text string) int {
	tens, ones := text[0]-'0', text[1]-'0'
	if tens > 9 || ones > 9 {
		return 100
	}
	return int(tens)*10 + int(ones)
}

var dayAndMonth = regexp.MustCompile(`^\d\d?([-./])\d\d?[-./](\d{4}|\d\d)(?:( \d\d?:\d\d)(:\d\d)?( [AP]M)?)?$`)

// timeAdvice never settles day and month by one cell, since 13/01 would pass and 12/01 not.
func timeAdvice(text string) error {
	parts := dayAndMonth.FindStringSubmatch(text)
	if parts == nil {
		return errors.New("is not a valid ISO date or time, such as 2006-01-02 15:04:05; for another form give io.TimeLayout")
	}
	mark, rest := parts[1], "2006"[4-len(parts[2]):]
	switch {
	case parts[5] != "":
		rest += " 3:04" + ":05"[:len(parts[4])] + " PM"
	case parts[3] != "":
		rest += " 15:04" + ":05"[:len(parts[4])]
	}
	return fmt.Errorf("depends on the order of day and month: give io.TimeLayout(%q) if the day is first, or io.TimeLayout(%q) if the month is",
		"2"+mark+"1"+mark+rest, "1"+mark+"2"+mark+rest)
}

var errNotDate = errors.New("is not at midnight, as a date must be")

func isMidnight(t time.Time) bool {
	hour, minute, second := t.Clock()
	return hour|minute|second|t.Nanosecond() == 0
}

func offsetOf(t time.Time) (seconds int) {
	if t.Location() != time.UTC {
		_, seconds = t.Zone()
	}
	return seconds
}

// appendDate writes the date on a time's own calendar.
func appendDate(b []byte, t time.Time, layout string) ([]byte, error) {
	if !isMidnight(t) {
		return b, fmt.Errorf("%v %w", t, errNotDate)
	}
	if year, month, day := t.Date(); layout == "" && year >= 0 && year <= 9999 {
		return appendISODate(b, year, month, day), nil
	}
	return appendTime(b, t, layout)
}

func appendTime(b []byte, t time.Time, layout string) ([]byte, error) {
	if layout != "" {
		return t.AppendFormat(b, layout), nil
	}
	year, month, day := t.Date()
	switch offset := offsetOf(t); {
	case year < 0 || year > 9999:
		return b, fmt.Errorf("the year %d has no ISO form", year)
	case offset == 0:
		return appendUTCClock(appendISODate(b, year, month, day), t), nil
	case offset%60 != 0:
		return t.AppendFormat(b, isoWithZoneSeconds), nil
	}
	return t.AppendFormat(b, time.RFC3339Nano), nil
}
