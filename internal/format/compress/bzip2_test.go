package compress

import (
	"bytes"
	"compress/bzip2"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

// hadoopStream returns the last bzip2 stream in a SequenceFile that Hadoop wrote.
func hadoopStream(t testing.TB, name string) []byte {
	t.Helper()
	file := fixture(t, "../sequencefile/"+name)
	return file[bytes.LastIndex(file, []byte("BZh9")):]
}

func TestRandomisedBzip2Blocks(t *testing.T) {
	stored := hadoopStream(t, "randomised-bzip2.seq")
	_, err := io.ReadAll(bzip2.NewReader(bytes.NewReader(stored)))
	require.ErrorContains(t, err, "randomized")

	plain, err := read(".bz2", bytes.NewReader(slices.Concat(stored, stored)))
	require.NoError(t, err)
	require.Len(t, plain, 800_000)
	require.Equal(t, 200_000, strings.Count(plain, "\x00\x00\x00\x01"))
}

func TestBzip2RunsAcrossReadsAndBlocks(t *testing.T) {
	// This is from "bzip2 -1", and has two blocks.
	want := strings.Repeat("0", 1000) + strings.Repeat("aaaabbbbbccc\n", 10_000) + "dddd"
	for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader} {
		plain := lo.Must(io.ReadAll(wrap(Open(".bz2", bytes.NewReader(fixture(t, "runs.bz2"))))))
		require.Zero(t, strings.Compare(want, string(plain)))
	}
}

func TestNoFlippedBitGivesOtherBzip2Text(t *testing.T) {
	for bit := range 8 * len(fixture(t, "members.bz2")) {
		stored := fixture(t, "members.bz2")
		stored[bit/8] ^= 1 << (bit % 8)
		if plain, err := read(".bz2", bytes.NewReader(stored)); err == nil {
			require.Equal(t, "a\nbc\n", plain, "bit %d", bit)
		}
	}
}

func FuzzBzip2(f *testing.F) {
	f.Add(hadoopStream(f, "lines-block-bzip2.seq"))
	f.Add(hadoopStream(f, "lines-record-bzip2.seq"))
	f.Add(fixture(f, "members.bz2"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		got, err := read(".bz2", bytes.NewReader(stored))
		want, wantErr := io.ReadAll(io.LimitReader(bzip2.NewReader(bytes.NewReader(stored)), mostRead))
		if err == nil && wantErr == nil && len(want) < mostRead {
			require.Equal(t, string(want), got)
		}
	})
}
