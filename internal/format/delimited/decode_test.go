package delimited

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/width"
	"pgregory.net/rapid"

	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

func bind[T any](reading bool) (*Binding, error) {
	return Bind(schema.Of(reflect.TypeFor[T](), schema.CSV), reading)
}

func asStored(name string) (string, error) { return name, nil }

// read decodes a whole file, and stops at its first fault.
func read[T any](search Search, text string) (records []T, _ error) {
	binding, err := bind[T](true)
	if err != nil {
		return nil, err
	}
	search.Decode = asStored
	table, err := binding.Find(search, text, true)
	if err != nil {
		return nil, err
	}
	var value T
	decoder, err := binding.Decoder(table, search.Notation, mem.AddressOf(&value))
	for at, found := table.Start, false; err == nil && at < len(text); {
		at, found, err = decoder.Decode(text, at)
		if found {
			records = append(records, value)
		}
	}
	return records, err
}

// cellAs reads one cell. The filler after it lets the quickest path run.
func cellAs[T any](n schema.Notation, cell string) (value T, _ error) {
	records, err := read[struct {
		Cell   T
		Filler string
	}](Search{Dialect: tabs, NoHeader: true, Notation: n}, cell+"\t"+strings.Repeat("filler", 7))
	if err != nil {
		return value, err
	}
	return records[0].Cell, nil
}

func wantCells[T any](t *testing.T, n schema.Notation, want map[string]T) {
	t.Helper()
	for cell, value := range want {
		got, err := cellAs[T](n, cell)
		require.NoError(t, err, cell)
		assert.Equal(t, value, got, cell)
	}
}

func wantRefusals[T any](t *testing.T, n schema.Notation, want map[string]string) {
	t.Helper()
	for cell, message := range want {
		_, err := cellAs[T](n, cell)
		require.ErrorContains(t, err, message, cell)
		require.ErrorContains(t, err, fmt.Sprintf("column 1 (Cell): %q", cell))
	}
}

func TestIntegers(t *testing.T) {
	wantCells(t, schema.Notation{}, map[string]int64{
		"0": 0, "007": 7, "１２": 12, " 12 ": 12, "\u00a012": 12, "+5": 5, "-5": -5, "\u22125": -5, "12.0": 12, "12.": 12, "1.25E+02": 125, "1e3": 1000,
		"12345678": 12345678, "1234567890123456": 1234567890123456, "12345678901234567": 12345678901234567, "1.700000001e9": 1700000001,
		"9223372036854775807": math.MaxInt64, "-9223372036854775808": math.MinInt64, "9007199254740993.0": 9007199254740993,
	})
	wantCells(t, schema.Notation{}, map[string]int8{"127": 127, "-128": -128})
	wantCells(t, schema.Notation{}, map[string]uint64{"18446744073709551615": math.MaxUint64, "-0": 0})
	wantCells(t, schema.Notation{Thousands: ","}, map[string]int{"1,234": 1234, "-1,234,567": -1234567, "12,34,567": 1234567, "1.000": 1})
	wantCells(t, schema.Notation{Thousands: ".", DecimalComma: true}, map[string]int{"1.000": 1000, "1.234,00": 1234})
	wantRefusals[int64](t, schema.Notation{}, map[string]string{
		"": "make it a *int64", " ": "missing value", "n/a": "not a number", "12.5": "not a whole number", "0x10": "not a number", "1_000": "not a number",
		"12 kg": "units", `"12"`: "io.CSVInput", "9223372036854775808": "out of range", "1e30": "out of range", "1e99999": "out of range", "-": "not a number",
		"1,234": `for 1234 give io.Thousands(",")`, "1.000": `io.DecimalComma() and io.Thousands(".")`, "1.23457E+15": "lost its last digits",
	})
	wantRefusals[int8](t, schema.Notation{}, map[string]string{"128": "out of range for int8", "-129": "out of range"})
	wantRefusals[uint16](t, schema.Notation{}, map[string]string{"65536": "out of range", "-1": "out of range"})
	wantRefusals[int](t, schema.Notation{Thousands: ","}, map[string]string{"1,5": "io.DecimalComma()", "1,2,3": "not a number"})
	wantRefusals[*int](t, schema.Notation{}, map[string]string{"NA": `io.Missing("NA")`})
}

