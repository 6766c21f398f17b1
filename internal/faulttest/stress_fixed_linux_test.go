//go:build stress

package faulttest

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	stdio "io"
	"iter"
	"os"
	osexec "os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/s3test"
	"github.com/thence/thence/io"
	_ "github.com/thence/thence/io/blob"
	"github.com/thence/thence/io/parquet"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

// fixedCases are jobs that have once taken far more than their budgets.
func fixedCases() []stressCase {
	with := func(name string, quick bool, budget int64, c stressCase) stressCase {
		c.name, c.quick, c.budget = name, quick, budget
		return c
	}
	atOnce := sorting(1_200_000, nil)
	atOnce.executions = 5
	return []stressCase{
		with("fold/slices-after-one-key", true, 64, newKeysAfterOne(
			func(a []int64, n int64) []int64 {
				if a == nil {
					a = lo.RepeatBy(cells, func(int) int64 { return 0 })
				}
				a[cells-1] += n
				return a
			},
			func(a []int64) int64 { return lo.LastOrEmpty(a) })),
		with("fold/arrays-after-one-key", false, 64, newKeysAfterOne(
			func(a [cells]int64, n int64) [cells]int64 { a[cells-1] += n; return a },
			func(a [cells]int64) int64 { return a[cells-1] })),
		with("fold/huge-values-in-maps", true, 64, hugeValuesFolded(
			func(text string) map[int]string { return map[int]string{0: text} }, func(m map[int]string) string { return m[0] })),
		with("fold/huge-values-in-slices", false, 64, hugeValuesFolded(
			func(text string) []string { return []string{text} }, func(s []string) string { return s[0] })),
		with("fold/huge-values-in-strings", false, 64, hugeValuesFolded(
			func(text string) string { return text }, func(text string) string { return text })),
		with("join/wide-values", true, 64, wideValuesJoined()),
		with("branches/sorted", false, 64, hugeValuesForked(func(c texts) texts { return c.SortByKey() })),
		with("branches/combined", false, 64, hugeValuesForked(func(c texts) texts { return c.Combine(func(a, b string) string { return max(a, b) }) })),
		with("branches/distinct", false, 64, hugeValuesForked(texts.Distinct)),
		with("branches/keys-combined", false, 64, hugeValuesForked(func(c texts) texts { return swapped(swapped(c).Combine(task.Add)) })),
		with("branches/keys-sorted", false, 64, hugeValuesForked(func(c texts) texts { return swapped(swapped(c).SortByKey()) })),
		with("branches/sorted-by", false, 64, hugeValuesForked(func(c texts) texts { return c.SortBy(func(_ int64, text string) string { return text }) })),
		with("branches/top", false, 64, hugeValuesForked(func(c texts) texts { return c.SortByKey().Limit(100) })),
		with("branches/written", false, 64, hugeValuesForked(func(c texts) texts { return c })),
		with("lines/collected", true, 64, fewLinesKept(false)),
		with("lines/in-a-side", true, 64, fewLinesKept(true)),
		with("outputs/parquet", true, 128, manyOutputs("parquet", 50, 50_000, false)),
		with("outputs/zstd", true, 128, manyOutputs("csv.zst", 50, 50_000, false)),
		with("outputs/uploads", false, 128, manyOutputs("csv", 30, 200_000, true)),
		with("inputs/zstd", true, 64, zstdInputs()),
		with("inputs/parquet-footers", false, 64, parquetInputs("footers", 8, 30_000, parquetgo.MaxRowsPerRowGroup(1))),
		with("inputs/parquet-pages", true, 64, parquetInputs("pages", 12, 150_000, parquetgo.PageBufferSize(16*mib), parquetgo.Compression(&parquetgo.Snappy))),
		with("default/five-at-once", true, 256, atOnce),
		with("default/little-address-space", false, 0, littleAddressSpace()),
		with("default/32-bits", false, 0, thirtyTwoBits()),
		with("default/tmp-in-memory", false, 16, tmpInMemory()),
	}
}

// cells make an accumulator of 10 KiB.
const cells = 1280

func counting(n, step int64, sum func(n int64) int64) func() digest {
	return func() (d digest) {
		for i := int64(0); i < n; i += step {
			d.add(i, sum(i))
		}
		return d
	}
}

