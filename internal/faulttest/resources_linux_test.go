package faulttest

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/faulttest/effort"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

const hotValues, hotBudget = 2_000_000, 16 << 20

// peakMemory is the most that the process has had resident. Unlike getrusage, it leaves out what the parent had.
func peakMemory() int64 {
	status := string(lo.Must(os.ReadFile("/proc/self/status")))
	return lo.Must(strconv.ParseInt(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1], 10, 64)) << 10
}

// hotKeyProgram prints how many bytes of values it met, and by how much the process grew.
func hotKeyProgram(ctx context.Context, w sandbox, use string) error {
	before, padding := peakMemory(), strings.Repeat("x", 100)
	hot := numbers(hotValues).Map(func(int, int) (string, string) { return "hot", padding })
	two := numbers(2).KeyBy(func(int) string { return "hot" })
	sizes := map[string]chain.Chain[string, int]{
		"reduce": hot.Reduce(func(key string, values iter.Seq[string]) iter.Seq2[string, int] {
			size := 0
			for range 2 {
				for value := range values {
					size += len(value)
				}
			}
			return task.Single(key, size)
		}),
		"join from the left":  hot.Join(two, func(_, value string, _ int) int { return len(value) }),
		"join from the right": two.Join(hot, func(_ string, _ int, value string) int { return len(value) }),
		"side": two.MapWith(hot.Side(func(records iter.Seq2[string, string]) (size int, _ error) {
			// Each of many passes reads a little.
			for range 200 {
				for _, value := range records {
					size += len(value)
					if size%(hotValues*100/200) == 0 {
						break
					}
				}
			}
			return size, nil
		}), func(size int, key string, _ int) (string, int) { return key, size }),
	}
	total, err := sizes[use].Combine(task.Add).Collect(ctx, chain.Memory(hotBudget), chain.Workers(2), chain.TempDir(w.path("tmp")))
	if err == nil {
		fmt.Println(total[0].Value, peakMemory()-before)
	}
	return err
}

func TestAHotKeyStaysWithinTheBudget(t *testing.T) {
	effort.SkipIfQuick(t)
	if testing.Short() || underRaceDetector() {
		t.Skip("it measures the memory of a large job")
	}
	// The Go heap's garbage and the pages of the program's own code are outside the budget.
	const runtimeAllowance = 12 << 20
	for _, use := range []string{"reduce", "join from the left", "join from the right", "side"} {
		t.Run(use, func(t *testing.T) {
			program := newChild(t, "hot key", newSandbox(t), use)
			// A concurrent collection that a busy machine holds up lets garbage pile up meanwhile.
			program.Env = append(program.Env, "GOGC=100", "GOMAXPROCS=1", "GODEBUG=gcstoptheworld=1")
			printed, err := program.Output()
			require.NoError(t, err, program.stderr)
			var size, grown int
			lo.Must(fmt.Sscan(string(printed), &size, &grown))
			require.Equal(t, 2*hotValues*100, size)
			require.Less(t, grown, hotBudget+runtimeAllowance)
			t.Logf("the process grew by %.1f MiB under a budget of %d MiB", float64(grown)/(1<<20), hotBudget>>20)
		})
	}
}

func setLimit(resource int, n uint64) {
	lo.Must0(syscall.Setrlimit(resource, &syscall.Rlimit{Cur: n, Max: n}))
}

func fewFilesProgram(ctx context.Context, w sandbox, _ string) error {
	setLimit(syscall.RLIMIT_NOFILE, 64)
	report, err := chain.Of(lo.Times(100_000, func(i int) chain.Pair[int, int] { return chain.Pair[int, int]{Key: i % 1000, Value: 1} })...).
		Reduce(task.Sum).Then(io.TextOutput[int, int](w.path("out/sums"), io.SingleFile())).
		Execute(ctx, alwaysSpilling(8, 16<<10), chain.TempDir(w.path("tmp")))
	fmt.Print(spills(report))
	return err
}

func TestManySpillsNeedFewOpenFiles(t *testing.T) {
	w := newSandbox(t)
	program := newChild(t, "few files", w, "")
	printed, err := program.Output()
	require.NoError(t, err, program.stderr)
	require.GreaterOrEqual(t, lo.Must(strconv.Atoi(string(printed))), 500)
	require.Equal(t, tree{"sums": strings.Join(lo.Times(1000, func(i int) string { return fmt.Sprint(i, "\t100\n") }), "")}, w.files("out"))
	t.Logf("%s spills under a limit of 64 open files", printed)
}

