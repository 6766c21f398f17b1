package parquet_test

import (
	"fmt"
	"math"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
	"github.com/thence/thence/writable"
)

func write[T any](t *testing.T, rows []T, options ...chain.Option) (path string, err error) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "out.parquet")
	pairs := lo.Map(rows, func(row T, i int) chain.Pair[int, T] { return chain.Pair[int, T]{Key: i, Value: row} })
	_, err = chain.Of(pairs...).Then(parquet.Output[int, T](path, io.SingleFile())).Execute(t.Context(), options...)
	return path, err
}

type UUID [16]byte

type written struct {
	usual
	Nanos *time.Time `parquet:",nanos"`
}

// usual has every kind of column that all readers take.
type usual struct {
	Flag   bool
	Tiny   int8
	U16    uint16
	U32    uint32
	U64    uint64
	Count  int `parquet:"the count"`
	Single float32
	Double *float64
	Word   *string
	Data   []byte
	ID     UUID
	Code   [2]byte
	Host   netip.Addr
	Small  int32     `parquet:",decimal(4,2)"`
	Cents  int64     `parquet:",decimal(18,2)"`
	Day    time.Time `parquet:",date"`
	Millis time.Time `parquet:",millis"`
	Micros time.Time
	Wait   time.Duration `parquet:",millis"`
	Nested [][]*int
	Point  *point
	Items  []item
	Counts map[string][]int
}

var writtenRows = []written{{usual{
	true, -128, math.MaxUint16, math.MaxUint32, math.MaxUint64, math.MinInt32, 1.5, new(0.1), new(""), []byte{0, 255}, UUID{0: 0xf0, 15: 1}, [2]byte{'o', 'k'},
	netip.MustParseAddr("192.0.2.1"), -5, 999999999999999999, *utc("1969-12-31T00:00:00Z"), *utc("1969-12-31T23:59:59.999Z"), *utc("9999-12-31T23:59:59.999999Z"),
	2 * time.Second, [][]*int{{new(1), nil}, {}, nil}, &point{1, []string{"é"}}, []item{{"a", 1}, {"b", 2}},
	map[string][]int{"z": {1}, "a": nil, "m": {}},
}, utc("2024-02-29T12:00:00.123456789Z")}, {}, {Data: []byte{}, Nested: [][]*int{}, Point: &point{}, Items: []item{}, Counts: map[string][]int{}}}

func TestWrittenRowsComeBackAsTheyWent(t *testing.T) {
	assert.Equal(t, writtenRows, mustRead[written](t, lo.Must(write(t, writtenRows))))
	assert.Empty(t, mustRead[written](t, lo.Must(write[written](t, nil))))
}

func TestADateIsTheOneOnItsOwnCalendar(t *testing.T) {
	type row struct {
		Day time.Time `parquet:",date"`
	}
	path := lo.Must(write(t, []row{{time.Date(2024, 3, 1, 0, 0, 0, 0, time.FixedZone("", 9*3600))}}))
	assert.Equal(t, []row{{*utc("2024-03-01T00:00:00Z")}}, mustRead[row](t, path))
}

// manyRows has names that outgrow a dictionary, and lists that cross pages.
func manyRows(n int) []numberedRow {
	return lo.Times(n, func(i int) numberedRow {
		name := fmt.Sprint(i * 7919)
		return numberedRow{int64(i), name, []byte(name), lo.Times(lo.Ternary(i == 500, 20_000, i%5), func(j int) item { return item{"sku", j} })}
	})
}

func TestManyRowGroupsAreTheSameForAnySplitSize(t *testing.T) {
	rows := manyRows(40_000)
	source := lo.Must(write(t, rows, chain.Memory(2<<20), chain.Workers(2)))
	require.True(t, assert.ObjectsAreEqual(rows, mustRead[numberedRow](t, source, chain.SplitSize(1))))

	folder := filepath.Join(t.TempDir(), "copy")
	_, err := parquet.Input[numberedRow](source).Then(parquet.Output[int64, numberedRow](folder)).
		Execute(t.Context(), chain.Memory(2<<20), chain.Workers(2), chain.SplitSize(1))
	require.NoError(t, err)
	assert.True(t, assert.ObjectsAreEqual(lo.Must(os.ReadFile(source)), lo.Must(os.ReadFile(filepath.Join(folder, "part-m-00000.parquet")))))
}

