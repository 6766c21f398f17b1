package io_test

import (
	"fmt"
	"net/url"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

// partitionedBy writes the record (i, i) to the folder of values[i].
func partitionedBy[S any](t *testing.T, values ...S) error {
	inEmptyFolder(t)
	records := chain.Of(lo.Times(len(values), func(i int) chain.Pair[int, int] { return chain.Pair[int, int]{Key: i, Value: i} })...)
	return executed(t, records.Then(io.TextOutput[int, int]("out").PartitionBy("c", func(i, _ int) S { return values[i] })))
}

func assertPartitions[S any](t *testing.T, values []S, folders ...string) {
	t.Helper()
	require.NoError(t, partitionedBy(t, values...))
	want := map[string]string{"out/_SUCCESS": ""}
	for i, folder := range folders {
		want["out/c="+folder+"/part-r-00000"] += fmt.Sprintf("%d\t%d\n", i, i)
	}
	assert.Equal(t, want, filesUnder(t, "."))
}

func TestPartitionFolderNames(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("more is escaped on Windows")
	}
	assertPartitions(t, []string{"b", "a", "b"}, "b", "a", "b")
	assertPartitions(t, []string{"../../x", "..", "/", `a\b`, "a=b", "%2F", "New York", "é", "a\tb\r\n", "\x00\x7f", `"#'*:?[]^{}`},
		"..%2F..%2Fx", "..", "%2F", "a%5Cb", "a%3Db", "%252F", "New York", "é", "a%09b%0D%0A", "%00%7F", "%22%23%27%2A%3A%3F%5B%5D%5E%7B}")
	assertPartitions(t, []*string{nil, new("__HIVE_DEFAULT_PARTITION__"), new("NULL"), new("a\n")},
		"__HIVE_DEFAULT_PARTITION__", "%5F_HIVE_DEFAULT_PARTITION__", "%4EULL", "a%0A")
	assertPartitions(t, []chain.Maybe[string]{{}, {Value: "a", OK: true}}, "__HIVE_DEFAULT_PARTITION__", "a")
	assertPartitions(t, []string{"", "__HIVE_DEFAULT_PARTITION__"}, "__HIVE_DEFAULT_PARTITION__", "%5F_HIVE_DEFAULT_PARTITION__")
	assertPartitions(t, []float64{-1.5, 4}, "-1.5", "4.0")
	assertPartitions(t, []time.Time{time.Date(2024, 2, 29, 1, 2, 3, 0, time.UTC)}, "2024-02-29T01%3A02%3A03Z")
	assertPartitions(t, []string{strings.Repeat("x", 253)}, strings.Repeat("x", 253))
	assertPartitions(t, []int{})
}

func TestAValueThatNoFolderCanHoldFailsTheJob(t *testing.T) {
	for value, want := range map[string]string{
		strings.Repeat("x", 254): "256 bytes, and 255 is the most",
		strings.Repeat("/", 85):  "257 bytes",
		"caf\xe9":                "UTF-8",
		"caf\xe9\n":              "UTF-8",
	} {
		err := partitionedBy(t, "fine", value)
		require.ErrorContains(t, err, `PartitionBy("c")`)
		require.ErrorContains(t, err, want)
		assert.Empty(t, filesUnder(t, "."))
	}
}

func TestEmptyIsRefusedWhereItWouldBeTakenForNil(t *testing.T) {
	const want = "an empty value would share the folder __HIVE_DEFAULT_PARTITION__ with nil"
	require.ErrorContains(t, partitionedBy(t, nil, new("")), want)
	require.ErrorContains(t, partitionedBy(t, chain.Maybe[string]{OK: true}), want)
	assert.Empty(t, filesUnder(t, "."))
}

func TestEveryCharacterComesBackFromItsFolder(t *testing.T) {
	var all strings.Builder
	for c := range rune(256) {
		all.WriteRune(c)
	}
	values := lo.ChunkString(all.String(), 16)
	require.NoError(t, partitionedBy(t, values...))
	assert.ElementsMatch(t, values, lo.FilterMap(lo.Must(os.ReadDir("out")), func(entry os.DirEntry, _ int) (string, bool) {
		escaped, ok := strings.CutPrefix(entry.Name(), "c=")
		return lo.Must(url.PathUnescape(escaped)), ok
	}))
}

func TestManyFoldersNeedFewOpenFiles(t *testing.T) {
	const records, folders, parts = 20_000, 100, 3
	inEmptyFolder(t)
	var mutex sync.Mutex
	open, most := 0, 0
	ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		mutex.Lock()
		defer mutex.Unlock()
		if !op.Temp {
			open += map[string]int{"create": 1, "close": -1}[op.Kind]
			most = max(most, open)
		}
		return nil
	})
	squares, _ := squaresBelow(records)
	_, err := squares.Then(io.TextOutput[int, int]("out", io.Parts(parts)).
		PartitionBy("odd", func(i, _ int) bool { return i%2 == 1 }).
		PartitionBy("n", func(i, _ int) int { return i % folders })).Execute(ctx, chain.Memory(1<<20))
	require.NoError(t, err)
	assert.LessOrEqual(t, most, parts*(1+8))
	want, got, files := map[string]string{}, map[string]string{}, filesUnder(t, "out")
	for i := range records {
		want[fmt.Sprintf("odd=%v/n=%d", i%2 == 1, i%folders)] += fmt.Sprintf("%d\t%d\n", i, i*i)
	}
	for folder := range want {
		for part := range parts {
			name := fmt.Sprintf("%s/part-r-%05d", folder, part)
			got[folder] += files[name]
			delete(files, name)
		}
	}
	assert.Equal(t, want, got)
	assert.Equal(t, map[string]string{"_SUCCESS": ""}, files)
}

func TestOnePartNeedsNoShuffleAndLaterStepsSeeTheChain(t *testing.T) {
	inEmptyFolder(t)
	squares, _ := squaresBelow(6)
	partitioned := func(options ...io.Option) chain.Chain[int, int] {
		return squares.Then(io.TextOutput[int, int]("out", options...).PartitionBy("n", func(i, _ int) int { return i % 2 }))
	}
	assert.NotContains(t, lo.Must(chain.Explain(partitioned())).String(), "SortBy")
	assert.Contains(t, lo.Must(chain.Explain(partitioned(io.Parts(2)))).String(), "SortBy")

	first := lo.Must(partitioned().Limit(3).Collect(t.Context()))
	assert.Equal(t, []chain.Pair[int, int]{{Key: 0, Value: 0}, {Key: 1, Value: 1}, {Key: 2, Value: 4}}, first)
	assert.Equal(t, map[string]string{"_SUCCESS": "", "n=0/part-r-00000": "0\t0\n2\t4\n4\t16\n", "n=1/part-r-00000": "1\t1\n3\t9\n5\t25\n"}, filesUnder(t, "out"))
}
