// Package jobtest runs whole jobs against a store, as a user's program would.
package jobtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/faulttest/effort"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/vfstest"
	"github.com/thence/thence/io"
)

// Run tests inputs and outputs under dir, which must not exist, in a store that renames or one that does not.
func Run(t *testing.T, dir string, renames bool) {
	store, err := vfs.For(t.Context(), dir)
	require.NoError(t, err)
	for name, test := range map[string]func(folder){
		"globs": testGlobs, "splits": testSplits, "many-files": testManyFiles, "shapes": testShapes,
		"existing": testExisting, "failure": testFailure, "race": testRace,
	} {
		t.Run(name, func(t *testing.T) { test(folder{t, store, vfs.Join(dir, name), renames}) })
	}
	Datasets(t, dir)
	require.NoError(t, store.RemoveAll(t.Context(), dir))
}

// A folder belongs to one test.
type folder struct {
	*testing.T
	store   vfs.FS
	dir     string
	renames bool
}

func (f folder) at(name string) string { return vfs.Join(f.dir, name) }

func (f folder) write(name, text string) error {
	return vfstest.Write(f.Context(), f.store, f.at(name), []byte(text))
}

// files returns the names of all files under a folder, hidden ones included, in order.
func (f folder) files(dir string) (all []string) {
	names, err := vfstest.Names(f.Context(), f.store, f.at(dir))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(f, err)
	}
	for _, name := range names {
		if strings.HasSuffix(name, "/") {
			all = append(all, f.files(dir+name)...)
		} else {
			all = append(all, dir+name)
		}
	}
	return all
}

func (f folder) lines(name string, options ...chain.Option) []string {
	records, err := io.TextInput(f.at(name)).Collect(f.Context(), options...)
	require.NoError(f, err)
	return lo.Map(records, func(record chain.Pair[int64, string], _ int) string { return record.Value })
}

func words(text ...string) chain.Chain[int, string] {
	return chain.Of(lo.Map(text, func(word string, i int) chain.Pair[int, string] {
		return chain.Pair[int, string]{Key: i, Value: word}
	})...)
}

func (f folder) save(records chain.Chain[int, string], name string, options ...chain.Option) error {
	_, err := records.Then(io.TextOutput[int, string](f.at(name))).Execute(f.Context(), options...)
	return err
}

func testGlobs(f folder) {
	for _, name := range []string{"mon/a.txt", "mon/b.log", "mon/_hidden", "tue/a b+%.txt", "tue/deep/c.txt", "tuesday.txt"} {
		require.NoError(f, f.write(name, name+"\n"))
	}
	for pattern, want := range map[string][]string{
		"mon":             {"mon/a.txt", "mon/b.log"},
		"tue/":            {"tue/a b+%.txt", "tue/deep/c.txt"},
		"{mon,tue}/*.txt": {"mon/a.txt", "tue/a b+%.txt"},
		"m?n/[b-z].*":     {"mon/b.log"},
		"**/c.txt":        {"tue/deep/c.txt"},
	} {
		assert.Equal(f, want, f.lines(pattern), pattern)
	}
	_, err := io.TextInput(f.at("{mon,wed}")).Collect(f.Context())
	require.ErrorIs(f, err, fs.ErrNotExist)
	assert.ErrorContains(f, err, "wed")
}

// testSplits copies a file of several splits, blocks and upload parts.
func testSplits(f folder) {
	var text, want strings.Builder
	for i := 0; text.Len() < 9<<20; i++ {
		line := strconv.Itoa(i) + strings.Repeat("x", i%200)
		fmt.Fprintf(&want, "%d\t%s\n", text.Len(), line)
		text.WriteString(line + "\r\n")
	}
	require.NoError(f, f.write("in", text.String()))
	_, err := io.TextInput(f.at("in")).Then(io.TextOutput[int64, string](f.at("out"), io.SingleFile())).
		Execute(f.Context(), chain.Workers(4), chain.SplitSize(1<<20))
	require.NoError(f, err)
	got, err := vfstest.Read(f.Context(), f.store, f.at("out"))
	require.NoError(f, err)
	assert.True(f, want.String() == string(got), "got %d bytes, want %d", len(got), want.Len()) // Too long to print.
}

