package io_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

// sequenceSamples holds files that Hadoop wrote, and the program that had it do so.
const sequenceSamples = "../testdata/sequencefile/"

func readSequence[K, V any](t *testing.T, path string, options ...chain.Option) []chain.Pair[K, V] {
	t.Helper()
	pairs, err := io.SequenceFileInput[K, V](path).Collect(t.Context(), options...)
	require.NoError(t, err)
	return pairs
}

func sequenceError[K, V any](t *testing.T, path string, options ...io.Option) error {
	t.Helper()
	_, err := io.SequenceFileInput[K, V](path, options...).Collect(t.Context())
	return err
}

func writeSequence[K, V any](t *testing.T, pairs ...chain.Pair[K, V]) (path string, err error) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "out.seq")
	_, err = chain.Of(pairs...).Then(io.SequenceFileOutput[K, V](path, io.SingleFile())).Execute(t.Context())
	return path, err
}

func sequenceText[K, V any](pairs []chain.Pair[K, V]) string {
	return strings.Join(lo.Map(pairs, func(p chain.Pair[K, V], _ int) string { return fmt.Sprintf("%v\t%v\n", p.Key, p.Value) }), "")
}

func sequenceLines(count int) []chain.Pair[int64, string] {
	return lo.Times(count, func(i int) chain.Pair[int64, string] {
		if i == 100 {
			return chain.Pair[int64, string]{Key: 100, Value: strings.Join(lo.Times(200_000, strconv.Itoa), "")}
		}
		return chain.Pair[int64, string]{Key: int64(i), Value: strings.Repeat("é", i%7)}
	})
}

func sequenceKeys[K any](keys ...K) []chain.Pair[K, struct{}] {
	return lo.Map(keys, func(key K, _ int) chain.Pair[K, struct{}] { return chain.Pair[K, struct{}]{Key: key} })
}

func TestSequenceFileReadsEveryCodec(t *testing.T) {
	paths := lo.Must(filepath.Glob(sequenceSamples + "lines-*"))
	require.Len(t, paths, 11)
	for _, path := range paths {
		for _, size := range []int64{19, 300, 1 << 20} {
			assert.Equal(t, sequenceLines(40), readSequence[int64, string](t, path, chain.SplitSize(size)), "%s at %d", path, size)
		}
	}
}

func TestSequenceFileReadsPublishedFiles(t *testing.T) {
	if os.Getenv("THENCE_DATA") == "" {
		t.Skip("THENCE_DATA is not set")
	}
	folder := filepath.Join(os.Getenv("THENCE_DATA"), "sequencefile") + "/"
	paths := lo.Must(filepath.Glob(folder + "*.sequencefile"))
	require.Len(t, paths, 11)
	for _, size := range []int64{1, 100, 1 << 20} {
		for _, path := range paths {
			assert.Equal(t, string(lo.Must(os.ReadFile(folder+"expected-alice-bob.tsv"))), sequenceText(readSequence[string, string](t, path, chain.SplitSize(size))), path)
		}
		assert.Equal(t, string(lo.Must(os.ReadFile(folder+"expected-numbers.tsv"))), sequenceText(readSequence[int32, string](t, folder+"numbers.seq", chain.SplitSize(size))))
	}
}

func TestSequenceFileRefusals(t *testing.T) {
	plain := lo.Must(os.ReadFile(sequenceSamples + "lines-plain.seq"))
	save := func(name string, data []byte) string {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, data, 0o600))
		return path
	}
	lzo := bytes.Replace(lo.Must(os.ReadFile(sequenceSamples+"lines-block-lz4.seq")), []byte("Lz4"), []byte("Lzo"), 1)
	for _, c := range []struct {
		err  error
		want []string
	}{
		{sequenceError[string, string](t, sequenceSamples+"lines-plain.seq"), []string{"lines-plain.seq", "the keys", "LongWritable", "use int64"}},
		{sequenceError[int64, []int](t, "absent"), []string{"[]int has no Writable"}},
		{sequenceError[int64, string](t, sequenceSamples+"lines-plain.seq", io.MaxRecord(15)), []string{"lines-plain.seq", "io.MaxRecord"}},
		{sequenceError[int64, string](t, save("short", plain[:len(plain)-1])), []string{"short: byte", "cut short"}},
		{sequenceError[int64, string](t, save("bent", bytes.Replace(plain, []byte("\x02é"), []byte("\x01é"), 1))), []string{"bent: byte", "damaged"}},
		{sequenceError[int64, string](t, save("notes", []byte("hello\n"))), []string{"notes: not a SequenceFile"}},
		{sequenceError[int64, string](t, save("lzo", lzo)), []string{"LzoCodec"}},
	} {
		for _, want := range c.want {
			assert.ErrorContains(t, c.err, want)
		}
	}

	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	lo.Must(zipper.Write(plain))
	require.NoError(t, zipper.Close())
	assert.Equal(t, sequenceLines(40), readSequence[int64, string](t, save("lines.seq.gz", zipped.Bytes())))
	assert.Empty(t, readSequence[int64, string](t, lo.Must(writeSequence[int64, string](t))))
}

func TestSequenceFileTrapsBadValues(t *testing.T) {
	good, _ := io.SequenceFileInput[int8, struct{}](sequenceSamples + "VIntWritable.seq").Trap(1)
	pairs, err := good.Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, sequenceKeys[int8](-113, -112, 127), pairs)
}

func TestSequenceFileOutputIsTheSameUnderAnySettings(t *testing.T) {
	source := lo.Must(writeSequence(t, sequenceLines(30_000)...))
	assert.Equal(t, sequenceLines(30_000), readSequence[int64, string](t, source, chain.SplitSize(50_000)))
	for _, workers := range []int{1, 3} {
		copied := filepath.Join(t.TempDir(), "copy")
		_, err := io.SequenceFileInput[int64, string](source).Then(io.SequenceFileOutput[int64, string](copied, io.SingleFile())).
			Execute(t.Context(), chain.Workers(workers), chain.SplitSize(int64(workers)*20_000))
		require.NoError(t, err)
		assert.True(t, bytes.Equal(lo.Must(os.ReadFile(source)), lo.Must(os.ReadFile(copied))))
	}
}
