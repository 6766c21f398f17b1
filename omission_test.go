package thence_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
	"github.com/thence/thence/task"
)

type Outlet struct{ ShopName string }

type visit struct {
	Outlet
	Day   time.Time `parquet:",date"`
	Cents int64     `decimal:"10,2"`
	Door  *string
	Note  *string
}

// inFolders returns an output's folder, and the text of its first file.
func inFolders[K, V any](t *testing.T, records chain.Chain[K, V], output func(dir string) io.Output[K, V]) (dir, first string, _ error) {
	dir = filepath.Join(t.TempDir(), "out")
	if _, err := records.Then(output(dir)).Execute(t.Context()); err != nil {
		return "", "", err
	}
	for pattern := filepath.Join(dir, "*=*"); ; pattern = filepath.Join(pattern, "*") {
		if parts := lo.Must(filepath.Glob(filepath.Join(pattern, "part-*"))); parts != nil {
			return dir, read(t, parts[0]), nil
		}
	}
}

func TestAColumnThatTheFoldersHaveIsLeftOutAndComesBack(t *testing.T) {
	visits := []visit{
		{Outlet{"a/b"}, day(1), 1250, nil, new("one")}, {Outlet{"a/b"}, day(1), 1250, nil, nil}, {Outlet{"a/b"}, day(1), 1250, nil, new("x;y,z")},
		{Outlet{""}, day(2), -5, new("NULL"), nil},
	}
	type writer = func(string, ...io.Option) io.Output[struct{}, visit]
	type reader = func(string, ...io.Option) chain.Chain[int64, visit]
	for _, format := range []struct {
		output writer
		input  reader
	}{
		{io.CSVOutput[struct{}, visit], io.CSVInput[visit]}, {io.TSVOutput[struct{}, visit], io.TSVInput[visit]},
		{io.JSONLinesOutput[struct{}, visit], io.JSONLinesInput[visit]}, {parquet.Output[struct{}, visit], parquet.Input[visit]},
	} {
		columns := []lo.Tuple2[string, func(struct{}, visit) *string]{
			lo.T2("day", func(_ struct{}, v visit) *string { return new(v.Day.Format(time.RFC3339)) }),
			lo.T2("shop_name", func(_ struct{}, v visit) *string { return lo.EmptyableToPtr(v.ShopName) }),
			lo.T2("CENTS", func(_ struct{}, v visit) *string { return new(map[int64]string{1250: "12.5", -5: "-0.05"}[v.Cents]) }),
			lo.T2("Door", func(_ struct{}, v visit) *string { return v.Door }),
		}
		for n := 1; n <= len(columns); n++ {
			dir, first, err := inFolders(t, chainOf(visits), func(dir string) io.Output[struct{}, visit] {
				output := format.output(dir)
				for _, column := range columns[:n] {
					output = output.PartitionBy(column.Unpack())
				}
				return output
			})
			require.NoError(t, err)
			for i, field := range []string{"Day", "ShopName", "Cents", "Door", "Note"} {
				lo.Ternary(i < n, assert.NotContains, assert.Contains)(t, first, field)
			}
			assertOpens(t, visits, format.input(dir))
		}
		for column, value := range map[string]*string{"day": new("2024-01"), "shopname": new("A/B"), "cents": new("1250"), "door": new("x"), "note": nil} {
			_, _, err := inFolders(t, chainOf(visits[:1]), func(dir string) io.Output[struct{}, visit] {
				return format.output(dir).PartitionBy(column, func(struct{}, visit) *string { return value })
			})
			require.ErrorContains(t, err, "rename the column", column)
		}
	}
}

func TestWhichColumnsAreLeftOut(t *testing.T) {
	totals := sales(t).Map(byRegion).Aggregate(task.Total)
	ofTotals := func(options ...io.Option) func(...string) string {
		return func(columns ...string) string {
			return lo.T2(lo.Must2(inFolders(t, totals, func(dir string) io.Output[string, int] {
				output := io.CSVOutput[string, int](dir, options...)
				for _, column := range columns {
					output = output.PartitionBy(column, func(key string, n int) string { return lo.Ternary(column == "key", key, string(rune('0'+n))) })
				}
				return output
			}))).B
		}
	}
	assert.Equal(t, "value\n4\n", ofTotals()("key"))
	assert.Equal(t, "key\neast\n", ofTotals()("value"))
	assert.Equal(t, "key,value\neast,4\n", ofTotals()("key", "value"), "a file needs a column")
	assert.Equal(t, "east,4\n", ofTotals(io.NoHeader())("key"))

	type writer = func(string, ...io.Option) io.Output[int64, io.Row]
	ofRows := func(text, column, from string, output writer, options ...io.Option) string {
		_, first, err := inFolders(t, io.CSVInput[io.Row](fileOf(t, "in", text)), func(dir string) io.Output[int64, io.Row] {
			return output(dir, options...).PartitionBy(column, func(_ int64, row io.Row) string { return row.Get(from) })
		})
		return lo.TernaryF(err == nil, func() string { return first }, func() string { return err.Error() })
	}
	const table = "a,Key,b\n1,x,2\n3,y,4\n5,x,6\n"
	asCSV := io.CSVOutput[int64, io.Row]
	assert.Equal(t, "a,b\n1,2\n5,6\n", ofRows(table, "key", "key", asCSV))
	assert.Equal(t, "b\n2\n6\n", ofRows(table, "key", "key", asCSV, io.Columns("key", "b")))
	assert.Equal(t, "key\nx\nx\n", ofRows(table, "key", "key", asCSV, io.Columns("key")))
	assert.Equal(t, "b\n2\n", ofRows(table, "key", "a", asCSV, io.Columns("b")))
	assert.Equal(t, "key\nx\n", ofRows("key\nx\n", "key", "key", asCSV))
	assert.Equal(t, `{"a":"1"}`+"\n", ofRows("a,key\n1,\n", "key", "key", io.JSONLinesOutput[int64, io.Row]))
	assert.Contains(t, ofRows(table, "key", "a", asCSV), `column "Key" holds "x", which a folder for "1" would not give back: rename`)

	type object = map[string]any
	for line, want := range map[string]string{
		`{"a":1,"n":"4"}`: `{"a":1}`, `{"a":1,"n":4}`: `{"a":1,"n":4}`, `{"N":"4","a":1}`: `{"N":"4","a":1}`, `{"n":"4"}`: `{"n":"4"}`,
		`{"a":1,"n":5}`: "", `{"a":1,"n":null}`: "", `{"a":1,"n":[4]}`: "",
	} {
		_, first, err := inFolders(t, io.JSONLinesInput[object](fileOf(t, "in", line)), func(dir string) io.Output[int64, object] {
			return io.JSONLinesOutput[int64, object](dir).PartitionBy("n", func(int64, object) int { return 4 })
		})
		if want == "" {
			require.ErrorContains(t, err, "rename the column", line)
		} else {
			assert.Equal(t, want+"\n", first)
		}
	}
}
