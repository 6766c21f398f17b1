package chain_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/io"
)

// asProcess runs a program as if it were a new process with the given arguments.
func asProcess(t *testing.T, state string, args []string, program func(ctx context.Context)) {
	history := &exec.History{Args: append([]string{}, args...)}
	defer history.Close()
	program(exec.WithDefaults(t.Context(), func(c *exec.Config) { c.History, c.ResumeDir = history, state }))
}

// numberFiles are a folder of files of numbers, some of which are misspelt.
type numberFiles struct {
	dir   string
	lines map[string][]string
}

func newNumberFiles(t *testing.T, r *rand.Rand, n int) *numberFiles {
	f := &numberFiles{t.TempDir(), map[string][]string{}}
	for range n {
		f.write(t, r, fmt.Sprint(r.IntN(1000)), 1+r.IntN(1<<r.IntN(8)))
	}
	return f
}

// write keeps the size and the time of a file that has as many lines already.
func (f *numberFiles) write(t *testing.T, r *rand.Rand, name string, lines int) {
	path := filepath.Join(f.dir, name)
	f.lines[name] = lo.Times(lines, func(int) string { return lo.Ternary(r.IntN(20) == 0, "bad", fmt.Sprintf("%03d", r.IntN(1000))) })
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(f.lines[name], "\n")), 0o600))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
}

func (f *numberFiles) names() []string { return slices.Sorted(slices.Values(lo.Keys(f.lines))) }

func (f *numberFiles) edit(t *testing.T, r *rand.Rand) {
	switch name := f.names()[r.IntN(len(f.lines))]; r.IntN(3) {
	case 0:
		f.write(t, r, name, len(f.lines[name]))
	case 1:
		f.write(t, r, fmt.Sprint(r.IntN(1000)), 1+r.IntN(100))
	default:
		if len(f.lines) > 1 {
			require.NoError(t, os.Remove(filepath.Join(f.dir, name)))
			delete(f.lines, name)
		}
	}
}

// read returns the numbers plus an offset, the bad lines as the reference finds them, and the trap's chain.
func (f *numberFiles) read(offset int64, calls *atomic.Int64) (good twin[string, int64], bad chain.Chain[string, int64], wantBad []chain.Pair[string, int64]) {
	for _, name := range f.names() {
		for i, line := range f.lines[name] {
			if n, err := strconv.ParseInt(line, 10, 64); err == nil {
				good.want = append(good.want, record[string]{stringKeys.of(n % 40), n + offset})
			} else {
				wantBad = append(wantBad, pair(name, int64(i+1)))
			}
		}
	}
	parsed, trapped := io.TextInput(f.dir).Try(func(ctx *chain.Context, _ int64, line string, emit func(string, int64)) error {
		calls.Add(1)
		ctx.Count("lines", 1)
		n, err := strconv.ParseInt(line, 10, 64)
		emit(stringKeys.of(n%40), n+offset)
		return err
	}).Trap(1000)
	good.chain = parsed
	return good, trapped.Map(func(at chain.Place, bad chain.Bad) (string, int64) { return filepath.Base(at.File), bad.Line }), wantBad
}

func damage(t *testing.T, r *rand.Rand, state string) {
	for _, path := range lo.Must(filepath.Glob(state + "/*")) {
		content := lo.Must(os.ReadFile(path))
		switch choice := r.IntN(8); {
		case len(content) == 0 || choice > 2:
		case choice == 0:
			require.NoError(t, os.Remove(path))
		case choice == 1:
			require.NoError(t, os.Truncate(path, r.Int64N(int64(len(content)))))
		default:
			content[r.IntN(len(content))] ^= 1 << r.IntN(8)
			require.NoError(t, os.WriteFile(path, content, 0o600))
		}
	}
}

