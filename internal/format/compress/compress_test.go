package compress

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	files "github.com/thence/thence/internal/files/source"
)

// Each of these holds "a\nb" and then "c\n", as written by the codec's own
// program or by Hadoop 3.4.2. The numbers are where members end.
var members = map[string][]int{
	"members.gz": {23}, "members.zst": {16}, "members.lz4": {22}, "members.bz2": {40}, "members.hadoop.lz4": {12, 16},
	"members.xz": {60}, "members.deflate": {11}, "members.hadoop.snappy": {13},
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	stored, err := os.ReadFile("../../../testdata/compressed/" + name)
	require.NoError(t, err)
	return stored
}

const mostRead = 1 << 20

func read(name string, stored io.Reader) (string, error) {
	reader, _, err := ByEnding(name).Open(stored, nil, nil)
	if err != nil {
		return "", err
	}
	plain, err := io.ReadAll(io.LimitReader(reader, mostRead))
	return string(plain), errors.Join(err, reader.Close())
}

func TestMembersAreJoined(t *testing.T) {
	for name := range members {
		for range 3 { // later turns reuse the decoder
			plain, err := read(strings.ToUpper(name), iotest.OneByteReader(bytes.NewReader(fixture(t, name))))
			require.NoError(t, err, name)
			assert.Equal(t, "a\nbc\n", plain, name)
		}
	}
}

func TestHadoopBlockOfSeveralChunks(t *testing.T) {
	plain, err := read(".lz4", bytes.NewReader(fixture(t, "chunks.hadoop.lz4")))
	require.NoError(t, err)
	assert.Equal(t, "head\n"+strings.Repeat("0123456789\n", 60000), plain)
}

func TestEveryTruncationWithinAMemberIsAnError(t *testing.T) {
	for name, ends := range members {
		stored := fixture(t, name)
		for n := 1; n < len(stored); n++ {
			if _, err := read(name, bytes.NewReader(stored[:n])); !slices.Contains(ends, n) {
				assert.ErrorContains(t, err, "truncated", "%s cut to %d bytes", name, n)
			}
		}
	}
}

func TestOtherDataIsAnError(t *testing.T) {
	for name := range members {
		_, err := read(name, strings.NewReader("plain text, which no codec wrote\n"))
		require.ErrorContains(t, err, "is not the", name)
		_, err = read(name, bytes.NewReader(append(fixture(t, name), "a tail of plain text"...)))
		require.Error(t, err, name)
	}
}

func TestNoBytesAreAnError(t *testing.T) {
	for name := range members {
		_, err := read(name, strings.NewReader(""))
		require.ErrorContains(t, err, "the file is empty")
	}
}

func TestAFailedReadIsNotBlamedOnTheData(t *testing.T) {
	broken := errors.New("broken")
	for name := range members {
		stored := fixture(t, name)
		for n := range len(stored) + 1 {
			_, err := read(name, io.MultiReader(bytes.NewReader(stored[:n]), iotest.ErrReader(broken)))
			require.EqualError(t, err, "broken", "%s after %d bytes", name, n)
		}
	}
}

func TestTheWindowOfEveryMemberIsReserved(t *testing.T) {
	// These frames hold "a", under a window of 2^(10+exponent) bytes.
	frame := func(exponent byte) string {
		return "\x28\xb5\x2f\xfd\x00" + string([]byte{exponent << 3}) + "\x09\x00\x00a"
	}
	stream := func(dictionary int) string {
		var stored strings.Builder
		w := lo.Must(xz.WriterConfig{DictCap: dictionary}.NewWriter(&stored))
		lo.Must(w.Write([]byte("a")))
		require.NoError(t, w.Close())
		return stored.String()
	}
	for _, c := range []struct {
		ending, stored string
		window         int64
	}{
		{".zst", frame(0) + "\x50\x2a\x4d\x18\x01\x00\x00\x00?" + frame(18), 256 << 20},
		{".xz", stream(1<<12) + stream(2<<20), 2 << 20},
	} {
		room := files.NewMemory(t.Context(), new(sync.Pool)).For(files.Decoder)
		content, _ := lo.Must2(ByEnding(c.ending).Open(strings.NewReader(c.stored), nil, room))
		assert.Equal(t, "aa", string(lo.Must(io.ReadAll(content))))
		assert.InDelta(t, c.window+1<<20, room.Size(), 1<<20, c.ending)
	}
	_, err := read(".zst", strings.NewReader(frame(30)))
	assert.ErrorContains(t, err, "damaged, or its zstd data needs a window of more than")
}

func FuzzHadoopBlocks(f *testing.F) {
	f.Add(fixture(f, "members.hadoop.lz4"))
	f.Add([]byte("\x7f\xff\xff\xff\x03\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		plain, err := read(".lz4", bytes.NewReader(stored))
		again, errAgain := read(".lz4", iotest.OneByteReader(bytes.NewReader(stored)))
		require.Equal(t, err == nil, errAgain == nil)
		require.Equal(t, plain, again)
		require.LessOrEqual(t, len(plain), maxRatio*len(stored))
	})
}

func TestBlocksInMemoryAgreeWithAStream(t *testing.T) {
	inflate, err := NewInflater("Lz4Codec", nil)
	require.NoError(t, err)
	stored := fixture(t, "chunks.hadoop.lz4")
	want, err := read(".lz4", bytes.NewReader(stored))
	require.NoError(t, err)
	var plain []byte
	assert.Zero(t, testing.AllocsPerRun(3, func() { plain, err = inflate(plain, stored, len(want)) }))
	require.NoError(t, err)
	assert.True(t, want == string(plain))
	_, err = inflate(nil, stored, len(want)-1)
	assert.ErrorIs(t, err, ErrTooLong)
}

func TestEveryCodecReadsWhatItWrites(t *testing.T) {
	for _, codec := range written {
		compressor := codec.NewCompressor()
		for _, text := range []string{"a\nb", ""} {
			stored, err := compressor.Make([]byte(text))
			require.NoError(t, err)
			plain, err := read(codec.Endings[0], bytes.NewReader(stored))
			require.NoError(t, err, codec.Name)
			assert.Equal(t, text, plain, codec.Name)
		}
	}
}
