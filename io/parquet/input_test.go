package parquet_test

import (
	"bytes"
	"compress/gzip"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"time"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
)

// sample is what DuckDB wrote for the query in types.sql: a row of values, and one of nulls.
const sample = "../../testdata/parquet/types.parquet"

func read[T any](t testing.TB, path string, options ...chain.Option) ([]T, error) {
	t.Helper()
	pairs, err := parquet.Input[T](path).Collect(t.Context(), options...)
	return lo.Map(pairs, func(p chain.Pair[int64, T], _ int) T { return p.Value }), err
}

func mustRead[T any](t testing.TB, path string, options ...chain.Option) []T {
	t.Helper()
	rows, err := read[T](t, path, options...)
	require.NoError(t, err)
	return rows
}

func readError[T any](t *testing.T, path string) error {
	t.Helper()
	_, err := read[T](t, path)
	return err
}

func save(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

// saveByLibrary has parquet-go's own struct mapping write a file.
func saveByLibrary[T any](t *testing.T, rows []T, options ...parquetgo.WriterOption) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in.parquet")
	require.NoError(t, parquetgo.WriteFile(path, rows, options...))
	return path
}

func utc(text string) *time.Time { return new(lo.Must(time.Parse(time.RFC3339Nano, text)).UTC()) }

type item struct {
	SKU string
	Qty int
}

type point struct {
	X    int
	Tags []string
}

type everyType struct {
	ID                                int64
	Flag                              *bool
	Tiny                              *int8
	U32, Big                          *int64
	U64                               *uint64
	Single, Tenth                     *float64
	Three                             *uint8
	Word, UUID, Huge                  *string
	Data                              []byte
	SmallPrice                        *string `parquet:"small_price"`
	Price, Padded                     *float64
	Day, Millis, Micros, Nanos, Zoned *time.Time
	Clock                             *time.Duration
	Numbers                           []*int
	Nested                            [][]string
	Point                             *point
	Items                             []item
	Counts                            map[string]int
}

var sampleRows = []everyType{{
	ID: 1, Flag: new(true), Tiny: new(int8(-128)), U32: new(int64(math.MaxUint32)), Big: new(int64(1<<53 + 1)), U64: new(uint64(math.MaxUint64)),
	Single: new(1.5), Tenth: new(0.1), Three: new(uint8(3)), Word: new("héllo"), UUID: new("01234567-89ab-cdef-0123-456789abcdef"),
	Huge: new("-12345678901234567890123.4567"), Data: []byte{0, 255}, SmallPrice: new("-0.05"), Price: new(1234567890123.45), Padded: new(12.34),
	Day: utc("1969-12-31T00:00:00Z"), Millis: utc("1969-12-31T23:59:59.999Z"), Micros: utc("0001-01-01T00:00:00.000001Z"),
	Nanos: utc("2024-02-29T12:00:00.123456789Z"), Zoned: utc("2024-02-29T10:00:00Z"), Clock: new(3723*time.Second + 4*time.Microsecond),
	Numbers: []*int{new(1), nil, new(3)}, Nested: [][]string{{"a"}, {}, nil, {"b", "c"}}, Point: &point{1, []string{"p"}},
	Items: []item{{"a", 1}, {"b", 2}}, Counts: map[string]int{"k": 1, "j": 2},
}, {ID: 2, Items: []item{}, Counts: map[string]int{}}}

