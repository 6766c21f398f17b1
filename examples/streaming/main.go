// Streaming runs the scripts of a Hadoop Streaming job. A line's key ends at its first tab.
//
//	streaming -mapper CMD [-reducer CMD] IN OUT
package main

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"strings"

	"github.com/thence/thence/chain/job"
	"github.com/thence/thence/io"
	"github.com/thence/thence/writable"
)

func main() {
	var mapper, reducer command
	flag.Var(&mapper, "mapper", "run `CMD`, a program and its arguments, on the lines of IN")
	flag.Var(&reducer, "reducer", "run `CMD` on the mapper's lines, in order of key; without it they are only sorted, and with NONE not even that")
	job.Main("IN OUT", func(ctx context.Context, args []string) error {
		if mapper == nil {
			return job.UsageErrorf("-mapper is required")
		}
		lines := io.TextInput(args[0], io.Encoding("raw")).Pipe(asItIs, mapper.program(), mapper[1:]...)
		switch reducer.String() {
		case "NONE":
		case "":
			lines = lines.SortBy(func(_ writable.Null, line string) string { key, _ := split(writable.Null{}, line); return key })
		default:
			lines = lines.Map(split).PipeReduce(join, reducer.program(), reducer[1:]...)
		}
		_, err := lines.Then(io.TextOutput[writable.Null, string](args[1])).Execute(ctx)
		return err
	})
}

func asItIs(_ int64, line string) string { return line }

// split makes a line with no tab a key with an empty value.
func split(_ writable.Null, line string) (key, value string) {
	key, value, _ = strings.Cut(line, "\t")
	return key, value
}

// join has the tab even if the value is empty, as Hadoop does.
func join(key, value string) string { return key + "\t" + value }

// program finds a script in the current folder too, as Hadoop does, but only if PATH has none of that name.
func (c command) program() string {
	if _, err := exec.LookPath(c[0]); err != nil && !strings.Contains(c[0], "/") {
		if _, err := os.Stat(c[0]); err == nil {
			return "./" + c[0]
		}
	}
	return c[0]
}
