package console

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thence/thence/chain"
)

var start = time.Unix(1, 0)

func TestProgress(t *testing.T) {
	report := chain.Report{Stages: []chain.Stage{
		{Name: "Read\x1b", Start: start, Time: 2 * time.Second, Done: true, BytesIn: 500 << 20},
		{Name: "Sum", Start: start, Time: 2 * time.Second, BytesIn: 20 << 20, BytesExpected: 75 << 20},
		{Name: "Pipe", Start: start, Time: 4 * time.Second, BytesIn: 8 << 10},
		{Name: "Last"},
	}}
	assert.Equal(t, []string{
		` 1 Read\x1b ████████████ 500 MiB in 2.0 s`,
		` 2 Sum      ███░░░░░░░░░ 20 MiB of 75 MiB, 10 MiB/s, 6s left`,
		` 3 Pipe     ░░░░░░░░░░░░ 8.0 KiB, 2.0 KiB/s`,
		` 4 Last     ░░░░░░░░░░░░ waiting`,
	}, progress(report, 68, 10))
}

func TestALongNameKeepsItsPath(t *testing.T) {
	report := chain.Report{Stages: []chain.Stage{{Name: "ParquetInput(orders.parquet)"}, {Name: "CSVInput(bank.csv)"}}}
	assert.Equal(t, []string{
		" 1 orders.parquet      ░░░░░░░░░░░░░ waiting",
		" 2 CSVInput(bank.csv)  ░░░░░░░░░░░░░ waiting",
	}, progress(report, 80, 10))
}

func TestProgressKeepsTheRunningStageInView(t *testing.T) {
	for running := range 30 {
		stages := slices.Concat(slices.Repeat([]chain.Stage{{Start: start, Done: true}}, running),
			[]chain.Stage{{Start: start}}, make([]chain.Stage, 29-running))
		for _, height := range []int{1, 2, 7} {
			lines := progress(chain.Report{Stages: stages}, 1, height)
			assert.Len(t, lines, height)
			assert.Contains(t, strings.Join(lines, "\n"), "running")
		}
	}
}

func TestSummary(t *testing.T) {
	report := chain.Report{
		Time: 90 * time.Second, Err: errors.New("failed"), Trapped: 1, Counters: map[string]int64{"b": 1234, "a\n": 1},
		Stages: []chain.Stage{
			{Name: "Sum", Start: start, Time: 250 * time.Millisecond, RecordsIn: 1_000_000, RecordsOut: 12, SpilledBytes: 3 << 20, Operations: []chain.Operation{
				{Name: "Join", Site: "a.go:7", Unmatched: &chain.Unmatched{Right: new(int64(1200))}}, {Name: "Map"},
			}},
			{Name: "Never"},
		},
	}
	assert.Equal(t, `Stage      Time     Records in    Records out   Spilled
1 Sum    250 ms      1,000,000             12   3.0 MiB
Unmatched in Join at a.go:7: unknown left, 1,200 right
a\n: 1
b: 1,234
Stopped after 1m30s, with 1 record trapped.
`, summary([]chain.Report{report}, 1, 80))
	assert.Equal(t, "(2 earlier executions not shown)\n", summary(make([]chain.Report, 4), 5, 80))
}