// testManyFiles reads the files at both ends of a folder that takes two pages to list.
func testManyFiles(f folder) {
	effort.SkipIfQuick(f.T)
	var writers errgroup.Group
	writers.SetLimit(8)
	var want []string
	for i := range 1010 {
		name := fmt.Sprintf("%04d", i)
		switch {
		case i < 3 || i >= 995:
			want = append(want, name)
			writers.Go(func() error { return f.write(name+".txt", name) })
		case f.renames: // A folder is much cheaper to make than a file.
			writers.Go(func() error { return f.store.MkdirAll(f.Context(), f.at(name)) })
		default:
			writers.Go(func() error { return f.write(name, "") })
		}
	}
	require.NoError(f, writers.Wait())
	assert.Equal(f, want, f.lines("*.txt"))
}

func testShapes(f folder) {
	output := func(name string, options ...io.Option) io.Output[int, string] {
		return io.TextOutput[int, string](f.at(name), options...)
	}
	records, want := words("a", "a", "b c", "d/e"), []string{"0\ta", "1\ta", "2\tb c", "3\td/e"}
	_, err := chain.Together(
		records.Then(output("folder")),
		records.Then(output("parts", io.Parts(2))),
		records.Then(output("packed", io.Compression("zstd"))),
		records.Then(output("one.txt", io.SingleFile())),
		records.Then(output("one.gz", io.SingleFile())),
		records.Then(output("split").PartitionBy("word", func(_ int, word string) string { return word })),
		words().Then(output("none")),
	).Execute(f.Context())
	require.NoError(f, err)
	for _, name := range []string{"folder", "parts", "packed", "one.txt", "one.gz", "split"} {
		assert.Equal(f, want, f.lines(name), name)
	}
	assert.Empty(f, f.lines("none"))
	files := f.files("")
	assert.Subset(f, files, []string{"folder/_SUCCESS", "none/_SUCCESS", "split/_SUCCESS", "parts/part-m-00001", "one.gz"})
	assert.True(f, slices.ContainsFunc(files, func(name string) bool { return strings.HasPrefix(name, "split/word=d%2Fe/") }), files)
	assert.NotContains(f, strings.Join(files, " "), ".thence")
}

func testExisting(f folder) {
	require.NoError(f, f.save(words("old"), "out"))
	before := f.files("")
	require.ErrorIs(f, f.save(words("new"), "out"), fs.ErrExist)
	assert.Equal(f, []string{"0\told"}, f.lines("out"))

	_, err := io.TextInput(f.at("out")).Then(io.TextOutput[int64, string](f.at("out/../out"))).Execute(f.Context(), chain.Overwrite())
	require.ErrorContains(f, err, "also reads")

	require.NoError(f, f.save(words("new"), "out", chain.Overwrite()))
	assert.Equal(f, []string{"0\tnew"}, f.lines("out"))
	assert.Equal(f, before, f.files(""))
}

func testFailure(f folder) {
	long := slices.Repeat([]string{strings.Repeat("x", 1000)}, 6000)
	for _, cancels := range []bool{false, true} {
		ctx, cancel := context.WithCancel(f.Context())
		_, err := words(long...).Map(func(i int, word string) (int, string) {
			if i == len(long)-1 && cancels {
				cancel()
			} else if i == len(long)-1 {
				panic("the last record")
			}
			return i, word
		}).Then(io.TextOutput[int, string](f.at("deep/out"))).Execute(ctx)
		cancel()
		require.ErrorContains(f, err, lo.Ternary(cancels, "cancel", "the last record"))
		assert.Empty(f, f.files(""))
		_, err = f.store.Stat(f.Context(), f.dir)
		require.ErrorIs(f, err, fs.ErrNotExist)
	}
	require.NoError(f, f.save(words("again"), "deep/out"))
	assert.Equal(f, []string{"0\tagain"}, f.lines("deep/out"))
}

// testRace holds two jobs back until both have found the output's name free.
func testRace(f folder) {
	errs := make([]error, 2)
	var jobs, started sync.WaitGroup
	started.Add(len(errs))
	for i := range errs {
		start := sync.OnceFunc(started.Done)
		jobs.Go(func() {
			defer start()
			errs[i] = f.save(words(strconv.Itoa(i)).Filter(func(int, string) bool {
				start()
				started.Wait()
				return true
			}), "out")
		})
	}
	jobs.Wait()
	winner := slices.Index(errs, nil)
	require.GreaterOrEqual(f, winner, 0, errs)
	// Without locks the winner clears all staging, so the loser may fail at whatever it does next.
	require.Error(f, errs[1-winner])
	assert.Equal(f, []string{"0\t" + strconv.Itoa(winner)}, f.lines("out"))
	assert.Equal(f, []string{"out/_SUCCESS", "out/part-m-00000"}, f.files(""))
}