func TestEveryTypeIsReadExactly(t *testing.T) {
	assert.Equal(t, sampleRows, mustRead[everyType](t, sample))

	type entry struct {
		Key   string
		Value int
	}
	type identity struct{ ID uint8 }
	type other struct {
		identity
		Cents   *int16   `parquet:"small_price,decimal(4,2)"`
		Mills   *int64   `parquet:"price,decimal(18,3)"`
		Padded  *int64   `parquet:",decimal(18,2)"`
		Scaled  *int64   `parquet:"tiny,decimal(18,2)"`
		Huge    *big.Rat `parquet:"huge"`
		Single  *float32
		U32     *float64
		UUID    *[16]byte
		Epoch   *time.Time     `parquet:"u32,millis"`
		Wait    *time.Duration `parquet:"id,micros"`
		Counts  []entry
		Items   []struct{ Qty int }
		Skipped chan int `parquet:"-"`
	}
	huge, _ := new(big.Rat).SetString("-12345678901234567890123.4567")
	assert.Equal(t, other{
		identity{1}, new(int16(-5)), new(int64(1234567890123450)), new(int64(1234)), new(int64(-12800)), huge, new(float32(1.5)), new(4294967295.0),
		(*[16]byte)(bytes.Repeat([]byte("\x01\x23\x45\x67\x89\xab\xcd\xef"), 2)), utc("1970-02-19T17:02:47.295Z"), new(time.Microsecond),
		[]entry{{"k", 1}, {"j", 2}}, []struct{ Qty int }{{1}, {2}}, nil,
	}, mustRead[other](t, sample)[0])
}

func TestInt96AndOlderLists(t *testing.T) {
	type stored struct {
		When  deprecated.Int96
		Plain []int32
		Items []item
	}
	type row struct {
		When  time.Time
		Plain []int64
		Items []item
	}
	// Julian day 2451545 is 2000-01-01, and 1721426 is the first day of year 1.
	path := saveByLibrary(t, []stored{{deprecated.Int96{1_000_000_001, 0, 2451545}, []int32{1, -2}, []item{{"a", 1}}}, {When: deprecated.Int96{0, 0, 1721426}}})
	assert.Equal(t, []row{{*utc("2000-01-01T00:00:01.000000001Z"), []int64{1, -2}, []item{{"a", 1}}}, {time.Time{}, []int64{}, []item{}}}, mustRead[row](t, path))
}

func TestAnExactNameWinsAndAnAmbiguousOneIsRefused(t *testing.T) {
	path := saveByLibrary(t, []struct{ ID, Id int }{{1, 2}})
	assert.Equal(t, 2, mustRead[struct{ Id int }](t, path)[0].Id)
	assert.ErrorContains(t, readError[struct {
		N int `parquet:"id"`
	}](t, path), `could be column 1 ("ID") or column 2 ("Id")`)
}

type numbered struct {
	N     int32
	Name  string
	Data  []byte
	Items []item `parquet:",list"`
}

type numberedRow struct {
	N     int64
	Name  string
	Data  []byte
	Items []item
}

func numberedFile(t *testing.T, options ...parquetgo.WriterOption) (path string, want []chain.Pair[int64, numberedRow]) {
	t.Helper()
	stored := lo.Times(2000, func(i int) numbered {
		name := big.NewInt(int64(i) * 7919).String()
		row := numbered{int32(i - 1000), name, []byte(name), lo.Times(i%5, func(j int) item { return item{name, j} })}
		want = append(want, chain.Pair[int64, numberedRow]{Key: int64(i), Value: numberedRow{int64(row.N), name, row.Data, row.Items}})
		return row
	})
	return saveByLibrary(t, stored, append(options, parquetgo.MaxRowsPerRowGroup(300), parquetgo.PageBufferSize(512))...), want
}

