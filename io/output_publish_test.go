package io_test

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

func TestAnExistingOutputIsRefusedBeforeAnyWork(t *testing.T) {
	inEmptyFolder(t)
	var calls atomic.Int64
	job := oneRecord(1, 1).Filter(func(int, int) bool { return calls.Add(1) > 0 }).Then(io.TextOutput[int, int]("out"))
	require.NoError(t, executed(t, job))
	err := executed(t, job)
	require.ErrorIs(t, err, fs.ErrExist)
	require.ErrorContains(t, err, "-overwrite")
	assert.EqualValues(t, 1, calls.Load())
}

func TestAJobCannotOverwriteWhatItReads(t *testing.T) {
	inEmptyFolder(t)
	require.NoError(t, executed(t, oneRecord(1, 1).Then(io.TextOutput[int, int]("p/d"))))
	require.NoError(t, os.WriteFile("p/_SUCCESS", nil, 0o600))
	if err := errors.Join(os.Symlink("p/d", "link"), os.Symlink("p", "parent")); err != nil {
		t.Skip(err)
	}
	before := filesUnder(t, "p")
	for _, input := range []string{"p/d", "link", "p/*/part-*"} {
		for _, output := range []string{"p/d", "p/d/../d", "link", "p", "parent", "parent/d"} {
			err := executed(t, io.TextInput(input).Then(io.TextOutput[int64, string](output)), chain.Overwrite())
			require.Error(t, err)
			require.Regexp(t, "which this job also reads or writes|an output and an input, have the path", err.Error(), "%s to %s", input, output)
		}
	}
	require.ErrorContains(t, executed(t, io.TextInput("p/d").Then(io.TextOutput[int64, string]("link/inner"))), "lies inside")
	assert.Equal(t, before, filesUnder(t, "p"))
}

func TestOutputsOfOneJobCannotOverlap(t *testing.T) {
	for second, want := range map[string]string{
		"out": "two outputs have the path out", "./out/": "the output out is ./out/", "out/inner": "which this job also reads or writes",
	} {
		inEmptyFolder(t)
		err := executed(t, oneRecord(1, 1).Then(io.TextOutput[int, int]("out")).Then(io.TextOutput[int, int](second)))
		require.ErrorContains(t, err, want)
		assert.Empty(t, filesUnder(t, "."))
	}
	err := executed(t, io.TextInput("out").Then(io.TextOutput[int64, string]("out")))
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "two outputs have")
}

func TestAFailedJobLeavesTheEarlierOutputAndTheRerunWorks(t *testing.T) {
	inEmptyFolder(t)
	require.NoError(t, executed(t, oneRecord(7, 7).Then(io.TextOutput[int, int]("out"))))
	records, text := squaresBelow(3)
	job := func(failAt int) chain.Chain[int, int] {
		return records.Reduce(func(key int, values iter.Seq[int]) iter.Seq2[int, int] {
			return func(yield func(int, int) bool) {
				if key == failAt {
					panic("a bug")
				}
				values(func(value int) bool { return yield(key, value) })
			}
		}).Then(io.TextOutput[int, int]("out"))
	}
	require.ErrorContains(t, executed(t, job(1), chain.Overwrite()), "a bug")
	assert.Equal(t, map[string]string{"out/_SUCCESS": "", "out/part-m-00000": "7\t7\n"}, filesUnder(t, "."))
	require.NoError(t, executed(t, job(-1), chain.Overwrite()))
	assert.Equal(t, map[string]string{"out/_SUCCESS": "", "out/part-r-00000": text}, filesUnder(t, "."))
}

func TestAnyOneFaultPublishesBothOutputsOrNeither(t *testing.T) {
	injected := errors.New("injected fault")
	for n, reached := int64(1), true; reached; n++ {
		inEmptyFolder(t)
		require.NoError(t, os.WriteFile("file", []byte("earlier"), 0o600))
		var count atomic.Int64
		_, err := oneRecord(1, 2).
			Then(io.TextOutput[int, int]("file", io.SingleFile())).
			Then(io.TextOutput[int, int]("new/folder").PartitionBy("k", func(k, _ int) int { return k })).
			Execute(vfs.WithHook(t.Context(), func(*vfs.Op) error { return lo.Ternary(count.Add(1) == n, injected, nil) }), chain.Overwrite())
		want := map[string]string{"file": "1\t2\n", "new/folder/_SUCCESS": "", "new/folder/k=1/part-r-00000": "1\t2\n"}
		if err != nil {
			require.ErrorIs(t, err, injected, n)
			want = map[string]string{"file": "earlier"}
		}
		require.Equal(t, want, filesUnder(t, "."), "fault %d: %v", n, err)
		reached = count.Load() >= n
	}
}
