package thence_test

import (
	"math"
	"math/big"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

func decimalOf(text string) writable.Decimal { return lo.Must(writable.ParseDecimal(text)) }

const wide = "-12345678901234567890.123456789012345678"

type (
	Inner struct{ A, B int }
	// A scalars has a field of every kind that fits in a cell.
	scalars struct {
		Bool     bool
		Int      int8
		Uint     uint64
		Float    float32
		String   string
		Time     time.Time
		Date     time.Time `csv:",date"`
		Wrapped  stamp
		Enum     status
		Handle   handle
		Point    point
		Addr     netip.Addr
		IP       net.IP
		UUID     UUID
		Big      big.Int
		Cents    int64            `parquet:",decimal(10,2)"`
		Mills    *uint16          `decimal:"5,3"`
		Digits   string           `decimal:"38,18"`
		Exact    writable.Decimal `csv:",decimal(38,18)"`
		Untagged writable.Decimal
		Pointer  *string
		Maybe    chain.Maybe[status]
		Heat     reading
		Nested   Inner
		Optional *Inner
		Joined   chain.Maybe[Inner]
		Inner
	}
)

var scalarRows = []scalars{{
	true, math.MinInt8, math.MaxUint64, 0.1, "é x", day(1).Add(time.Microsecond), day(2), stamp{day(3)}, 2, "ada", point{1, -2},
	netip.MustParseAddr("::1"), net.ParseIP("192.0.2.1"), UUID{15: 1}, *new(big.Int).Lsh(big.NewInt(1), 70),
	1999, new(uint16(12000)), wide, decimalOf(wide), decimalOf("1.50"), new("p"), chain.Maybe[status]{Value: 1, OK: true},
	reading{21, true}, Inner{1, 2}, &Inner{3, 4}, chain.Maybe[Inner]{Value: Inner{5, 6}, OK: true}, Inner{7, 8},
}, {
	Time: day(1), Date: day(1), Wrapped: stamp{day(1)}, Addr: netip.MustParseAddr("::"), IP: net.ParseIP("::"), Big: *big.NewInt(-1), Digits: "0.000000000000000000",
}}

const (
	scalarHeader = "Bool,Int,Uint,Float,String,Time,Date,Wrapped,Enum,Handle,Point,Addr,IP,UUID,Big,Cents,Mills,Digits,Exact,Untagged," +
		"Pointer,Maybe,Heat.Degrees,Heat.Known,Nested.A,Nested.B,Optional.A,Optional.B,Joined.A,Joined.B,A,B\n"
	scalarCells = "true,-128,18446744073709551615,0.1,é x,2026-03-01T00:00:00.000001Z,2026-03-02,2026-03-03T00:00:00Z,open,@ada,1/-2," +
		"::1,192.0.2.1,00000000000000000000000000000001,1180591620717411303424,19.99,12.000," + wide + "," + wide + ",1.5,p,paid,21,true,1,2,3,4,5,6,7,8\n" +
		"false,0,0,0.0,,2026-03-01T00:00:00Z,2026-03-01,2026-03-01T00:00:00Z,new,@,0/0," +
		"::,::,00000000000000000000000000000000,-1,0.00,,0.000000000000000000,0.000000000000000000,0,,,,,0,0,,,,,0,0\n"
	scalarJSON = `{"Bool":true,"Int":-128,"Uint":18446744073709551615,"Float":0.1,"String":"é x","Time":"2026-03-01T00:00:00.000001Z","Date":"2026-03-02",` +
		`"Wrapped":"2026-03-03T00:00:00Z","Enum":"open","Handle":"@ada","Point":"1/-2","Addr":"::1","IP":"192.0.2.1","UUID":"00000000000000000000000000000001",` +
		`"Big":1180591620717411303424,"Cents":19.99,"Mills":12.000,"Digits":` + wide + `,"Exact":` + wide + `,"Untagged":1.5,"Pointer":"p","Maybe":"paid",` +
		`"Heat":{"Degrees":21,"Known":true},"Nested":{"A":1,"B":2},"Optional":{"A":3,"B":4},"Joined":{"A":5,"B":6},"A":7,"B":8}` + "\n"
)

// A nested has a field of every kind that only JSON and Parquet hold.
type nested struct {
	Bytes  []byte
	Fixed  [2]byte
	Prices []int64                `csv:",decimal(6,2)"`
	Days   map[status][]time.Time `parquet:",date"`
	Items  []*Inner
	Took   time.Duration `parquet:",nanos"`
	*Inner
}

var nestedRows = []nested{
	{[]byte{0, 255}, [2]byte{1, 2}, []int64{1200, -5}, map[status][]time.Time{2: {day(1)}, 0: {}}, []*Inner{nil, {1, 2}}, time.Second, &Inner{3, 4}},
	{},
}

type roundTrip[T any] struct {
	write func(string, ...io.Option) io.Output[struct{}, T]
	read  func(string, ...io.Option) chain.Chain[int64, T]
	// starts is how the file must start.
	starts string
}

func written[K, V any](t *testing.T, records chain.Chain[K, V], output func(string, ...io.Option) io.Output[K, V]) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	_, err := records.Then(output(path, io.SingleFile())).Execute(t.Context())
	require.NoError(t, err)
	return path
}

