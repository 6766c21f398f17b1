package thence_test

import (
	"errors"
	"fmt"
	"net"
	"os"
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
)

// Each folder of testdata/released was written by the commit that it is named
// after, with TestWriteFixtures. Those files never change, and always open.
const released = "testdata/released/3b500d1/"

type status int

var statusNames = []string{"new", "paid", "open"}

func (s status) MarshalText() ([]byte, error) { return []byte(statusNames[s]), nil }

func (s *status) UnmarshalText(text []byte) error {
	*s = status(slices.Index(statusNames, string(text)))
	return lo.Ternary(*s < 0, errors.New("no such status"), nil)
}

// A handle's text is not its string, so taking one for the other shows.
type handle string

func (h handle) MarshalText() ([]byte, error) { return []byte("@" + h), nil }

func (h *handle) UnmarshalText(text []byte) error {
	*h = handle(strings.TrimPrefix(string(text), "@"))
	return nil
}

type order struct {
	ID     int64
	Status status
	Buyer  handle
	Price  int64     `csv:",decimal(10,2)"`
	Day    time.Time `parquet:",date"`
	At     time.Time
	Note   *string
	Bonus  chain.Maybe[int]
	City   string
}

// An untaggedOrder reads the JSON and text of 3b500d1, which hold a price as its count of hundredths.
type untaggedOrder struct {
	ID     int64
	Status status
	Buyer  handle
	Price  int64
	Day    time.Time
	At     time.Time
	Note   *string
	Bonus  chain.Maybe[int]
	City   string
}

func day(d int) time.Time { return time.Date(2026, 3, d, 0, 0, 0, 0, time.UTC) }

// orders are in the order of their cities' folders.
var orders = []order{
	{1, 2, "@ada", 1999, day(1), day(1).Add(90*time.Minute + 123*time.Microsecond), new(`a \"b\", ø`), chain.Maybe[int]{Value: 3, OK: true}, "A/B"},
	{2, 0, "bo", 1200, day(2), day(2), nil, chain.Maybe[int]{}, "Oslo"},
	{3, 1, "cy", -5, day(3), day(3).Add(time.Second), new("#5"), chain.Maybe[int]{OK: true}, ""},
}

type point struct{ X, Y int }

func (p point) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d/%d", p.X, p.Y), nil }

func (p *point) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d/%d", &p.X, &p.Y)
	return err
}

type UUID [16]byte

func (u UUID) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%x", u[:]), nil }

func (u *UUID) UnmarshalText(text []byte) error {
	var raw []byte
	_, err := fmt.Sscanf(string(text), "%x", &raw)
	copy(u[:], raw)
	return err
}

type reading struct {
	Degrees int
	Known   bool
}

func (r reading) Absent() bool { return !r.Known }

type stamp struct{ time.Time }

// A parcel has what only the nesting formats hold, and types whose text forms 3b500d1 passed over in Parquet.
type parcel struct {
	ID      UUID
	From    net.IP
	At      point
	Sent    stamp
	Heat    reading
	History []status
	Stock   map[string]int
	Took    time.Duration `parquet:",millis"`
	Label   chain.Raw
	Spare   int `json:",omitzero"`
}

var parcels = []parcel{
	{UUID{1, 15: 2}, net.ParseIP("192.0.2.1"), point{1, -2}, stamp{day(4)}, reading{21, true}, []status{2, 1}, map[string]int{"a": 1}, time.Second, `a\n`, 7},
	{ID: UUID{3}, From: net.ParseIP("2001:db8::1"), Sent: stamp{day(5)}},
}

type remark struct{ Topic, Text string }

