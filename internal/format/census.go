package format

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema"
)

// A field may be missing from some records or files, but one that all of an input lacks
// is misspelt. No task sees all of it, so each notes what it saw, and [CheckCensus] judges.
// A note is one of these marks, the struct that it is about, and a name.
const (
	has, lacks, found, countsIn = "\x00+", "\x00-", "\x00=", "\x00/"
	// MostFound is how many of the names in an input a message lists.
	MostFound = 40
	// RangeScope stands in place of a struct for the columns of ranges.
	RangeScope = "io.Between"
)

// NoteField records whether a file or a record has a field, which is called name there.
func NoteField(note func(string), scope, name string, present bool) {
	note(lo.Ternary(present, has, lacks) + scope + "\x00" + name)
}

// NoteNames records the names that a file or a record has where a field is missing.
func NoteNames(note func(string), scope string, names []string) {
	for _, name := range lo.Slice(slices.Sorted(slices.Values(names)), 0, MostFound) {
		note(found + scope + "\x00" + name[:min(len(name), 100)])
	}
}

// NoteUnit records the unit of a column that is read as a bare number, which all files must share.
func NoteUnit(note func(string), column string, unit time.Duration) {
	note(countsIn + column + "\x00" + unit.String())
}

// CheckCensus takes all the notes of an input, in order.
func CheckCensus(notes []string) error {
	for i, note := range notes {
		if rest, ok := strings.CutPrefix(note, countsIn); ok && i > 0 {
			column, unit, _ := strings.Cut(rest, "\x00")
			if other, same := strings.CutPrefix(notes[i-1], countsIn+column+"\x00"); same {
				return fmt.Errorf("the column %q counts in units of %s in one file, and of %s in another: read it into a time.Duration or a time.Time", column, other, unit)
			}
		}
		field, missing := strings.CutPrefix(note, lacks)
		if _, present := slices.BinarySearch(notes, has+field); !missing || present {
			continue
		}
		scope, name, _ := strings.Cut(field, "\x00")
		names := lo.FilterMap(notes, func(note string, _ int) (string, bool) { return strings.CutPrefix(note, found+scope+"\x00") })
		if scope == RangeScope {
			return fmt.Errorf("io.Between(%q): no file or folder has that column; the columns found are %s: mend the name", name, schema.Names(lo.Slice(names, 0, MostFound)))
		}
		return fmt.Errorf("no record has the field %q of %.200s; the names found are %s: mend the name, or tag the field omitempty if it may be absent",
			name, scope, schema.Names(lo.Slice(names, 0, MostFound)))
	}
	return nil
}