func duckDB(t *testing.T, query string) string {
	t.Helper()
	binary := os.Getenv("THENCE_DUCKDB")
	if binary == "" {
		t.Skip("THENCE_DUCKDB is not set")
	}
	out, err := exec.CommandContext(t.Context(), binary, "-init", os.DevNull, "-batch", "-bail", "-noheader", "-list", "-nullvalue", "NULL", "-c", query).Output()
	if exit, ok := lo.ErrorsAs[*exec.ExitError](err); ok {
		t.Log(string(exit.Stderr))
	}
	require.NoError(t, err)
	return strings.TrimSpace(string(out))
}

func TestDuckDBReadsWhatWeWrite(t *testing.T) {
	from := fmt.Sprintf(" FROM '%s'", lo.Must(write(t, writtenRows)))
	assert.Equal(t, `Flag BOOLEAN, Tiny TINYINT, U16 USMALLINT, U32 UINTEGER, U64 UBIGINT, the count BIGINT, Single FLOAT, Double DOUBLE, `+
		`Word VARCHAR, Data BLOB, ID BLOB, Code BLOB, Host VARCHAR, Small DECIMAL(4,2), Cents DECIMAL(18,2), Day DATE, `+
		`Millis TIMESTAMP WITH TIME ZONE, Micros TIMESTAMP WITH TIME ZONE, Wait BIGINT, Nested BIGINT[][], `+
		`Point STRUCT(X BIGINT, Tags VARCHAR[]), Items STRUCT(SKU VARCHAR, Qty BIGINT)[], Counts MAP(VARCHAR, BIGINT[]), Nanos TIMESTAMP WITH TIME ZONE`,
		duckDB(t, "SELECT string_agg(column_name || ' ' || replace(column_type, 'TIMESTAMPTZ_NS', 'TIMESTAMP WITH TIME ZONE'), ', ') FROM (DESCRIBE"+from+")"))
	assert.Equal(t, `true|-128|65535|4294967295|18446744073709551615|-2147483648|1.5|0.1||\x00\xFF|\xF0`+strings.Repeat(`\x00`, 14)+`\x01|ok|192.0.2.1|`+
		`-0.05|9999999999999999.99|1969-12-31|-1|253402300799999999|2000|[[1, NULL], [], NULL]|{'X': 1, 'Tags': [é]}|`+
		`[{'SKU': a, 'Qty': 1}, {'SKU': b, 'Qty': 2}]|{a=NULL, m=[], z=[1]}|1709208000123456`,
		duckDB(t, "SELECT COLUMNS(*)::VARCHAR FROM (SELECT * REPLACE (epoch_ms(Millis) AS Millis, epoch_us(Micros) AS Micros, epoch_ns(Nanos) // 1000 AS Nanos)"+from+" LIMIT 1)"))
	assert.Equal(t, "NULL|NULL|NULL|NULL|NULL|NULL\nNULL||[]|{'X': 0, 'Tags': NULL}|[]|{}", duckDB(t, "SELECT Word, Data, Nested, Point, Items, Counts"+from+" OFFSET 1"))
	assert.Equal(t, "0", duckDB(t, fmt.Sprintf("SELECT count(*) FROM '%s'", lo.Must(write[written](t, nil)))))
}

