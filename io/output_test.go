package io_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	stdio "io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

// filesUnder maps the name of each file under dir to its content, and of each empty folder to "/".
func filesUnder(t testing.TB, dir string) map[string]string {
	t.Helper()
	files, tree := map[string]string{}, os.DirFS(dir)
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case !entry.IsDir():
			files[name] = string(lo.Must(fs.ReadFile(tree, name)))
		case name != "." && len(lo.Must(fs.ReadDir(tree, name))) == 0:
			files[name] = "/"
		}
		return err
	}))
	return files
}

// inEmptyFolder makes a new folder the working one.
func inEmptyFolder(t *testing.T) { t.Chdir(t.TempDir()) }

func executed(t testing.TB, job interface {
	Execute(context.Context, ...chain.Option) (chain.Report, error)
}, options ...chain.Option,
) error {
	_, err := job.Execute(t.Context(), options...)
	return err
}

func oneRecord[K, V any](key K, value V) chain.Chain[K, V] {
	return chain.Of(chain.Pair[K, V]{Key: key, Value: value})
}

// squaresBelow returns the records (i, i*i), and their text.
func squaresBelow(n int) (chain.Chain[int, int], string) {
	var text strings.Builder
	return chain.Of(lo.Times(n, func(i int) chain.Pair[int, int] {
		fmt.Fprintf(&text, "%d\t%d\n", i, i*i)
		return chain.Pair[int, int]{Key: i, Value: i * i}
	})...), text.String()
}

func TestOutputShapes(t *testing.T) {
	records, _ := squaresBelow(4)
	none, _ := squaresBelow(0)
	const all = "0\t0\n1\t1\n2\t4\n3\t9\n"
	for name, c := range map[string]struct {
		records chain.Chain[int, int]
		options []io.Option
		want    map[string]string
	}{
		"default":    {records, nil, map[string]string{"a/out/_SUCCESS": "", "a/out/part-m-00000": all}},
		"shuffled":   {records.Combine(func(a, b int) int { return a + b }), nil, map[string]string{"a/out/_SUCCESS": "", "a/out/part-r-00000": all}},
		"empty":      {none, nil, map[string]string{"a/out/_SUCCESS": "", "a/out/part-m-00000": ""}},
		"file":       {records, []io.Option{io.SingleFile()}, map[string]string{"a/out": all}},
		"empty file": {none, []io.Option{io.SingleFile()}, map[string]string{"a/out": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			inEmptyFolder(t)
			require.NoError(t, executed(t, c.records.Then(io.TextOutput[int, int]("a/out", c.options...))))
			assert.Equal(t, c.want, filesUnder(t, "."))
		})
	}
}

func TestPartsHoldTheRecordsInNameOrder(t *testing.T) {
	for _, n := range []int{0, 3, 5000} {
		inEmptyFolder(t)
		records, text := squaresBelow(n)
		require.NoError(t, executed(t, records.Then(io.TextOutput[int, int]("out", io.Parts(12)))))
		files := filesUnder(t, "out")
		assert.Len(t, files, 13)
		assert.Equal(t, text, strings.Join(lo.Map(slices.Sorted(maps.Keys(files)), func(name string, _ int) string { return files[name] }), ""))
	}
}

func TestAnOutputPassesItsRecordsOn(t *testing.T) {
	inEmptyFolder(t)
	pairs := []chain.Pair[int, string]{{Key: 1, Value: "b"}, {Key: 2, Value: "a"}}
	got, err := chain.Of(pairs...).
		Then(io.TextOutput[int, string]("plain")).
		Then(io.TextOutput[int, string]("folders").PartitionBy("v", func(_ int, v string) string { return v })).
		Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, pairs, got)
	assert.Len(t, filesUnder(t, "."), 5)
}

func TestCompressedOutput(t *testing.T) {
	for codec, c := range map[string]struct {
		ending string
		open   func(stdio.Reader) stdio.Reader
	}{
		"gzip": {".gz", func(r stdio.Reader) stdio.Reader { return lo.Must(gzip.NewReader(r)) }},
		"zstd": {".zst", func(r stdio.Reader) stdio.Reader { return lo.Must(zstd.NewReader(r, zstd.WithDecoderConcurrency(1))) }},
		"lz4":  {".lz4", func(r stdio.Reader) stdio.Reader { return lz4.NewReader(r) }},
	} {
		for _, n := range []int{0, 30_000} {
			inEmptyFolder(t)
			records, text := squaresBelow(n)
			require.NoError(t, executed(t, records.
				Then(io.TextOutput[int, int]("file"+strings.ToUpper(c.ending), io.SingleFile())).
				Then(io.TextOutput[int, int]("folder"+c.ending)).
				Then(io.TextOutput[int, int]("option", io.Compression(codec))).
				Then(io.TextOutput[int, int]("hive"+c.ending).PartitionBy("last", func(i, _ int) bool { return i >= n/2 }))))
			files := filesUnder(t, ".")
			plain := func(name string) string {
				require.NotEmpty(t, files[name+c.ending]+files[name+strings.ToUpper(c.ending)], name)
				return string(lo.Must(stdio.ReadAll(c.open(strings.NewReader(files[name+c.ending] + files[name+strings.ToUpper(c.ending)])))))
			}
			for _, name := range []string{"file", "folder" + c.ending + "/part-m-00000", "option/part-m-00000"} {
				assert.Equal(t, text, plain(name), name)
			}
			if hive := "hive" + c.ending; n > 0 {
				assert.Equal(t, text, plain(hive+"/last=false/part-r-00000")+plain(hive+"/last=true/part-r-00000"))
			}
		}
	}
}

