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
		content, _ := lo.Must2(ByEnding(".bz2").Open(bytes.NewReader(fixture(t, "runs.bz2")), nil, nil))
		plain := lo.Must(io.ReadAll(wrap(content)))
		require.Zero(t, strings.Compare(want, string(plain)))
	}
}

func TestNoFlippedBitGivesOtherBzip2Text(t *testing.T) {
	stored := fixture(t, "members.bz2")
	for bit := range 8 * len(stored) {
		if plain, err := read(".bz2", bytes.NewReader(flipped(stored, bit))); err == nil {
			require.Equal(t, "a\nbc\n", plain, "bit %d", bit)
		}
	}
}

// flipped counts bits as the format does, from the first byte's highest.
func flipped(stored []byte, bit int) []byte {
	stored = slices.Clone(stored)
	stored[bit/8] ^= 0x80 >> (bit % 8)
	return stored
}

// endsAtIrregularCode reports whether the last block that can be read has a
// Huffman code with too few words or too many. No encoder writes one.
func endsAtIrregularCode(stored []byte) bool {
	var d Bzip2
	d.Reset(bytes.NewReader(stored))
	_, _ = io.CopyN(io.Discard, &d, mostRead)
	return slices.ContainsFunc(d.block.codes[:], func(code huffmanCode) bool {
		words := 0
		for length, count := range code.counts {
			words += count << (bzip2MaxCode - length)
		}
		return words != 0 && words != 1<<bzip2MaxCode
	})
}

// FuzzBzip2 requires the standard library's verdict and text, but for what that
// reads otherwise than the bzip2 program does: randomised blocks and irregular codes.
func FuzzBzip2(f *testing.F) {
	// This is from "bzip2 -2": one block of 120 kB, with six codes and every byte, some so rare that their words are long.
	skewed, members := fixture(f, "skewed.bz2"), fixture(f, "members.bz2")
	sound := [][]byte{skewed, members, fixture(f, "runs.bz2"), hadoopStream(f, "lines-block-bzip2.seq"), hadoopStream(f, "lines-record-bzip2.seq")}
	for _, stored := range sound {
		f.Add(stored)
	}
	f.Add(slices.Concat([]byte("BZh1"), skewed[4:]))
	const seventhCode = 411
	f.Add(flipped(skewed, seventhCode))
	for n := range members {
		f.Add(members[:n+1])
	}
	for bit := range 8 * len(members) {
		f.Add(flipped(members, bit))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		got, err := read(".bz2", bytes.NewReader(stored))
		want, wantErr := io.ReadAll(io.LimitReader(bzip2.NewReader(bytes.NewReader(stored)), mostRead))
		switch {
		case len(stored) == 0 || len(want) == mostRead:
		case wantErr == nil && err == nil:
			require.Zero(t, strings.Compare(string(want), got))
		case wantErr == nil:
			require.False(t, lo.ContainsBy(sound, func(s []byte) bool { return bytes.Equal(s, stored) }), err)
			require.True(t, endsAtIrregularCode(stored), err)
		case err == nil:
			require.Regexp(t, "randomized|Huffman tree", wantErr.Error())
		}
	})
}