// noRoomProgram has the system itself refuse a spill's bytes, part of the way through a write.
func noRoomProgram(ctx context.Context, w sandbox, _ string) error {
	setLimit(syscall.RLIMIT_FSIZE, 100_001)
	_, err := numbers(-1).Map(scatter).SortByKey().Then(io.TextOutput[int, int](w.path("out/result"))).
		Execute(ctx, chain.Memory(1<<20), chain.TempDir(w.path("tmp")), chain.Overwrite())
	return err
}

func TestAFullTemporaryDiskIsNamedAndLeavesNothing(t *testing.T) {
	w := newSandbox(t)
	t.Run("no space", func(t *testing.T) {
		for room := int64(0); ; room += 500 {
			var used atomic.Int64
			_, err := w.runSales(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
				if op.Temp && op.Kind == "write" && used.Add(int64(len(op.Data))) > room {
					return syscall.ENOSPC
				}
				return nil
			}), 1, 2)
			w.requireNothingHeld(t)
			if used.Load() <= room {
				require.NoError(t, err)
				require.Greater(t, room, int64(2000))
				break
			}
			require.ErrorIs(t, err, syscall.ENOSPC)
			require.ErrorContains(t, err, w.path("tmp"))
			require.Empty(t, w.files("out"))
		}
	})
	t.Run("a limit on a file's size", func(t *testing.T) {
		w.put("out", earlierResult)
		program := newChild(t, "no room", w, "")
		require.EqualError(t, program.Run(), "exit status 1")
		require.Contains(t, program.stderr.String(), w.path("tmp"))
		require.Contains(t, program.stderr.String(), syscall.EFBIG.Error())
		require.Equal(t, earlierResult, w.files("out"))
		require.Empty(t, w.files("tmp"))
	})
}

// TestAnInputThatChangesAtAnyMomentGivesNoShortResult changes an input at each file operation in turn, once it has been listed.
func TestAnInputThatChangesAtAnyMomentGivesNoShortResult(t *testing.T) {
	changes := map[string]func(path string, content []byte) error{
		"shrinks": func(path string, content []byte) error { return os.Truncate(path, int64(len(content)/2)) },
		"is replaced": func(path string, content []byte) error {
			lo.Must0(os.WriteFile(path+".new", []byte(strings.ReplaceAll(string(content), "\t1", "\t9")), 0o666))
			return os.Rename(path+".new", path)
		},
		"is removed": func(path string, _ []byte) error { return os.Remove(path) },
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			w := newSandbox(t)
			inputs, path, failed := w.files("in"), w.path("in/orders/a.txt"), 0
			for n, count := 0, 1; n < count; n++ {
				w.put("in", inputs)
				w.put("out", nil)
				count = 0
				_, err := w.runSales(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
					if op.Name == path && (count > 0 || op.Kind == "open") {
						count++
						if count == n+1 {
							lo.Must0(change(path, []byte(inputs["orders/a.txt"])))
						}
					}
					return nil
				}), 1, 1)
				w.requireNothingHeld(t)
				if err == nil {
					// The change came after the file's last read.
					require.Equal(t, salesAt(1), w.files("out"))
					continue
				}
				require.ErrorContains(t, err, path+": the file changed")
				require.Empty(t, w.files("out"))
				failed, count = failed+1, n+2
			}
			require.Greater(t, failed, 10)
			t.Logf("%d changes reported", failed)
		})
	}
}

func TestSpillsArePrivateAndOutputsFollowTheUmask(t *testing.T) {
	for _, umask := range []fs.FileMode{0, 0o027} {
		w, seen := newSandbox(t), 0
		before := syscall.Umask(int(umask))
		_, err := w.runSales(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
			if !op.Temp || op.Kind != "write" {
				return nil
			}
			assert.Empty(t, w.files("tmp"), "a spill has no name")
			for descriptor, target := range w.openFiles() {
				if strings.HasPrefix(target, w.path("tmp")) {
					seen++
					assert.Equal(t, fs.FileMode(0o600), lo.Must(os.Stat(descriptor)).Mode())
				}
			}
			return nil
		}), 1, 1)
		syscall.Umask(before)
		require.NoError(t, err)
		require.Positive(t, seen)
		for name := range salesAt(1) {
			want := lo.Ternary[fs.FileMode](strings.HasSuffix(name, "/"), 0o777, 0o666) &^ umask
			require.Equal(t, want, lo.Must(os.Stat(w.path("out", name))).Mode().Perm(), name)
		}
	}
}
