// Daily keeps a web server's logs as a Parquet dataset with a folder a day. It
// lands one day of JSON logs, as often as need be, or reports on a range of days.
//
//	daily -land 2026-03-02 LOGS DATASET
//	daily -from 2026-03-01 -to 2026-03-07 DATASET REPORT
package main

import (
	"context"
	"flag"
	"time"

	"github.com/thence/thence/chain/job"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
)

// A request is a line of the logs, and a row of the dataset.
type request struct {
	Time   time.Time `json:"time" parquet:"time"`
	Path   string    `json:"path" parquet:"path"`
	Status int32     `json:"status" parquet:"status"`
	Bytes  int64     `json:"bytes" parquet:"bytes"`
}

func dayOf(_ int64, r request) string { return r.Time.UTC().Format(time.DateOnly) }

// A hit is what the report reads of a row. Day comes from the folder.
type hit struct {
	Day, Path string
	Status    int32
	Bytes     int64
}

type page struct{ Day, Path string }

type traffic struct{ Requests, Failures, Bytes int64 }

func main() {
	var day, from, to string
	dayFlag(&day, "land", "land the requests of this `DAY`, in UTC")
	dayFlag(&from, "from", "report from this `DAY`")
	dayFlag(&to, "to", "report up to and including this `DAY`")
	job.Main("IN OUT", func(ctx context.Context, args []string) error {
		switch {
		case day != "" && from == "" && to == "":
			return land(ctx, day, args[0], args[1])
		case day == "" && from != "" && from <= to:
			return report(ctx, from, to, args[0], args[1])
		}
		return job.UsageErrorf("give -land, or else -from and a -to that is no earlier")
	})
}

func dayFlag(day *string, name, usage string) {
	flag.Func(name, usage, func(text string) error {
		*day = text
		_, err := time.Parse(time.DateOnly, text)
		return err
	})
}

// land owns its day, so logs that have no requests of that day empty it.
func land(ctx context.Context, day, logs, dataset string) error {
	owned := io.Partitions("day", func(d string) bool { return d == day })
	_, err := io.JSONLinesInput[request](logs).
		Filter(func(offset int64, r request) bool { return dayOf(offset, r) == day }).
		Then(parquet.Output[int64, request](dataset, io.ReplacePartitions(), owned).PartitionBy("day", dayOf)).
		Execute(ctx)
	return err
}

// report writes each page's traffic, by day, as CSV. It opens no other day's folder.
func report(ctx context.Context, from, to, dataset, out string) error {
	_, err := parquet.Input[hit](dataset, io.Partitions("day", func(day string) bool { return from <= day && day <= to })).
		Map(func(_ int64, h hit) (page, traffic) {
			one := traffic{Requests: 1, Bytes: h.Bytes}
			if h.Status >= 500 {
				one.Failures = 1
			}
			return page{h.Day, h.Path}, one
		}).
		Combine(func(a, b traffic) traffic {
			return traffic{a.Requests + b.Requests, a.Failures + b.Failures, a.Bytes + b.Bytes}
		}).
		Then(io.CSVOutput[page, traffic](out, io.SingleFile())).
		Execute(ctx)
	return err
}
