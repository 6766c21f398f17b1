package io_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

func compressedFixture(name string) string {
	return string(lo.Must(os.ReadFile("../testdata/compressed/" + name)))
}

// zipOf archives files, given as names and contents.
func zipOf(files ...string) string {
	var stored bytes.Buffer
	archive := zip.NewWriter(&stored)
	for _, file := range lo.Chunk(files, 2) {
		lo.Must(lo.Must(archive.Create(file[0])).Write([]byte(file[1])))
	}
	lo.Must0(archive.Close())
	return stored.String()
}

func TestCompressedDataWithNoEndingNeedsItsCodecNamed(t *testing.T) {
	for name, codec := range map[string]string{
		"members.gz": "gzip", "members.zst": "zstd", "members.lz4": "lz4", "members.hadoop.lz4": "lz4", "members.bz2": "bzip2",
		"members.xz": "xz", "members.deflate": "deflate", "members.hadoop.snappy": "snappy", "members.framed.snappy": "snappy", "one.zip": "zip",
	} {
		path := inputFile(t, "in", compressedFixture(name))
		advice := fmt.Sprintf("io.Compression(%q)", codec)
		for _, size := range []int64{5, 1000} {
			for _, encoding := range []string{"UTF-8", "latin1", "Shift_JIS"} {
				_, err := io.TextInput(path, io.Encoding(encoding)).Collect(t.Context(), chain.SplitSize(size))
				require.ErrorContains(t, err, advice, encoding)
			}
			_, err := io.CSVInput[io.Row](path).Collect(t.Context(), chain.SplitSize(size))
			require.ErrorContains(t, err, advice)
			_, err = io.JSONLinesInput[int](path).Collect(t.Context(), chain.SplitSize(size))
			require.ErrorContains(t, err, advice)
			_, err = io.SequenceFileInput[string, string](path).Collect(t.Context(), chain.SplitSize(size))
			require.ErrorContains(t, err, advice)
		}
		assert.Equal(t, []string{"a", "bc"}, inputValues(t, io.TextInput(path, io.Compression(codec)), chain.SplitSize(5)), name)

		misnamed := inputFile(t, name, "plain\n")
		assertRefused(t, misnamed, nil, misnamed, `io.Compression("none")`)
		assert.Equal(t, []string{"plain"}, inputValues(t, io.TextInput(misnamed, io.Compression("none"))), name)
	}
	assertRefused(t, "in", []io.Option{io.Compression("rar")}, `io.Compression("rar")`, `"xz"`)
	assertRefused(t, inputFile(t, "in.gz", gzipOf(gzipOf("a"))), nil, "compressed twice")
	for _, text := range []string{"BZh9 is text", "x\u0698 is text", "PK"} {
		assert.Equal(t, []string{text}, inputValues(t, io.TextInput(inputFile(t, "in", text))))
	}
}

func TestCompressedStandardInput(t *testing.T) {
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	pipeIn := func(name string) {
		file := lo.Must(os.Open("../testdata/compressed/" + name))
		t.Cleanup(func() { _ = file.Close() })
		os.Stdin = file
	}
	pipeIn("members.gz")
	assertRefused(t, "-", nil, "standard input", `io.Compression("gzip")`)
	pipeIn("members.gz")
	assert.Equal(t, []string{"a", "bc"}, inputValues(t, io.TextInput("-", io.Compression("gzip"))))
	pipeIn("one.zip")
	assertRefused(t, "-", []io.Option{io.Compression("zip")}, "pipe")
}