func digestSums(ctx context.Context, sums chain.Chain[int64, int64], options []chain.Option) (d digest, _ error) {
	for pair, err := range sums.All(ctx, options...) {
		if err != nil {
			return d, err
		}
		d.add(pair.Key, pair.Value)
	}
	return d, nil
}

func newKeysAfterOne[A any](add func(A, int64) A, sum func(A) int64) stressCase {
	const hot, keys = 2_000_000, 40_000
	return stressCase{
		want: counting(keys, 1, func(key int64) int64 { return lo.Ternary[int64](key == 0, hot+1, 1) }),
		run: func(ctx context.Context, _ sandbox, _ string, options []chain.Option) (digest, error) {
			return digestSums(ctx, numbers(hot+keys).Map(func(n, _ int) (int64, int64) { return int64(max(n-hot, 0) * 7919 % keys), 1 }).
				Aggregate(func() chain.Fold[int64, A, int64] {
					return chain.Fold[int64, A, int64]{Add: add, Merge: func(a, b A) A { return add(a, sum(b)) }, Result: sum}
				}), options)
		},
	}
}

func hugeValuesFolded[V any](wrap func(string) V, text func(V) string) stressCase {
	const values, keys, size = 300, 3, 4 * mib
	return stressCase{
		workers: 8,
		want:    counting(keys, 1, func(int64) int64 { return values / keys * size }),
		run: func(ctx context.Context, _ sandbox, _ string, options []chain.Option) (digest, error) {
			return digestSums(ctx, linesOf(values).made(values, 1).Map(func(n int64, _ record[string]) (int64, V) { return n % keys, wrap(filler(n, size)) }).
				Aggregate(task.On(func(v V) int64 { return int64(len(text(v))) }, task.Total)), options)
		},
	}
}

func wideValuesJoined() stressCase {
	const records, others = 3200, 100_000
	type wide [24 << 10]int64
	return stressCase{
		workers: 16,
		want:    counting(records, 1, func(key int64) int64 { return 2 * key }),
		run: func(ctx context.Context, _ sandbox, _ string, options []chain.Option) (digest, error) {
			keys := func(below int64) chain.Chain[int64, int64] {
				return linesOf(below).made(below, 1).MapValues(func(r record[string]) int64 { return r.N })
			}
			return digestSums(ctx, keys(records).MapValues(func(n int64) wide { return wide{n} }).
				Join(keys(others), func(_ int64, w wide, n int64) int64 { return w[0] + n }).Combine(task.Add), options)
		},
	}
}

type texts = chain.Chain[int64, string]

func swapped[K, V any](c chain.Chain[K, V]) chain.Chain[V, K] {
	return c.Map(func(k K, v V) (V, K) { return v, k })
}

// hugeValuesForked passes each record to many branches, none of which has room for it.
func hugeValuesForked(branch func(texts) texts) stressCase {
	const values, branches, size = 6, 30, 2 * mib
	return stressCase{
		workers: 2,
		want:    counting(1, 1, func(int64) int64 { return branches * values * size }),
		run: func(ctx context.Context, _ sandbox, out string, options []chain.Option) (d digest, _ error) {
			made := linesOf(values).made(values, 1).MapValues(func(r record[string]) string { return filler(r.N, size) })
			_, err := chain.Together(lo.Times(branches, func(i int) chain.Job {
				own := made.Map(func(n int64, text string) (int64, string) { return n + int64(i), strings.Clone(text) })
				return branch(own).Map(func(_ int64, text string) (writable.Null, string) { return writable.Null{}, text }).
					Then(io.TextOutput[writable.Null, string](fmt.Sprint(out, "/", i)))
			})...).Execute(ctx, options...)
			return d, err
		},
		readBack: func(t *testing.T, out string) digest {
			return lo.Must(digestBytes(t.Context(), io.TextInput(out+"/*/part-*"), nil))
		},
	}
}

const lineSize = 96

func putFile(t *testing.T, path string, write func(stdio.Writer) error) {
	file := lo.Must(os.Create(path))
	buffered := bufio.NewWriterSize(file, mib)
	require.NoError(t, cmp.Or(write(buffered), buffered.Flush(), file.Close()))
}

