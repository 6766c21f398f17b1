// Package figures writes a report's numbers and names for people.
package figures

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/plan/printable"
)

// Count writes n with commas between thousands.
func Count(n int64) string { return humanize.Comma(n) }

// Of writes a count of a noun, such as "1 record" or "1,024 records".
func Of(n int64, noun string) string {
	return Count(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// Bytes writes a size in binary units.
func Bytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Flow writes so many records and their size, if they have one.
func Flow(records, bytes int64) string {
	if bytes == 0 {
		return Of(records, "record")
	}
	return Of(records, "record") + ", " + Bytes(bytes)
}

// Time writes a duration to two or three digits.
func Time(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	default:
		return d.Round(time.Second).String()
	}
}

// A Join has, as text, how many records of each side found no match. Its stage is numbered from 1.
type Join struct {
	Stage                   int
	Name, Site, Left, Right string
}

// Joins returns those of the stages that have started.
func Joins(stages []chain.Stage) (joins []Join) {
	text := func(n *int64) string {
		if n == nil {
			return "unknown"
		}
		return Count(*n)
	}
	for i, stage := range stages {
		for _, op := range stage.Operations {
			if op.Unmatched != nil && !stage.Start.IsZero() {
				joins = append(joins, Join{i + 1, op.Name, op.Site, text(op.Unmatched.Left), text(op.Unmatched.Right)})
			}
		}
	}
	return joins
}

// StageName fits a name into width characters. An input's gives up its kind
// first, as the path says more: "CSVInput(a.csv)" becomes "a.csv".
func StageName(name string, width int) string {
	_, rest, isInput := strings.Cut(name, "Input(")
	if path, closed := strings.CutSuffix(rest, ")"); isInput && closed && len([]rune(printable.Line(name))) > width {
		name = path
	}
	return printable.Cut(name, width)
}
