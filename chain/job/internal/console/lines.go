package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/job/internal/figures"
	"github.com/thence/thence/internal/plan/printable"
)

// progress returns a line for each stage, or for as many as fit round the one that is running.
func progress(report chain.Report, width, height int) []string {
	const numberWidth, stateWidth = 3, 42
	room := max(width-numberWidth-stateWidth-3, 16)
	longest := lo.Max(lo.Map(report.Stages, func(s chain.Stage, _ int) int { return len([]rune(printable.Line(s.Name))) }))
	nameWidth := min(longest, room*3/5)
	barWidth := min(room-nameWidth, 30)
	done := lo.CountBy(report.Stages, func(s chain.Stage) bool { return s.Done })
	first := max(min(done-height/2, len(report.Stages)-height), 0)
	return lo.Map(lo.Slice(report.Stages, first, first+height), func(s chain.Stage, i int) string {
		return fmt.Sprintf("%2d %-*s %s %s", first+i+1, nameWidth, figures.StageName(s.Name, nameWidth), bar(s, barWidth), state(s))
	})
}

func bar(s chain.Stage, width int) string {
	filled := 0
	if s.Done {
		filled = width
	} else if s.BytesExpected > 0 {
		filled = int(float64(width) * min(float64(s.BytesIn)/float64(s.BytesExpected), 1))
	}
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}

func state(s chain.Stage) string {
	switch {
	case s.Start.IsZero():
		return "waiting"
	case s.Done:
		return figures.Bytes(s.BytesIn) + " in " + figures.Time(s.Time)
	case s.BytesIn == 0 || s.Time <= 0:
		return "running for " + figures.Time(s.Time)
	}
	rate := float64(s.BytesIn) / s.Time.Seconds()
	speed := figures.Bytes(int64(rate)) + "/s"
	if s.BytesExpected < s.BytesIn {
		return figures.Bytes(s.BytesIn) + ", " + speed
	}
	left := time.Duration(min(float64(s.BytesExpected-s.BytesIn)/rate, 1e9)+1) * time.Second
	return fmt.Sprintf("%s of %s, %s, %s left", figures.Bytes(s.BytesIn), figures.Bytes(s.BytesExpected), speed, left)
}

// MostSummarized is how many executions a summary shows: the last ones.
const MostSummarized = 3

// summary describes the last few executions.
func summary(executions []chain.Report, all, width int) string {
	var b strings.Builder
	if earlier := all - MostSummarized; earlier > 0 {
		fmt.Fprintf(&b, "(%s not shown)\n", figures.Of(int64(earlier), "earlier execution"))
	}
	for _, report := range executions[max(len(executions)-MostSummarized, 0):] {
		summarize(&b, report, max(width-56, 16))
	}
	return b.String()
}

func summarize(b *strings.Builder, report chain.Report, nameWidth int) {
	if !lo.SomeBy(report.Stages, func(s chain.Stage) bool { return !s.Start.IsZero() }) {
		return
	}
	var rows strings.Builder
	fmt.Fprintf(&rows, "Stage\t%8s\t%13s\t%13s\t%8s\n", "Time", "Records in", "Records out", "Spilled")
	for i, s := range report.Stages {
		if !s.Start.IsZero() {
			fmt.Fprintf(&rows, "%d %s\t%8s\t%13s\t%13s\t%8s\n", i+1, figures.StageName(s.Name, nameWidth),
				figures.Time(s.Time), figures.Count(s.RecordsIn), figures.Count(s.RecordsOut), figures.Bytes(s.SpilledBytes))
		}
	}
	b.WriteString(printable.Table(rows.String()))
	const mostJoins, mostCounters = 20, 20
	joins := figures.Joins(report.Stages)
	for _, join := range lo.Slice(joins, 0, mostJoins) {
		fmt.Fprintf(b, "Unmatched in %s at %s: %s left, %s right\n", printable.Line(join.Name), printable.Line(join.Site), join.Left, join.Right)
	}
	if more := len(joins) - mostJoins; more > 0 {
		fmt.Fprintf(b, "(%s not shown)\n", figures.Of(int64(more), "more join"))
	}
	names := slices.Sorted(maps.Keys(report.Counters))
	for _, name := range names[:min(len(names), mostCounters)] {
		fmt.Fprintf(b, "%s: %s\n", printable.Line(name), figures.Count(report.Counters[name]))
	}
	if more := len(names) - mostCounters; more > 0 {
		fmt.Fprintf(b, "(%s not shown)\n", figures.Of(int64(more), "more counter"))
	}
	if reused := lo.SumBy(report.Stages, func(s chain.Stage) int { return s.Reused }); reused > 0 {
		tasks := lo.SumBy(report.Stages, func(s chain.Stage) int { return s.Tasks })
		fmt.Fprintf(b, "Reused %s of %s.\n", figures.Count(int64(reused)), figures.Of(int64(tasks), "task"))
	}
	if report.NotResumed != "" {
		fmt.Fprintf(b, "Not all tasks can be reused: %s.\n", printable.Line(report.NotResumed))
	}
	fmt.Fprintf(b, "%s %s, with %s trapped.\n",
		lo.Ternary(report.Err == nil, "Done in", "Stopped after"), figures.Time(report.Time), figures.Of(report.Trapped, "record"))
}
