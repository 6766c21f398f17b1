package io_test

import (
	"compress/gzip"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/internal/jobtest"
)

func TestDatasetsOnALocalDisk(t *testing.T) { jobtest.Datasets(t, filepath.ToSlash(t.TempDir())) }

// replacedBy returns those of some values' folders that a partition of another value replaces.
func replacedBy[S any](t *testing.T, value S, spellings ...string) []string {
	inEmptyFolder(t)
	file := func(spelling string) string { return "out/c=" + spelling + "/part-0" }
	for _, spelling := range spellings {
		putFiles(t, map[string]string{file(spelling): "old\n"})
	}
	require.NoError(t, executed(t, oneRecord(1, 1).Then(io.TextOutput[int, int]("out", io.ReplacePartitions()).PartitionBy("c", func(int, int) S { return value }))))
	left := filesUnder(t, "out")
	return lo.Reject(spellings, func(spelling string, _ int) bool {
		return lo.SomeBy(lo.Keys(left), func(name string) bool { return strings.HasSuffix(name, "c="+spelling+"/part-0") })
	})
}

// The spellings are those of DuckDB, pyarrow and Spark.
func TestAPartitionIsReplacedUnderEverySpellingOfItsValue(t *testing.T) {
	const null = "__HIVE_DEFAULT_PARTITION__"
	assert.Equal(t, []string{"1", "01"}, replacedBy(t, 1, "1", "01", "10", "-1", "one"))
	assert.Equal(t, []string{"1"}, replacedBy(t, "1", "1", "01"))
	assert.Equal(t, []string{"4", "4.0"}, replacedBy(t, 4.0, "4", "4.0", "4.5", "NaN"))
	assert.Equal(t, []string{"nan"}, replacedBy(t, math.NaN(), "nan", "inf"))
	assert.Equal(t, []string{"inf", "Infinity"}, replacedBy(t, math.Inf(1), "inf", "Infinity", "-inf"))
	assert.Equal(t, []string{"00%3A00%3A05"}, replacedBy(t, 5*time.Second, "00%3A00%3A05", "00%3A05%3A00"))
	assert.Equal(t, []string{"True"}, replacedBy(t, true, "True", "false"))
	assert.Equal(t, []string{"a%2fb%25"}, replacedBy(t, "a/b%", "a%2fb%25", "a%252Fb%25"))
	assert.Equal(t, []string{null, ""}, replacedBy(t, "", null, "", "NULL"))
	assert.Equal(t, []string{null}, replacedBy[*string](t, nil, null, "", "NULL"))
	assert.Equal(t, []string{"NULL"}, replacedBy(t, "NULL", null, "NULL"))
	assert.Equal(t, []string{null, "NULL"}, replacedBy[*int](t, nil, null, "NULL", "0"))
	midnight := []string{"2024-01-02", "2024-01-02 00%3A00%3A00", "2024-01-02%2000%3A00%3A00.000000", "2024-01-02%2000%3A00%3A00%2B00"}
	assert.Equal(t, midnight, replacedBy(t, time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC), append(midnight, "2024-01-02%2000%3A00%3A01")...))
}

func TestOptionsThatReplaceNeedTheirShape(t *testing.T) {
	inEmptyFolder(t)
	for want, options := range map[string][]io.Option{
		"needs an output with PartitionBy": {io.ReplacePartitions()},
		"give one of the two":              {io.ReplacePartitions(), io.ReplaceDataset()},
		"give one of them":                 {io.Append(), io.ReplaceDataset()},
		"adds files to a folder":           {io.Append(), io.SingleFile()},
		"needs io.ReplacePartitions":       {io.Partitions("day", func(string) bool { return true })},
		"not a partition column":           {io.ReplacePartitions(), io.Partitions("day", func(string) bool { return true })},
		"is for a folder":                  {io.ReplaceDataset(), io.SingleFile()},
	} {
		require.ErrorContains(t, executed(t, oneRecord(1, 1).Then(io.TextOutput[int, int]("out", options...))), want)
	}
}

