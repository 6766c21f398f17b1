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
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/vfstest"
	"github.com/thence/thence/io"
)

// Run tests inputs and outputs under the URL dir, which must not exist.
// A store that renames must let an output be overwritten, and any other must not.
func Run(t *testing.T, dir string, renames bool) {
	store, err := vfs.For(t.Context(), dir)
	require.NoError(t, err)
	for name, test := range map[string]func(place){
		"globs": testGlobs, "splits": testSplits, "many-files": testManyFiles, "shapes": testShapes,
		"existing": testExisting, "failure": testFailure, "race": testRace,
	} {
		t.Run(name, func(t *testing.T) { test(place{t, store, vfs.Join(dir, name), renames}) })
	}
	require.NoError(t, store.RemoveAll(t.Context(), dir))
}

// place is one test's folder.
type place struct {
	*testing.T
	store   vfs.FS
	dir     string
	renames bool
}

func (p place) at(name string) string { return vfs.Join(p.dir, name) }

func (p place) write(name, text string) error {
	return vfstest.Write(p.Context(), p.store, p.at(name), []byte(text))
}

// files returns the names of all files under a folder, hidden ones included, in order.
func (p place) files(folder string) (all []string) {
	names, err := vfstest.Names(p.Context(), p.store, p.at(folder))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(p, err)
	}
	for _, name := range names {
		if strings.HasSuffix(name, "/") {
			all = append(all, p.files(folder+name)...)
		} else {
			all = append(all, folder+name)
		}
	}
	return all
}

func (p place) lines(name string, options ...chain.Option) []string {
	records, err := io.TextInput(p.at(name)).Collect(p.Context(), options...)
	require.NoError(p, err)
	return lo.Map(records, func(record chain.Pair[int64, string], _ int) string { return record.Value })
}

func words(text ...string) chain.Chain[int, string] {
	return chain.Of(lo.Map(text, func(word string, i int) chain.Pair[int, string] {
		return chain.Pair[int, string]{Key: i, Value: word}
	})...)
}

func (p place) save(records chain.Chain[int, string], name string, options ...chain.Option) error {
	_, err := records.Then(io.TextOutput[int, string](p.at(name))).Execute(p.Context(), options...)
	return err
}

func testGlobs(p place) {
	for _, name := range []string{"mon/a.txt", "mon/b.log", "mon/_hidden", "tue/a b+%.txt", "tue/deep/c.txt", "tuesday.txt"} {
		require.NoError(p, p.write(name, name+"\n"))
	}
	for pattern, want := range map[string][]string{
		"mon":             {"mon/a.txt", "mon/b.log"},
		"tue/":            {"tue/a b+%.txt", "tue/deep/c.txt"},
		"{mon,tue}/*.txt": {"mon/a.txt", "tue/a b+%.txt"},
		"m?n/[b-z].*":     {"mon/b.log"},
		"**/c.txt":        {"tue/deep/c.txt"},
	} {
		assert.Equal(p, want, p.lines(pattern), pattern)
	}
	_, err := io.TextInput(p.at("{mon,wed}")).Collect(p.Context())
	require.ErrorIs(p, err, fs.ErrNotExist)
	assert.ErrorContains(p, err, "wed")
}

// testSplits copies a file of several splits, blocks and upload parts.
func testSplits(p place) {
	var text, want strings.Builder
	for i := 0; text.Len() < 9<<20; i++ {
		line := strconv.Itoa(i) + strings.Repeat("x", i%200)
		fmt.Fprintf(&want, "%d\t%s\n", text.Len(), line)
		text.WriteString(line + "\r\n")
	}
	require.NoError(p, p.write("in", text.String()))
	_, err := io.TextInput(p.at("in")).Then(io.TextOutput[int64, string](p.at("out"), io.SingleFile())).
		Execute(p.Context(), chain.Workers(4), chain.SplitSize(1<<20))
	require.NoError(p, err)
	got, err := vfstest.Read(p.Context(), p.store, p.at("out"))
	require.NoError(p, err)
	assert.True(p, want.String() == string(got), "got %d bytes, want %d", len(got), want.Len()) //nolint:testifylint // Too long to print.
}

