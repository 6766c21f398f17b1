// Everyday runs the benchmark's jobs on JSON, CSV and Parquet, each as a user would write it.
package main

import (
	"context"
	"time"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/job"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

func main() {
	jobs := map[string]func(in []string, out string) chain.Job{"total": total, "toparquet": toParquet, "tocsv": toCSV, "join": join, "top": top, "day": oneDay}
	jobs["days-runs"] = intoDays(func(_ int64, s sale) int64 { return s.ID / 333_334 })
	jobs["days-mixed"] = intoDays(func(_ int64, s sale) int64 { return s.Customer % 30 })
	job.Main("JOB IN... OUT", func(ctx context.Context, args []string) error {
		build, ok := jobs[args[0]]
		if !ok {
			return job.UsageErrorf("there is no job %q", args[0])
		}
		_, err := build(args[1:len(args)-1], args[len(args)-1]).Execute(ctx)
		return err
	})
}

// total adds up a web log's bytes by country and status.
func total(in []string, out string) chain.Job {
	type request struct {
		Country string `json:"country"`
		Status  int    `json:"status"`
		Bytes   int64  `json:"bytes"`
	}
	type group struct {
		Country string
		Status  int
	}
	return io.JSONLinesInput[request](in[0]).
		Map(func(_ int64, r request) (group, int64) { return group{r.Country, r.Status}, r.Bytes }).
		Combine(task.Add).
		Then(io.TextOutput[group, int64](out))
}

type sale struct {
	ID       int64     `csv:"id" parquet:"id"`
	Customer int64     `csv:"customer" parquet:"customer"`
	Sold     time.Time `csv:"sold" parquet:"sold"`
	City     string    `csv:"city" parquet:"city"`
	Quantity int32     `csv:"quantity" parquet:"quantity"`
	Price    float64   `csv:"price" parquet:"price"`
	Paid     bool      `csv:"paid" parquet:"paid"`
	Item     string    `csv:"item" parquet:"item"`
}

func toParquet(in []string, out string) chain.Job {
	return io.CSVInput[sale](in[0]).Then(parquet.Output[int64, sale](out, io.SingleFile()))
}

func toCSV(in []string, out string) chain.Job {
	return parquet.Input[sale](in[0]).Then(io.CSVOutput[int64, sale](out, io.SingleFile()))
}

func intoDays(day func(int64, sale) int64) func(in []string, out string) chain.Job {
	return func(in []string, out string) chain.Job {
		return parquet.Input[sale](in[0]).Then(parquet.Output[int64, sale](out).PartitionBy("day", day))
	}
}

// join adds up the quantities sold by the customer's region.
func join(in []string, out string) chain.Job {
	type sale struct{ Customer, Quantity int64 }
	type customer struct {
		ID     int64
		Region string
	}
	type sold struct {
		Region   string
		Quantity int64
	}
	customers := parquet.Input[customer](in[1]).KeyBy(func(c customer) int64 { return c.ID })
	return parquet.Input[sale](in[0]).
		KeyBy(func(s sale) int64 { return s.Customer }).
		Join(customers, func(_ int64, s sale, c customer) sold { return sold{c.Region, s.Quantity} }).
		Map(func(_ int64, s sold) (string, int64) { return s.Region, s.Quantity }).
		Combine(task.Add).
		Then(io.TextOutput[string, int64](out))
}

// top lists the hundred dearest sales.
func top(in []string, out string) chain.Job {
	type sale struct {
		ID, Customer int64
		Price        float64
	}
	return parquet.Input[sale](in[0]).
		SortBy(func(_ int64, s sale) writable.Desc[float64] { return writable.Descending(s.Price) }).
		Limit(100).
		Then(io.TSVOutput[int64, sale](out, io.NoHeader()))
}

// oneDay adds up the quantities that one day of a dataset sold, by city.
func oneDay(in []string, out string) chain.Job {
	return parquet.Input[sale](in[0], io.Partitions("day", func(day int) bool { return day == 500 })).
		Map(func(_ int64, s sale) (string, int64) { return s.City, int64(s.Quantity) }).
		Combine(task.Add).
		Then(io.TextOutput[string, int64](out))
}
