package main

import (
	"embed"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

//go:embed peers/*.sql
var peers embed.FS

// A benchmark is one job, and the contestants that must give the same bytes for it. The first is Thence.
type benchmark struct {
	name        string
	inputs      []string
	contestants []contestant
	// optional benchmarks are long, or need Spark, and run only when named.
	optional bool
}

// A contestant's command is made from the paths of the inputs and the output.
type contestant struct {
	name    string
	command func(in []string, out string) []string
}

func program(name, binary string, args ...string) contestant {
	return contestant{name, func(in []string, out string) []string {
		return slices.Concat([]string{filepath.Join(*workDir, "bin", binary)}, args, in, []string{out})
	}}
}

func thence(binary string, args ...string) contestant { return program("Thence", binary, args...) }

func duckSQL(query, settings string) contestant {
	return contestant{"DuckDB", func(in []string, out string) []string {
		quote := strings.NewReplacer("'", "''").Replace
		text := lo.Must(peers.ReadFile("peers/" + query + ".sql"))
		sql := strings.NewReplacer("@IN@", quote(in[0]), "@ITEMS@", quote(in[len(in)-1]), "@OUT@", quote(out)).Replace(string(text))
		return []string{*duckDB, "-no-init", "-bail", "-c", settings + sql}
	}}
}

var gnuSort = contestant{"GNU sort", func(in []string, out string) []string {
	return []string{"env", "LC_ALL=C", "sort", "-o", out, in[0]}
}}

var sparkDataFrames = contestant{"Spark DataFrames", func(in []string, out string) []string {
	script := lo.Must(filepath.Abs("internal/benchmark/peers/wordswithsamecount_spark.py"))
	return []string{"spark-submit", "--master", "local[2]", script, in[0], out}
}}

func benchmarks() []benchmark {
	const words, limit = "wordswithsamecount", "SET memory_limit='256MiB'; "
	small := func(binary string) contestant { return thence(binary, "-memory", "256MiB") }
	versus := func(name, inputs string, contestants ...contestant) benchmark {
		return benchmark{name: name, inputs: strings.Fields(inputs), contestants: contestants}
	}
	optional := func(b benchmark) benchmark { b.optional = true; return b }
	all := []benchmark{
		versus(words, "zipf", thence(words), duckSQL(words, ""), program("Plain Go loop", "plainloop"), program("Thence, one worker", words, "-workers", "1")),
		versus("fivestar", "ratings movies", thence("fivestar"), duckSQL("fivestar", "")),
		versus("sort", "lines", thence("sort"), duckSQL("sort", ""), gnuSort),
		versus("sessions", "hits", thence("sessions"), duckSQL("sessions", "")),

		versus("256MiB/"+words, "zipf", small(words), duckSQL(words, limit)),
		versus("256MiB/fivestar", "ratings movies", small("fivestar"), duckSQL("fivestar", limit)),
		versus("256MiB/sort", "lines", small("sort"), duckSQL("sort", limit)),
		versus("256MiB/sessions", "hits", small("sessions"), duckSQL("sessions", limit)),

		versus("shape/distinct", "distinct", thence("shapes", "count"), duckSQL("count", "")),
		versus("shape/equal", "equal", thence("shapes", "count"), duckSQL("count", "")),
		versus("shape/sorted", "sorted", thence("shapes", "count"), duckSQL("count", "")),
		versus("shape/urls", "urls", thence("shapes", "count"), duckSQL("count", "")),
		versus("shape/struct", "hits", thence("shapes", "struct"), duckSQL("struct", "")),
		versus("shape/uncombined-ratings", "ratings", thence("shapes", "sum"), duckSQL("sum", "")),
		versus("shape/uncombined-words", "zipf", thence("shapes", "uncombined"), duckSQL("words", "")),

		optional(versus("x10/"+words, "zipf-x10", small(words), duckSQL(words, ""))),
		optional(versus("x10/sort", "lines-x10", small("sort"), gnuSort)),
		optional(versus("spark", "zipf", thence(words, "-spark", "local[2]"), sparkDataFrames)),
	}
	if *proseFile != "" {
		all = append(all,
			versus("prose", "prose", thence(words), duckSQL(words, "")),
			versus("book", "book", thence(words), duckSQL(words, "")))
	}
	return all
}
