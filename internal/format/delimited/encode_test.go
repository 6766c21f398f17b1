package delimited

import (
	"encoding/csv"
	"math"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

func write[T any](style Style, records ...T) (string, error) {
	binding, err := bind[T](false)
	if err != nil {
		return "", err
	}
	text, err := style.AppendHeader(nil, binding.Names())
	var value T
	encoder := binding.Encoder(style, mem.AddressOf(&value))
	for i := 0; err == nil && i < len(records); i++ {
		value = records[i]
		text, err = encoder.Append(text)
	}
	return string(text), err
}

func roundTrip[T any](t require.TestingT, style Style, records ...T) string {
	text, err := write(style, records...)
	require.NoError(t, err)
	got, err := read[T](Search{Dialect: style.Dialect, Notation: style.Notation}, text)
	require.NoError(t, err, text)
	require.Equal(t, records, got, text)
	return text
}

type (
	level int8
	date  time.Time
	base  struct {
		ID   uint16
		Name string
	}
	point      struct{ X, Y float32 }
	everything struct {
		base
		Name    string `csv:"Name,omitempty"`
		Level   level
		At      point
		OK      bool
		Wave    complex128
		Took    time.Duration
		When    time.Time
		Day     *date `csv:"day, local" layout:"02.01.2006"`
		Raw     []byte
		Address netip.Addr
		Big     *big.Int
		Skipped chan int `csv:"-"`
		_       int
	}
)

func TestEveryKindOfField(t *testing.T) {
	when := time.Date(2024, 1, 31, 12, 30, 0, 5, time.UTC)
	full := everything{
		base: base{ID: 65535}, Name: `a "b"`, Level: -3, At: point{0.1, 2}, OK: true, Wave: 1 + 2i, Took: time.Minute, When: when,
		Day: new(date(when.Truncate(24 * time.Hour))), Raw: []byte{}, Address: netip.MustParseAddr("::1"), Big: new(big.Int).Lsh(big.NewInt(1), 70),
	}
	assert.Equal(t, `ID,Name,Level,At.X,At.Y,OK,Wave,Took,When,"day, local",Raw,Address,Big
65535,"a ""b""",-3,0.1,2.0,true,(1+2i),1m0s,2024-01-31T12:30:00.000000005Z,31.01.2024,"",::1,1180591620717411303424
0,,0,0.0,0.0,false,(0+0i),0s,0001-01-01T00:00:00Z,,,,
`, roundTrip(t, Style{Dialect: commas}, full, everything{}))
	assert.Equal(t, "value\n-9223372036854775808\n", roundTrip[int64](t, Style{Dialect: commas}, math.MinInt64))
}

func TestARecordOwesNothingToTheOneBefore(t *testing.T) {
	type record struct {
		N   *int
		Raw []byte
		Big big.Int
	}
	roundTrip(t, Style{Dialect: commas}, record{new(1), []byte("a"), *big.NewInt(5)}, record{nil, nil, *big.NewInt(6)})
}

func refusal[T any]() error {
	_, err := bind[T](true)
	return err
}

func TestTypesThatDoNotFit(t *testing.T) {
	type opaque struct{ n int } //nolint:unused // what is refused
	type other struct{ ID int }
	for message, err := range map[string]error{
		".Tags is a []string":    refusal[struct{ Tags []string }](),
		".Any is a interface {}": refusal[struct{ Any any }](),
		"written but not read":   refusal[struct{ In *struct{ S string } }](),
		".In has no exported":    refusal[struct{ In opaque }](),
		"opaque has no exported": refusal[opaque](),
		`are both the column "ID`: refusal[struct {
			base
			other
		}](),
		"is not exported": refusal[struct {
			A, b int `csv:"x"`
		}](),
		"reference time": refusal[struct {
			T time.Time `layout:"dd/MM/yyyy"`
		}](),
		"is no time.Time": refusal[struct {
			T string `layout:"2006"`
		}](),
	} {
		require.ErrorContains(t, err, message)
	}
}

func TestRecordsOfNothingSurvive(t *testing.T) {
	style := Style{Dialect: commas}
	type one struct{ S *string }
	type two struct{ S, T *string }
	type plain struct{ S, T string }
	assert.Equal(t, "S\n\n\"\"\n\" \"\n", roundTrip(t, style, one{}, one{new("")}, one{new(" ")}))
	assert.Equal(t, "S,T\n,\n,\"\"\n", roundTrip(t, style, two{}, two{T: new("")}))
	assert.Equal(t, "S,T\n\"\",\"\"\n,a\n", roundTrip(t, style, plain{}, plain{T: "a"}))
}

func TestRoundTrip(t *testing.T) {
	type record struct {
		S string
		P *string
		B []byte
		F *float64
		N *int32
	}
	text := rapid.OneOf(awkwardText(), rapid.String(), rapid.SampledFrom([]string{"", "NA", " ", "\ufeff", "\u00a0"}))
	rapid.Check(t, func(t *rapid.T) {
		dialect := Dialect{
			Delimiter: rapid.SampledFrom([]string{",", ";", "::", " ", ".", "-", "§"}).Draw(t, "delimiter"), Quotes: true,
			Missing: rapid.SampledFrom([][]string{nil, {"NA"}, {"", "NA"}}).Draw(t, "missing"),
		}
		records := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) (r record) {
			if b := rapid.Ptr(text, true).Draw(t, "B"); b != nil {
				r.B = []byte(*b)
			}
			r.S, r.P = text.Draw(t, "S"), rapid.Ptr(text, true).Draw(t, "P")
			r.F, r.N = rapid.Ptr(rapid.Float64(), true).Draw(t, "F"), rapid.Ptr(rapid.Int32(), true).Draw(t, "N")
			return r
		}), 1, 10).Draw(t, "records")
		written := roundTrip(t, Style{Dialect: dialect, Notation: schema.Notation{DecimalComma: rapid.Bool().Draw(t, "comma")}}, records...)
		if dialect.Delimiter == "," {
			standard, err := csv.NewReader(strings.NewReader(written)).ReadAll()
			require.NoError(t, err)
			for i, r := range records {
				require.Equal(t, strings.ReplaceAll(r.S, "\r\n", "\n"), standard[i+1][0])
			}
		}
	})
}