func writeLines(w stdio.Writer, n int64) (err error) {
	for i := int64(0); i < n && err == nil; i++ {
		_, err = stdio.WriteString(w, filler(i, lineSize)+"\n")
	}
	return err
}

func fewLinesKept(inSide bool) stressCase {
	const lines, step = 4_000_000, 1000
	check := func(n int, line string) (int64, int64) {
		return int64(n * step), lo.Ternary[int64](line == filler(int64(n*step), lineSize), 1, 0)
	}
	return stressCase{
		want: counting(lines, step, func(int64) int64 { return 1 }),
		prepare: func(t *testing.T, w sandbox, _ child) {
			if _, err := os.Stat(w.path("in/lines")); err != nil {
				putFile(t, w.path("in/lines"), func(w stdio.Writer) error { return writeLines(w, lines) })
			}
		},
		run: func(ctx context.Context, w sandbox, _ string, options []chain.Option) (d digest, _ error) {
			few := io.TextInput(w.path("in/lines")).Filter(func(offset int64, _ string) bool { return offset%(step*(lineSize+1)) == 0 })
			if !inSide {
				kept, err := few.Collect(ctx, options...)
				for i, pair := range kept {
					d.add(check(i, pair.Value))
				}
				return d, err
			}
			side := few.Side(func(few iter.Seq2[int64, string]) (kept []string, _ error) {
				for _, line := range few {
					kept = append(kept, line)
				}
				return kept, nil
			})
			return digestSums(ctx, numbers(lines/step).MapWith(side, func(kept []string, i, _ int) (int64, int64) { return check(i, kept[i]) }), options)
		},
	}
}

func linesOf(n int64) trial[string, string] {
	return trial[string, string]{crossing{shape: shape{records: n, size: func(int64) int { return lineSize }}}, textLoad}
}

func zero(int64) int64 { return 0 }

func manyOutputs(format string, outputs int, records int64, uploaded bool) stressCase {
	c := linesOf(records)
	folders := func(out string) []string {
		return lo.Times(outputs, func(i int) string { return fmt.Sprint(lo.Ternary(uploaded, "s3://mock", out), "/", i) })
	}
	return stressCase{
		want: counting(records, 1, zero),
		prepare: func(t *testing.T, _ sandbox, process child) {
			if uploaded {
				s3test.Use(t, s3test.New(), "key", "secret")
				process.Env = append(process.Env, lo.Filter(os.Environ(), func(setting string, _ int) bool { return strings.HasPrefix(setting, "AWS_") })...)
			}
		},
		run: func(ctx context.Context, _ sandbox, out string, options []chain.Option) (d digest, _ error) {
			made := c.made(records, 1)
			_, err := chain.Together(lo.Map(folders(out), func(dir string, _ int) chain.Job { return c.write(made, dir, format, nil) })...).Execute(ctx, options...)
			return d, err
		},
		readBack: func(t *testing.T, out string) digest {
			digests := lo.Map(folders(out), func(dir string, _ int) digest { return lo.Must(c.digest(t.Context(), c.read(dir, format))) })
			require.Len(t, lo.Uniq(digests), 1)
			return digests[0]
		},
	}
}

// copies gives a folder so many names for one file.
func copies(t *testing.T, dir, ending string, n int, write func(stdio.Writer) error) {
	require.NoError(t, os.Mkdir(dir, 0o700))
	putFile(t, dir+"/0"+ending, write)
	for i := 1; i < n; i++ {
		putFile(t, fmt.Sprint(dir, "/", i, ending), func(w stdio.Writer) error { return lo.T2(w.Write(lo.Must(os.ReadFile(dir + "/0" + ending)))).B })
	}
}

func digestBytes(ctx context.Context, texts chain.Chain[int64, string], options []chain.Option) (digest, error) {
	return digestSums(ctx, texts.Map(func(_ int64, text string) (int64, int64) { return 0, int64(len(text)) }).Combine(task.Add), options)
}