// DuckDB skips row groups by their statistics, so wrong ones would lose rows.
func TestDuckDBFiltersWhatWeWrite(t *testing.T) {
	path := lo.Must(write(t, writtenRows))
	for _, condition := range []string{"U32 = 4294967295", "U64 > 9223372036854775807", "Small < 0", "Tiny < 0", `ID > '\xE0'::BLOB`, "Word = ''"} {
		assert.Equal(t, "1", duckDB(t, fmt.Sprintf("SELECT count(*) FROM '%s' WHERE %s", path, condition)), condition)
	}
	path = lo.Must(write(t, []struct{ F float64 }{{math.NaN()}, {1}, {math.NaN()}, {2}}))
	assert.Equal(t, "1", duckDB(t, fmt.Sprintf("SELECT count(*) FROM '%s' WHERE F = 2", path)))

	path = lo.Must(write(t, manyRows(40_000), chain.Memory(2<<20), chain.Workers(2)))
	assert.Equal(t, "40000", duckDB(t, fmt.Sprintf(`SELECT count(*) FROM read_parquet('%s', file_row_number = true)
		WHERE N = file_row_number AND Name = (N * 7919)::VARCHAR AND Data = Name::BLOB
		AND Items = [{'SKU': 'sku', 'Qty': j} FOR j IN range(IF(N = 500, 20000, N %% 5))]`, path)))
	assert.Equal(t, "true|39999", duckDB(t, fmt.Sprintf("SELECT (SELECT num_row_groups > 2 FROM parquet_file_metadata('%[1]s')), N FROM '%[1]s' WHERE Name = '316752081'", path)))
}

func TestCompressionNamesTheCodecOfThePages(t *testing.T) {
	rows, dir := manyRows(300), t.TempDir()
	rows[7].Name = strings.Repeat("é", 100)
	source := parquet.Input[numberedRow](lo.Must(write(t, rows)))
	writeWith := func(codec string) error {
		_, err := source.Then(parquet.Output[int64, numberedRow](filepath.Join(dir, codec), io.Compression(codec))).Execute(t.Context())
		return err
	}
	require.ErrorContains(t, writeWith("lz4"), `io.Compression("lz4"): the codecs of Parquet are`)
	for codec, stored := range map[string]string{"snappy": "SNAPPY", "zstd": "ZSTD", "gzip": "GZIP", "none": "UNCOMPRESSED"} {
		t.Run(codec, func(t *testing.T) {
			require.NoError(t, writeWith(codec))
			path := filepath.Join(dir, codec, "part-m-00000.parquet")
			require.Equal(t, rows, mustRead[numberedRow](t, path))
			assert.Equal(t, stored+"|7", duckDB(t, fmt.Sprintf("SELECT (SELECT min(compression) FROM parquet_metadata('%[1]s')), N FROM '%[1]s' WHERE Name = '%[2]s'", path, rows[7].Name)))
		})
	}
}

func TestWeReadWhatDuckDBWrites(t *testing.T) {
	types := string(lo.Must(os.ReadFile(strings.TrimSuffix(sample, "parquet") + "sql")))
	const many = `SELECT i::INTEGER AS n, (i * 7919)::VARCHAR AS name, name::BLOB AS data,
		[{'sku': 'sku', 'qty': j} FOR j IN range(IF(i = 500, 20000, i % 5))] AS items FROM range(10000) AS numbers(i)`
	for i, codec := range []string{"uncompressed", "snappy", "gzip", "zstd", "lz4_raw", "brotli"} {
		folder := t.TempDir()
		options := fmt.Sprintf("(FORMAT parquet, COMPRESSION %s, PARQUET_VERSION V%d, ROW_GROUP_SIZE 2048)", codec, 1+i%2)
		duckDB(t, fmt.Sprintf("COPY (%s) TO '%s/types' %s; COPY (%s) TO '%[2]s/many' %[3]s; COPY (%[4]s LIMIT 0) TO '%[2]s/none' %[3]s", types, folder, options, many))
		assert.Equal(t, sampleRows, mustRead[everyType](t, folder+"/types"), options)
		assert.True(t, assert.ObjectsAreEqual(manyRows(10_000), mustRead[numberedRow](t, folder+"/many", chain.SplitSize(1))), options)
		assert.Empty(t, mustRead[numberedRow](t, folder+"/none"))
	}
}

