package thence_test

import (
	"iter"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

type sale struct {
	Region string
	Qty    int
}

func sales(t *testing.T) chain.Chain[int64, sale] {
	return io.CSVInput[sale](fileOf(t, "in", "region,qty\neast,1\nwest,9\neast,3\n"))
}

func byRegion(_ int64, s sale) (string, int) { return s.Region, s.Qty }

func region(s sale) string { return s.Region }

func assertWritten[K, V any](t *testing.T, records chain.Chain[K, V], csv, json string) {
	t.Helper()
	assert.Equal(t, csv, read(t, written(t, records, io.CSVOutput)))
	assert.Equal(t, json, read(t, written(t, records.Limit(1), io.JSONLinesOutput)))
}

func TestKeysAreWrittenWhereTheValueMayNotHoldThem(t *testing.T) {
	totals := sales(t).Map(byRegion).Aggregate(task.Total)
	assertWritten(t, totals, "key,value\neast,4\nwest,9\n", `{"key":"east","value":4}`+"\n")
	assert.Equal(t, "key\tvalue\neast\t4\nwest\t9\n", read(t, written(t, totals, io.TSVOutput)))
	type total struct {
		Key   string
		Value int
	}
	assertOpens(t, []total{{"east", 4}, {"west", 9}}, parquet.Input[total](written(t, totals, parquet.Output)))

	type place struct {
		region string
		Big    bool
	}
	type stats struct {
		Sales int64
		Most  int
	}
	both := sales(t).Map(func(_ int64, s sale) (place, int) { return place{s.Region, s.Qty > 5}, s.Qty }).
		Aggregate(task.Fields(task.Into(task.Count[int], func(s *stats, n int64) { s.Sales = n }), task.Into(task.Max[int], func(s *stats, n int) { s.Most = n }))).
		Filter(func(place, stats) bool { return true }).SortByKey()
	assertWritten(t, both, "region,Big,Sales,Most\neast,false,2,3\nwest,true,1,9\n", `{"region":"east","Big":false,"Sales":2,"Most":3}`+"\n")
	type flat struct {
		Region string
		Most   int
	}
	assertOpens(t, []flat{{"east", 3}, {"west", 9}}, parquet.Input[flat](written(t, both, parquet.Output)))

	set := sales(t).Map(func(_ int64, s sale) (writable.Desc[string], writable.Null) {
		return writable.Descending(s.Region), writable.Null{}
	}).Distinct()
	assertWritten(t, set, "key\nwest\neast\n", `{"key":"west"}`+"\n")

	rows := io.CSVInput[io.Row](fileOf(t, "in", "n\n1\n")).Map(func(_ int64, row io.Row) (string, io.Row) { return "k", row })
	assertWritten(t, rows, "n\n1\n", `{"n":"1"}`+"\n")
	assertWritten(t, rows.Combine(func(a, _ io.Row) io.Row { return a }), "key,n\nk,1\n", `{"key":"k","n":"1"}`+"\n")
	counts := sales(t).Map(func(_ int64, s sale) (string, map[string]int) { return s.Region, map[string]int{"n": 1} }).
		Combine(func(a, b map[string]int) map[string]int { return map[string]int{"n": a["n"] + b["n"]} })
	assert.Equal(t, `{"key":"east","n":2}`+"\n"+`{"key":"west","n":1}`+"\n", read(t, written(t, counts, io.JSONLinesOutput)))

	dir := filepath.Join(t.TempDir(), "out")
	lo.Must(totals.Then(io.CSVOutput[string, int](dir).PartitionBy("big", func(_ string, n int) bool { return n > 5 })).Execute(t.Context()))
	assert.Equal(t, "key,value\nwest,9\n", read(t, filepath.Join(dir, "big=true", "part-r-00000.csv")))
}

func TestKeysAreLeftOutWhereTheyAddNothing(t *testing.T) {
	add := func(a, b sale) sale { return sale{a.Region, a.Qty + b.Qty} }
	assertWritten(t, sales(t).KeyBy(region).Combine(add), "Region,Qty\neast,4\nwest,9\n", `{"Region":"east","Qty":4}`+"\n")
	assertWritten(t, sales(t).Map(byRegion).Aggregate(task.Total).Map(func(k string, n int) (string, sale) { return k, sale{k, n} }),
		"Region,Qty\neast,4\nwest,9\n", `{"Region":"east","Qty":4}`+"\n")
	regions := sales(t).MapValues(region).SortBy(func(_ int64, name string) string { return name })
	assertWritten(t, regions.Limit(2), "value\neast\neast\n", `"east"`+"\n")
	assertOpens(t, []string{"east", "east", "west"}, parquet.Input[string](written(t, regions, parquet.Output)))
	assertWritten(t, sales(t).AggregateAll(task.Count), "value\n3\n", "3\n")

	type key struct{ region string }
	clash := sales(t).Map(func(_ int64, s sale) (key, sale) { return key{s.Region}, s }).Combine(add)
	for _, output := range []func(string, ...io.Option) io.Output[key, sale]{
		io.CSVOutput[key, sale], io.JSONLinesOutput[key, sale], parquet.Output[key, sale],
	} {
		_, err := clash.Then(output(filepath.Join(t.TempDir(), "out"))).Execute(t.Context())
		assert.ErrorContains(t, err, `the key and the value both have the column "Region"`)
	}
}

func TestAValueThatFitsNoCellIsNamedWithoutItsKey(t *testing.T) {
	_, err := chain.Of[string, []int]().Then(io.CSVOutput[string, []int]("-")).Execute(t.Context())
	assert.ErrorContains(t, err, ": Value is a []int")
}

func TestPositionsCannotBeJoined(t *testing.T) {
	ids := chain.Of(chain.Pair[int64, int]{Key: 11, Value: 1})
	pair := func(_ int64, s sale, _ int) sale { return s }
	for name, input := range map[string]chain.Chain[int64, sale]{
		"csv": io.CSVInput[sale]("absent"), "json": io.JSONInput[sale]("absent"), "parquet": parquet.Input[sale]("absent"),
		"text":  io.TextInput("absent").MapValues(func(string) sale { return sale{} }).Filter(func(int64, sale) bool { return true }).Limit(3),
		"union": chain.Of[int64, sale]().Union(io.CSVInput[sale]("absent")).MapValues(func(s sale) sale { return s }),
	} {
		for _, joined := range []chain.Chain[int64, sale]{
			input.Join(ids, pair), input.BroadcastJoin(ids, pair),
			ids.LeftJoin(input, func(_ int64, _ int, s chain.Maybe[sale]) sale { return s.Value }),
			ids.CoGroup(input, func(int64, iter.Seq[int], iter.Seq[sale]) iter.Seq2[int64, sale] { return nil }),
		} {
			_, err := joined.Collect(t.Context())
			require.ErrorContains(t, err, "KeyBy", name)
		}
	}
	assertOpens(t, []sale{{"east", 1}}, sales(t).Map(func(offset int64, s sale) (int64, sale) { return offset, s }).Join(ids, pair))
}