func TestHadoopsLZ4IsChosenByNameAndReadByItsEnding(t *testing.T) {
	for _, n := range []int{0, 3, 30_000} {
		inEmptyFolder(t)
		records, text := squaresBelow(n)
		hadoop := io.Compression("lz4hadoop")
		require.NoError(t, executed(t, records.
			Then(io.TextOutput[int, int]("file.lz4", io.SingleFile(), hadoop)).Then(io.TextOutput[int, int]("folder", hadoop))))
		for _, name := range []string{"file.lz4", "folder/part-m-00000.lz4"} {
			assert.EqualValues(t, min(len(text), 128<<10), binary.BigEndian.Uint32(lo.Must(os.ReadFile(name))), "a block starts with its length")
			lines := lo.Map(lo.Must(io.TextInput(name).Collect(t.Context())), func(line chain.Pair[int64, string], _ int) string { return line.Value + "\n" })
			assert.Equal(t, text, strings.Join(lines, ""))
		}
	}
}

func TestAWronglyDeclaredOutputTouchesNothing(t *testing.T) {
	type point struct{ X, Y int }
	text, key := io.TextOutput[int, int], func(k, _ int) int { return k }
	for _, c := range []struct {
		output io.Output[int, int]
		want   string
	}{
		{io.Output[int, int]{}, "writes nowhere"},
		{text(""), "path is empty"},
		{text("out", io.Parts(0)), "at least one part"},
		{text("out", io.Parts(2), io.SingleFile()), "cannot be divided"},
		{text("out/", io.SingleFile()), "names a folder"},
		{text("-", io.Parts(2)), "is a stream"},
		{text("-").PartitionBy("k", key), "is a stream"},
		{text("out", io.SingleFile()).PartitionBy("k", key), "cannot be divided"},
		{text("out.bz2"), "bzip2 is read but not written"},
		{text("out", io.Compression("zip")), `the codecs are "gzip"`},
		{text("out.gz", io.Compression("zstd")), "to end in .zst"},
		{text("out.tsv", io.Compression("gzip"), io.SingleFile()), "to end in .gz"},
		{text("out", io.MaxRecord(1)), "io.MaxRecord does not apply to TextOutput"},
		{text("out").PartitionBy("_hidden", key), "a column's name"},
		{text("out").PartitionBy("../k", key), "a column's name"},
		{text("out").PartitionBy("k", key).PartitionBy("K", key), "has that column already"},
		{text("out").PartitionBy("p", func(int, int) point { return point{} }), "not a single value"},
		{text("nowhere://bucket/out"), "no store serves nowhere://"},
		{text("s3://bucket/out"), "thence/io/blob"},
		{io.FileOutput("out.gz", bracketFormat{uncompressible: true}), "cannot be compressed"},
	} {
		inEmptyFolder(t)
		require.ErrorContains(t, executed(t, oneRecord(1, 1).Then(c.output)), c.want)
		assert.Empty(t, filesUnder(t, "."))
	}
}

// A bracketFormat puts brackets round each file, and a colon before each block.
type bracketFormat struct {
	uncompressible bool
	// failAt is "start", "block" or "end", where the writer calls fail.
	failAt string
	fail   func() error
}

func (b bracketFormat) Describe() (io.FileType, error) {
	return io.FileType{Kind: "BracketOutput", Ending: ".b", Uncompressible: b.uncompressible}, nil
}

func (bracketFormat) Encoder(chain.Settings) (func([]byte, int, int) ([]byte, error), error) {
	return func(block []byte, key, _ int) ([]byte, error) {
		return fmt.Appendf(block, "%s%d", lo.Ternary(len(block) == 0, ":", ","), key), nil
	}, nil
}

func (b bracketFormat) Writer(_ chain.Settings, file stdio.Writer) (stdio.WriteCloser, error) {
	writer := bracketWriter{b, file}
	return writer, writer.put("start", "[")
}

type bracketWriter struct {
	bracketFormat
	file stdio.Writer
}

func (w bracketWriter) put(place, text string) error {
	if place == w.failAt {
		return w.fail()
	}
	_, err := stdio.WriteString(w.file, text)
	return err
}

func (w bracketWriter) Write(block []byte) (int, error) {
	if bytes.LastIndexByte(block, ':') != 0 {
		return 0, fmt.Errorf("%q is not one block", block)
	}
	return len(block), w.put("block", " "+strings.ReplaceAll(string(block[1:]), ",", " "))
}

func (w bracketWriter) Close() error { return w.put("end", " ]") }

func TestAFormatGetsWholeBlocksAndEveryFile(t *testing.T) {
	inEmptyFolder(t)
	records, _ := squaresBelow(5)
	require.NoError(t, executed(t, records.Then(io.FileOutput("out", bracketFormat{}).PartitionBy("odd", func(k, _ int) int { return k % 2 }))))
	assert.Equal(t, map[string]string{"_SUCCESS": "", "odd=0/part-r-00000.b": "[ 0 2 4 ]", "odd=1/part-r-00000.b": "[ 1 3 ]"}, filesUnder(t, "out"))
}

func TestAFormatThatFailsLeavesNothingOpenOrBehind(t *testing.T) {
	cause := errors.New("the format's own error")
	for _, place := range []string{"start", "block", "end"} {
		for _, fail := range []func() error{func() error { return cause }, func() error { panic(cause) }} {
			inEmptyFolder(t)
			var open atomic.Int64
			ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
				open.Add(map[string]int64{"create": 1, "close": -1}[op.Kind])
				return nil
			})
			_, err := oneRecord(1, 1).Then(io.FileOutput("a/out.gz", bracketFormat{failAt: place, fail: fail})).Execute(ctx)
			require.ErrorIs(t, err, cause, place)
			assert.Zero(t, open.Load(), place)
			assert.Empty(t, filesUnder(t, "."), place)
		}
	}
}