func TestResumedRandomChainsMatchTheReferenceAfterAnyEdit(t *testing.T) {
	t.Parallel()
	reused := 0
	for seed := range uint64(*randomChains / 4) {
		r := rand.New(rand.NewPCG(seed, 17))
		state, files, others, earlier, flag := filepath.Join(t.TempDir(), "state"), newNumberFiles(t, r, 4), newNumberFiles(t, r, 2), newNumberFiles(t, r, 1), int64(0)
		for run := range 6 {
			ctxEnds := false
			switch edit := r.IntN(8); {
			case run == 0:
			case edit < 4:
				[]*numberFiles{files, files, others, earlier}[edit].edit(t, r)
			case edit == 4:
				flag++
			case edit == 5:
				damage(t, r, state)
			default:
				files.edit(t, r)
				ctxEnds = true
			}
			asProcess(t, state, []string{fmt.Sprint(flag)}, func(ctx context.Context) {
				settings := randomSettings(r, 1+r.IntN(4), t.TempDir())
				first, _, _ := earlier.read(0, new(atomic.Int64))
				collected, err := first.chain.Collect(ctx, settings...)
				require.NoError(t, err)
				offset := flag + lo.SumBy(collected, func(p chain.Pair[string, int64]) int64 { return p.Value })%7
				a, bad, wantBad := files.read(offset, new(atomic.Int64))
				b, _, _ := others.read(0, new(atomic.Int64))
				graph := rand.New(rand.NewPCG(seed, 18))
				twins, story, counts := extendGraph(graph, stringKeys, integerValues.shared(), a, b)
				last := twins[len(twins)-1]
				if ctxEnds {
					var cancel func()
					ctx, cancel = context.WithTimeout(ctx, time.Duration(r.IntN(1<<r.IntN(24))))
					defer cancel()
				}
				output := rowOutput[string, int64]{&memoryOutput{parts: graph.IntN(3), location: "bad"}, stringKeys, integerValues}
				var report chain.Report
				got, err := last.chain.Also(bad.Write(output)).Collect(ctx, append(settings, chain.Progress(func(r chain.Report) { report = r }))...)
				if errors.Is(err, context.DeadlineExceeded) {
					return
				}
				message := fmt.Sprintf("seed %d, run %d: %q", seed, run, story)
				require.NoError(t, err, message)
				records := func(pairs []chain.Pair[string, int64]) []record[string] {
					return lo.Map(pairs, func(p chain.Pair[string, int64], _ int) record[string] { return record[string]{p.Key, p.Value} })
				}
				require.Equal(t, stringKeys.evenParts(last.want, 1), stringKeys.evenParts(records(got), 1), message)
				counts.checkKnown(t, report, message, true)
				reused += lo.SumBy(report.Stages, func(s chain.Stage) int { return s.Reused })
				if !strings.Contains(fmt.Sprint(report.Stages), "Limit") { // One may end the reading before a bad line.
					require.Equal(t, stringKeys.evenParts(records(wantBad), max(output.parts, 1)), output.published, message)
				}
				if strings.Contains(fmt.Sprint(story), "Batch(") {
					return // It flushes when a task ends, so what is read before a limit depends on the splits.
				}
				resumed := []any{report.Counters, report.Trapped, output.published}
				output.memoryOutput = &memoryOutput{parts: output.parts}
				_, err = last.chain.Also(bad.Write(output)).Collect(t.Context(), chain.Progress(func(r chain.Report) { report = r }))
				require.NoError(t, err, message)
				require.Equal(t, []any{report.Counters, report.Trapped, output.published}, resumed, message)
			})
		}
	}
	assert.Greater(t, reused, *randomChains)
}

// calls runs a job on some files, and returns how many lines it has parsed.
func (f *numberFiles) calls(t *testing.T, state string, job func(context.Context, chain.Chain[string, int64]) error) int {
	var calls atomic.Int64
	asProcess(t, state, nil, func(ctx context.Context) {
		good, _, _ := f.read(0, &calls)
		require.NoError(t, job(ctx, good.chain))
	})
	return int(calls.Load())
}

