package page

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/job/internal/figures"
	"github.com/thence/thence/internal/plan/printable"
)

//go:embed page.css
var style string

// markup stands in for html/template, whose reflection keeps the linker from
// dropping unused methods, and so adds megabytes to every program.
type markup struct{ bytes.Buffer }

// add writes a line. Only the format is HTML: strings and errors among the arguments stay text.
func (m *markup) add(format string, args ...any) {
	fmt.Fprintf(&m.Buffer, format+"\n", lo.Map(args, func(arg any, _ int) any {
		switch arg := arg.(type) {
		case int, float64:
			return arg
		case error:
			return html.EscapeString(printable.Lines(arg.Error()))
		default:
			return html.EscapeString(printable.Line(fmt.Sprint(arg)))
		}
	})...)
}

// HTML returns a page that has no script and loads nothing.
func HTML(run Run) ([]byte, error) {
	var m markup
	status := lo.Ternary(run.Err == nil, "succeeded", "failed")
	m.WriteString(htmlStart)
	m.add(`<meta name="viewport" content="width=device-width, initial-scale=1">`)
	m.add(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`)
	m.add(`<title>%s: %s</title>`, run.Program, status)
	m.WriteString("<style>\n" + style + "</style>\n")
	m.add(`<h1>%s <span class="status %s">%[2]s</span></h1>`, run.Program, status)
	m.add(`<p class="dim"><code>%s</code></p>`, strings.Join(run.Arguments, " "))
	m.failure(run.Err)
	if len(run.Executions) == 0 {
		m.add(`<p class="card">No chain was executed.</p>`)
	}
	for i, report := range run.Executions {
		if len(run.Executions) > 1 {
			m.add(`<h2>Execution %d of %d</h2>`, i+1, len(run.Executions))
		}
		m.add(`<p class="dim">Started %s, with %s and a memory budget of %s.</p>`,
			report.Start.Format("2006-01-02 15:04:05 MST"), figures.Of(int64(report.Workers), "worker"), figures.Bytes(report.Memory))
		if report.NotResumed != "" {
			m.add(`<p class="dim">Not all tasks can be reused: %s.</p>`, report.NotResumed)
		}
		if fmt.Sprint(report.Err) != fmt.Sprint(run.Err) {
			m.failure(report.Err)
		}
		if len(report.Stages) > 0 {
			m.execution(report, i)
		}
	}
	return m.Bytes(), nil
}

func (m *markup) failure(err error) {
	if err != nil {
		m.add(`<section class="card error"><h3>Error</h3><pre>%s</pre></section>`, err)
	}
}

func (m *markup) execution(report chain.Report, number int) {
	m.totals(report)
	m.timeline(report)
	m.add(`<div class="columns"><section class="card"><h3>Plan</h3>`)
	m.svg(draw(report.Stages), fmt.Sprint("arrow", number))
	m.add(`</section><div>`)
	m.joins(report.Stages)
	m.groups(report.Stages)
	m.counters(report.Counters)
	m.add(`</div></div>`)
}

func (m *markup) totals(report chain.Report) {
	byRole, spilled := map[string]int64{}, int64(0)
	for _, stage := range report.Stages {
		spilled += stage.SpilledBytes
		for _, op := range stage.Operations {
			byRole[op.Role] += op.Bytes
		}
	}
	total := func(name, value string) { m.add(`<div><dt>%s</dt><dd>%s</dd></div>`, name, value) }
	m.add(`<dl class="card">`)
	total("Time", figures.Time(report.Time))
	total("Read", figures.Bytes(byRole["input"]))
	total("Shuffled", figures.Bytes(byRole["shuffle"]+byRole["combine"]))
	total("Spilled", figures.Bytes(spilled))
	total("Written", figures.Bytes(byRole["output"]))
	total("Trapped records", figures.Count(report.Trapped))
	m.add(`</dl>`)
}

func (m *markup) timeline(report chain.Report) {
	m.add(`<section class="card"><h3>Timeline</h3><table>`)
	m.add(`<tr><th>Stage<th class="wide">0 to %s<th>Time<th>Tasks<th>Records in<th>Records out<th>Spills`, figures.Time(report.Time))
	_, last, _ := lo.FindLastIndexOf(report.Stages, func(s chain.Stage) bool { return !s.Start.IsZero() })
	for i, s := range report.Stages {
		m.add(`<tr><td><span class="dim">%d</span> %s`, i+1, s.Name)
		if s.Start.IsZero() {
			m.add(`<td class="wide dim" colspan="6">not run`)
			continue
		}
		m.bar(lo.Ternary(report.Err != nil && i == last, "stopped", ""), percent(s.Start.Sub(report.Start), report.Time), percent(s.Time, report.Time))
		m.add(`<td>%s<td>%s<td>%s<td>%s<td>%s`, figures.Time(s.Time), fmt.Sprint(s.Tasks, lo.Ternary(s.Reused > 0, fmt.Sprintf(", %d reused", s.Reused), "")), figures.Count(s.RecordsIn), figures.Count(s.RecordsOut), figures.Count(s.Spills))
		if s.Spills > 0 {
			m.add(`<span class="dim">(%s)</span>`, figures.Bytes(s.SpilledBytes))
		}
	}
	m.add(`</table></section>`)
}

func (m *markup) bar(class string, left, width float64) {
	m.add(`<td class="wide"><div class="track"><div class="bar %s" style="margin-left: %.2f%%; width: %.2f%%"></div></div>`, class, left, width)
}

func (m *markup) joins(stages []chain.Stage) {
	joins := figures.Joins(stages)
	if len(joins) == 0 {
		return
	}
	m.add(`<section class="card"><h3>Records that found no match</h3><table><tr><th>Join<th>Left<th>Right`)
	for _, join := range joins {
		m.add(`<tr><td><span class="dim">%d</span> %s <span class="dim">%s</span><td>%s<td>%s`, join.Stage, join.Name, join.Site, join.Left, join.Right)
	}
	m.add(`</table></section>`)
}

func (m *markup) groups(stages []chain.Stage) {
	m.add(`<section class="card"><h3>Largest groups</h3>`)
	defer m.add(`</section>`)
	if !lo.SomeBy(stages, func(s chain.Stage) bool { return len(s.LargestGroups) > 0 }) {
		m.add(`<p class="dim">No reducer or join reported a group.</p>`)
		return
	}
	m.add(`<table><tr><th>Key<th>Records<th class="wide" colspan="2">Share of the stage's records`)
	for i, s := range stages {
		if len(s.LargestGroups) > 0 {
			m.add(`<tr><td class="stage" colspan="4"><span class="dim">%d</span> %s`, i+1, s.Name)
		}
		for _, group := range s.LargestGroups {
			share := percent(group.Records, s.RecordsIn)
			m.add(`<tr><td><code>%s</code><td>%s`, printable.Cut(group.Key, 200), figures.Count(group.Records))
			m.bar("", 0, share)
			m.add(`<td>%.1f%%`, share)
		}
	}
	m.add(`</table>`)
}

func (m *markup) counters(counters map[string]int64) {
	m.add(`<section class="card"><h3>Counters</h3>`)
	defer m.add(`</section>`)
	if len(counters) == 0 {
		m.add(`<p class="dim">Nothing was counted.</p>`)
		return
	}
	m.add(`<table>`)
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		m.add(`<tr><td>%s<td>%s`, name, figures.Count(counters[name]))
	}
	m.add(`</table>`)
}

func percent[N int64 | time.Duration](part, whole N) float64 {
	return min(100*float64(part)/float64(cmp.Or(whole, 1)), 100)
}