func TestFloats(t *testing.T) {
	wantCells(t, schema.Notation{}, map[string]float64{"1.5": 1.5, " -.5 ": -0.5, "1.234": 1.234, "1E-7": 1e-7, "\u22122.5": -2.5, "-Infinity": math.Inf(-1)})
	wantCells(t, schema.Notation{DecimalComma: true}, map[string]float64{"12,5": 12.5, "1,234": 1.234, "7": 7, "Infinity": math.Inf(1)})
	wantCells(t, schema.Notation{DecimalComma: true, Thousands: " "}, map[string]float32{"1\u00a0234,5": 1234.5, "1\u202f234": 1234, "1 234": 1234})
	wantCells(t, schema.Notation{Thousands: "'"}, map[string]float64{"1'234.5": 1234.5, "1’234": 1234})
	wantRefusals[float64](t, schema.Notation{}, map[string]string{
		"12,5": "for 12.5 give io.DecimalComma()", "1,234": `for 1.234 give io.DecimalComma(); for 1234 give io.Thousands(",")`,
		"1.234,5": `io.DecimalComma() and io.Thousands(".")`, "1,234.5": `for 1234.5 give io.Thousands(",")`, "1 234": `for 1234 give io.Thousands(" ")`,
		"": "missing value", ".": "not a number", "2024_01": "not a number", "0x1p4": "not a number", "1e999": "out of range", "(5)": "not a number",
	})
	wantRefusals[float64](t, schema.Notation{DecimalComma: true}, map[string]string{"1.234": `io.Thousands(".")`, "1.5": "neither"})
	wantRefusals[float32](t, schema.Notation{}, map[string]string{"1e39": "out of range for float32"})
}

func FuzzNumbers(f *testing.F) {
	for _, seed := range []string{"0", "-12", "123456789012", "0.1", "1.5e3", "99999999999999.9", "-0.0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		if strings.ContainsAny(cell, "\t\r\n") {
			return
		}
		plain := strings.ReplaceAll(width.Fold.String(strings.TrimSpace(cell)), "\u2212", "-")
		whole, err := cellAs[int64](schema.Notation{}, cell)
		if _, plainErr := strconv.ParseInt(cell, 10, 64); plainErr == nil {
			require.NoError(t, err)
		}
		if err == nil && whole != 0 {
			exact, _ := new(big.Rat).SetString(plain)
			require.Equal(t, strconv.FormatInt(whole, 10), exact.RatString())
		}
		if got, err := cellAs[float64](schema.Notation{}, cell); err == nil {
			want, err := strconv.ParseFloat(plain, 64)
			require.NoError(t, err)
			require.Equal(t, math.Float64bits(want), math.Float64bits(got))
		}
	})
}

func TestTimes(t *testing.T) {
	day, noon := time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC), time.Date(2024, 1, 31, 12, 30, 0, 0, time.UTC)
	wantCells(t, schema.Notation{}, map[string]time.Time{
		"2024-01-31": day, " 2024/01/31 ": day, "31 Jan 2024": day, "January 31, 2024": day, "2024-01-31T12:30:00Z": noon,
		"2024-01-31 12:30:00": noon, "2024-01-31T12:30": noon, "2024-01-31 12:30:00.25": noon.Add(time.Second / 4), "2024-01-31 12:30:00+00:00": noon,
		"2024-01-31T12:30:00.000000007Z": noon.Add(7), "2024-01-31T12:30:00.0000000079Z": noon.Add(7),
	})
	for _, cell := range []string{"2024-01-31T18:00:00+05:30", "2024-01-31 18:00:00+0530", "2024-01-31 18:00:00 +0530"} {
		got, err := cellAs[time.Time](schema.Notation{}, cell)
		require.NoError(t, err)
		assert.Equal(t, "2024-01-31T18:00:00+05:30", got.Format(time.RFC3339))
	}
	wantCells(t, schema.Notation{Layout: "2-Jan-2006"}, map[string]*time.Time{"31-Jan-2024": &day, "2024-01-31": &day, "": nil})
	wantRefusals[time.Time](t, schema.Notation{}, map[string]string{
		"01/02/2024": `io.TimeLayout("2/1/2006") if the day is first, or io.TimeLayout("1/2/2006")`, "31.01.24 9:05": `io.TimeLayout("2.1.06 15:04")`,
		"1/2/2024 3:04:05 PM": `"1/2/2006 3:04:05 PM"`, "2023-02-29": "not a valid", "2024-01-31 24:00:00": "not a valid", "45322": "io.TimeLayout", "": "missing",
		"2024-01-31T12:30:00.Z": "not a valid", "2024-01-31T12:30:00.1x": "not a valid",
	})
	wantRefusals[time.Time](t, schema.Notation{Layout: "2006-02-01"}, map[string]string{"2024-01-31": `layout "2006-02-01"`})
	wantRefusals[time.Time](t, schema.Notation{Layout: time.RFC1123}, map[string]string{"Wed, 31 Jan 2024 12:30:00 EST": "zone EST"})
}

