package io_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

// inputFolder writes files, given as names and contents, in a new folder.
func inputFolder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range lo.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(file[1]), 0o600))
	}
	return dir
}

func TestInputFindsFiles(t *testing.T) {
	t.Chdir(inputFolder(t, "_work/in/part-0", "a", "_work/in/_SUCCESS", "", "_work/in/.part-0.crc", "crc",
		"_work/in/_temporary/x", "x", "done/_SUCCESS", "", "logs/mon", "m", "empty", ""))
	assert.Equal(t, []string{"a"}, inputValues(t, io.TextInput("_work/in")))
	assert.Equal(t, []string{"crc", "a", "m"}, inputValues(t, io.TextInput("logs", io.And("_work/in", "l*/mon"), io.And("_work/in/.part-0.crc"))))
	assert.Empty(t, inputValues(t, io.TextInput("done", io.And("empty"))))
	_, err := io.TextInput("logs/{mon,tue}").Collect(t.Context())
	require.ErrorContains(t, err, "logs/tue")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestAWronglyDeclaredInputIsRefused(t *testing.T) {
	for message, input := range map[string]chain.Chain[int64, string]{
		"the path is empty":          io.TextInput(""),
		`unknown encoding "klingon"`: io.TextInput("in", io.Encoding("klingon")),
		"io.MaxRecord(0)":            io.TextInput("in", io.MaxRecord(0)),
		"io.Encoding does not apply": io.FileInput("in", fixedWidth(1), io.Encoding("latin1")),
	} {
		_, err := input.Collect(t.Context())
		require.ErrorContains(t, err, message)
	}
}

func TestInputDecompresses(t *testing.T) {
	for _, name := range []string{"members.gz", "members.zst", "members.lz4", "members.hadoop.lz4", "members.bz2",
		"members.xz", "members.deflate", "members.hadoop.snappy"} {
		path := filepath.Join("../testdata/compressed", name)
		assert.Equal(t, []string{"a", "bc"}, inputValues(t, io.TextInput(path), chain.SplitSize(1)), name)
		stored := lo.Must(os.ReadFile(path))
		short := inputFile(t, name, string(stored[:len(stored)-6]))
		_, err := io.TextInput(short).Collect(t.Context())
		require.ErrorContains(t, err, short+": ")
		require.ErrorContains(t, err, "truncated")
	}
}

func TestInputReadsAFileThatReportsNoSize(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	assert.Equal(t, []string{"Linux"}, inputValues(t, io.TextInput("/proc/sys/kernel/ostype")))
}

func TestInputReadsADescriptorOfADeletedFile(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/fd")
	}
	file := lo.Must(os.Open(inputFile(t, "in", "a\n")))
	defer func() { _ = file.Close() }()
	require.NoError(t, os.Remove(file.Name()))
	assert.Equal(t, []string{"a"}, inputValues(t, io.TextInput(fmt.Sprint("/dev/fd/", file.Fd()))))
}

func TestAReadThatEndsEarlyIsAnError(t *testing.T) {
	ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		op.Data = op.Data[:min(len(op.Data), 4)]
		return nil
	})
	for _, size := range []int64{5, 100} {
		_, err := io.TextInput(inputFile(t, "in", "a\nb\nc\nd\n")).Collect(ctx, chain.SplitSize(size))
		require.ErrorContains(t, err, "the file ends before the size that it reported")
	}
}

func TestAnInputThatChangesIsAnError(t *testing.T) {
	content := strings.Repeat("0123456\n", 50_000)
	for name, change := range map[string]func(path string) error{
		"shrinks": func(path string) error { return os.Truncate(path, 80) },
		"grows":   func(path string) error { return os.WriteFile(path, []byte(content+"x"), 0o600) },
		"is rewritten": func(path string) error {
			return errors.Join(os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(time.Minute)))
		},
		"is replaced": func(path string) error {
			old := lo.Must(os.Stat(path)).ModTime()
			return errors.Join(os.WriteFile(path+"2", []byte(content), 0o600), os.Chtimes(path+"2", old, old), os.Rename(path+"2", path))
		},
		"is removed": os.Remove,
	} {
		for _, kind := range []string{"open", "read"} {
			path := inputFile(t, "in", content)
			var once sync.Once
			ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) (err error) {
				if op.Kind == kind && op.Offset+int64(len(op.Data)) != 4 {
					once.Do(func() { err = change(path) })
				}
				return err
			})
			_, err := io.TextInput(path).Collect(ctx, chain.Workers(1))
			require.ErrorContains(t, err, path+": the file changed", "it %s at the first %s", name, kind)
		}
	}
}

