// Tpch answers eight of TPC-H's queries, from a folder of Parquet files such as
// tpchgen-cli writes. The folder sql has the same queries in SQL.
//
//	tpch QUERY DIR OUT
//
// Money is exact: an amount counts hundredths, and a product of two counts ten-thousandths.
package main

import (
	"context"
	"time"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/job"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
)

var queries = map[string]func(dir, out string) chain.Job{
	"1": pricingSummary, "4": orderPriority, "6": revenueChange, "9": productProfit,
	"10": returnedItems, "12": shippingModes, "14": promotionEffect, "18": largeOrders,
}

func main() {
	job.Main("QUERY DIR OUT", func(ctx context.Context, args []string) error {
		query, ok := queries[args[0]]
		if !ok {
			return job.UsageErrorf("QUERY must be 1, 4, 6, 9, 10, 12, 14 or 18")
		}
		_, err := query(args[1], args[2]).Execute(ctx)
		return err
	})
}

// table reads the columns that T has.
func table[T any](dir, name string) chain.Chain[int64, T] {
	return parquet.Input[T](dir + "/" + name + ".parquet")
}

// write writes the values as tab-separated rows.
func write[K, V any](rows chain.Chain[K, V], out string) chain.Job {
	return rows.Then(io.TSVOutput[K, V](out, io.NoHeader()))
}

func day(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// within reports whether t is in [from, to).
func within(t, from, to time.Time) bool { return !t.Before(from) && t.Before(to) }

func discounted(price, discount int64) int64 { return price * (100 - discount) }