func TestOtherCells(t *testing.T) {
	wantCells(t, schema.Notation{}, map[string]bool{"TRUE": true, "False": false, " 1 ": true, "no": false})
	wantRefusals[bool](t, schema.Notation{}, map[string]string{"2": "not true or false", "": "missing"})
	wantCells(t, schema.Notation{}, map[string]time.Duration{"1h30m": 90 * time.Minute})
	wantRefusals[time.Duration](t, schema.Notation{}, map[string]string{"90": "with units"})
	wantCells(t, schema.Notation{}, map[string]string{" a ": " a ", "": ""})
	wantCells(t, schema.Notation{}, map[string][]byte{"ab": []byte("ab"), "": nil})
	address := netip.MustParseAddr("192.0.2.1")
	wantCells(t, schema.Notation{}, map[string]*netip.Addr{"192.0.2.1": &address, " 192.0.2.1 ": &address, "": nil, " ": nil})
	wantRefusals[netip.Addr](t, schema.Notation{}, map[string]string{"192.0.2": "is not a netip.Addr"})
}

func TestRowWidths(t *testing.T) {
	type pair struct{ A, B int }
	for text, message := range map[string]string{
		"a,b\n1,2,5\n":         "the row has 3 cells, but the header has 2",
		"a,b,\n1,2,5,\n":       "the row has 4 cells, but the header has 3",
		"a,b,c\n1,2\n":         "the row has 2 cells, but 3 are needed",
		"a,b,c,d\n1,2,\"3,4\"": "the row has 3 cells, but 4 are needed",
		"a,b\n1;2\n":           "io.Delimiter",
		"a,b,c\n1,2,\"x\"y\n":  "column 3: text follows a closing quote",
		"a,b,c\n1,2,\"x\n":     "column 3: a quote is never closed",
	} {
		for _, tail := range []string{"", strings.Repeat("\n", 40)} {
			_, err := read[pair](Search{Dialect: commas}, text+tail)
			require.ErrorContains(t, err, message, text)
		}
	}
}

func TestByPosition(t *testing.T) {
	type record struct {
		ID   int
		_    struct{}
		Name string
		Note string `csv:"-"`
	}
	got, err := read[record](Search{Dialect: commas, NoHeader: true}, "1,x,a,\"more\nlines\",z\n\n2,y,b")
	require.NoError(t, err)
	assert.Equal(t, []record{{ID: 1, Name: "a"}, {ID: 2, Name: "b"}}, got)
	_, err = read[record](Search{Dialect: commas, NoHeader: true}, "1,x\n")
	require.ErrorContains(t, err, "2 cells, but 3 are needed")
}

type mixed = mixedOf[uint8, *string]

// mixedOf has a field of each kind that the quick paths tell apart, by its two type arguments.
type mixedOf[A, B any] struct {
	A A
	B B
	C int64
}

// pathsAgree checks that the quick paths read only what the careful one does, and alike.
func pathsAgree(t require.TestingT, table Table, text string) {
	pathsAgreeOn(t, table, text, mixed{A: 99, C: 99})
	pathsAgreeOn(t, table, text, mixedOf[float64, string]{99, "stale", 99})
	pathsAgreeOn(t, table, text, mixedOf[*int32, string]{new(int32), "stale", 99})
	pathsAgreeOn(t, table, text, mixedOf[int16, uint32]{-1, math.MaxUint32, -1})
	pathsAgreeOn(t, table, text, mixedOf[uint8, int8]{99, -1, -1})
}

type placelessFeed struct{ format.Feed }

func (placelessFeed) At(int64) {}

func pathsAgreeOn[T any](t require.TestingT, table Table, text string, stale T) (byVectors int) {
	binding, err := bind[T](true)
	require.NoError(t, err)
	got := make([]T, Batch(binding.typ.Size()))
	decoder, err := binding.Decoder(table, schema.Notation{}, mem.AddressOf(&got[0]))
	require.NoError(t, err)
	records, ends := map[int]T{}, map[int]int{}
	for at := 0; at < len(text); {
		wantNext, wantFound, wantErr := decoder.carefully(text, at)
		want := got[0]
		got[0] = stale
		next, found, err := decoder.Decode(text, at)
		require.Equal(t, []any{wantNext, wantFound, wantErr}, []any{next, found, err})
		if found {
			require.Equal(t, want, got[0])
			records[at] = want
		}
		recordEnd, _ := table.Dialect.RecordEnd(text, at, false)
		require.Equal(t, recordEnd, next)
		at, ends[at] = next, next
	}
	if decoder.plain == nil {
		return 0
	}
	// Vectors may stop before any row, but skip none, and go no further than they are told.
	const start, longest = 1000, 60
	decoder.plain.useVectors(binding.typ.Size())
	for at, end := 0, len(text)*7/8; at < end; at = ends[at] {
		copy(got, slices.Repeat([]T{stale}, len(got)))
		next, more := decoder.plain.run(text, at, end, longest, start, placelessFeed{}, func(offsets []int64) bool {
			for i, offset := range offsets {
				require.Equal(t, []any{int64(start + at), true, true}, []any{offset, at < end, ends[at]-at <= longest})
				require.Contains(t, records, at)
				require.Equal(t, records[at], got[i])
				at, byVectors = ends[at], byVectors+1
			}
			return true
		})
		require.Equal(t, []any{at, true}, []any{next, more})
		if at == len(text) {
			break
		}
	}
	return byVectors
}