func assertRoundTrips[T any](t *testing.T, rows []T, formats map[string]roundTrip[T]) {
	for name, format := range formats {
		t.Run(name, func(t *testing.T) {
			path := written(t, chainOf(rows), format.write)
			assert.Equal(t, format.starts, lo.Substring(read(t, path), 0, uint(len([]rune(format.starts)))))
			assertOpens(t, rows, format.read(path))
		})
	}
}

func TestEveryKindOfFieldGoesThroughEveryFormat(t *testing.T) {
	tabs := strings.NewReplacer(",", "\t")
	assertRoundTrips(t, scalarRows, map[string]roundTrip[scalars]{
		"csv":     {io.CSVOutput[struct{}, scalars], io.CSVInput[scalars], scalarHeader + scalarCells},
		"tsv":     {io.TSVOutput[struct{}, scalars], io.TSVInput[scalars], tabs.Replace(scalarHeader + scalarCells)},
		"json":    {io.JSONLinesOutput[struct{}, scalars], io.JSONLinesInput[scalars], scalarJSON},
		"parquet": {parquet.Output[struct{}, scalars], parquet.Input[scalars], "PAR1"},
		"text": {io.TextOutput[struct{}, scalars], func(path string, _ ...io.Option) chain.Chain[int64, scalars] {
			return io.TSVInput[scalars](path, io.NoHeader())
		}, tabs.Replace(scalarCells)},
	})
	assertRoundTrips(t, nestedRows, map[string]roundTrip[nested]{
		"nested json": {io.JSONLinesOutput[struct{}, nested], io.JSONLinesInput[nested],
			`{"Bytes":"AP8=","Fixed":"AQI=","Prices":[12.00,-0.05],"Days":{"new":[],"open":["2026-03-01"]},"Items":[null,{"A":1,"B":2}],"Took":1000000000,"A":3,"B":4}`},
		"nested parquet": {parquet.Output[struct{}, nested], parquet.Input[nested], "PAR1"},
	})
	assert.Contains(t, read(t, written(t, chainOf(nestedRows), io.TextOutput)), "\t[12.00,-0.05]\t"+`{"new":[],"open":["2026-03-01"]}`)

	type texts struct{ Enum, Handle, Point, IP, UUID, Cents, Exact string }
	assertOpens(t, []texts{{"open", "@ada", "1/-2", "192.0.2.1", "00000000000000000000000000000001", "19.99", wide}},
		parquet.Input[texts](written(t, chainOf(scalarRows[:1]), parquet.Output)))

	assertInSequenceFile(t, status(2), "open")
	assertInSequenceFile(t, handle("ada"), "@ada")
	assertInSequenceFile(t, day(1), "2026-03-01T00:00:00Z")
	assertInSequenceFile(t, decimalOf(wide), wide)
}

func assertInSequenceFile[T any](t *testing.T, value T, text string) {
	path := written(t, chainOf([]T{value}), io.SequenceFileOutput)
	assertOpens(t, []T{value}, io.SequenceFileInput[struct{}, T](path))
	assertOpens(t, []string{text}, io.SequenceFileInput[struct{}, string](path))
}

func fileOf(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	write(t, path, text)
	return path
}

func TestADecimalTagOfItsOwnReadsWholeAmountsFromJSON(t *testing.T) {
	type own struct {
		Price int64 `decimal:"12,2"`
	}
	assertOpens(t, []own{{1200}, {1250}, {5}}, io.JSONLinesInput[own](fileOf(t, "in", `{"price":12}`+"\n"+`{"price":"12.5"}`+"\n"+`{"price":5e-2}`)))
	type split struct {
		Price int64 `csv:",decimal(12,2)" parquet:",decimal(12,3)"`
	}
	assert.Equal(t, "Price\n19.99\n", read(t, written(t, chainOf([]split{{1999}}), io.CSVOutput)))
	_, err := chainOf([]split{{1999}}).Then(io.JSONLinesOutput[struct{}, split]("-")).Execute(t.Context())
	assert.ErrorContains(t, err, "different scales")
}

func TestWideDecimalsAreKeysAndSumExactly(t *testing.T) {
	const nines = "99999999999999999999999999999999999999"
	type line struct{ Rate, Amount writable.Decimal }
	rows := slices.Concat([]string{"rate,amount", "-1," + nines, "-1," + nines, "-1.0,-" + nines, "-1,-1"}, slices.Repeat([]string{"1.50,0.1", "1.5,0.2", wide + ",1e-38"}, 500))
	for _, splitSize := range []int64{16, 1 << 20} {
		totals := io.CSVInput[line](fileOf(t, "in", strings.Join(rows, "\n"))).
			Map(func(_ int64, l line) (writable.Decimal, writable.Decimal) { return l.Rate, l.Amount }).Aggregate(task.Total)
		path := filepath.Join(t.TempDir(), "out")
		_, err := totals.Then(io.TextOutput[writable.Decimal, writable.Decimal](path, io.SingleFile())).Execute(t.Context(), chain.SplitSize(splitSize))
		require.NoError(t, err)
		assert.Equal(t, wide+"\t0.000000000000000000000000000000000005\n-1\t"+nines[1:]+"8\n1.5\t150\n", read(t, path))
	}
	_, err := chainOf([]writable.Decimal{decimalOf(nines), decimalOf("1")}).Reduce(task.Sum).Collect(t.Context())
	require.ErrorContains(t, err, "more than 38 digits")
	assertOpens(t, []float64{0.15}, chainOf([]writable.Decimal{decimalOf("0.1"), decimalOf("0.2")}).Aggregate(task.Mean))
}
