package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/format/part"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

type mixedRow struct {
	Signed   int64
	Unsigned uint64
	Small    int32
	Count    *uint32
	Double   float64
	Single   float32
	Flag     *bool
	Code     [3]byte
	Word     *string
	Box      *mixedBox
	Last     string
}

type mixedBox struct {
	Words []string
	N     int64
}

// mixedRows draws the values of each column from so many.
func mixedRows(n int, distinct uint64) []mixedRow {
	r := rand.New(rand.NewPCG(1, distinct))
	next := func() uint64 { return r.Uint64N(distinct) * 0x9e3779b97f4a7c15 }
	word := func() string { return fmt.Sprintf("%x", next()>>(r.IntN(2)*40)) }
	return lo.Times(n, func(int) mixedRow {
		row := mixedRow{
			Signed: int64(next()), Unsigned: next(), Small: int32(next()), Double: float64(int64(next())) / 3, Single: float32(int64(next())),
			Code: [3]byte{byte(next()), 1, 2}, Last: word(),
		}
		if r.IntN(4) > 0 {
			row.Count, row.Flag, row.Word = new(uint32(next())), new(r.IntN(2) == 0), new(word())
			row.Box = &mixedBox{lo.Times(r.IntN(3), func(int) string { return word() }), int64(next())}
		}
		return row
	})
}

func writeMixed(rows []mixedRow, workers, rowsABlock int) []byte {
	return writeMixedWith("snappy", rows, workers, rowsABlock)
}

func writeMixedWith(codec string, rows []mixedRow, workers, rowsABlock int) []byte {
	l, file := lo.Must(NewLayout(schema.Of(reflect.TypeFor[mixedRow](), schema.Parquet))), new(bytes.Buffer)
	p := newFileWriter(file, l, part.Job{Memory: 6 << 20, Workers: workers}, codec)
	for _, some := range lo.Chunk(rows, rowsABlock) {
		var block []byte
		for i := range some {
			block = lo.Must(l.AppendRow(block, mem.AddressOf(&some[i])))
		}
		lo.Must(p.Write(block))
	}
	lo.Must0(p.Close())
	return file.Bytes()
}

func TestRowsComeBackAndTheLibraryAgreesWithOurStatistics(t *testing.T) {
	for _, distinct := range []uint64{1, 40, 1 << 40} {
		rows := mixedRows(9000, distinct)
		data := writeMixed(rows, 4, 5000)
		require.True(t, bytes.Equal(data, writeMixed(rows, 1, 7)))
		require.True(t, reflect.DeepEqual(rows, lo.Must(readAll[mixedRow](data))))

		file := lo.Must(parquet.OpenFile(bytes.NewReader(data), int64(len(data))))
		require.Greater(t, len(file.RowGroups()), 1)
		for i, chunk := range file.RowGroups()[1].ColumnChunks() {
			described, order := file.Metadata().RowGroups[1].Columns[i].MetaData, chunk.Type()
			if kind := order.Kind(); kind != parquet.FixedLenByteArray {
				assert.Equal(t, distinct < 100 && kind != parquet.Boolean, lo.Contains(described.Encoding, format.RLEDictionary), described.PathInSchema)
			}
			values, reader := make([]parquet.Value, described.NumValues), parquet.NewColumnChunkValueReader(chunk)
			for filled := 0; filled < len(values); {
				n, _ := reader.ReadValues(values[filled:])
				require.Positive(t, n)
				for j := range n {
					values[filled+j] = values[filled+j].Clone()
				}
				filled += n
			}
			require.NoError(t, reader.Close())
			present := lo.Reject(values, func(v parquet.Value, _ int) bool { return v.IsNull() })
			assert.EqualValues(t, len(values)-len(present), described.Statistics.NullCount)
			least := lo.MinBy(present, func(a, b parquet.Value) bool { return order.Compare(a, b) < 0 })
			greatest := lo.MaxBy(present, func(a, b parquet.Value) bool { return order.Compare(a, b) > 0 })
			assert.Zero(t, order.Compare(least, order.Kind().Value(described.Statistics.MinValue)), described.PathInSchema)
			assert.Zero(t, order.Compare(greatest, order.Kind().Value(described.Statistics.MaxValue)), described.PathInSchema)
		}
	}
}