func zstdInputs() stressCase {
	const files, each = 16, 200_000
	return stressCase{
		workers: files,
		want:    counting(1, 1, func(int64) int64 { return files * each * lineSize }),
		prepare: func(t *testing.T, w sandbox, _ child) {
			copies(t, w.path("in/zstd"), ".zst", files, func(w stdio.Writer) error {
				packer := lo.Must(zstd.NewWriter(w, zstd.WithWindowSize(16*mib), zstd.WithEncoderLevel(zstd.SpeedFastest)))
				return cmp.Or(writeLines(packer, each), packer.Close())
			})
		},
		run: func(ctx context.Context, w sandbox, _ string, options []chain.Option) (digest, error) {
			return digestBytes(ctx, io.TextInput(w.path("in/zstd")), options)
		},
	}
}

func parquetInputs(name string, files int, each int64, layout ...parquetgo.WriterOption) stressCase {
	return stressCase{
		workers: files,
		want:    counting(1, 1, func(int64) int64 { return int64(files) * each * lineSize }),
		prepare: func(t *testing.T, w sandbox, _ child) {
			copies(t, w.path("in", name), ".parquet", files, func(w stdio.Writer) (err error) {
				writer := parquetgo.NewWriter(w, layout...)
				for n := int64(0); n < each && err == nil; n++ {
					err = writer.Write(record[string]{N: n, Load: filler(n, lineSize)})
				}
				return cmp.Or(err, writer.Close())
			})
		},
		run: func(ctx context.Context, w sandbox, _ string, options []chain.Option) (digest, error) {
			return digestBytes(ctx, parquet.Input[record[string]](w.path("in", name)).MapValues(func(r record[string]) string { return r.Load }), options)
		},
	}
}

// sorting sorts so many lines by the last digits of their numbers, once its process has done first.
func sorting(records int64, first func() error) stressCase {
	const groups = 1000
	return stressCase{
		want: func() (d digest) {
			for n := range records {
				d.add(n%(records/groups)*groups+n/(records/groups), 0)
			}
			return d
		},
		run: func(ctx context.Context, _ sandbox, _ string, options []chain.Option) (digest, error) {
			if first != nil {
				if err := first(); err != nil {
					return digest{}, err
				}
			}
			c := linesOf(records)
			return c.digest(ctx, c.made(records, 1).SortBy(func(_ int64, r record[string]) int64 { return r.N % groups }), options...)
		},
	}
}

// littleAddressSpace sorts more than the process may still map.
func littleAddressSpace() stressCase {
	return sorting(10_000_000, func() error {
		status := string(lo.Must(os.ReadFile("/proc/self/status")))
		mapped, err := strconv.ParseUint(regexp.MustCompile(`VmSize:\s*(\d+)`).FindStringSubmatch(status)[1], 10, 64)
		setLimit(syscall.RLIMIT_AS, mapped<<10+1024*mib)
		return err
	})
}

// thirtyTwoBits sorts more than such a process can map.
func thirtyTwoBits() stressCase {
	c := sorting(36_000_000, nil)
	c.prepare = func(t *testing.T, w sandbox, process child) {
		if runtime.GOARCH != "amd64" {
			t.Skip("it needs a machine that runs programs for the 386")
		}
		process.Path = w.path("in/386.test")
		build := osexec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-tags", "stress", "-o", process.Path)
		build.Env = append(os.Environ(), "GOARCH=386")
		printed, err := build.CombinedOutput()
		require.NoError(t, err, "%s", printed)
	}
	return c
}

// tmpInMemory has a /tmp of its own, which is too small for its spills.
func tmpInMemory() stressCase {
	private := &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	mounts := func() string { return lo.Must(os.Readlink("/proc/self/ns/mnt")) }
	c := sorting(1_000_000, func() error {
		if shared := os.Getenv("THENCE_SHARED_MOUNTS"); shared == "" || shared == mounts() {
			return errors.New("the process has no mounts of its own")
		}
		return syscall.Mount("tmpfs", "/tmp", "tmpfs", 0, "size=8m")
	})
	c.prepare = func(t *testing.T, _ sandbox, process child) {
		probe := osexec.CommandContext(t.Context(), "true")
		probe.SysProcAttr = private
		if err := probe.Run(); err != nil {
			t.Skip("it needs mounts of its own: ", err)
		}
		process.SysProcAttr, process.Env = private, append(process.Env, "TMPDIR=", "THENCE_SHARED_MOUNTS="+mounts())
	}
	return c
}
