package lines

import (
	"errors"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type line struct {
	offset, number int64
	text           string
}

// naive cuts lines one byte at a time.
func naive(text string) (all []line) {
	for start := 0; start < len(text); {
		end := start
		for end < len(text) && text[end] != '\n' && text[end] != '\r' {
			end++
		}
		all = append(all, line{int64(start), int64(len(all) + 1), text[start:end]})
		start = end + 1
		if strings.HasPrefix(text[end:], "\r\n") {
			start++
		}
	}
	return all
}

func anything(string) bool { return true }

func plain(r io.Reader) io.Reader { return r }

// scan reads text in ranges of size bytes, each with a scanner of its own.
func scan(text string, size, limit int, wrap func(io.Reader) io.Reader) (all []line, err error) {
	var index Index
	open := func(start, _ int64) io.Reader { return wrap(strings.NewReader(text[start:])) }
	for start := int64(0); start < int64(len(text)); start += int64(size) {
		from, end := max(start-1, 0), start+int64(size)
		scanner := NewScanner(NewWindow(open(from, end), from, end, limit), end, anything)
		if start > 0 {
			scanner.SkipLine()
		}
		for text, offset, ok := scanner.Next(); ok; text, offset, ok = scanner.Next() {
			first, number := scanner.Place()
			before, err := index.Breaks(first, open)
			if err != nil {
				return nil, err
			}
			all = append(all, line{offset, before + number, text})
		}
		if scanner.Err() != nil {
			return all, scanner.Err()
		}
	}
	return all, nil
}

func FuzzScanner(f *testing.F) {
	for _, text := range []string{"a\r\nb\r\nc", "ab\rcd\r", "\n\n\r\r\n\n\r", "", "no end", "\r", "a\r\r"} {
		for size := range uint16(5) {
			f.Add(text, size, uint16(1), uint16(100))
			f.Add(text, size*300, uint16(700), uint16(1500))
		}
	}
	f.Fuzz(func(t *testing.T, text string, size, stretch, limit uint16) {
		text = strings.ReplaceAll(text[:min(len(text), 40)], "a", strings.Repeat("a", int(stretch%1200)))
		want, wantErr := naive(text), error(nil)
		for i, l := range want {
			if len(l.text) > int(limit) {
				want, wantErr = append([]line(nil), want[:i]...), ErrTooLong
				break
			}
		}
		for _, wrap := range []func(io.Reader) io.Reader{plain, iotest.OneByteReader, iotest.DataErrReader} {
			got, err := scan(text, int(size)+1, int(limit), wrap)
			require.Equal(t, wantErr, err)
			require.Equal(t, want, got)
		}
	})
}

func TestLinesAcrossBlocks(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		for shift := range 3 {
			text := strings.Repeat("x", shift) + strings.Repeat("0123456789abcd"+ending, 20_000) + strings.Repeat("y", 300_000) + ending + "z"
			got, err := scan(text, 200_001, 300_000, plain)
			require.NoError(t, err)
			assert.Equal(t, naive(text), got)
		}
	}
}

type metered struct {
	io.Reader
	bytes *int
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	*m.bytes += n
	return n, err
}

func TestALongLineIsNotReadOnceASplit(t *testing.T) {
	text, read := "a\n"+strings.Repeat("x", 1<<20)+"\nb", 0
	got, err := scan(text, 4096, 1<<20, func(r io.Reader) io.Reader { return metered{r, &read} })
	require.NoError(t, err)
	assert.Len(t, got, 3)
	assert.Less(t, read, 4*len(text), "once to keep it, once to skip it, once to count lines")
}

func TestIndexReadsTheFileOnceInEitherOrder(t *testing.T) {
	text, read := strings.Repeat("012345\r\n", 1<<19), 0
	open := func(start, _ int64) io.Reader { return metered{strings.NewReader(text[start:]), &read} }
	var index Index
	for _, offset := range []int64{1 << 20, 2 << 20, 4 << 20, 3<<20 + 8, 0, 8} {
		breaks, err := index.Breaks(offset, open)
		require.NoError(t, err)
		assert.Equal(t, offset/8, breaks)
	}
	assert.Equal(t, len(text)+16, read)
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEndlessLineIsRefusedAtTheLimit(t *testing.T) {
	const limit = 1 << 20
	read := 0
	scanner := NewScanner(NewWindow(metered{endless{}, &read}, 0, -1, limit), math.MaxInt64, anything)
	_, _, ok := scanner.Next()
	assert.False(t, ok)
	require.ErrorIs(t, scanner.Err(), ErrTooLong)
	assert.Less(t, read, limit+blockSize)
}

func TestAFailedReadGivesNoPartialLine(t *testing.T) {
	broken := errors.New("broken")
	got, err := scan("a\nb", 100, 100, func(r io.Reader) io.Reader { return io.MultiReader(r, iotest.ErrReader(broken)) })
	require.ErrorIs(t, err, broken)
	assert.Equal(t, []line{{0, 1, "a"}}, got)
}

func TestWindowKeepsBlocksAndCountsBreaks(t *testing.T) {
	text := strings.Repeat("ab\r\ncd\ref\n", 30_000)
	window := NewWindow(iotest.HalfReader(strings.NewReader(text)), 0, -1, 100)
	var used []string
	block, err := window.Next("")
	for ; err == nil; block, err = window.Next(block[len(block)-1:]) {
		used = append(used, block[:len(block)-1])
		if at := strings.Index(block, "ab"); at >= 0 {
			offset := window.Offset() + int64(at)
			require.Equal(t, offset/10*3, window.Breaks(offset))
		}
	}
	require.ErrorIs(t, err, io.EOF)
	assert.Equal(t, text, strings.Join(used, "")+block)
}

func drain(text string) {
	scanner := NewScanner(NewWindow(strings.NewReader(text), 0, int64(len(text)), 1<<20), math.MaxInt64, utf8.ValidString)
	for _, _, ok := scanner.Next(); ok; {
		_, _, ok = scanner.Next()
	}
}

func TestOnlyBlocksAreAllocated(t *testing.T) {
	text := strings.Repeat("0123456\n", blockSize) // eight blocks
	assert.LessOrEqual(t, testing.AllocsPerRun(3, func() { drain(text) }), 12.0)
}

func BenchmarkScanner(b *testing.B) {
	text := strings.Repeat("the quick brown fox jumps over the lazy dog, and then does it again\n", 1<<18)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		drain(text)
	}
}
