//go:build thorough

package thence_test

import (
	"os"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
)

// keepUp adds the first order again to a copy of a released dataset, whose files hold its partition column, and redoes the second's city twice over.
func keepUp[T any](t *testing.T, name string, rows []T, city func(struct{}, T) string,
	input func(string, ...io.Option) chain.Chain[int64, T], output func(string, ...io.Option) io.Output[struct{}, T],
) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(released+name+"-by-city")))
	lo.Must(chainOf(rows[:1]).Then(output(dir, io.Append()).PartitionBy("city", city)).Execute(t.Context()))
	lo.Must(chainOf([]T{rows[1], rows[1]}).Then(output(dir, io.ReplacePartitions()).PartitionBy("city", city)).Execute(t.Context()))
	assertOpens(t, slices.Concat(rows[:1], rows[:2], rows[1:]), input(dir))
}

func TestReleasedDatasetsCanBeKeptUp(t *testing.T) {
	city := func(_ struct{}, o order) string { return o.City }
	keepUp(t, "csv", orders, city, io.CSVInput, io.CSVOutput)
	keepUp(t, "tsv", orders, city, io.TSVInput, io.TSVOutput)
	keepUp(t, "jsonl", lo.Map(orders, func(o order, _ int) untaggedOrder { return untaggedOrder(o) }),
		func(_ struct{}, o untaggedOrder) string { return o.City }, io.JSONLinesInput, io.JSONLinesOutput)

	// That version wrote a status as its number.
	type numbered struct {
		ID, Status int64
		City       string
	}
	keepUp(t, "parquet", []numbered{{1, 2, "A/B"}, {2, 0, "Oslo"}, {3, 1, ""}}, func(_ struct{}, n numbered) string { return n.City }, parquet.Input, parquet.Output)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(released+"parquet-by-city")))
	_, err := chainOf(orders).Then(parquet.Output[struct{}, order](dir, io.Append()).PartitionBy("city", city)).Execute(t.Context())
	require.ErrorContains(t, err, `its column "Status" is INT`)
}