func TestTimesKeepInstantAndOffset(t *testing.T) {
	for offset, want := range map[int]string{19800: "1900-01-01T00:00:00+05:30", 1172: "1900-01-01T00:00:00+00:19:32"} {
		when := time.Date(1900, 1, 1, 0, 0, 0, 0, time.FixedZone("", offset))
		assert.Equal(t, "value\n"+want+"\n", roundTrip(t, Style{Dialect: commas}, when))
	}
	_, err := write(Style{Dialect: commas}, time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC))
	require.ErrorContains(t, err, "year 10000")
}

func TestTSVRefusesWhatItCannotHold(t *testing.T) {
	for _, cell := range []string{"a\tb", "c\nd", "e\r", ""} {
		_, err := write(Style{Dialect: tabs}, mixed{B: &cell})
		require.ErrorContains(t, err, "column 2 (B)")
		require.ErrorContains(t, err, "io.CSVOutput")
	}
	_, err := write(Style{Dialect: Dialect{Delimiter: "::"}}, mixed{B: new("a:")})
	require.ErrorContains(t, err, "holds the delimiter")
	marked := Style{Dialect: Dialect{Delimiter: "\t", Missing: []string{`\N`}}}
	assert.Equal(t, "A\tB\tC\n0\t\\N\t0\n0\t\t0\n0\t\"a\t0\n", roundTrip(t, marked, mixed{}, mixed{B: new("")}, mixed{B: new(`"a`)}))
}

func TestSpreadsheetKeepsFormulasAsText(t *testing.T) {
	type record struct {
		Text string `csv:"=name"`
		N    int
	}
	style := Style{Dialect: commas, Spreadsheet: true}
	got, err := write(style, record{"=1+1", -5}, record{" @SUM(A1)", 0}, record{"+1", 0}, record{"-2+3", 0}, record{"a=b", 0}, record{"\tx", 0})
	require.NoError(t, err)
	assert.Equal(t, "'=name,N\n'=1+1,-5\n' @SUM(A1),0\n'+1,0\n'-2+3,0\na=b,0\n\"'\tx\",0\n", got)
	cells, err := style.AppendCells(nil, nil, []Cell{{Text: "-5.5"}, {Text: "-5+cmd"}, {Text: "=1"}})
	require.NoError(t, err)
	assert.Equal(t, "-5.5,'-5+cmd,'=1\n", string(cells))
}

func encodeSale(tb testing.TB) func() {
	tb.Helper()
	binding, err := bind[sale](false)
	require.NoError(tb, err)
	value := sale{123456, "Town 12, North", 123.45, time.Unix(1.7e9, 0).UTC(), new(3)}
	encoder, block := binding.Encoder(Style{Dialect: commas}, mem.AddressOf(&value)), make([]byte, 0, 100)
	return func() {
		if _, err := encoder.Append(block); err != nil {
			tb.Fatal(err)
		}
	}
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(10, encodeSale(t)))
}

func BenchmarkEncode(b *testing.B) {
	for encode := encodeSale(b); b.Loop(); {
		encode()
	}
}

func TestAMarkIsFoundAtEveryPlaceOfAText(t *testing.T) {
	for _, delimiter := range []byte{',', 0, 0xc2} {
		for length := 1; length < 35; length++ {
			for at := range length {
				for _, b := range []byte{delimiter, '"', '\r', '\n', '\t', '#', 1} {
					// The quotes lie just outside the text.
					text := (strings.Repeat("a", at) + string([]byte{b}) + strings.Repeat("é", length)[:length-at-1] + `""`)[:length]
					assert.Equal(t, b != '\t' && b != '#' && b != 1, holdsMark(text, delimiter), "%q", text)
				}
			}
		}
	}
}
