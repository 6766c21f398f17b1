package faulttest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/faulttest/effort"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

type userError struct{ code int }

func (e *userError) Error() string { return fmt.Sprint("the user's error ", e.code) }

// A callSite is a step that calls a user's code.
type callSite struct {
	// in names the code that fails. The error must start with step and line, and mention record.
	in, step, record string
	line             int
	// returns says that the code can return an error.
	returns bool
	run     func(context.Context, ...chain.Option) error
}

// callSites returns every place at which a user's code is called. Each must be declared on one line.
func callSites(w sandbox) (all []callSite) {
	const n, returns, cannot = "777013", true, false
	add := func(in, step, record string, returns bool, job chain.Job) {
		_, _, line, _ := runtime.Caller(1)
		all = append(all, callSite{in, step, record, line, returns, func(ctx context.Context, options ...chain.Option) error {
			_, err := numbers(1).Then(io.TextOutput[int, int](w.path("out/result"))).Also(job).Execute(ctx, options...)
			return err
		}})
	}
	// Every record comes twice, from a FlatMap, which must not get the blame for the steps that it feeds.
	c := chain.Of(lo.Times(600, func(i int) chain.Pair[int, int] { return chain.Pair[int, int]{Key: faultyRecord - 300 + i} })...).
		FlatMap(func(k, _ int) iter.Seq2[int, int] {
			return func(yield func(int, int) bool) {
				if yield(k, k) {
					yield(k, k)
				}
			}
		})
	// Here a key's two values are so far apart that they meet only after the shuffle.
	once := numbers(5000).Map(func(k, _ int) (int, int) { return faultyRecord + k, faultyRecord + k })
	apart := once.Union(once)
	f := func(v int) int { return panicIfArmed("f", v) }
	mapper := func(k, v int) iter.Seq2[int, int] { return task.Single(k, f(v)) }
	lazy := func(k, v int) iter.Seq2[int, int] {
		return func(yield func(int, int) bool) { _ = yield(k, v) && yield(k, f(v)) }
	}
	reducer := func(k int, values iter.Seq[int]) iter.Seq2[int, int] {
		return lazy(k, slices.Max(slices.Collect(values)))
	}
	combiner := func(a, _ int) int { return f(a) }
	fold := func() chain.Fold[int, int, int] {
		return chain.Fold[int, int, int]{
			Add:    func(_, v int) int { return panicIfArmed("Add", v) },
			Merge:  func(a, _ int) int { return panicIfArmed("Merge", a) },
			Result: func(a int) int { return panicIfArmed("Result", a) },
			Distinct: []chain.FoldDistinct[int, int]{{
				AppendKey: func(dst []byte, v int) ([]byte, error) { return appendNumber("distinct", dst, v) },
				Each:      func(a int, _ []byte, _ int64) int { return panicIfArmed("Each", a) },
				Set:       func(a int, _ int64) int { return panicIfArmed("Set", a) },
			}},
		}
	}
	build := func(records iter.Seq2[int, int]) (int, error) {
		for _, v := range records {
			if err := failIfArmed("build", v); err != nil {
				return 0, err
			}
		}
		return 0, nil
	}
	try := func(_ *chain.Context, k, v int, emit func(int, int)) error { emit(k, v); return failIfArmed("f", v) }
	perTask := chain.PerTask(func(*chain.Context) (int, error) { return 0, failIfArmed("setUp", faultyRecord) }, func(int) error { return failIfArmed("tearDown", faultyRecord) })
	side, same := c.Side(build), func(_, k, v int) (int, int) { return k, v }

	add("f", "Map", n, cannot, c.Map(func(k, v int) (int, int) { return k, f(v) }))
	add("f", "MapValues", n, cannot, c.MapValues(f))
	add("f", "KeyBy", n, cannot, c.KeyBy(f))
	add("f", "Filter", n, cannot, c.Filter(func(_, v int) bool { return f(v) > 0 }))
	add("f", "FlatMap", n, cannot, c.FlatMap(mapper))
	add("f", "FlatMap", n, cannot, c.FlatMap(lazy))
	add("f", "Reduce", n, cannot, c.Reduce(reducer))
	add("f", "Combine", n, cannot, c.Combine(combiner))
	add("f", "Combine", n, cannot, apart.Combine(combiner))
	add("f", "Combine", n, cannot, apart.Combine(combiner).Reduce(task.Sum))
	add("f", "Task/FlatMap", n, cannot, c.Then(task.MapReduce(mapper, task.Sum, "Task")))
	add("f", "Task/Reduce", n, cannot, c.Then(task.MapReduce(task.Single[int, int], reducer, "Task")))
	add("f", "Task/Combine", n, cannot, c.Then(task.MapReduce(task.Single[int, int], task.Sum, "Task").WithCombiner(combiner)))
	add("f", "SortBy", n, cannot, c.SortBy(func(_, v int) int { return f(v) }))
	add("f", "SortValues", n, cannot, c.SortValues(f))
	add("f", "Join", n, cannot, c.Join(c, func(_, v, _ int) int { return f(v) }))
	add("f", "FullJoin", n, cannot, c.FullJoin(numbers(1), func(k int, _, _ chain.Maybe[int]) int { return f(k) }))
	add("f", "BroadcastJoin", n, cannot, c.BroadcastJoin(c.Distinct(), func(_, v, _ int) int { return f(v) }))
	add("f", "CoGroup", n, cannot, c.CoGroup(c, func(k int, _, values iter.Seq[int]) iter.Seq2[int, int] { return reducer(k, values) }))
	add("f", "Try", n, returns, c.Try(try))
	add("f", "Try", n, cannot, lo.T2(c.Try(try).Trap(10)).A)
	add("f", "TryReduce", n, returns, c.TryReduce(func(_ *chain.Context, k int, _ iter.Seq[int], _ func(int, int)) error { return failIfArmed("f", k) }))
	add("f", "MapWith", n, cannot, c.MapWith(side, func(_, k, v int) (int, int) { return k, f(v) }))
	add("f", "FlatMapWith", n, cannot, c.FlatMapWith(side, func(_, k, v int) iter.Seq2[int, int] { return lazy(k, v) }))
	add("f", "ReduceWith", n, cannot, c.ReduceWith(side, func(_, k int, values iter.Seq[int]) iter.Seq2[int, int] { return reducer(k, values) }))
	add("build", "Side", n, returns, c.MapWith(c.Side(build), same))
	add("setUp", "MapWith", "", returns, c.MapWith(perTask, same))
	add("tearDown", "MapWith", "", returns, c.MapWith(perTask, same))
	for _, in := range []string{"Add", "Result", "Each", "Set", "distinct"} {
		add(in, "Aggregate", n, in == "distinct", c.Aggregate(fold))
	}
	add("Merge", "Aggregate", n, cannot, apart.Aggregate(fold))

	keys, values := c.KeyBy(func(v int) coded { return coded{v} }), c.MapValues(func(v int) coded { return coded{v} })
	first := func(a, _ coded) coded { return a }
	skip := func(_ int, values iter.Seq[coded]) iter.Seq2[int, int] { _ = slices.Collect(values); return nil }
	for _, in := range []string{"AppendKey", "DecodeKey"} {
		add(in, "Reduce", n, returns, keys.Reduce(task.Sum))
		add(in, "Combine", n, returns, keys.Combine(task.Add))
		add(in, "Join", n, returns, keys.Join(keys, func(coded, int, int) int { return 0 }))
	}
	add("AppendKey", "Distinct", n, returns, values.Distinct())
	add("AppendKey", "BroadcastJoin", n, returns, keys.BroadcastJoin(keys.Limit(1), func(coded, int, int) int { return 0 }))
	for _, in := range []string{"AppendValue", "DecodeValue"} {
		add(in, "Reduce", n, returns, values.Reduce(skip))
		add(in, "Combine", n, returns, values.Combine(first))
		add(in, "Combine", n, returns, once.MapValues(func(v int) coded { return coded{v} }).Combine(first))
		add(in, "SortByKey", n, returns, values.SortByKey())
		add(in, "SortBy", n, returns, values.SortBy(func(k int, _ coded) int { return k }))
		add(in, "Join", n, returns, c.Join(values, func(int, int, coded) int { return 0 }))
		add(in, "BroadcastJoin", n, returns, c.BroadcastJoin(values.Filter(func(k int, _ coded) bool { return k == faultyRecord }), func(int, int, coded) int { return 0 }))
		add(in, "Buffer", n, returns, values.Then(io.TextOutput[int, coded](w.path("out/parts"), io.Parts(2))))
		add(in, "Try", n, returns, lo.T2(c.Filter(func(k, _ int) bool { return k == faultyRecord }).Try(emitMany).Trap(10)).A)
	}
	for _, in := range []string{"MarshalBinary", "UnmarshalBinary"} {
		add(in, "SortByKey", n, returns, c.MapValues(func(v int) binary { return binary{N: v} }).SortByKey())
	}
	rows := c.MapValues(func(v int) row { return row{textual{v}} })
	add("MarshalText", "TextOutput", n, returns, rows.Then(io.TextOutput[int, row](w.path("out/rows"))))
	add("MarshalText", "CSVOutput", n, returns, rows.Then(io.CSVOutput[int, row](w.path("out/rows"))))
	add("MarshalText", "JSONLinesOutput", n, returns, rows.Then(io.JSONLinesOutput[int, row](w.path("out/rows"))))
	add("UnmarshalText", "CSVInput", "rows.csv:302", returns, io.CSVInput[row](w.path("in/rows.csv")))
	add("UnmarshalText", "JSONLinesInput", "rows.jsonl:301", returns, io.JSONLinesInput[row](w.path("in/rows.jsonl")))

	add("List", "OwnInput", "", returns, chain.From[int, int](ownInput{}))
	add("Read", "OwnInput", "", returns, chain.From[int, int](ownInput{}))
	add("line", "Try", "own", returns, chain.From[int, int](ownInput{}).Try(func(ctx *chain.Context, _, _ int, _ func(int, int)) error { ctx.Line(); return nil }))
	add("Cut", "OwnFormat", "rows.csv", returns, io.FileInput[int, int](w.path("in/rows.csv"), ownFormat{}))
	add("Read", "OwnFormat", "rows.csv", returns, io.FileInput[int, int](w.path("in/rows.csv"), ownFormat{}))
	for _, in := range []string{"Begin", "Staging", "Encoder", "encode", "Create", "Write", "Close", "Prepare", "Publish"} {
		add(in, "OwnOutput", lo.Ternary(in == "encode", n, ""), in != "Staging", c.Write(ownOutput{}))
	}
	for _, in := range []string{"Undo", "Commit.Close"} {
		add(in, "OwnOutput", "", returns, c.Write(ownOutput{}).Write(unpublishable{}))
	}
	for _, in := range []string{"Encoder", "encode", "Writer", "Write", "Close"} {
		add(in, "OwnFormat", lo.Ternary(in == "encode", n, ""), returns, c.Then(io.FileOutput[int, int](w.path("out/own"), ownOutputFormat{})))
	}
	add("f", "TextOutput", n, cannot, c.Then(io.TextOutput[int, int](w.path("out/own")).PartitionBy("k", func(_, v int) int { return f(v) % 2 })))

	for _, in := range []string{"AppendValue", "DecodeValue"} {
		all = append(all, callSite{in, "All", n, nextLine(), returns, func(ctx context.Context, options ...chain.Option) error {
			return lastError(values.All(ctx, options...))
		}})
	}
	return all
}

