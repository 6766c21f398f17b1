package page

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
)

// sample is a run that failed in its second stage, with text wherever a user's can be.
func sample(text string) Run {
	start := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	op := func(id int, role string, records, size int64, from ...int) chain.Operation {
		return chain.Operation{ID: id, From: from, Role: role, Name: text, Site: text, Key: text, Value: text, In: records, Out: records, Bytes: size}
	}
	first := []chain.Operation{op(0, "input", 1000, 4096), op(1, "trap", 0, 0, 0), op(2, "step", 5000, 0, 0), op(3, "combine", 20, 100, 2)}
	first[0].Trapped, first[1].In, first[3].In, first[2].Unmatched = 3, 3, 5000, &chain.Unmatched{Left: new(int64(1234))}
	return Run{Program: text, Arguments: []string{text}, Err: errors.New(text), Executions: []chain.Report{{
		Start: start, Time: 4 * time.Second, Err: errors.New("in " + text), Counters: map[string]int64{text: 7},
		Stages: []chain.Stage{
			{Name: text, Start: start, Time: time.Second, Spills: 2, SpilledBytes: 2048, Operations: first},
			{
				Name: text, Start: start.Add(time.Second), Time: 3 * time.Second, RecordsIn: 20, LargestGroups: []chain.Group{{Key: text, Records: 5}},
				Operations: []chain.Operation{op(4, "read", 20, 100, 3), op(5, "step", 1, 0, 4), op(8, "shuffle", 1, 9, 5)},
			},
			{Name: text, Operations: []chain.Operation{op(6, "read", 0, 0, 8), op(7, "output", 0, 0, 6)}},
		},
	}}}
}

func TestEdgesCarryRecordsAndBytes(t *testing.T) {
	labels := lo.Map(draw(sample("x").Executions[0].Stages).Edges, func(e edge, _ int) string {
		return strings.Join(lo.Map(e.Labels, func(l edgeLabel, _ int) string { return l.Text }), "/")
	})
	assert.Equal(t, []string{"3 records", "1,000 records/4.0 KiB", "5,000 records", "20 records, 100 B", "20 records", "1 record, 9 B", "1 record, 9 B", ""}, labels)
}

func TestPageShowsTheRun(t *testing.T) {
	page := string(lo.Must(HTML(sample("x"))))
	for _, part := range []string{
		"<pre>x</pre>", "<pre>in x</pre>", `stopped" style="margin-left: 25.00%; width: 75.00%"`, "not run", "(2.0 KiB)", "<td>25.0%", "<td>x<td>7", "<td>1,234<td>unknown",
	} {
		assert.Contains(t, page, part)
	}
	assert.NotRegexp(t, `%!|src=|href=|<script|https?:`, page)
}

func TestUsersTextStaysText(t *testing.T) {
	plain, hostile := lo.Must(HTML(sample("x"))), lo.Must(HTML(sample("</svg>\"'<b>&%s\x1b\xff")))
	for _, mark := range []string{"<", ">", `"`, "'", "\x1b", "\xff"} {
		assert.Equal(t, bytes.Count(plain, []byte(mark)), bytes.Count(hostile, []byte(mark)), mark)
	}
	assert.Contains(t, string(hostile), `<code>&lt;/svg&gt;&#34;&#39;&lt;b&gt;&amp;%s\x1b\xff</code>`)
}

func TestJSON(t *testing.T) {
	var run struct {
		Err        string
		Executions []struct {
			Time     float64
			Counters map[string]int64
			Stages   []struct{ Start *string }
		}
	}
	require.NoError(t, json.Unmarshal(lo.Must(JSON(sample("a\"\xff"))), &run))
	assert.Equal(t, "a\"\ufffd", run.Err)
	execution := run.Executions[0]
	assert.Equal(t, 4.0, execution.Time)
	assert.Equal(t, map[string]int64{"a\"\ufffd": 7}, execution.Counters)
	assert.Equal(t, new("2030-01-02T03:04:06Z"), execution.Stages[1].Start)
	assert.Nil(t, execution.Stages[2].Start)
}

func TestIsReport(t *testing.T) {
	assert.True(t, IsReport(bytes.NewReader(lo.Must(HTML(Run{})))))
	assert.True(t, IsReport(bytes.NewReader(lo.Must(JSON(Run{})))))
	assert.False(t, IsReport(strings.NewReader("<!DOCTYPE html>\n<title>Mine</title>")))
}
