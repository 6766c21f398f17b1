package io_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

type textLine = chain.Pair[int64, string]

func lineAt(offset int64, text string) textLine { return textLine{Key: offset, Value: text} }

// inputFile writes a file in a new folder, and returns its path.
func inputFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func gzipOf(text string) string {
	var stored bytes.Buffer
	writer := gzip.NewWriter(&stored)
	lo.Must(writer.Write([]byte(text)))
	lo.Must0(writer.Close())
	return stored.String()
}

func inputValues[K, V any](t *testing.T, records chain.Chain[K, V], options ...chain.Option) []V {
	t.Helper()
	pairs, err := records.Collect(t.Context(), options...)
	require.NoError(t, err)
	return lo.Map(pairs, func(pair chain.Pair[K, V], _ int) V { return pair.Value })
}

func TestTextInputAtEverySplitSize(t *testing.T) {
	for _, c := range []struct {
		encoding, stored string
		want             []textLine
	}{
		{"", "a\r\nb\r\nc", []textLine{lineAt(0, "a"), lineAt(3, "b"), lineAt(6, "c")}},
		{"", "\ufeffab\ncd\n", []textLine{lineAt(0, "ab"), lineAt(6, "cd")}},
		{"", "ab\rcd\r", []textLine{lineAt(0, "ab"), lineAt(3, "cd")}},
		{"", "\ufeff\r\n\ufeffé\n\n", []textLine{lineAt(0, ""), lineAt(5, "\ufeffé"), lineAt(11, "")}},
		{"", "\n\n\n\nx", []textLine{lineAt(0, ""), lineAt(1, ""), lineAt(2, ""), lineAt(3, ""), lineAt(4, "x")}},
		{"", "", nil},
		{"", "\ufeff", nil},
		{"", "\xff\xfe\x0a\x4e\r\x00\n\x00\x0a\x4e\x0a\x4e\x0a\x4e\n\x00b\x00", []textLine{lineAt(0, "上"), lineAt(5, "上上上"), lineAt(15, "b")}},
		{"latin1", "\xe9\xe9\n\xfc", []textLine{lineAt(0, "éé"), lineAt(3, "ü")}},
		{"latin1", "\ufeffé\nü", []textLine{lineAt(0, "é"), lineAt(6, "ü")}},
		{"Shift_JIS", "\ufeffé\nü", []textLine{lineAt(0, "é"), lineAt(6, "ü")}},
		{"Shift_JIS", "\x95\x5c\nb", []textLine{lineAt(0, "表"), lineAt(4, "b")}},
		{"raw", "\ufeff\xff\n\xfe", []textLine{lineAt(0, "\ufeff\xff"), lineAt(5, "\xfe")}},
	} {
		for _, path := range []string{inputFile(t, "in", c.stored), inputFile(t, "in.gz", gzipOf(c.stored))} {
			for size := range int64(len(c.stored) + 1) {
				got, err := io.TextInput(path, io.Encoding(c.encoding)).Collect(t.Context(), chain.SplitSize(size+1))
				require.NoError(t, err)
				require.Equal(t, c.want, append([]textLine(nil), got...), "%q in %s, in splits of %d", c.stored, filepath.Base(path), size+1)
			}
		}
	}
}

func TestTextInputGivesBackWhatWasWritten(t *testing.T) {
	path := inputFile(t, "in", "")
	property := rapid.Custom(func(r *rapid.T) []string {
		return rapid.SliceOfN(rapid.StringMatching(`[a é😀]{1,9}`), 0, 12).Draw(r, "lines")
	})
	for seed := range 60 {
		var stored strings.Builder
		want := []string{}
		for i, line := range property.Example(seed) {
			stored.WriteString(line + []string{"\n", "\r\n", "\r"}[(seed+i*i)%3])
			want = append(want, line)
		}
		require.NoError(t, os.WriteFile(path, []byte(stored.String()), 0o600))
		assert.Equal(t, want, inputValues(t, io.TextInput(path), chain.SplitSize(int64(seed%17+1)), chain.Workers(seed%4+1)), "seed %d", seed)
	}
}

func TestTextInputReadsALongLine(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	assert.Equal(t, []string{"a", long, "b"}, inputValues(t, io.TextInput(inputFile(t, "in", "a\n"+long+"\nb")), chain.SplitSize(10_000)))
}

func TestTextInputNamesTheLineOfBadBytes(t *testing.T) {
	const stored = "\ufeffone\r\ntwo\rthree\n\ncaf\xe9\nsix"
	t.Chdir(filepath.Dir(inputFile(t, "in.txt", stored)))
	require.NoError(t, os.WriteFile("in.gz", []byte(gzipOf(stored)), 0o600))
	for _, name := range []string{"in.txt", "in.gz"} {
		for size := range int64(len(stored)) {
			_, err := io.TextInput(name).Collect(t.Context(), chain.SplitSize(size+1))
			require.ErrorContains(t, err, " "+name+":5: ")
			require.ErrorContains(t, err, "io.Encoding")
		}
	}
	_, err := io.WholeFileInput("in.txt").Collect(t.Context())
	require.ErrorContains(t, err, " in.txt:5: ")
}

func TestWhatIsNotTextIsRefusedByItsEnding(t *testing.T) {
	for name, message := range map[string]string{
		"in.tar.gz": "a .tar file is an archive", "in.7Z": "a .7z file is an archive", "in.csv.lzo": ".lzo compression is not read",
		"in.xlsx": "a .xlsx file is a workbook", "in.parquet": "a .parquet file is not text",
	} {
		path := inputFile(t, name, gzipOf("a\n"))
		for _, size := range []int64{1, 1000} {
			_, err := io.TextInput(path, io.Encoding("latin1")).Collect(t.Context(), chain.SplitSize(size))
			require.ErrorContains(t, err, path+": "+message)
			_, err = io.CSVInput[io.Row](path).Collect(t.Context(), chain.SplitSize(size))
			require.ErrorContains(t, err, path+": "+message)
		}
		assert.Len(t, inputValues(t, io.WholeFileInput(path, io.Encoding("raw"))), 1)
	}
}