// testManyFiles reads the files at both ends of a folder that takes two pages to list.
func testManyFiles(p place) {
	var writers errgroup.Group
	writers.SetLimit(8)
	var want []string
	for i := range 1010 {
		name := fmt.Sprintf("%04d", i)
		switch {
		case i < 3 || i >= 995:
			want = append(want, name)
			writers.Go(func() error { return p.write(name+".txt", name) })
		case p.renames: // A folder is much cheaper to make than a file.
			writers.Go(func() error { return p.store.MkdirAll(p.Context(), p.at(name)) })
		default:
			writers.Go(func() error { return p.write(name, "") })
		}
	}
	require.NoError(p, writers.Wait())
	assert.Equal(p, want, p.lines("*.txt"))
}

func testShapes(p place) {
	output := func(name string, options ...io.Option) io.Output[int, string] {
		return io.TextOutput[int, string](p.at(name), options...)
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
	).Execute(p.Context())
	require.NoError(p, err)
	for _, name := range []string{"folder", "parts", "packed", "one.txt", "one.gz", "split"} {
		assert.Equal(p, want, p.lines(name), name)
	}
	assert.Empty(p, p.lines("none"))
	files := p.files("")
	assert.Subset(p, files, []string{"folder/_SUCCESS", "none/_SUCCESS", "split/_SUCCESS", "parts/part-m-00001", "one.gz"})
	assert.True(p, slices.ContainsFunc(files, func(name string) bool { return strings.HasPrefix(name, "split/word=d%2Fe/") }), files)
	assert.NotContains(p, strings.Join(files, " "), ".thence")
}

func testExisting(p place) {
	require.NoError(p, p.save(words("old"), "out"))
	before := p.files("")
	require.ErrorIs(p, p.save(words("new"), "out"), fs.ErrExist)
	assert.Equal(p, []string{"0\told"}, p.lines("out"))

	_, err := io.TextInput(p.at("out")).Then(io.TextOutput[int64, string](p.at("out/../out"))).Execute(p.Context(), chain.Overwrite())
	require.ErrorContains(p, err, "also reads")

	if err := p.save(words("new"), "out", chain.Overwrite()); p.renames {
		require.NoError(p, err)
		assert.Equal(p, []string{"0\tnew"}, p.lines("out"))
	} else {
		require.ErrorIs(p, err, fs.ErrExist)
		assert.Equal(p, []string{"0\told"}, p.lines("out"))
	}
	assert.Equal(p, before, p.files(""))
}

func testFailure(p place) {
	long := slices.Repeat([]string{strings.Repeat("x", 1000)}, 6000)
	for _, cancels := range []bool{false, true} {
		ctx, cancel := context.WithCancel(p.Context())
		_, err := words(long...).Map(func(i int, word string) (int, string) {
			if i == len(long)-1 && cancels {
				cancel()
			} else if i == len(long)-1 {
				panic("the last record")
			}
			return i, word
		}).Then(io.TextOutput[int, string](p.at("deep/out"))).Execute(ctx)
		cancel()
		require.ErrorContains(p, err, lo.Ternary(cancels, "cancel", "the last record"))
		assert.Empty(p, p.files(""))
		_, err = p.store.Stat(p.Context(), p.dir)
		require.ErrorIs(p, err, fs.ErrNotExist)
	}
	require.NoError(p, p.save(words("again"), "deep/out"))
	assert.Equal(p, []string{"0\tagain"}, p.lines("deep/out"))
}

// testRace holds two jobs back until both have found the output's name free.
func testRace(p place) {
	errs := make([]error, 2)
	var jobs, started sync.WaitGroup
	started.Add(len(errs))
	for i := range errs {
		start := sync.OnceFunc(started.Done)
		jobs.Go(func() {
			defer start()
			errs[i] = p.save(words(strconv.Itoa(i)).Filter(func(int, string) bool {
				start()
				started.Wait()
				return true
			}), "out")
		})
	}
	jobs.Wait()
	winner := slices.Index(errs, nil)
	require.GreaterOrEqual(p, winner, 0, errs)
	// Without locks the winner clears all staging, so the loser may fail at whatever it does next.
	require.Error(p, errs[1-winner])
	assert.Equal(p, []string{"0\t" + strconv.Itoa(winner)}, p.lines("out"))
	assert.Equal(p, []string{"out/_SUCCESS", "out/part-m-00000"}, p.files(""))
}