// emitMany emits so much that a trap, which holds it back, has to store it.
func emitMany(_ *chain.Context, k, v int, emit func(int, coded)) error {
	for range 1000 {
		emit(k, coded{v})
	}
	return nil
}

func nextLine() int { _, _, line, _ := runtime.Caller(1); return line + 1 }

func lastError[T any](records iter.Seq2[T, error]) (last error) {
	for _, last = range records {
	}
	return last
}

func TestAFailureInAnyUserCodeIsAnErrorThatSaysWhere(t *testing.T) {
	w, cause := newSandbox(t), &userError{42}
	lines := func(format string) string {
		return strings.Join(lo.Times(600, func(i int) string { return fmt.Sprintf(format, faultyRecord-300+i) }), "")
	}
	w.put("in", tree{"rows.csv": "n\n" + lines("%d\n"), "rows.jsonl": lines(`{"n":"%d"}` + "\n")})
	w.put("out", earlierResult)
	failures := map[string]func() error{
		"panic":  func() error { panic(cause) },
		"bug":    func() error { return []error{}[len(armed.in)] },
		"Goexit": func() error { runtime.Goexit(); return nil },
		"error":  func() error { return cause },
	}
	defer func() { armed.in = "" }()
	count := 0
	for _, h := range callSites(w) {
		for how, fail := range failures {
			if how == "error" && !h.returns || how == "bug" && !effort.Thorough {
				continue
			}
			count++
			t.Run(fmt.Sprintf("%s in %s of %s", how, h.in, h.step), func(t *testing.T) {
				armed.in, armed.fail = h.in, fail

				err := h.run(t.Context(), alwaysSpilling(2, 16<<10), chain.SplitSize(500), chain.TempDir(w.path("tmp")), chain.Overwrite())

				require.Error(t, err)
				require.Regexp(t, fmt.Sprintf(`(?m)^%s(\(.*\))? at usercode_linux_test.go:%d: `, h.step, h.line), err.Error())
				// A decoder that never returns leaves no record to name.
				if how != "Goexit" || !slices.Contains([]string{"DecodeKey", "DecodeValue", "UnmarshalBinary"}, h.in) {
					require.Contains(t, err.Error(), h.record)
				}
				if how != "error" {
					require.Contains(t, err.Error(), "faulttest.failIfArmed(", "the stack")
				}
				switch how {
				case "Goexit":
					require.ErrorContains(t, err, "runtime.Goexit")
				case "bug":
					require.ErrorAs(t, err, new(runtime.Error))
				default:
					require.ErrorIs(t, err, cause)
					found, _ := errors.AsType[*userError](err)
					require.Same(t, cause, found)
				}
				require.Equal(t, earlierResult, w.files("out"))
				w.requireNothingHeld(t)
			})
		}
	}
	t.Logf("%d failures in %d places", count, len(callSites(w)))
}

func TestAnErrorThatIsANilPointerCanBePrinted(t *testing.T) {
	_, err := numbers(1).Try(func(*chain.Context, int, int, func(int, int)) error { return (*userError)(nil) }).Collect(t.Context())
	require.ErrorContains(t, err, "<nil>")
}

func TestAPanicInAProgressCallbackFailsTheJob(t *testing.T) {
	w, cause := newSandbox(t), &userError{42}
	for want, fail := range map[string]func(){"panic: the user's error": func() { panic(cause) }, "runtime.Goexit": runtime.Goexit} {
		_, err := numbers(-1).Filter(func(int, int) bool { return false }).Then(io.TextOutput[int, int](w.path("out/result"))).
			Execute(t.Context(), chain.Progress(func(report chain.Report) {
				if !report.Done {
					fail()
				}
			}))
		require.ErrorContains(t, err, want)
		require.Empty(t, w.files("out"))
		w.requireNothingHeld(t)
	}
}
