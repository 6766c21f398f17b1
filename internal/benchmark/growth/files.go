package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
)

type row struct{ N int }

// ten has ten times the columns of T.
type ten[T any] struct{ A, B, C, D, E, F, G, H, I, J T }

var fileCases = []growthCase{
	{"files", 1000, putFiles("%d.csv", 1), func(ctx context.Context, in, _ string, n int) error {
		return checkSum(ctx, values(io.CSVInput[row](in)), n)
	}},
	{"outputs", 30, nil, func(ctx context.Context, _, out string, n int) error { return writeEach(ctx, one(0), out, n) }},
	// Only one of the 100 files for each output has its record kept, or the records alone would be files × outputs.
	{"files and outputs", 20, putFiles("%d.csv", 100), func(ctx context.Context, in, out string, n int) error {
		return writeEach(ctx, values(io.CSVInput[row](in)).Combine(func(a, _ int) int { return a }), out, n)
	}},
	// Small splits stand in for large groups.
	{"row groups", 2000, putRowGroups, func(ctx context.Context, in, _ string, n int) error {
		return checkSum(ctx, values(parquet.Input[row](in)), n, chain.SplitSize(1<<10))
	}},
	{"columns/in a CSV file", 20_000, putColumns, func(ctx context.Context, in, out string, n int) error {
		rows, err := io.CSVInput[io.Row](in).Then(io.CSVOutput[int64, io.Row](out)).Collect(ctx)
		return check(lo.SumBy(rows, func(p chain.Pair[int64, io.Row]) int { return p.Value.Len() }), 10*n, err)
	}},
	{"columns/in a struct", 100, nil, func(ctx context.Context, _, out string, n int) error {
		return lo.Ternary(n == 100, roundTrips[ten[ten[int]]], roundTrips[ten[ten[ten[int]]]])(ctx, out)
	}},
	{"partitions/writing", 100, nil, func(ctx context.Context, _, out string, n int) error {
		_, err := upTo(10 * n).MapValues(func(v int) row { return row{v} }).
			Then(parquet.Output[int, row](out).PartitionBy("day", func(k int, _ row) int { return k % n })).Execute(ctx)
		return check(len(lo.Must(filepath.Glob(out+"/day=*/part-*"))), n, err)
	}},
	{"partitions/reading", 1000, putFiles("day=%d/part.csv", 1), func(ctx context.Context, in, _ string, n int) error {
		return checkSum(ctx, values(io.CSVInput[row](in)), n)
	}},
}

func values(rows chain.Chain[int64, row]) ones {
	return rows.Map(func(_ int64, r row) (int, int) { return 0, r.N })
}

func writeEach(ctx context.Context, record ones, out string, n int) error {
	report, err := chain.Together(lo.Times(n, func(i int) chain.Job { return record.Then(io.TextOutput[int, int](fmt.Sprint(out, "/", i))) })...).Execute(ctx)
	return check(written(report), n, err)
}

// roundTrips writes rows in each format that has columns, and reads them back.
func roundTrips[T any](ctx context.Context, out string) error {
	const n = 2000
	rows := upTo(n).Map(func(int, int) (_ int64, zero T) { return 0, zero })
	_, err := chain.Together(
		rows.Then(io.CSVOutput[int64, T](out+"/csv")), rows.Then(io.JSONLinesOutput[int64, T](out+"/json")), rows.Then(parquet.Output[int64, T](out+"/parquet")),
	).Execute(ctx)
	back := io.CSVInput[T](out + "/csv").Union(io.JSONLinesInput[T](out + "/json")).Union(parquet.Input[T](out + "/parquet"))
	return cmp.Or(err, checkSum(ctx, back.Map(func(int64, T) (int, int) { return 0, 1 }), 3*n))
}

func putFiles(pattern string, each int) func(string, int) error {
	return func(in string, n int) (err error) {
		for i := 0; i < n*each && err == nil; i++ {
			path := filepath.Join(in, fmt.Sprintf(pattern, i))
			err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("n\n1\n"), 0o600))
		}
		return err
	}
}

func putColumns(in string, n int) error {
	header := strings.Join(lo.Times(n, func(i int) string { return fmt.Sprint("c", i) }), ",")
	return os.WriteFile(in, []byte(header+"\n"+strings.Repeat(strings.Repeat("1,", n-1)+"1\n", 10)), 0o600)
}

func putRowGroups(in string, n int) error {
	file, err := os.Create(in)
	if err != nil {
		return err
	}
	w := parquetgo.NewWriter(file, parquetgo.MaxRowsPerRowGroup(1))
	for i := 0; i < n && err == nil; i++ {
		err = w.Write(row{1})
	}
	return cmp.Or(err, w.Close(), file.Close())
}