func (f *numberFiles) count() int { return len(lo.Flatten(lo.Values(f.lines))) }

func sorting(ctx context.Context, c chain.Chain[string, int64]) error {
	_, err := c.SortByKey().Collect(ctx, chain.Workers(1+rand.IntN(8)))
	return err
}

func TestOnlyNewFilesAreReadAndOldStateGoes(t *testing.T) {
	t.Parallel()
	r, state := rand.New(rand.NewPCG(1, 1)), filepath.Join(t.TempDir(), "state")
	files := newNumberFiles(t, r, 5)
	files.write(t, r, "big", 30_000/4*3)
	files.lines["big"] = lo.Without(files.lines["big"], "bad")
	require.NoError(t, os.WriteFile(filepath.Join(files.dir, "big"), []byte(strings.Join(files.lines["big"], "\n")), 0o600))
	assert.Equal(t, files.count(), files.calls(t, state, sorting))
	assert.Zero(t, files.calls(t, state, sorting))
	var entries []int
	for range 3 {
		files.write(t, r, "0", 7)
		assert.Equal(t, 7, files.calls(t, state, sorting))
		entries = append(entries, len(lo.Must(os.ReadDir(state))))
	}
	assert.Len(t, lo.Uniq(entries), 1)
	for _, path := range append(lo.Must(filepath.Glob(state+"/*")), state) {
		assert.Zero(t, lo.Must(os.Stat(path)).Mode()&0o077, path)
	}
}

func TestWhatHasNoNameIsNeverReused(t *testing.T) {
	t.Parallel()
	other := chain.Of(pair("a", int64(1)))
	jobs := map[string]func(context.Context, chain.Chain[string, int64]) error{
		"a per-task side": func(ctx context.Context, c chain.Chain[string, int64]) error {
			side := chain.PerTask(func(*chain.Context) (int, error) { return 0, nil }, nil)
			return sorting(ctx, c.Try(func(ctx *chain.Context, k string, v int64, emit func(string, int64)) error {
				side.Get(ctx)
				emit(k, v)
				return nil
			}))
		},
		"an execution that was not resumed": func(ctx context.Context, c chain.Chain[string, int64]) error {
			_, err := other.Collect(ctx, chain.Resume(""))
			return errors.Join(err, sorting(ctx, c))
		},
		"an execution inside another": func(ctx context.Context, c chain.Chain[string, int64]) (err error) {
			var once sync.Once
			return errors.Join(sorting(ctx, c.SortByKey().MapValues(func(v int64) int64 { once.Do(func() { err = sorting(ctx, other) }); return v })), err)
		},
		"executions from two goroutines": func(ctx context.Context, c chain.Chain[string, int64]) error {
			later := make(chan error)
			err := sorting(ctx, c)
			go func() { later <- sorting(ctx, other) }()
			return errors.Join(err, <-later)
		},
	}
	files := newNumberFiles(t, rand.New(rand.NewPCG(2, 2)), 1)
	for name, job := range jobs {
		state := t.TempDir()
		files.calls(t, state, job)
		assert.Equal(t, files.count(), files.calls(t, state, job), name)
	}
}

func TestAnExecutionWhoseOutputsStandIsNotRepeated(t *testing.T) {
	t.Parallel()
	r, state, out := rand.New(rand.NewPCG(3, 3)), t.TempDir(), t.TempDir()
	files := newNumberFiles(t, r, 2)
	appending := func(ctx context.Context, c chain.Chain[string, int64]) error {
		report, err := c.Then(io.TextOutput[string, int64](out, io.Append())).Execute(ctx)
		assert.EqualValues(t, files.count(), report.Counters["lines"])
		return err
	}
	parts := func() []string { return lo.Must(filepath.Glob(out + "/part*")) }
	files.calls(t, state, appending)
	files.calls(t, state, appending)
	require.Len(t, parts(), 1)
	require.NoError(t, os.Remove(parts()[0]))
	assert.Zero(t, files.calls(t, state, appending))
	assert.Len(t, parts(), 1)
}