var remarks = []remark{{"nail", `"5"" long"`}, {"", ""}, {"# of", `ends in \`}, {"Topic", "other"}}

type weight struct {
	Sku   string
	Kilos float64
}

var weights = []weight{{"k1", 2.125}, {"k2", 0.5}}

func chainOf[T any](values []T) chain.Chain[struct{}, T] {
	return chain.Of(lo.Map(values, func(v T, _ int) chain.Pair[struct{}, T] { return chain.Pair[struct{}, T]{Value: v} })...)
}

func TestWriteFixtures(t *testing.T) {
	dir := os.Getenv("THENCE_WRITE_FIXTURES")
	if dir == "" {
		t.Skip("set THENCE_WRITE_FIXTURES to a new folder, to freeze what this commit writes")
	}
	at := func(name string) string { return filepath.Join(dir, name) }
	city := func(_ struct{}, o order) string { return o.City }
	jobs := []chain.Job{
		chainOf(parcels).Then(parquet.Output[struct{}, parcel](at("parcels.parquet"), io.SingleFile())),
		chainOf(parcels).Then(io.JSONLinesOutput[struct{}, parcel](at("parcels.jsonl"), io.SingleFile())),
		chainOf(remarks).Then(io.CSVOutput[struct{}, remark](at("remarks.csv"), io.SingleFile())),
		chainOf(remarks).Then(io.TSVOutput[struct{}, remark](at("remarks.tsv"), io.SingleFile())),
		chainOf(weights).Then(io.CSVOutput[struct{}, weight](at("weights.csv"), io.SingleFile(), io.Delimiter(";"))),
		chainOf(orders).Map(func(_ struct{}, o order) (status, handle) { return o.Status, o.Buyer }).
			Then(io.SequenceFileOutput[status, handle](at("seq"))),
		chainOf(orders).Map(func(_ struct{}, o order) (status, handle) { return o.Status, o.Buyer }).
			Then(io.SequenceFileOutput[status, handle](at("seq-by-status")).PartitionBy("status", func(s status, _ handle) status { return s })),
	}
	for name, output := range map[string]func(string, ...io.Option) io.Output[struct{}, order]{
		"text": io.TextOutput[struct{}, order], "csv": io.CSVOutput[struct{}, order], "tsv": io.TSVOutput[struct{}, order],
		"jsonl": io.JSONLinesOutput[struct{}, order], "parquet": parquet.Output[struct{}, order],
	} {
		jobs = append(jobs, chainOf(orders).Then(output(at(name), io.Parts(2))).Then(output(at(name+"-by-city")).PartitionBy("city", city)))
		for _, ending := range lo.Ternary(name == "parquet", nil, []string{".gz", ".zst", ".lz4"}) {
			jobs = append(jobs, chainOf(orders).Then(output(at(name+ending), io.SingleFile())))
		}
	}
	_, err := chain.Together(jobs...).Execute(t.Context())
	require.NoError(t, err)
}

func valuesOf[K, V any](t *testing.T, records chain.Chain[K, V]) ([]V, error) {
	pairs, err := records.Collect(t.Context())
	return lo.Map(pairs, func(p chain.Pair[K, V], _ int) V { return p.Value }), err
}

func assertOpens[K, V any](t *testing.T, want []V, records chain.Chain[K, V]) {
	t.Helper()
	got, err := valuesOf(t, records)
	if assert.NoError(t, err) {
		assert.Equal(t, want, got)
	}
}

func TestReleasedOrdersOpen(t *testing.T) {
	untagged := lo.Map(orders, func(o order, _ int) untaggedOrder { return untaggedOrder(o) })
	for _, shape := range []string{"", "-by-city", ".gz", ".zst", ".lz4"} {
		t.Run(shape, func(t *testing.T) {
			assertOpens(t, orders, io.CSVInput[order](released+"csv"+shape))
			assertOpens(t, orders, io.TSVInput[order](released+"tsv"+shape))
			assertOpens(t, untagged, io.JSONLinesInput[untaggedOrder](released+"jsonl"+shape))
			assertOpens(t, untagged, io.TSVInput[untaggedOrder](released+"text"+shape, io.NoHeader()))
			if !strings.HasPrefix(shape, ".") {
				assertOpens(t, orders, parquet.Input[order](released+"parquet"+shape))
			}
		})
	}
}

func TestReleasedJSONPricesAreNeverMisread(t *testing.T) {
	_, err := valuesOf(t, io.JSONLinesInput[order](released+"jsonl"))
	assert.ErrorContains(t, err, `"/Price": 1999 has no point`)
	assert.ErrorContains(t, err, `decimal:"10,2"`)
	assert.ErrorContains(t, err, "a field with no decimal in its tags")
}

func TestReleasedNestedValuesOpen(t *testing.T) {
	assertOpens(t, parcels, parquet.Input[parcel](released+"parcels.parquet"))
	assertOpens(t, parcels, io.JSONLinesInput[parcel](released+"parcels.jsonl"))
}

func TestReleasedSequenceFilesOpen(t *testing.T) {
	want := lo.Map(orders, func(o order, _ int) chain.Pair[status, handle] {
		return chain.Pair[status, handle]{Key: o.Status, Value: o.Buyer}
	})
	for _, name := range []string{"seq", "seq-by-status"} {
		got, err := io.SequenceFileInput[status, handle](released + name).Collect(t.Context())
		require.NoError(t, err)
		assert.ElementsMatch(t, want, got)
	}
}

func TestReleasedAwkwardCellsOpen(t *testing.T) {
	assertOpens(t, remarks, io.CSVInput[remark](released+"remarks.csv"))
	_, err := valuesOf(t, io.TSVInput[remark](released+"remarks.tsv"))
	assert.ErrorContains(t, err, "io.Verbatim")
	assertOpens(t, remarks, io.TSVInput[remark](released+"remarks.tsv", io.Verbatim()))
	_, err = valuesOf(t, io.CSVInput[weight](released+"weights.csv"))
	assert.ErrorContains(t, err, `io.Delimiter(";")`)
	assertOpens(t, weights, io.CSVInput[weight](released+"weights.csv", io.Delimiter(";")))
}