func TestFloatBoundsTakeInBothZerosAndNoNaN(t *testing.T) {
	statistics := func(floats ...float64) []format.Statistics {
		data := writeMixed(lo.Map(floats, func(f float64, _ int) mixedRow { return mixedRow{Double: f, Single: float32(f)} }), 1, 1)
		chunks := lo.Must(parquet.OpenFile(bytes.NewReader(data), int64(len(data)))).Metadata().RowGroups[0].Columns
		return []format.Statistics{chunks[4].MetaData.Statistics, chunks[5].MetaData.Statistics}
	}
	between := func(low, high float64) []format.Statistics {
		return []format.Statistics{
			{MinValue: parquet.DoubleValue(low).Bytes(), MaxValue: parquet.DoubleValue(high).Bytes()},
			{MinValue: parquet.FloatValue(float32(low)).Bytes(), MaxValue: parquet.FloatValue(float32(high)).Bytes()},
		}
	}
	negativeZero := math.Copysign(0, -1)
	assert.Equal(t, between(negativeZero, math.Inf(1)), statistics(0, math.Inf(1)))
	assert.Equal(t, between(math.Inf(-1), 0), statistics(negativeZero, math.Inf(-1), -1))
	assert.Equal(t, make([]format.Statistics, 2), statistics(1, math.NaN()))
	assert.Equal(t, make([]format.Statistics, 2), statistics(1, math.Copysign(math.NaN(), -1)))
}

func TestEveryCodecAndRowsLargerThanAGroupComeBack(t *testing.T) {
	rows := mixedRows(3000, 1<<40)
	for _, i := range []int{0, 1500, 1501, 2999} {
		rows[i].Last = strings.Repeat(rows[i].Last, 50_000)
	}
	for name, id := range map[string]format.CompressionCodec{"snappy": format.Snappy, "zstd": format.Zstd, "gzip": format.Gzip, "none": format.Uncompressed} {
		data := writeMixedWith(name, rows, 3, 700)
		require.True(t, bytes.Equal(data, writeMixedWith(name, rows, 1, 1)), name)
		require.True(t, reflect.DeepEqual(rows, lo.Must(readAll[mixedRow](data))), name)
		assert.Equal(t, id, lo.Must(parquet.OpenFile(bytes.NewReader(data), int64(len(data)))).Metadata().RowGroups[0].Columns[0].MetaData.Codec)
	}
}

func TestTheBoundsOfStringsAreShortAndHoldEveryValue(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for trial := range 4000 {
		l := leaf{kind: parquet.ByteArray, text: trial%2 == 0}
		letters := lo.Ternary(l.text, []string{"\x00", "a", "\x7f", "é", "\ud7ff", "\uffff", "\U0010ffff"}, []string{"\x00", "a", "\xff"})
		word := func(n int) string {
			return strings.Join(lo.Times(n, func(int) string { return letters[max(r.IntN(len(letters)), r.IntN(len(letters)))] }), "")
		}
		shared := word(r.IntN(3) * r.IntN(40))
		values := lo.Times(1+r.IntN(5), func(int) string { return shared + word(r.IntN(10)) })
		var plain []byte
		for _, value := range values {
			plain = append(binary.LittleEndian.AppendUint32(plain, uint32(len(value))), value...)
		}
		var s format.Statistics
		l.setBounds(&s, slices.Clip(plain))
		least, greatest := slices.Min(values), slices.Max(values)
		require.True(t, string(s.MinValue) <= least && greatest <= string(s.MaxValue), "%q", values)
		require.Equal(t, []bool{string(s.MinValue) == least, string(s.MaxValue) == greatest}, []bool{s.IsMinValueExact.V, s.IsMaxValueExact.V})
		require.Equal(t, len(greatest) <= longestBound, s.IsMaxValueExact.V)
		require.LessOrEqual(t, max(len(s.MinValue), len(s.MaxValue)), longestBound+1)
		require.True(t, !l.text || utf8.Valid(s.MinValue) && utf8.Valid(s.MaxValue))
	}
	_, ok := boundAbove(bytes.Repeat([]byte{0xff}, 100), false)
	assert.False(t, ok)
}