func TestAFolderToResumeFromIsOneRunsOwn(t *testing.T) {
	t.Parallel()
	files, state := newNumberFiles(t, rand.New(rand.NewPCG(4, 4)), 1), t.TempDir()
	good, _, _ := files.read(0, new(atomic.Int64))
	asProcess(t, files.dir, nil, func(ctx context.Context) { assert.ErrorContains(t, sorting(ctx, good.chain), "holds other files") })
	asProcess(t, state, nil, func(ctx context.Context) {
		require.NoError(t, sorting(ctx, good.chain))
		assert.Equal(t, files.count(), files.calls(t, state, sorting), "a second run does without the folder")
	})
	assert.Zero(t, files.calls(t, state, sorting))
	asProcess(t, filepath.Join(files.dir, "state"), nil, func(ctx context.Context) { assert.ErrorContains(t, sorting(ctx, good.chain), "among the inputs") })
}

// A Go map gives a program's executions in any order, and their functions differ only in what they close over.
func TestExecutionsWithOtherOutputsShareNoTasks(t *testing.T) {
	t.Parallel()
	state, out := t.TempDir(), t.TempDir()
	for _, name := range []string{"a", "b"} {
		asProcess(t, state, nil, func(ctx context.Context) {
			named := chain.Of(pair("", int64(1))).Map(func(_ string, n int64) (string, int64) { return name, n })
			lo.Must(named.Then(io.TextOutput[string, int64](filepath.Join(out, name), io.SingleFile())).Execute(ctx))
		})
		assert.Equal(t, name+"\t1\n", string(lo.Must(os.ReadFile(filepath.Join(out, name)))))
	}
}

// The keys of a cache in no order show the tasks that filled it, which the settings may cut otherwise.
func TestACacheThatIsCutOtherwiseIsResumedWhole(t *testing.T) {
	t.Parallel()
	r, state := rand.New(rand.NewPCG(5, 5)), t.TempDir()
	want := lo.Times(3000, func(i int) chain.Pair[string, int64] { return pair(fmt.Sprintf("%04d", i), int64(i)) })
	for run := range 4 {
		asProcess(t, state, nil, func(ctx context.Context) {
			same := func(k string, v int64) (string, int64) { return k, v }
			cut := exec.Option(func(c *exec.Config) { c.RangeWeight, c.Memory = 1000<<run, 1<<20 })
			cached, release, err := chain.Of(want...).SortByKey().Map(same).Limit(3000).Cache(ctx, cut)
			require.NoError(t, err)
			defer release()
			require.Equal(t, want, lo.Must(cached.Map(same).SortByKey().Collect(ctx, cut)))
		})
		// What a kill in the second execution might have left.
		for _, entry := range lo.Must(filepath.Glob(state + "/1-*")) {
			if r.IntN(4) == 0 {
				require.NoError(t, os.Remove(entry))
			}
		}
	}
}

func TestAFolderToResumeFromStaysClearOfTheJobsPaths(t *testing.T) {
	t.Parallel()
	files, dir := newNumberFiles(t, rand.New(rand.NewPCG(6, 6)), 1), t.TempDir()
	good, _, _ := files.read(0, new(atomic.Int64))
	for state, out := range map[string]string{"a": "a", "b/state": "b", "c": "c/out"} {
		asProcess(t, filepath.Join(dir, state), nil, func(ctx context.Context) {
			_, err := good.chain.Then(io.TextOutput[string, int64](filepath.Join(dir, out))).Execute(ctx)
			assert.ErrorContains(t, err, "overlaps the output")
		})
	}
	assert.Empty(t, lo.Must(os.ReadDir(dir)))
	if os.Symlink(files.dir, filepath.Join(dir, "link")) == nil {
		asProcess(t, filepath.Join(dir, "link", "state"), nil, func(ctx context.Context) { assert.ErrorContains(t, sorting(ctx, good.chain), "among the inputs") })
	}
}
