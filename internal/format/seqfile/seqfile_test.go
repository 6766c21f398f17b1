package seqfile

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/format/compress"
	"github.com/thence/thence/internal/mem"
)

const testLimit = 2 << 20

// samples returns files that Hadoop wrote, by name. Peer.java, beside them, says what they hold.
func samples(t testing.TB, pattern string) map[string][]byte {
	t.Helper()
	paths, err := filepath.Glob("../../../testdata/sequencefile/" + pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return lo.SliceToMap(paths, func(path string) (string, []byte) { return filepath.Base(path), lo.Must(os.ReadFile(path)) })
}

func drain(r *Reader, records [][2]string) ([][2]string, error) {
	for {
		record, err := r.Next()
		if err == io.EOF { //nolint:errorlint // only a bare io.EOF is an end
			return records, nil
		}
		if err != nil {
			return records, err
		}
		records = append(records, [2]string{string(record.Key), string(record.Value)})
	}
}

func readSplit(data []byte, size int) (records [][2]string, _ error) {
	r, err := NewReader(bytes.NewReader(data), int64(size), testLimit, nil)
	for start := size; err == nil; start += size {
		records, err = drain(r, records)
		if err != nil || start >= len(data) {
			break
		}
		r, err = Resume(r.Header, bytes.NewReader(data[start:]), int64(start), int64(start+size), testLimit, nil)
	}
	return records, err
}

func sampleLines() [][2]string {
	return lo.Times(40, func(i int) [2]string {
		return [2]string{"\x00\x00\x00\x00\x00\x00\x00" + string(rune(i)), string(rune(2*(i%7))) + strings.Repeat("é", i%7)}
	})
}

func TestEverySplitSizeGivesTheSameRecords(t *testing.T) {
	for name, data := range samples(t, "lines-*") {
		step := lo.Ternary(strings.Contains(name, "plain") || strings.Contains(name, "snappy"), 1, 211)
		for size := 1; size <= len(data); size += step {
			records, err := readSplit(data, size)
			require.NoError(t, err, "%s at %d", name, size)
			require.Equal(t, sampleLines(), records, "%s at %d", name, size)
		}
	}
}

func TestAwkwardReadsAndFailures(t *testing.T) {
	for name, data := range samples(t, "lines-*lz4*") {
		r, err := NewReader(iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(data))), math.MaxInt64, testLimit, nil)
		require.NoError(t, err)
		records, err := drain(r, nil)
		require.NoError(t, err)
		assert.Equal(t, sampleLines(), records)

		failure := fmt.Errorf("the connection broke: %w", io.EOF)
		for n := range len(data) + 1 {
			r, err := NewReader(io.MultiReader(bytes.NewReader(data[:n]), iotest.ErrReader(failure)), math.MaxInt64, testLimit, nil)
			if err == nil {
				_, err = drain(r, nil)
			}
			require.ErrorIs(t, err, failure, "%s at %d", name, n)
		}
	}
}

// The format has no trailer, so a file that ends between records is a whole one.
func TestTruncationIsAnErrorUnlessItFallsBetweenRecords(t *testing.T) {
	const headerEnd, syncs = 1, 2
	wholeEnds := map[string]int{"lines-plain.seq": headerEnd + syncs + 39, "lines-record-lz4.seq": headerEnd + syncs + 39, "lines-block-lz4.seq": headerEnd + syncs}
	for name, want := range wholeEnds {
		data := samples(t, name)[name]
		for _, size := range []int{len(data), 100} {
			whole := 0
			for n := 1; n < len(data); n++ {
				if records, err := readSplit(data[:n], size); err == nil {
					whole++
					require.True(t, slices.Equal(sampleLines()[:len(records)], records))
				}
			}
			assert.Equal(t, want, whole, name)
		}
	}
}

func TestDamagedSyncIsAnErrorAtEverySplitSize(t *testing.T) {
	for _, name := range []string{"lines-plain.seq", "lines-block-lz4.seq"} {
		data := samples(t, name)[name]
		header := lo.Must(ReadHeader(bytes.NewReader(data)))
		for _, at := range []int{0, 3, 4, 19} {
			broken := bytes.Clone(data)
			broken[bytes.LastIndex(data, header.sync)+at] ^= 0x40
			for size := 1; size <= len(data); size += 7 {
				_, err := readSplit(broken, size)
				require.ErrorContains(t, err, "damaged", "%s at %d", name, size)
			}
		}
	}
}

