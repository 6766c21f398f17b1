package main

import (
	"cmp"
	"strings"
)

// A benchmark is one job, and the contestants that must give the same rows for it. The first is Thence.
type benchmark struct {
	name        string
	inputs      []string
	contestants []contestant
	// converts is the ending of an output whose bytes may differ, so that DuckDB has to compare its rows.
	converts string
	// rounded compares the floats that end its lines to six digits.
	rounded bool
	// optional benchmarks run only when named.
	optional bool
}

// averaged are the groups of benchmarks that get a geometric mean.
var averaged = []string{"tpch/", "everyday/"}

func benchmarks() []benchmark {
	const words, limit = "wordswithsamecount", "SET memory_limit='256MiB'; "
	versus := func(name, inputs string, contestants ...contestant) benchmark {
		return benchmark{name: name, inputs: strings.Fields(inputs), contestants: contestants}
	}
	example := func(name, job, inputs string) benchmark {
		return versus(cmp.Or(name, job), inputs, thence(job), duckSQL(job, ""), polars(job))
	}
	budgeted := func(job, inputs string) benchmark {
		peer := duckSQL(job, limit)
		peer.once = true // These are the longest runs of all.
		return versus("256MiB/"+job, inputs, thence(job, "-memory", "256MiB"), peer)
	}
	everyday := func(name, job, inputs, converts string) benchmark {
		b := versus("everyday/"+name, inputs, thence("everyday", job), duckSQL(job, ""), polars(job))
		b.converts = converts
		return b
	}
	// The rows of a day come in one run, or mixed at random with the others'.
	days := func(order string) benchmark {
		b := versus("30-days/"+order, "sales.parquet", thence("everyday", "days-"+order), duckSQL("days-"+order, ""))
		b.converts = datasetEnding
		return b
	}
	// The yardstick of a top-N is a full scan, as DuckDB's own top-N skips much of the file.
	scan := duckSQL("scan", "")
	scan.name, scan.unchecked = "DuckDB, a full scan", true

	// The yardstick of one day among 1,000 is that day's folder, named outright.
	oneDay := thence("everyday", "day")
	alone := contestant{name: "Thence, that day alone", command: func(in []string, out string) []string { return oneDay.command([]string{in[0] + "/day=500"}, out) }}

	var all []benchmark
	for _, query := range strings.Fields("1 4 6 9 10 12 14 18") {
		all = append(all, versus("tpch/"+query, "tpch3", thence("tpch", query), duckTPCH(query)))
	}
	all = append(all,
		everyday("json", "total", "log.jsonl", ""),
		everyday("json-gz", "total", "log.jsonl.gz", ""),
		everyday("csv-to-parquet", "toparquet", "sales.csv", ".parquet"),
		everyday("parquet-to-csv-zst", "tocsv", "sales.parquet", ".csv.zst"),
		everyday("join", "join", "sales.parquet customers.parquet", ""),
		days("runs"), days("mixed"),
		versus("one-day", "days", oneDay, alone, aside("DuckDB", duckSQL("day", ""))),
		versus("top100", "sales.parquet", thence("everyday", "top"), scan, aside("DuckDB", duckSQL("top", ""))),

		example("", words, "zipf"), example("", "fivestar", "ratings movies"), example("", "sort", "lines"), example("", "sessions", "hits"),
		versus("uncombined/ratings", "ratings", thence("shapes", "sum"), duckSQL("sum", "")),
		versus("uncombined/words", "zipf", thence("shapes", "uncombined"), duckSQL("words", "")),
		versus("calls", "requests", thence("shapes", "calls"), plainGo("pool")),
		budgeted(words, "zipf"), budgeted("fivestar", "ratings movies"), budgeted("sort", "lines"), budgeted("sessions", "hits"))
	pagerank := versus("pagerank", "edges", thence("pagerank"), duckPageRank())
	pagerank.rounded = true
	all = append(all, pagerank,
		versus("resume/first", "texts", thence("wordcount", "-resume", "state"), plainRun(thence("wordcount"))),
		versus("resume/one-more", "texts", afterOneMore("texts", "wordcount"), plainRun(thence("wordcount"))),
		versus("resume/json", "logs", afterOneMore("logs", "everyday", "total"), plainRun(thence("everyday", "total"))))
	if *proseFile != "" {
		all = append(all, example("prose", words, "prose"), versus("book", "book", thence(words), duckSQL(words, "")))
	}
	if postgres != "" {
		all = append(all, versus("load", "sales-1m.csv", thenceLoad, psqlCopy))
	}
	if *baseline != "" {
		all = append(all, versus("rebuild", "", rebuild("Thence", "."), rebuild("Baseline", *baseline)))
	}
	for _, b := range []benchmark{
		versus("shape/distinct", "distinct", thence("shapes", "count"), duckSQL("count", "")),
		versus("shape/equal", "equal", thence("shapes", "count"), duckSQL("count", "")),
		versus("shape/sorted", "sorted", thence("shapes", "count"), duckSQL("count", "")),
		versus("shape/urls", "urls", thence("shapes", "count"), duckSQL("count", "")),
		versus("shape/struct", "hits", thence("shapes", "struct"), duckSQL("struct", "")),
		versus("plain/"+words, "zipf", thence(words), plainGo("loop"), aside("Thence, one worker", thence(words, "-workers", "1"))),
		versus("plain/sort", "lines", thence("sort"), gnuSort),
		versus("x10/"+words, "zipf-x10", thence(words, "-memory", "256MiB"), duckSQL(words, "")),
		versus("x10/sort", "lines-x10", thence("sort", "-memory", "256MiB"), gnuSort),
		versus("spark", "zipf", thence(words, "-spark", "local[2]"), sparkDataFrames),
	} {
		b.optional = true
		all = append(all, b)
	}
	return all
}
