//go:build thorough

package parquet_test

import (
	"bufio"
	"cmp"
	"encoding/json/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
)

// An event is partitioned by its last three fields.
type event struct {
	ID    int64     `json:"id" csv:"id" parquet:"id"`
	Note  string    `json:"note" csv:"note" parquet:"note"`
	At    time.Time `json:"at" csv:"at" parquet:"at"`
	Day   string    `json:"day" csv:"day" parquet:"day"`
	City  *string   `json:"city" csv:"city" parquet:"city"`
	Shard *int32    `json:"shard" csv:"shard" parquet:"shard"`
}

var cities = []*string{
	new("New York"), new("a/b"), new("50%"), new("%41"), new("k=v"), new("12:30"), new("Zürich 東京"), new("a+b&c#d?"), new(".."), new("007"), nil,
}

// eventsOf returns an event for each city, numbered from first.
func eventsOf(first int64, day string) []event {
	return lo.Map(cities, func(city *string, i int) event {
		at := lo.Must(time.Parse(time.DateOnly, day)).Add(time.Duration(i+1) * time.Minute)
		return event{first + int64(i), "é, " + day, at, day, city, []*int32{new(int32(7)), new(int32(-1)), nil}[i%3]}
	})
}

// A dataset is a folder, and the rows that it should hold.
type dataset struct {
	*testing.T
	folder, format string
	want           []event
}

// write has Thence add events, or replace their partitions.
func (d *dataset) write(events []event, appends bool, options ...io.Option) {
	output := map[string]func(string, ...io.Option) io.Output[struct{}, event]{
		"parquet": parquet.Output[struct{}, event], "csv": io.CSVOutput[struct{}, event], "json": io.JSONLinesOutput[struct{}, event],
	}[d.format](d.folder, append(options, lo.Ternary(appends, io.Append, io.ReplacePartitions)())...).
		PartitionBy("day", func(_ struct{}, e event) string { return e.Day }).
		PartitionBy("city", func(_ struct{}, e event) *string { return e.City }).
		PartitionBy("shard", func(_ struct{}, e event) *int32 { return e.Shard })
	_, err := chain.Of(lo.Map(events, func(e event, _ int) chain.Pair[struct{}, event] { return chain.Pair[struct{}, event]{Value: e} })...).Then(output).Execute(d.Context())
	require.NoError(d, err)
	d.want = append(d.want, events...)
}

// keepUp redoes one of three days, adds to another and to a new one, and empties the last.
func (d *dataset) keepUp() {
	d.want = lo.Filter(d.want, func(e event, _ int) bool { return e.Day == "2026-03-01" })
	d.write(eventsOf(400, "2026-03-02"), false)
	d.write(slices.Concat(eventsOf(500, "2026-03-01"), eventsOf(600, "2026-03-04")), true)
	d.write(nil, false, io.Partitions("day", func(day string) bool { return day == "2026-03-03" }))
}

func (d *dataset) check(reader string, got []event) {
	d.Helper()
	inOrder := func(events []event) []string {
		return lo.Map(slices.SortedFunc(slices.Values(events), func(a, b event) int { return cmp.Compare(a.ID, b.ID) }), func(e event, _ int) string {
			e.At = e.At.UTC()
			return string(lo.Must(json.Marshal(e)))
		})
	}
	require.Equal(d, inOrder(d.want), inOrder(got), "as %s reads it", reader)
}

func (d *dataset) checkByThence() {
	d.Helper()
	rows, err := map[string]func(string, ...io.Option) chain.Chain[int64, event]{
		"parquet": parquet.Input[event], "csv": io.CSVInput[event], "json": io.JSONLinesInput[event],
	}[d.format](d.folder).Collect(d.Context())
	require.NoError(d, err)
	d.check("Thence", lo.Map(rows, func(row chain.Pair[int64, event], _ int) event { return row.Value }))
}

// startPeer returns a function by which another tool adds some events to a dataset, and then checks all of it.
func startPeer(t *testing.T, name, python string) func(*dataset, []event) {
	command := exec.Command(python, lo.Must(filepath.Abs("../../testdata/datasets/peer.py")), name)
	var log strings.Builder
	command.Dir, command.Stderr, command.Env = t.TempDir(), &log, append(os.Environ(), "TZ=UTC", "LC_ALL=C.UTF-8")
	requests, answers := lo.Must(command.StdinPipe()), bufio.NewReader(lo.Must(command.StdoutPipe()))
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		require.NoError(t, requests.Close())
		require.NoError(t, command.Wait(), &log)
	})
	return func(d *dataset, events []event) {
		d.Helper()
		_, err := requests.Write(append(lo.Must(json.Marshal(map[string]any{"folder": d.folder, "format": d.format, "rows": events})), '\n'))
		require.NoError(d, err)
		answer, err := answers.ReadBytes('\n')
		require.NoError(d, err)
		var got []event
		require.NoError(d, json.Unmarshal(answer, &got), "%s", answer)
		d.want = append(d.want, events...)
		d.check(name, got)
	}
}

func TestOtherToolsAndThenceKeepUpEachOthersDatasets(t *testing.T) {
	threeDays := slices.Concat(eventsOf(100, "2026-03-01"), eventsOf(200, "2026-03-02"), eventsOf(300, "2026-03-03"))
	for name, variables := range map[string][]string{"duckdb": {"THENCE_PYARROW", "THENCE_DUCKDB"}, "pyarrow": {"THENCE_PYARROW"}, "spark": {"PYSPARK_PYTHON"}} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range variables {
				if os.Getenv(variable) == "" {
					t.Skip(variable + " is not set")
				}
			}
			peer := startPeer(t, name, os.Getenv(variables[0]))
			for _, format := range []string{"parquet", "csv", "json"} {
				t.Run(format+"/ours", func(t *testing.T) {
					d := &dataset{T: t, folder: filepath.Join(t.TempDir(), "ours"), format: format}
					d.write(threeDays, false)
					d.keepUp()
					peer(d, nil)
				})
				if format == "json" && name != "spark" {
					continue // Only Spark writes JSON in partitions.
				}
				t.Run(format+"/theirs", func(t *testing.T) {
					d := &dataset{T: t, folder: filepath.Join(t.TempDir(), "theirs"), format: format}
					peer(d, threeDays)
					d.checkByThence()
					d.keepUp()
					late := eventsOf(700, "2026-03-04")
					if name != "spark" { // It writes an empty text as a null.
						late[0].City = new("")
					}
					peer(d, late)
					d.checkByThence()

					d.want = lo.Reject(d.want, func(e event, _ int) bool { return e.Day == "2026-03-04" })
					d.write(eventsOf(800, "2026-03-04"), false, io.Partitions("day", func(day string) bool { return day == "2026-03-04" }))
					d.checkByThence()
				})
			}
		})
	}
}