func TestMarkerInsideARecordNeverYieldsFalseRecords(t *testing.T) {
	marker := "0123456789abcdef"
	inner := syncEscape + marker + "\x00\x00\x00\x02\x00\x00\x00\x01kv"
	data := slices.Concat(appendHeader(nil, Encoder{Class: "K"}, Encoder{Class: "V"}), []byte(marker), frame("", inner))
	for size := 1; size <= len(data); size++ {
		if records, err := readSplit(data, size); err != nil {
			require.ErrorContains(t, err, "own sync marker")
		} else {
			require.Equal(t, [][2]string{{"", inner}}, records)
		}
	}
}

func frame(key, value string) []byte {
	lengths := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(key)+len(value))), uint32(len(key)))
	return append(lengths, key+value...)
}

func TestFalseLengthsAndBombsTakeLittleMemory(t *testing.T) {
	header := func(name string) []byte {
		data := samples(t, name)[name]
		return data[:lo.Must(ReadHeader(bytes.NewReader(data))).Size]
	}
	var bomb bytes.Buffer
	deflater := lo.Must(zlib.NewWriterLevel(&bomb, zlib.BestSpeed))
	lo.Must(deflater.Write(make([]byte, 32*testLimit)))
	require.NoError(t, deflater.Close())
	blocks := header("lines-block-default.seq")
	for name, c := range map[string]struct {
		data  []byte
		limit int64
		want  string
	}{
		"class name":         {appendVarint([]byte("SEQ\x06"), 1<<40), testLimit, "damaged"},
		"metadata":           {[]byte("SEQ\x06\x01K\x01V\x00\x00\x7f\xff\xff\xff"), testLimit, "cut short"},
		"record":             {slices.Concat(header("lines-plain.seq"), []byte("\x7f\xff\xff\xff\x00\x00\x00\x00")), testLimit, "too much"},
		"record under limit": {slices.Concat(header("lines-plain.seq"), []byte("\x40\x00\x00\x00\x00\x00\x00\x00")), math.MaxInt64, "cut short"},
		"section":            {appendVarint(slices.Concat(blocks, []byte(syncEscape), blocks[len(blocks)-markerSize:], []byte{1}), 1<<30), math.MaxInt64, "damaged"},
		"frame":              {slices.Concat(header("lines-record-snappy.seq"), frame("", "\x40\x00\x00\x00\x00\x00\x00\x01x")), math.MaxInt64, "damaged"},
		"snappy chunk":       {slices.Concat(header("lines-record-snappy.seq"), frame("", "\x00\x00\x00\x01\x00\x00\x00\x05\xff\xff\xff\xff\x07")), testLimit, "damaged"},
		"bomb":               {slices.Concat(header("lines-record-default.seq"), frame("", bomb.String())), testLimit, "too much"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r, err := NewReader(bytes.NewReader(c.data), math.MaxInt64, c.limit, nil)
		if err == nil {
			_, err = drain(r, nil)
		}
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, c.want, name)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(12*testLimit), name)
	}
}

func write(t testing.TB, blocks ...[]byte) []byte {
	t.Helper()
	var file bytes.Buffer
	w := NewWriter(&file, Encoder{Class: textClass}, Encoder{Class: bytesClass})
	for _, block := range blocks {
		require.NoError(t, lo.T2(w.Write(block)).B)
	}
	require.NoError(t, w.Close())
	return file.Bytes()
}