func TestBatchesOfPlainRowsAgreeWithTheCarefulPath(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for range 1000 {
		fmt.Fprintf(&text, "%d,%d,%d%s", r.IntN(258), r.IntN(100), r.Int64()>>r.IntN(63), []string{"\n", "\r\n"}[r.IntN(2)])
	}
	pathsAgree(t, Table{Dialect: commas}, text.String())
	require.Equal(t, hasVectors, pathsAgreeOn(t, Table{Dialect: commas}, text.String(), mixedOf[uint8, string]{}) > 800)
}

var mixedHeaders = [][]string{nil, {"a", "b", "c"}, {"x", "c", "b", "a", "y", ""}}

func TestQuickPathAgreesWithCarefulOne(t *testing.T) {
	cell := rapid.SampledFrom([]string{"1", "2", "30", "255", "256", "123456789", "", " 4", `"5"`, `"a""` + "\n" + `"`, `"6" `, `7"`, `"8"9`,
		"-7", "1.5", "1234567890123456", "12345678901234567", "1x345678901", "1234567890x", `""`, `"""",` + `"`, "a\x00", "é", strings.Repeat("9", 70)})
	cell = rapid.OneOf(cell, rapid.SampledFrom([]string{"1", "20", `"3"`}))
	rapid.Check(t, func(t *rapid.T) {
		table := Table{Dialect: anyDialect().Draw(t, "dialect"), Names: rapid.SampledFrom(mixedHeaders).Draw(t, "names")}
		var text strings.Builder
		for _, cells := range rapid.SliceOfN(rapid.SliceOfN(cell, 2, 7), 20, 20).Draw(t, "rows") {
			text.WriteString(strings.Join(cells, table.Dialect.Delimiter) + rapid.SampledFrom([]string{"\r\n", "\n"}).Draw(t, "end"))
		}
		pathsAgree(t, table, text.String())
	})
}

func FuzzDecode(f *testing.F) {
	f.Add("1,\"a\",123456789012\r\n2,,3,,\n,,\n9,8,7,6,\"5\",\n", uint8(1))
	f.Fuzz(func(t *testing.T, text string, header uint8) {
		pathsAgree(t, Table{Dialect: commas, Names: mixedHeaders[int(header)%len(mixedHeaders)]}, text)
	})
}

type rating struct {
	User, Movie, Stars int32
	Time               int64
}

type sale struct {
	ID    int64
	City  string
	Price float64
	Day   time.Time
	Units *int
}

func decodeAll[T any](tb testing.TB, dialect Dialect, text string) func() {
	tb.Helper()
	binding, err := bind[T](true)
	require.NoError(tb, err)
	decoder, err := binding.Decoder(Table{Dialect: dialect}, schema.Notation{}, mem.AddressOf(new(T)))
	require.NoError(tb, err)
	return func() {
		for at, found := 0, false; at < len(text); {
			at, found, err = decoder.Decode(text, at)
			if !found {
				tb.Fatal(err)
			}
		}
	}
}

const sampleRows = 10_000

func samples() (ratings, sales string) {
	random := rand.New(rand.NewPCG(1, 2))
	var r, s strings.Builder
	for i := range sampleRows {
		fmt.Fprintf(&r, "%d\t%d\t%d\t%d\r\n", random.IntN(160_000), random.IntN(60_000), 1+random.IntN(5), 8e8+random.IntN(8e8))
		fmt.Fprintf(&s, "%d,\"Town %d, North\",%.2f,2024-03-%02d,%d,unused,unused\n", i, random.IntN(999), random.Float64()*500, 1+i%28, i%9)
	}
	return r.String(), s.String()
}

func TestDecodingAllocatesOnlySlabs(t *testing.T) {
	ratings, sales := samples()
	assert.Zero(t, testing.AllocsPerRun(2, decodeAll[rating](t, tabs, ratings)))
	assert.Less(t, testing.AllocsPerRun(2, decodeAll[sale](t, commas, sales)), sampleRows/100.0)
}