// putFiles makes files, gzipped if their names say so.
func putFiles(t *testing.T, files map[string]string) {
	for name, content := range files {
		if strings.HasSuffix(name, ".gz") {
			var packed strings.Builder
			writer := gzip.NewWriter(&packed)
			lo.Must(writer.Write([]byte(content)))
			require.NoError(t, writer.Close())
			content = packed.String()
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func dayOf(day, _ int) int { return day }

func TestADatasetWithAnotherHeaderIsRefusedUntouched(t *testing.T) {
	const longWritables = "SEQ\x06\x21org.apache.hadoop.io.LongWritable\x21org.apache.hadoop.io.LongWritable\x00\x00\x00\x00\x00\x000123456789abcdef"
	for _, c := range []struct {
		name, content, refusal string
		noHeader               bool
	}{
		{name: "data_0.csv", content: "key,value\n1,2\n"},
		{name: "part-0.csv", content: "\ufeff\"key\",\"Day\",\"value\"\r\n"},
		{name: "part-0.csv", content: "1,2\n", noHeader: true},
		{name: "part-0.csv.gz", content: "value,key\n", refusal: `its first line has "value", "key"`},
		{name: "part-0.csv", content: "key;value\n", refusal: "io.Delimiter"},
		{name: "mine.csv", content: "1,2\n", refusal: "io.NoHeader if it has none"},
		{name: "part-0.csv", content: "key,value\n", noHeader: true, refusal: "take io.NoHeader away"},
		{name: "part-0.csv", content: "1,2,3\n", noHeader: true, refusal: "has 3 cells"},
		{name: "000000_0", content: "PAR1", refusal: "another format"},
		{name: "part-00000", content: longWritables},
		{name: "part-00000", content: strings.Replace(longWritables, "Long", "VInt", 1), refusal: "VIntWritable"},
	} {
		for _, option := range []io.Option{io.Append(), io.ReplacePartitions()} {
			inEmptyFolder(t)
			putFiles(t, map[string]string{"out/day=0/" + c.name: c.content})
			before, output := filesUnder(t, "."), io.CSVOutput[int, int]("out", option, lo.Ternary(c.noHeader, io.NoHeader(), io.Parts(1)))
			if strings.HasPrefix(c.content, "SEQ") {
				output = io.SequenceFileOutput[int, int]("out", option)
			}
			err := executed(t, oneRecord(1, 1).Then(output.PartitionBy("day", dayOf)))
			if c.refusal == "" {
				require.NoError(t, err, c.content)
				continue
			}
			require.ErrorContains(t, err, "day=0/"+c.name)
			require.ErrorContains(t, err, c.refusal)
			assert.Equal(t, before, filesUnder(t, "."))
		}
	}
}

func TestFoldersOfAnotherTypeAreRefused(t *testing.T) {
	inEmptyFolder(t)
	putFiles(t, map[string]string{"out/day=2026-03-01/part-0": "old\n", "out/day=__HIVE_DEFAULT_PARTITION__/part-0": "old\n"})
	require.ErrorContains(t, executed(t, oneRecord(1, 1).Then(io.TextOutput[int, int]("out", io.Append()).PartitionBy("day", dayOf))), "day=2026-03-01 holds no int")
	putFiles(t, map[string]string{"seconds/d=5/part-0": "old\n"})
	byDuration := io.TextOutput[int, int]("seconds", io.Append()).PartitionBy("d", func(int, int) time.Duration { return time.Second })
	require.ErrorContains(t, executed(t, oneRecord(1, 1).Then(byDuration)), "only the file's writer knows")
}

func TestRowsWithOtherNamesAreNotAppended(t *testing.T) {
	inEmptyFolder(t)
	putFiles(t, map[string]string{"same.csv": "a,b\n3,4\n", "other.csv": "a,c\n5,6\n", "out/data.csv": "a,b\n1,2\n"})
	output := io.CSVOutput[int64, io.Row]("out", io.Append(), io.Compression("zstd"))
	require.NoError(t, executed(t, io.CSVInput[io.Row]("same.csv").Then(output)))
	require.ErrorContains(t, executed(t, io.CSVInput[io.Row]("other.csv").Then(output)), `the output's header "a", "c"`)
	assert.Len(t, filesUnder(t, "out"), 3)
}

func TestARowThatIsLeftLikeItsHeaderIsReadBack(t *testing.T) {
	inEmptyFolder(t)
	putFiles(t, map[string]string{"in.csv": "day,note\n1,note\n"})
	byDay := io.CSVOutput[int64, io.Row]("out").PartitionBy("day", func(_ int64, r io.Row) string { return r.Get("day") })
	require.NoError(t, executed(t, io.CSVInput[io.Row]("in.csv").Then(byDay)))
	assert.Equal(t, "note\n\"note\"\n", string(lo.Must(os.ReadFile("out/day=1/part-r-00000.csv"))))
	assert.Len(t, lo.Must(io.CSVInput[io.Row]("out").Collect(t.Context())), 1)
}

func TestPartsUnderNamesOfTheirWritersChoosingAreReplaced(t *testing.T) {
	for name, replaced := range map[string]bool{"orders.csv": true, "orders_0.jsonl": true, "schema.json": false} {
		inEmptyFolder(t)
		putFiles(t, map[string]string{"out/day=1/" + name: "key,value\n"})
		output := lo.Ternary(filepath.Ext(name) == ".csv", io.CSVOutput[int, int], io.JSONLinesOutput[int, int])("out", io.ReplacePartitions())
		assert.Equal(t, replaced, executed(t, oneRecord(1, 1).Then(output.PartitionBy("day", dayOf))) == nil, name)
		assert.Equal(t, replaced, lo.T2(os.Stat("out/day=1/"+name)).B != nil, name)
	}
}

func TestANewFolderKeepsItsParentsSpelling(t *testing.T) {
	inEmptyFolder(t)
	putFiles(t, map[string]string{"out/month=01/day=1/part-0": "old\n"})
	require.NoError(t, executed(t, oneRecord(2, 1).Then(io.TextOutput[int, int]("out", io.Append()).
		PartitionBy("month", func(_, month int) int { return month }).PartitionBy("day", dayOf))))
	assert.DirExists(t, "out/month=01/day=2")
}

func TestANewFolderSpellsItsTimeAsTheOthersDo(t *testing.T) {
	for other, want := range map[string]string{
		"2026-01-01": "2026-01-02", "2026-01-01%2010%3A00%3A00.000000": "2026-01-02 00%3A00%3A00", "2026-01-01%2010%3A00%3A00%2B00": "2026-01-02T01%3A00%3A00+01%3A00",
	} {
		inEmptyFolder(t)
		putFiles(t, map[string]string{"out/c=" + other + "/part-0": "old\n"})
		midnight := func(int, int) time.Time { return time.Date(2026, 1, 2, 1, 0, 0, 0, time.FixedZone("", 3600)) }
		require.NoError(t, executed(t, oneRecord(1, 1).Then(io.TextOutput[int, int]("out", io.Append()).PartitionBy("c", midnight))))
		assert.DirExists(t, "out/c="+want)
	}
}

func TestNewPartsEndAsTheOthersDo(t *testing.T) {
	inEmptyFolder(t)
	putFiles(t, map[string]string{"json/day=0/data_0.json": "{}\n", "text/day=0/part-00000.txt": "old\n"})
	require.NoError(t, executed(t, oneRecord(1, 1).Then(io.JSONLinesOutput[int, int]("json", io.ReplacePartitions()).PartitionBy("day", dayOf))))
	require.NoError(t, executed(t, oneRecord(1, 1).Then(io.TextOutput[int, int]("text", io.ReplacePartitions(), io.Compression("gzip")).PartitionBy("day", dayOf))))
	assert.FileExists(t, "json/day=1/part-r-00000.json")
	assert.FileExists(t, "text/day=1/part-r-00000.txt.gz")
}

func TestOneDayCostsTheSameHoweverManyThereAre(t *testing.T) {
	operations := lo.Map([]int{100, 1000}, func(days, _ int) int64 {
		inEmptyFolder(t)
		for day := range days {
			putFiles(t, map[string]string{fmt.Sprintf("out/day=%d/part-0.csv", day+2): "key,value\n"})
		}
		var count atomic.Int64
		_, err := oneRecord(1, 1).Then(io.CSVOutput[int, int]("out", io.Append()).PartitionBy("day", dayOf)).
			Execute(vfs.WithHook(t.Context(), func(*vfs.Op) error { count.Add(1); return nil }))
		require.NoError(t, err)
		return count.Load()
	})
	assert.InDelta(t, operations[0], operations[1], 10, "the newest part may be among the other samples")
}

func TestAnAppendWaitsForTheJobsOtherOutputs(t *testing.T) {
	inEmptyFolder(t)
	record := oneRecord(1, 1)
	job := chain.Together(record.Then(io.TextOutput[int, int]("log", io.Append())), record.Then(io.TextOutput[int, int]("report")))
	var dead atomic.Bool
	_, err := job.Execute(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		dead.CompareAndSwap(false, vfs.Base(op.To) == "report")
		return lo.Ternary(dead.Load(), os.ErrClosed, nil)
	}))
	require.ErrorIs(t, err, os.ErrClosed)
	require.Len(t, filesUnder(t, "log"), 1, "its part was in place")
	lo.Must(job.Execute(t.Context()))
	assert.Len(t, lo.Must(io.TextInput("log").Collect(t.Context())), 1)
}

func oneDay(t *testing.T, hook vfs.Hook, value int) {
	_, err := oneRecord(1, value).Then(io.JSONLinesOutput[int, int]("out", io.ReplacePartitions()).PartitionBy("day", dayOf)).
		Execute(vfs.WithHook(t.Context(), hook))
	require.NoError(t, err)
}

func TestNoGlobForPartsMatchesAStagedOrReplacedFile(t *testing.T) {
	inEmptyFolder(t)
	for value := range 2 {
		oneDay(t, func(op *vfs.Op) error {
			for _, name := range []string{op.Name, op.To} {
				assert.NotRegexp(t, `\.thence-.*(part-|\.jsonl)`, name)
			}
			return nil
		}, value)
	}
}

func TestADatasetThatIsWrittenWhileItIsListedIsRefused(t *testing.T) {
	inEmptyFolder(t)
	oneDay(t, nil, 0)
	for _, path := range []string{"out", "out/day=1", "out/*/part-*"} {
		_, err := io.TextInput(path).Collect(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
			if op.Kind == "list" && vfs.Base(op.Name) == "day=1" {
				oneDay(t, nil, 1)
			}
			return nil
		}))
		require.ErrorContains(t, err, "while it was being listed", path)
	}
}