func TestWrittenBytesDependOnTheRecordsAlone(t *testing.T) {
	records := lo.Times(3000, func(i int) [2]string { return [2]string{fmt.Sprint(i), strings.Repeat("v", i%300)} })
	frames := lo.Map(records, func(r [2]string, _ int) []byte { return frame(r[0], r[1]) })
	data := write(t, frames...)
	assert.Equal(t, data, write(t, nil, slices.Concat(frames...)))
	assert.Equal(t, len(data)/syncInterval, bytes.Count(data, lo.Must(ReadHeader(bytes.NewReader(data))).sync))
	assert.Equal(t, records, lo.Must(readSplit(data, 30_000)))

	// A file within a file has syncs of its own, which must not pass for the outer one's.
	assert.Equal(t, [][2]string{{"inner", string(data)}}, lo.Must(readSplit(write(t, frame("inner", string(data))), 30_000)))
	_, err := NewWriter(io.Discard, Encoder{Class: textClass}, Encoder{Class: bytesClass}).Write(slices.Concat(frames[0], frame("inner", string(data))))
	assert.ErrorContains(t, err, "sync marker")
}

func TestVarintsRoundTrip(t *testing.T) {
	for shift := range 64 {
		for _, n := range []int64{1<<shift - 1, 1 << shift, -1 << shift, -1<<shift - 1, int64(-81 - shift)} {
			data := appendVarint(nil, n)
			assert.Equal(t, lo.T2(n, len(data)), lo.T2(varint(data)))
			assert.Zero(t, lo.T2(varint(data[:len(data)-1])).B)
		}
	}
}

func TestRecordsTakeNoAllocation(t *testing.T) {
	keys, values := lo.Must(encoderOf[string]()), lo.Must(encoderOf[int64]())
	block, word, seven := make([]byte, 0, 1<<20), mem.AddressOf(new("word")), mem.AddressOf(new(int64(7)))
	assert.Zero(t, testing.AllocsPerRun(2000, func() { block, _ = AppendRecord(block, keys, word, values, seven) }))

	r := lo.Must(NewReader(bytes.NewReader(write(t, block)), math.MaxInt64, testLimit, nil))
	key, value := lo.Must(decoderOf[string](textClass)), lo.Must(decoderOf[int64](longClass))
	var total int64
	assert.Zero(t, testing.AllocsPerRun(2000, func() {
		record, _ := r.Next()
		word, _ := key(record.Key)
		n, _ := value(record.Value)
		total += n * int64(len(word))
	}))
	assert.EqualValues(t, 2001*7*4, total)
}

// A file that can be read whole gives the same records, or an error, when it is split.
func FuzzReader(f *testing.F) {
	for _, data := range samples(f, "lines-*") {
		f.Add(data, uint8(50))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		whole, wholeErr := readSplit(data, len(data))
		split, splitErr := readSplit(data, int(size)+16)
		if splitErr == nil {
			require.NoError(t, wholeErr)
			require.Equal(t, whole, split)
		}
		for _, record := range whole {
			for _, class := range []string{textClass, bytesClass} {
				if value, err := lo.Must(decoderOf[[]byte](class))([]byte(record[1])); !errors.Is(err, ErrMalformed) {
					require.True(t, strings.HasSuffix(record[1], string(value)))
				}
			}
		}
	})
}

func TestBzip2StopsAtTheLimit(t *testing.T) {
	const name = "randomised-bzip2.seq"
	file := samples(t, name)[name]
	values, inflate := file[bytes.LastIndex(file, []byte("BZh9")):], lo.Must(compress.NewInflater("BZip2Codec", nil))
	_, err := inflate(nil, values, 399_999)
	require.ErrorIs(t, inflateError(err), ErrTooLong)
	want := bytes.Repeat([]byte{0, 0, 0, 1}, 200_000)
	assert.True(t, bytes.Equal(want, lo.Must(inflate(nil, slices.Concat(values, values), len(want)))))
}

func BenchmarkRead(b *testing.B) {
	keys, values := lo.Must(encoderOf[string]()), lo.Must(encoderOf[int64]())
	var block []byte
	for i := range int64(200_000) {
		block = lo.Must(AppendRecord(block, keys, mem.AddressOf(new(fmt.Sprint("word", i))), values, mem.AddressOf(&i)))
	}
	data := write(b, block)
	key, value := lo.Must(decoderOf[string](textClass)), lo.Must(decoderOf[int64](longClass))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		r := lo.Must(NewReader(bytes.NewReader(data), math.MaxInt64, testLimit, nil))
		for record, err := r.Next(); err == nil; record, err = r.Next() {
			_, _ = key(record.Key)
			_, _ = value(record.Value)
		}
	}
}
