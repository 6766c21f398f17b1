package io_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
		require.NoError(t, os.MkdirAll(filepath.Dir(file(spelling)), 0o777))
		require.NoError(t, os.WriteFile(file(spelling), []byte("old\n"), 0o600))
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
		"is for a folder":                  {io.ReplaceDataset(), io.SingleFile()},
	} {
		require.ErrorContains(t, executed(t, oneRecord(1, 1).Then(io.TextOutput[int, int]("out", options...))), want)
	}
}

func oneDay(t *testing.T, hook vfs.Hook, value int) {
	_, err := oneRecord(1, value).Then(io.JSONLinesOutput[int, int]("out", io.ReplacePartitions()).PartitionBy("day", func(day, _ int) int { return day })).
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
