// Shapes runs the benchmark's jobs that are not examples, each as a user would write it.
package main

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/job"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

func main() {
	jobs := map[string]func(in, out string) chain.Job{"calls": calls, "count": count, "struct": structKeys, "sum": sum, "uncombined": uncombined}
	job.Main("JOB IN OUT", func(ctx context.Context, args []string) error {
		build, ok := jobs[args[0]]
		if !ok {
			return fmt.Errorf("there is no job %q", args[0])
		}
		_, err := build(args[1], args[2]).Execute(ctx)
		return err
	})
}

// calls makes a call of 50 ms for each line, with 100 in flight.
func calls(in, out string) chain.Job {
	return io.TextInput(in).
		TryConcurrently(100, func(_ *chain.Context, _ int64, line string, emit func(writable.Null, string)) error {
			time.Sleep(50 * time.Millisecond)
			emit(writable.Null{}, strings.ToUpper(line))
			return nil
		}).
		Then(io.TextOutput[writable.Null, string](out))
}

// count counts equal lines.
func count(in, out string) chain.Job {
	return io.TextInput(in).
		Map(func(_ int64, line string) (string, int64) { return line, 1 }).
		Combine(task.Add).
		Then(io.TextOutput[string, int64](out))
}

// structKeys counts hits by page and day.
func structKeys(in, out string) chain.Job {
	type hit struct {
		User string
		Time int64
		Page string
	}
	type pageDay struct {
		Page string
		Day  int64
	}
	return io.TSVInput[hit](in, io.NoHeader()).
		KeyBy(func(h hit) pageDay { return pageDay{h.Page, h.Time / 86400} }).
		Aggregate(task.Count).
		Then(io.TextOutput[pageDay, int64](out))
}

// sum adds each movie's ratings, with no combiner.
func sum(in, out string) chain.Job {
	type rating struct{ User, Movie, Stars int64 }
	return io.TSVInput[rating](in, io.NoHeader()).
		Map(func(_ int64, r rating) (int64, int64) { return r.Movie, r.Stars }).
		Reduce(task.Sum).
		Then(io.TextOutput[int64, int64](out))
}

// uncombined counts words, with no combiner.
func uncombined(in, out string) chain.Job {
	tokenize := func(_ int64, line string) iter.Seq2[string, int64] {
		return func(yield func(string, int64) bool) {
			for word := range task.Words(line) {
				if !yield(word, 1) {
					return
				}
			}
		}
	}
	return io.TextInput(in).Then(task.MapReduce(tokenize, task.Sum, "Sum")).Then(io.TextOutput[string, int64](out))
}