func TestEveryFailedFileOperationIsReported(t *testing.T) {
	dir := inputFolder(t, "a", "1\n2\n3\n4\n", "b.gz", gzipOf("5\n"), "c/d", "6")
	broken := errors.New("broken")
	dir = lo.Must(filepath.EvalSymlinks(dir))
	for failAt := int64(1); ; failAt++ {
		var seen, open atomic.Int64
		ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
			if !vfs.Within(op.Name, dir) {
				return nil // An ancestor that cannot be looked into is no error.
			}
			failed := seen.Add(1) == failAt
			switch {
			case op.Kind == "close":
				open.Add(-1)
			case op.Kind == "open" && !failed:
				open.Add(1)
			}
			return lo.Ternary(failed, broken, nil)
		})
		got, err := io.TextInput(dir).Collect(ctx, chain.Workers(1), chain.SplitSize(5))
		require.Zero(t, open.Load(), "files left open")
		if seen.Load() < failAt {
			require.NoError(t, err)
			require.Len(t, got, 6)
			return
		}
		require.ErrorIs(t, err, broken, "operation %d", failAt)
	}
}

func TestManyFilesAreOpenedFewAtATime(t *testing.T) {
	var files, want []string
	for i := range 300 {
		name := fmt.Sprintf("%03d", i)
		files, want = append(files, name, name), append(want, name)
	}
	var open atomic.Int64
	ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		if open.Add(map[string]int64{"open": 1, "close": -1}[op.Kind]) > 3 {
			return errors.New("too many open files")
		}
		return nil
	})
	got, err := io.TextInput(inputFolder(t, files...)).Collect(ctx, chain.Workers(3))
	require.NoError(t, err)
	assert.Equal(t, want, lo.Map(got, func(line textLine, _ int) string { return line.Value }))
}

// pipedStdin makes standard input a pipe, and returns its other end.
func pipedStdin(t *testing.T) *os.File {
	t.Helper()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	old := os.Stdin
	os.Stdin = reader
	t.Cleanup(func() {
		os.Stdin = old
		_, _ = reader.Close(), writer.Close()
	})
	return writer
}

func TestStandardInputIsReadOnce(t *testing.T) {
	writer := pipedStdin(t)
	lo.Must(writer.WriteString("\xff\xfea\x00\n\x00b\x00"))
	require.NoError(t, writer.Close())
	input := io.TextInput("-")
	assert.Equal(t, []string{"a", "b"}, inputValues(t, input))
	_, err := input.Collect(t.Context())
	require.ErrorContains(t, err, "standard input: a stream can be read only once")
}

func TestSilentStandardInputGivesWayToCancellation(t *testing.T) {
	lo.Must(pipedStdin(t).WriteString("a\n"))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := io.TextInput("-").Filter(func(int64, string) bool {
		time.AfterFunc(10*time.Millisecond, cancel)
		return true
	}).Collect(ctx)
	require.ErrorIs(t, err, context.Canceled)
}

// faultyCut is a format that fails in its own way as it cuts.
type faultyCut struct {
	fixedWidth
	fail func()
}

func (f faultyCut) Cut(context.Context, chain.Settings, *io.File) ([]io.Cut, error) {
	f.fail()
	return nil, nil
}

func TestAFormatsPanicIsAnError(t *testing.T) {
	path := inputFile(t, "in", "abc")
	for message, fail := range map[string]func(){
		"panic: oh":      func() { panic("oh") },
		"panic: file do": func() { panic(fs.ErrNotExist) },
		"runtime.Goexit": runtime.Goexit,
	} {
		_, err := io.FileInput(path, faultyCut{1, fail}).Collect(t.Context(), chain.SplitSize(1))
		require.ErrorContains(t, err, path+": Cut: "+message)
	}
}

func TestAFormatOfOnesOwn(t *testing.T) {
	dir := inputFolder(t, "a", "aabbcc", "b.gz", gzipOf("ddee"))
	for size := range int64(7) {
		assert.Equal(t, []string{"aa", "bb", "cc", "dd", "ee"}, inputValues(t, io.FileInput(dir, fixedWidth(2)), chain.SplitSize(size+1)))
	}
}

// A greedyFormat makes room for a record of its size in each file, and counts how many have that room at once.
type greedyFormat struct {
	fixedWidth
	running, most *atomic.Int32
}

func (g greedyFormat) Read(_ context.Context, _ chain.Settings, file *io.File, _ io.Cut, feed *chain.Feed[int64, string]) (bool, error) {
	if err := file.CheckRecord(int64(g.fixedWidth)); err != nil {
		return false, err
	}
	if n := g.running.Add(1); n > 1 {
		g.most.Store(n)
	}
	defer g.running.Add(-1)
	time.Sleep(time.Millisecond)
	return feed.Emit(0, filepath.Base(file.Name())), nil
}

func TestRecordsThatTheBudgetCannotHoldAreReadOneAtATime(t *testing.T) {
	names := strings.Split("abcdefgh", "")
	dir := inputFolder(t, lo.FlatMap(names, func(name string, _ int) []string { return []string{name, "x"} })...)
	format := greedyFormat{32 << 20, new(atomic.Int32), new(atomic.Int32)}
	assert.Equal(t, names, inputValues(t, io.FileInput[int64, string](dir, format), chain.Memory(16<<20), chain.Workers(8), chain.SplitSize(1)))
	assert.Zero(t, format.most.Load())
}
