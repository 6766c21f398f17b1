package io_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

func assertRefused(t *testing.T, path string, options []io.Option, words ...string) {
	t.Helper()
	_, err := io.TextInput(path, options...).Collect(t.Context())
	for _, word := range words {
		assert.ErrorContains(t, err, word, path)
	}
}

func TestFilesThatAreNotTheRowsAreRefused(t *testing.T) {
	for log, word := range map[string]string{
		"_delta_log/00000000000000000000.json":                         "Delta",
		".hoodie/hoodie.properties":                                    "Hudi",
		"metadata/v1.metadata.json":                                    "Iceberg",
		"metadata/00001-5d0c9a52-7f0e-4c7b-9b1a-3c2e.gz.metadata.json": "Iceberg",
		"_spark_metadata/0":                                            "_spark_metadata",
		"_temporary/0/_temporary/attempt_0/part-1":                     "_temporary",
	} {
		dir := inputFolder(t, "lake/t/"+log, "log", "lake/t/day=1/part-0", "a", "lake/other.txt", "b")
		serveFar(t, dir)
		for _, root := range []string{dir, farBucket} {
			for _, path := range []string{"/lake", "/lake/t", "/lake/t/day=1", "/lake/t/*/part-*", "/lake/**/part-0", "/lake/t/day=1/*"} {
				assertRefused(t, root+path, nil, word, "io.PlainFiles")
			}
			assert.Equal(t, []string{"a"}, inputValues(t, io.TextInput(root+"/lake/t", io.PlainFiles())), log)
			assert.Equal(t, []string{"a"}, inputValues(t, io.TextInput(root+"/lake/t/day=1/part-0")), log)
			assert.Equal(t, []string{"b"}, inputValues(t, io.TextInput(root+"/lake/**/*.txt")), log)
		}
	}
	assertRefused(t, inputFolder(t, "a.txt._COPYING_", "half"), nil, "a.txt._COPYING_", "io.PlainFiles")
}

func TestOrdinaryFoldersAreRead(t *testing.T) {
	for _, files := range [][]string{
		{"metadata/report.pdf.metadata.json", "a"},
		{"part-0", "a", "_temporary/0/x", "x", "_SUCCESS", ""},
		{"part-0", "a", "_b.txt", "b", "_b=1.txt", "b"},
		{"_batch=7/part-0", "a"},
		{"day=1/part-0", "a", "day=1/part-1.gz", "", "_SUCCESS", ""},
	} {
		dir := inputFolder(t, files...)
		for _, path := range []string{dir, dir + "/*", dir + "/**/*"} {
			assert.Equal(t, []string{"a"}, inputValues(t, io.TextInput(path)), files)
		}
	}
}

func TestEachAncestorIsAskedOnceAndMayRefuse(t *testing.T) {
	dir := inputFolder(t, lo.Flatten(lo.Times(20, func(i int) []string { return []string{fmt.Sprintf("in/%d/%d", i%5, i), "a"} }))...)
	dir = lo.Must(filepath.EvalSymlinks(dir))
	asked := 0
	ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		if vfs.Base(op.Name) == "_delta_log" && vfs.Within(op.Name, dir) {
			asked++
		}
		return lo.Ternary(vfs.Within(op.Name, filepath.Join(dir, "in")), nil, fs.ErrPermission)
	})
	lines, err := io.TextInput(filepath.Join(dir, "in")).Collect(ctx)
	require.NoError(t, err)
	assert.Len(t, lines, 20)
	assert.Equal(t, 1, asked)
}

func TestAFaultInLookingForATableIsNotTakenForItsAbsence(t *testing.T) {
	dir := inputFolder(t, "t/metadata/v1.metadata.json", "log", "t/data/part-0", "a")
	busy := errors.New("try again later")
	for _, kind := range []string{"stat", "list"} {
		ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
			return lo.Ternary(op.Kind == kind && vfs.Base(op.Name) == "metadata", busy, nil)
		})
		_, err := io.TextInput(dir + "/t/data").Collect(ctx)
		require.ErrorIs(t, err, busy)
		_, err = chain.Of(lineAt(1, "a")).Then(io.TextOutput[int64, string](dir + "/t/data/new")).Execute(ctx)
		require.ErrorIs(t, err, busy)
	}
}

func TestFilesThatDatabricksHasNotCommittedOrHasRemovedAreRefused(t *testing.T) {
	const first, second = "part-00000-tid-1-a-c000", "part-00000-tid-12-a-c000"
	both := []string{"_SUCCESS", "", first, "a", "_started_1", "", "_committed_1", `{"added":["` + first + `"],"removed":[]}`, second, "b", "_started_12", ""}
	for stray, files := range map[string][]string{second: both, first: append(both, "_committed_12", `{"added":["`+second+`"],"removed":["`+first+`"]}`)} {
		dir := inputFolder(t, files...)
		assertRefused(t, dir, nil, stray, "Databricks", "io.PlainFiles")
		assertRefused(t, dir+"/part-*", nil, stray)
		assert.Equal(t, []string{"a", "b"}, inputValues(t, io.TextInput(dir, io.PlainFiles())))
		require.NoError(t, os.Remove(filepath.Join(dir, stray)))
		assert.Len(t, inputValues(t, io.TextInput(dir)), 1)
	}
}

func TestAFolderOfOnlyHiddenDataIsRefused(t *testing.T) {
	for _, name := range []string{"_a.txt", ".a.txt", "_old/deep/a.txt", "sub/_a.txt"} {
		dir := inputFolder(t, name, "a", "_SUCCESS", "")
		for _, path := range []string{dir, dir + "/*"} {
			assertRefused(t, path, nil, filepath.Base(name), "hidden")
		}
	}
	assertRefused(t, inputFolder(t, "_a.txt", "a", "b.csv", "b")+"/*.txt", nil, "_a.txt", "no file matches")
	assertRefused(t, inputFolder(t, "1/_a.txt", "a", "2/b.txt", "b")+"/*/*.txt", nil, "_a.txt")

	markers := []string{
		"_SUCCESS", "._SUCCESS.crc", "_committed_1", "_started_1", "_common_metadata", "_logs/history/job", ".DS_Store", "._a",
		".gitignore", ".git/HEAD", ".thence-0123/job/part-0", ".spark-staging-1/part-0", "_old/_SUCCESS",
	}
	files := lo.FlatMap(markers, func(name string, _ int) []string { return []string{name, "x"} })
	assert.Empty(t, inputValues(t, io.TextInput(inputFolder(t, append(files, "_DONE", "")...))))
}