func TestOrdinaryCompressedFilesAreRead(t *testing.T) {
	zeros := strings.Repeat("\x00", 1001)
	for name, stored := range map[string]string{
		"in.bgz":    compressedFixture("members.gz") + gzipOf(""),
		"in.gz":     gzipOf("a\nb") + zeros + gzipOf("c\n") + zeros,
		"in.xz":     compressedFixture("members.xz") + zeros[:8],
		"in.snappy": compressedFixture("members.framed.snappy"),
		"large.xz":  compressedFixture("dictionary.xz"),
		"in.zip":    compressedFixture("one.zip"),
		"piped.zip": compressedFixture("piped.zip"),
		"mac.ZIP":   zipOf("d/", "", "d/.DS_Store", "x", "d/in.csv", "a\nbc\n", "__MACOSX/d/._in.csv", "x"),
	} {
		assert.Equal(t, []string{"a", "bc"}, inputValues(t, io.TextInput(inputFile(t, name, stored))), name)
	}
}

func TestCompressedFilesThatAreRefused(t *testing.T) {
	var tarred bytes.Buffer
	require.NoError(t, tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "a"}))
	bomb := strings.Repeat("a", 1<<20)
	many := lo.Flatten(lo.Times(20, func(i int) []string { return []string{fmt.Sprint(i, bomb[:60_000], "/"), ""} }))
	for _, c := range []struct{ name, stored, want string }{
		{"in.zip", zipOf("a.csv", "a", "b.csv", "b"), `2 files ("a.csv", "b.csv")`},
		{"in.zip", zipOf("book.xlsx", "a"), "workbook"},
		{"in.tar.zip", zipOf("in", "a"), "archive, not text"},
		{"in.xlsx", zipOf("sheet.xml", "a"), "workbook"},
		{"in.zip", zipOf("in.tar.gz", "a"), "archive, not text"},
		{"in.zip", zipOf("in", tarred.String()), "archive, not text"},
		{"in.zip", zipOf("in", bomb), "io.MaxRecord"},
		{"in.zip", zipOf(many...), "longer than 1 MiB"},
		{"in.zip", strings.Replace(compressedFixture("one.zip"), "a\nbc", "a\nbd", 1), "checksum"},
		{"in.zip", compressedFixture("one.zip")[:50], "damaged"},
		{"in.snappy", "\x7f\xff\xff\xff\x7f\xff\xff\xff\x00", "a chunk of 2147483647 bytes"},
		{"in.gz", gzipOf("a") + "\x00\x00and then other bytes", "damaged"},
		{"in.gz", "", "the file is empty"},
	} {
		path := inputFile(t, c.name, c.stored)
		assertRefused(t, path, []io.Option{io.MaxRecord(1000)}, path, c.want)
	}
}

func TestASequenceFileOfNoBytesOrWithACodecsEnding(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	want := []chain.Pair[string, string]{{Key: "k", Value: "v"}}
	lo.Must(chain.Of(want...).Then(io.SequenceFileOutput[string, string](path, io.SingleFile())).Collect(t.Context()))
	stored := string(lo.Must(os.ReadFile(path)))
	dir := inputFolder(t, "a.snappy", stored, "b.gz", gzipOf(stored), "empty", "", "_SUCCESS", "")
	got, err := io.SequenceFileInput[string, string](dir).Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, append(want, want...), got)
	_, err = io.SequenceFileInput[string, string](filepath.Join(dir, "empty")).Collect(t.Context())
	assert.ErrorContains(t, err, "empty: the file is empty")
}

func TestNoOutputIsWrittenUnderAnEndingThatWouldMislead(t *testing.T) {
	write := func(name string) (string, error) {
		path := filepath.Join(t.TempDir(), name)
		_, err := chain.Of(chain.Pair[string, string]{Key: "k", Value: "v"}).Then(io.TextOutput[string, string](path, io.SingleFile())).Collect(t.Context())
		return path, err
	}
	for _, name := range []string{"x.gzip", "x.ZSTD"} {
		assert.Equal(t, []string{"k\tv"}, inputValues(t, io.TextInput(lo.Must(write(name)))))
	}
	for _, name := range []string{"x.bgz", "x.xz", "x.snappy", "x.sz", "x.deflate", "x.zip"} {
		_, err := write(name)
		assert.ErrorContains(t, err, "is read but not written", name)
	}
}
