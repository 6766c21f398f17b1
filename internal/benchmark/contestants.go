package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
)

// A contestant's command is made from the paths of the inputs and the output. It runs in the output's folder.
type contestant struct {
	name    string
	command func(in []string, out string) []string
	clock   clock
	// before and after, if set, are not timed. The second makes the output.
	before, after func(ctx context.Context, out string) error
	// unchecked output has other rows than Thence's, and a contestant that is aside is no yardstick.
	unchecked, aside bool
	// warmsUp asks for one run that does not count, and once for no more than one that does.
	warmsUp, once bool
}

// A clock is what a contestant is timed by.
type clock int

const (
	wallClock clock = iota
	processorClock
	// ownClock is the seconds that it prints.
	ownClock
)

func aside(name string, c contestant) contestant {
	c.name, c.aside = name, true
	return c
}

func thence(binary string, args ...string) contestant {
	return contestant{name: "Thence", command: func(in []string, out string) []string {
		return slices.Concat([]string{filepath.Join(*workDir, "bin", binary), "-report", reportFile}, args, in, []string{out})
	}}
}

// duckDB is the program itself, which starts sooner than its launcher in Python.
var duckDB string

func findPeers() error {
	found, _ := filepath.Glob(filepath.Join(*peersDir, "lib", "python*", "site-packages", "duckdb_cli", "duckdb"))
	if len(found) == 0 {
		return errors.New("-peers must name a Python environment that has the packages of internal/benchmark/peers/requirements.txt")
	}
	duckDB, *peersDir = absolute(found[0]), absolute(*peersDir)
	return nil
}

func absolute(path string) string { return lo.Must(filepath.Abs(path)) }

func peerSQL(query string) string {
	return string(lo.Must(os.ReadFile("internal/benchmark/peers/" + query + ".sql")))
}

func duckCommand(sql string, in []string, out string) []string {
	quote := strings.NewReplacer("'", "''").Replace
	sql = strings.NewReplacer("@IN@", quote(in[0]), "@ITEMS@", quote(in[len(in)-1]), "@OUT@", quote(out)).Replace(sql)
	return []string{duckDB, "-no-init", "-bail", "-csv", "-c", sql}
}

func duckSQL(query, settings string) contestant {
	return contestant{name: "DuckDB", command: func(in []string, out string) []string { return duckCommand(settings+peerSQL(query), in, out) }}
}

func duckTPCH(query string) contestant {
	return contestant{name: "DuckDB", command: func(in []string, out string) []string {
		sql := lo.Must(os.ReadFile("examples/tpch/sql/" + query + ".sql"))
		return duckCommand(fmt.Sprintf(`COPY (%s) TO '@OUT@' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '')`, sql), in, out)
	}}
}

// duckPageRank does as many rounds as Thence needs for the input "edges". With any other number its rows would differ.
func duckPageRank() contestant {
	const rounds = 21
	return contestant{name: "DuckDB", command: func(in []string, out string) []string {
		parts := strings.Split(peerSQL("pagerank"), "-- round\n")
		return duckCommand(parts[0]+strings.Repeat(parts[1], rounds)+parts[2], in, out)
	}}
}

// afterOneMore resumes a job on a folder of files, which has run before without the last of them.
func afterOneMore(input, binary string, args ...string) contestant {
	c := thence(binary, append([]string{"-resume", "state", "-overwrite"}, args...)...)
	run := c.command
	c.command = func(_ []string, out string) []string { return run([]string{"in"}, out) }
	c.before = func(ctx context.Context, out string) error {
		const script = `cd "$0" && mkdir in && ln -s "$1"/* in && shift && mv in/30 . && "$@" && mv 30 in`
		_, err := output(ctx, append([]string{"sh", "-c", script, filepath.Dir(out), filepath.Join(*workDir, input)}, c.command(nil, out)...)...)
		return err
	}
	return c
}

func plainRun(c contestant) contestant {
	c.name = "A plain run"
	return c
}

func polars(job string) contestant {
	return contestant{name: "Polars", clock: ownClock, command: func(in []string, out string) []string {
		return append([]string{filepath.Join(*peersDir, "bin", "python"), absolute("internal/benchmark/peers/polars_jobs.py"), job, out}, in...)
	}}
}

func plainGo(kind string) contestant {
	return contestant{name: "Plain Go " + kind, command: func(in []string, out string) []string {
		return []string{filepath.Join(*workDir, "bin", "plain"+kind), in[0], out}
	}}
}

var gnuSort = contestant{name: "GNU sort", command: func(in []string, out string) []string {
	return []string{"env", "LC_ALL=C", "sort", "-o", out, in[0]}
}}

var sparkDataFrames = contestant{name: "Spark DataFrames", command: func(in []string, out string) []string {
	return []string{"spark-submit", "--master", "local[2]", absolute("internal/benchmark/peers/wordswithsamecount_spark.py"), in[0], out}
}}

// rebuild builds examples/tpch, which has over 30 record types, with a checkout's library and a fresh edit.
func rebuild(name, checkout string) contestant {
	return contestant{name: name, clock: processorClock, unchecked: true, warmsUp: true, command: func(_ []string, out string) []string {
		const program = "examples/rebuilt" // It exists only in the overlay.
		edit, overlay := out+"-edit.go", out+"-overlay.json"
		files := map[string]string{}
		for _, path := range append(lo.Must(filepath.Glob(absolute("examples/tpch/*.go"))), edit) {
			files[filepath.Join(absolute(checkout), program, filepath.Base(path))] = path
		}
		lo.Must0(os.WriteFile(edit, fmt.Appendf(nil, "package main\n\nfunc init() { println(int64(%d)) }\n", time.Now().UnixNano()), 0o600))
		lo.Must0(os.WriteFile(overlay, lo.Must(json.Marshal(map[string]any{"Replace": files})), 0o600))
		return []string{"go", "build", "-C", absolute(checkout), "-buildvcs=false", "-overlay", overlay, "-o", out, "./" + program}
	}}
}