// Collect keeps every row while the pages' buffers are reused, so aliasing would show here too.
func TestEverySplitSizeAndCodecGivesTheSameRows(t *testing.T) {
	for i, codec := range []parquetgo.WriterOption{
		parquetgo.Compression(&parquetgo.Uncompressed), parquetgo.Compression(&parquetgo.Snappy), parquetgo.Compression(&parquetgo.Gzip),
		parquetgo.Compression(&parquetgo.Zstd), parquetgo.Compression(&parquetgo.Lz4Raw), parquetgo.Compression(&parquetgo.Brotli),
	} {
		path, want := numberedFile(t, codec, parquetgo.DataPageVersion(1+i%2))
		for _, size := range []int64{1, 25_000, 1 << 30} {
			got, err := parquet.Input[numberedRow](path).Collect(t.Context(), chain.SplitSize(size))
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	}
}

func TestAppendingToAValueLeavesItsNeighbourAlone(t *testing.T) {
	path, _ := numberedFile(t)
	for _, row := range mustRead[numberedRow](t, path) {
		require.Len(t, row.Data, cap(row.Data))
		require.Len(t, row.Items, cap(row.Items))
	}
}

func TestOnlyTheStructsColumnsAreRead(t *testing.T) {
	path, _ := numberedFile(t)
	data := lo.Must(os.ReadFile(path))
	for _, group := range lo.Must(parquetgo.OpenFile(bytes.NewReader(data), int64(len(data)))).Metadata().RowGroups {
		names := group.Columns[1].MetaData
		clear(data[names.DataPageOffset:][:names.TotalCompressedSize])
	}
	path = save(t, "wiped.parquet", data)
	assert.Len(t, mustRead[struct{ N int }](t, path), 2000)
	assert.ErrorContains(t, readError[struct{ Name string }](t, path), `wiped.parquet: row group 0: the file is damaged: the column "Name"`)
}

func TestATrapTakesBadRowsAndTheColumnsStayInStep(t *testing.T) {
	path, all := numberedFile(t)
	type row struct {
		N     uint8
		Items []item
	}
	good, _ := parquet.Input[row](path).Trap(2000)
	got, err := good.Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, lo.Map(all[1000:1256], func(p chain.Pair[int64, numberedRow], i int) chain.Pair[int64, row] {
		return chain.Pair[int64, row]{Key: p.Key, Value: row{uint8(i), p.Value.Items}}
	}), got)
}

func TestFilesThatAreNotPlainParquet(t *testing.T) {
	data := lo.Must(os.ReadFile(sample))
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	lo.Must(zipper.Write(data))
	require.NoError(t, zipper.Close())
	assert.Equal(t, sampleRows, mustRead[everyType](t, save(t, "a.parquet.gz", zipped.Bytes())))

	require.ErrorContains(t, readError[everyType](t, save(t, "short", data[:len(data)-1])), "short: the file is cut short")
	require.ErrorContains(t, readError[everyType](t, save(t, "a.csv", []byte("id\n1\n"))), "a.csv: not a Parquet file")
	require.ErrorContains(t, readError[everyType](t, save(t, "secret", []byte("PARE....PARE"))), "encrypted")
}

func TestARowPastTheLimitIsRefused(t *testing.T) {
	type row struct{ Numbers []int64 }
	path := saveByLibrary(t, []row{{make([]int64, 1000)}})
	_, err := parquet.Input[row](path, io.MaxRecord(8000)).Collect(t.Context())
	require.NoError(t, err)
	_, err = parquet.Input[row](path, io.MaxRecord(7999)).Collect(t.Context())
	require.ErrorContains(t, err, "io.MaxRecord")
	assert.NotContains(t, err.Error(), "damaged")
}

func TestAUsersPanicIsNotTakenForDamage(t *testing.T) {
	_, err := parquet.Input[struct{ ID int }](sample).Filter(func(int64, struct{ ID int }) bool { panic("mine") }).Collect(t.Context())
	require.ErrorContains(t, err, "mine")
	assert.NotContains(t, err.Error(), "damaged")
}

// A filter that comes first runs in the input's own loop.
func TestAFilterFailsAlikeWhereverItIs(t *testing.T) {
	type row struct{ N int }
	path, _ := numberedFile(t)
	direct := parquet.Input[row](path)
	for _, rows := range []chain.Chain[int64, row]{direct, direct.MapValues(func(r row) row { return r })} {
		_, err := rows.Filter(func(_ int64, r row) bool { return 1/(r.N-234) > 0 }).Collect(t.Context())
		for _, part := range []string{"Filter", "in.parquet:1235", "1234\\t234", "divide by zero"} {
			require.ErrorContains(t, err, part)
		}
		even := rows.Filter(func(n int64, _ row) bool { return n%2 == 0 })
		_, err = even.MapValues(func(r row) int { return 1 / r.N }).Collect(t.Context())
		require.ErrorContains(t, err, "MapValues")
		require.ErrorContains(t, err, "in.parquet:1001")

		both, err := even.Union(rows).Collect(t.Context())
		require.NoError(t, err)
		assert.Len(t, both, 3000)
	}
}