func TestTextInputTakesTheExecutionsEncoding(t *testing.T) {
	path := inputFile(t, "in", "\x80")
	assert.Equal(t, []string{"€"}, inputValues(t, io.TextInput(path), chain.Encoding("windows-1252")))
	assert.Equal(t, []string{"─"}, inputValues(t, io.TextInput(path, io.Encoding("KOI8-R")), chain.Encoding("windows-1252")))
	_, err := io.TextInput(path).Collect(t.Context(), chain.Encoding("klingon"))
	require.ErrorContains(t, err, `unknown encoding "klingon"`)
}

func TestTextInputLimitsALinesLength(t *testing.T) {
	path := inputFile(t, "in", "\ufeff12345\r\n12345\r\n123456\r\n")
	for size := range int64(26) {
		assert.Len(t, inputValues(t, io.TextInput(path, io.MaxRecord(6)), chain.SplitSize(size+1)), 3)
		_, err := io.TextInput(path, io.MaxRecord(5)).Collect(t.Context(), chain.SplitSize(size+1))
		require.ErrorContains(t, err, path+":3: a record is longer than the limit of 5 B, which the option io.MaxRecord sets")
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestABombIsRefusedInBoundedMemory(t *testing.T) {
	path := inputFile(t, "bomb.gz", strings.Repeat(gzipOf(strings.Repeat("x", 1<<20)), 4096)) // 4 GiB
	allocated := allocatedBy(func() {
		_, err := io.TextInput(path).Collect(t.Context())
		require.ErrorContains(t, err, path+":1: a record is longer than the limit of 64 MiB")
	})
	assert.Less(t, allocated, uint64(150<<20))
	_, err := io.WholeFileInput(path, io.MaxRecord(1<<20)).Collect(t.Context())
	require.ErrorContains(t, err, path+": a record is longer than the limit of 1.0 MiB")
}

func TestKeyValueInput(t *testing.T) {
	got, err := io.KeyValueInput(inputFile(t, "in", "a\t1\t2\r\nlone\n\tb\n")).Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []chain.Pair[string, string]{{Key: "a", Value: "1\t2"}, {Key: "lone"}, {Value: "b"}}, got)
}

func TestWholeFileInput(t *testing.T) {
	big := strings.Repeat("line\r\n", 50_000)
	t.Chdir(t.TempDir())
	for name, stored := range map[string]string{"a": "\ufeff" + big, "b": "", "c.gz": gzipOf("x\ny"), "d": "\xfe\xff\x00z"} {
		require.NoError(t, os.WriteFile(name, []byte(stored), 0o600))
	}
	got, err := io.WholeFileInput(".").Collect(t.Context(), chain.SplitSize(1))
	require.NoError(t, err)
	assert.Equal(t, []chain.Pair[string, string]{{Key: "a", Value: big}, {Key: "b"}, {Key: "c.gz", Value: "x\ny"}, {Key: "d", Value: "z"}}, got)
	assert.Equal(t, []string{"\xfe\xff\x00z"}, inputValues(t, io.WholeFileInput("d", io.Encoding("raw"))))
}

func TestTextInputReadsRealBooks(t *testing.T) {
	data := os.Getenv("THENCE_DATA")
	if data == "" {
		t.Skip("THENCE_DATA is not set")
	}
	moby := filepath.Join(data, "books", "moby-dick-2701-0.txt")
	stored := string(lo.Must(os.ReadFile(moby)))
	assert.Equal(t, strings.TrimPrefix(stored, "\ufeff"), strings.Join(inputValues(t, io.TextInput(moby)), "\r\n")+"\r\n")

	kafka := filepath.Join(data, "books", "die-verwandlung-22367-8.txt")
	runes := lo.Map(lo.Must(os.ReadFile(kafka)), func(b byte, _ int) rune { return rune(b) })
	assert.Equal(t, string(runes), strings.Join(inputValues(t, io.TextInput(kafka, io.Encoding("latin1"))), "\r\n")+"\r\n")
}

// readAndDrop reads all records and keeps none.
func readAndDrop[K, V any](t testing.TB, records chain.Chain[K, V]) {
	t.Helper()
	_, err := records.Filter(func(K, V) bool { return false }).Collect(t.Context())
	require.NoError(t, err)
}

const proseLine = "the quick brown fox jumps over the lazy dog, and then does it again\n"

func TestTextInputAllocatesNothingALine(t *testing.T) {
	const count = 100_000
	input := io.TextInput(inputFile(t, "in", strings.Repeat(proseLine, count)))
	assert.Less(t, testing.AllocsPerRun(1, func() { readAndDrop(t, input) }), float64(count/5))
}

func BenchmarkTextInput(b *testing.B) {
	const count = 2_000_000
	input := io.TextInput(inputFile(b, "in", strings.Repeat(proseLine, count)))
	b.SetBytes(int64(count * len(proseLine)))
	for b.Loop() {
		readAndDrop(b, input)
	}
}

func BenchmarkTextInputOfSmallFiles(b *testing.B) {
	dir := b.TempDir()
	for i := range 20_000 {
		require.NoError(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(strings.Repeat(proseLine, 15)), 0o600))
	}
	for b.Loop() {
		readAndDrop(b, io.TextInput(dir))
	}
}