func TestWeReadDuckDBsDeltasAtTheExtremes(t *testing.T) {
	type row struct{ N, Signed, Unsigned, Wide int64 }
	path := filepath.Join(t.TempDir(), "deltas")
	duckDB(t, fmt.Sprintf(`COPY (SELECT i AS n, IF(i %% 2 = 0, 2147483647 - i, i - 2147483648)::INTEGER AS signed,
		IF(i %% 2 = 0, 4294967295 - i, i)::UINTEGER AS unsigned, signed::BIGINT * 4294967296 AS wide FROM range(5000) AS numbers(i)) TO '%s' (FORMAT parquet, PARQUET_VERSION V2)`, path))
	assert.Equal(t, lo.Times(5000, func(i int) row {
		n := int64(i)
		signed := lo.Ternary(n%2 == 0, math.MaxInt32-n, math.MinInt32+n)
		return row{n, signed, lo.Ternary(n%2 == 0, math.MaxUint32-n, n), signed << 32}
	}), mustRead[row](t, path))
}

// A status is stored as its text, and a reading is null when it is absent.
type (
	status  int
	reading struct{ Level int }
)

func (s status) MarshalText() ([]byte, error) { return []byte([]string{"open", "shut"}[s]), nil }

func (s *status) UnmarshalText(text []byte) error {
	*s = map[string]status{"open": 0, "shut": 1}[string(text)]
	return nil
}

func (r reading) Absent() bool { return r.Level == 0 }

type Place struct{ Town string }

func TestDuckDBAgreesOnWideDecimalsAndTextForms(t *testing.T) {
	type row struct {
		Count  int64  `parquet:",decimal(38,2)"`
		Digits string `parquet:",decimal(38,4)"`
		Exact  writable.Decimal
		Status status
		Gauge  reading
		*Place
	}
	const least, exact = "-9999999999999999999999999999999999.9999", "12345678901234567890.123456789012345678"
	rows := []row{{math.MinInt64, least, lo.Must(writable.ParseDecimal(exact)), 1, reading{3}, &Place{"Ely"}}, {Count: 1, Digits: "0.0001"}}
	from := fmt.Sprintf(" FROM '%s'", lo.Must(write(t, rows)))
	assert.Equal(t, "DECIMAL(38,2), DECIMAL(38,4), DECIMAL(38,18), VARCHAR, STRUCT(\"Level\" BIGINT), STRUCT(Town VARCHAR)",
		duckDB(t, "SELECT string_agg(column_type, ', ') FROM (DESCRIBE"+from+")"))
	assert.Equal(t, "-92233720368547758.08|"+least+"|"+exact+"|shut|{'Level': 3}|{'Town': Ely}\n0.01|0.0001|0.000000000000000000|open|NULL|NULL",
		duckDB(t, "SELECT COLUMNS(*)::VARCHAR"+from))
	for _, condition := range []string{"Digits < 0", "Digits > 0", "Count < 0", "Exact > 1"} {
		assert.Equal(t, "1", duckDB(t, "SELECT count(*)"+from+" WHERE "+condition), condition)
	}

	path := filepath.Join(t.TempDir(), "copy")
	duckDB(t, fmt.Sprintf("COPY (%s) TO '%s' (FORMAT parquet)", from, path))
	assert.Equal(t, rows, mustRead[row](t, path))
	duckDB(t, fmt.Sprintf("COPY (SELECT 1 AS status) TO '%s' (FORMAT parquet)", path))
	assert.Equal(t, []struct{ Status status }{{1}}, mustRead[struct{ Status status }](t, path))
}

func TestAMaybeIsANullableColumnAndNamesMatchAsInCSV(t *testing.T) {
	type point struct{ X int }
	type joined struct {
		ID    int `parquet:"order_id"`
		Where chain.Maybe[point]
		Cents chain.Maybe[int64] `csv:",decimal(12,2)"`
	}
	type pointers struct {
		OrderID int
		Where   *point
		Cents   *string
	}
	rows := []joined{{1, chain.Maybe[point]{Value: point{2}, OK: true}, chain.Maybe[int64]{Value: 3702, OK: true}}, {ID: 3}}
	path, err := write(t, rows)
	require.NoError(t, err)
	assert.Equal(t, []pointers{{1, &point{2}, new("37.02")}, {OrderID: 3}}, mustRead[pointers](t, path))
	assert.Equal(t, rows, mustRead[joined](t, path))
}
