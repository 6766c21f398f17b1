package io_test

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

type csvNote struct {
	ID   int
	Text string
}

func csvNoteAt(offset int64, id int, text string) chain.Pair[int64, csvNote] {
	return chain.Pair[int64, csvNote]{Key: offset, Value: csvNote{id, text}}
}

func TestCSVInputAtEverySplitSize(t *testing.T) {
	type notes = []chain.Pair[int64, csvNote]
	bare := []io.Option{io.NoHeader()}
	for _, c := range []struct {
		stored  string
		options []io.Option
		want    notes
	}{
		{"1,\"x\n2,y\"\n3,z\n", bare, notes{csvNoteAt(0, 1, "x\n2,y"), csvNoteAt(10, 3, "z")}},
		{"\ufeff1,a\r\n\r\n2,b\r3,c", bare, notes{csvNoteAt(0, 1, "a"), csvNoteAt(10, 2, "b"), csvNoteAt(14, 3, "c")}},
		{"\ufeffT\n\ntext;id\n\"\n\"\"\r\n\";1\n5\";2\n\";\";3\n", nil, notes{csvNoteAt(14, 1, "\n\"\r\n"), csvNoteAt(24, 2, `5"`), csvNoteAt(29, 3, ";")}},
		{"id, text\n1, \"a\n2, b\"\n3, c\n", nil, notes{csvNoteAt(9, 1, "a\n2, b"), csvNoteAt(21, 3, "c")}},
		{"id\xa7text\n1\xa7\"\xe9\n\"\n2\xa7b", []io.Option{io.Encoding("latin1"), io.Delimiter("§")}, notes{csvNoteAt(8, 1, "é\n"), csvNoteAt(15, 2, "b")}},
		{"x\ny\na::1\nb:c::2", append(bare, io.SkipLines(2), io.Columns("text", "id"), io.Delimiter("::")), notes{csvNoteAt(4, 1, "a"), csvNoteAt(9, 2, "b:c")}},
		{"id,text\n", nil, nil},
		{"\n", nil, nil},
		{"", nil, nil},
	} {
		input := io.CSVInput[csvNote](inputFile(t, "in.csv", c.stored), c.options...)
		for size := range int64(len(c.stored) + 1) {
			got, err := input.Collect(t.Context(), chain.SplitSize(size+1))
			require.NoError(t, err, "%q at %d", c.stored, size+1)
			require.Equal(t, c.want, append(notes(nil), got...), "%q at %d", c.stored, size+1)
		}
	}
}

func TestCSVInputAcrossBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var want []csvNote
	text := []byte("text,id\r\n")
	for id := range 6000 {
		cell := strings.Repeat([]string{"é", "x,7\r\n", `"`, "\r"}[random.IntN(4)], lo.Ternary(id%1500 == 7, 70_000, random.IntN(20)))
		want = append(want, csvNote{id, cell})
		text = fmt.Appendf(text, "\"%s\",%d\r\n", strings.ReplaceAll(cell, `"`, `""`), id)
	}
	for name, stored := range map[string]string{
		"in.csv":    string(text),
		"in.csv.gz": gzipOf(string(text)),
		"wide.csv":  lo.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(string(text))),
	} {
		for _, size := range []int64{3001, 1 << 30} {
			require.True(t, assert.ObjectsAreEqual(want, inputValues(t, io.CSVInput[csvNote](inputFile(t, name, stored)), chain.SplitSize(size))), name)
		}
	}
}

func TestEachFileHasItsOwnHeader(t *testing.T) {
	type stock struct{ SKU, Qty int }
	input := io.CSVInput[stock](inputFile(t, "a", "sku,qty\n5,9"), io.And(inputFile(t, "b", "qty,sku\n2,5")))
	totals, err := input.Map(func(_ int64, s stock) (int, int) { return s.SKU, s.Qty }).Combine(func(a, b int) int { return a + b }).Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []chain.Pair[int, int]{{Key: 5, Value: 11}}, totals)
}

func TestCSVFaultsNameTheirPlace(t *testing.T) {
	for stored, message := range map[string]string{
		"id,text\n1,\"a\r\nb\"\n\nn/a,c\n":   `:5: column 1 (id): "n/a" is not a number`,
		"text;id\na;1\nb;1,234\n":            `:3: column 2 (id): "1,234" depends on which marks`,
		"id,text\n1,a\n2,caf\xe9\n":          ":3: the text is not valid UTF-8: name its encoding with the option io.Encoding",
		"id,text\n1,a\n\ufeffid,text\n2,b\n": `:3: the row repeats the header`,
		"id,text,caf\xe9\n1,a,b\n":           ":1: the text is not valid UTF-8",
		"Title\n\nid,words\n1,a\n":           `:3: there is no column "Text"; the columns found are "id", "words"`,
		"id,text\n1,a\n2,\"b\n3,c\n4,d\n":    ":3: column 2: a quote is never closed",
	} {
		path := inputFile(t, "in.csv", stored)
		for _, size := range []int64{1, 5, 1000} {
			_, err := io.CSVInput[csvNote](path).Collect(t.Context(), chain.SplitSize(size))
			require.ErrorContains(t, err, path+message)
		}
	}
}

func TestBadRowsGoToTheTrap(t *testing.T) {
	good, bad := io.TSVInput[csvNote](inputFile(t, "in", "id\ttext\r\n1\t\"a\r\nx\tb\r\n3\r\n4\t\xff\r\n5\te")).Trap(3)
	for _, size := range []int64{1, 1000} {
		assert.Equal(t, []csvNote{{1, `"a`}, {5, "e"}}, inputValues(t, good, chain.SplitSize(size)))
		assert.Equal(t, []string{"3 x\tb", "4 3", "5 4\t\xff"}, lo.Map(inputValues(t, bad, chain.SplitSize(size)), func(b chain.Bad, _ int) string {
			return fmt.Sprint(b.Line, " ", b.Record)
		}))
	}
}

func TestLineNumbersFarIntoAFile(t *testing.T) {
	stored := "id,text\r\n" + strings.Repeat(strings.Repeat("1,\"a\r\nb\"\r\n", 30_000)+"x,y\r\n", 4)
	for name, content := range map[string]string{"in.csv": stored, "in.csv.gz": gzipOf(stored)} {
		_, bad := io.CSVInput[csvNote](inputFile(t, name, content)).Trap(4)
		lines := lo.Map(inputValues(t, bad, chain.Workers(1)), func(b chain.Bad, _ int) int64 { return b.Line })
		assert.Equal(t, []int64{60_002, 120_003, 180_004, 240_005}, lines)
	}
}

func TestRecordsOutliveAReusedBlock(t *testing.T) {
	type record struct {
		Raw  []byte
		Text chain.Raw
		When time.Time `layout:"2006 -0700 MST"`
	}
	var stored []byte
	for i := range 40_000 {
		stored = fmt.Appendf(stored, "%d,%d,2024 +0100 %s\n", i, i, []string{"CET", "BST", "WAT"}[i%3])
	}
	var kept []record // as the function is handed them, not as Collect would copy them
	_, err := io.CSVInput[record](inputFile(t, "in", string(stored)), io.NoHeader()).
		Filter(func(_ int64, r record) bool { kept = append(kept, r); return false }).Collect(t.Context(), chain.Workers(1))
	require.NoError(t, err)
	var again []byte
	for _, r := range kept {
		again = fmt.Appendf(again, "%s,%s,%s\n", r.Raw, r.Text, r.When.Format("2006 -0700 MST"))
	}
	assert.True(t, assert.ObjectsAreEqual(stored, again))
}

func TestCSVRecordLimit(t *testing.T) {
	path := inputFile(t, "in.csv", "id,text\r\n1,\"a\nbc\"\r\n2,b\r\n")
	open := inputFile(t, "open.csv", "id,text\n1,a\n2,\"b\n"+strings.Repeat("3,c\n", 50_000))
	for _, size := range []int64{1, 4, 1000} {
		assert.Len(t, inputValues(t, io.CSVInput[csvNote](path, io.MaxRecord(8)), chain.SplitSize(size)), 2)
		_, err := io.CSVInput[csvNote](path, io.MaxRecord(7)).Collect(t.Context(), chain.SplitSize(size))
		require.ErrorContains(t, err, path+":2: a record is longer than the limit of 7 B")
		good, _ := io.CSVInput[csvNote](open, io.MaxRecord(1000)).Trap(10)
		_, err = good.Collect(t.Context(), chain.SplitSize(size*5000))
		require.ErrorContains(t, err, open+":3: a record is longer than the limit")
		require.ErrorContains(t, err, "a quote may be left open")
	}
}

func TestCSVBombsAreRefusedInBoundedMemory(t *testing.T) {
	for start, filler := range map[string]string{"": "x", "\"": "x\n", "id,text\n1,\"": "x\n", "id,text\n": ","} {
		path := inputFile(t, "bomb.gz", gzipOf(start)+strings.Repeat(gzipOf(strings.Repeat(filler, 1<<20)), 1024))
		assert.Less(t, allocatedBy(func() {
			_, err := io.CSVInput[csvNote](path, io.MaxRecord(1<<20)).Collect(t.Context())
			require.ErrorContains(t, err, "longer than the limit")
		}), uint64(30<<20), start)
	}
}

func TestAHeaderAfterALongTitleOrOfGreatWidth(t *testing.T) {
	wide := strings.Repeat("other,", 30_000)
	for _, stored := range []string{wide + "id,text\n" + wide + "1,a\n", strings.Repeat("t", 100_000) + "\nid,text\n1,a\n"} {
		assert.Equal(t, []csvNote{{1, "a"}}, inputValues(t, io.CSVInput[csvNote](inputFile(t, "in", stored))))
	}
}

func TestWronglyDeclaredTables(t *testing.T) {
	for message, job := range map[string]chain.Job{
		`io.Delimiter("")`:                io.CSVInput[csvNote]("in", io.Delimiter("")),
		`io.Delimiter("\"")`:              io.CSVInput[csvNote]("in", io.Delimiter(`"`)),
		`io.Missing("a,b")`:               io.CSVInput[csvNote]("in", io.Missing("a,b")),
		"that is the decimal mark":        io.CSVInput[csvNote]("in", io.Thousands(".")),
		"reference time":                  io.CSVInput[csvNote]("in", io.TimeLayout("dd/MM/yyyy")),
		"give io.NoHeader too":            io.CSVInput[csvNote]("in", io.Columns("id")),
		"io.KeepHeader applies":           io.CSVInput[csvNote]("in", io.KeepHeader()),
		"io.Spreadsheet does not apply":   io.CSVInput[csvNote]("in", io.Spreadsheet()),
		"to Row.As":                       io.CSVInput[io.Row]("in", io.DecimalComma()),
		".Tags is a []string":             io.CSVInput[struct{ Tags []string }]("in"),
		"io.Spreadsheet needs quotes":     chain.Of[int, csvNote]().Then(io.TSVOutput[int, csvNote]("-", io.Spreadsheet())),
		"applies to an output of io.Row":  chain.Of[int, csvNote]().Then(io.CSVOutput[int, csvNote]("-", io.Columns("ID"))),
		"io.Thousands does not apply":     chain.Of[int, csvNote]().Then(io.CSVOutput[int, csvNote]("-", io.Thousands(","))),
		"is a map[int]int, which does no": chain.Of[int, map[int]int]().Then(io.CSVOutput[int, map[int]int]("-")),
	} {
		_, err := job.Execute(t.Context())
		require.ErrorContains(t, err, message)
	}
}

func tableData(t *testing.T, name string) string {
	t.Helper()
	data := os.Getenv("THENCE_DATA")
	if data == "" {
		t.Skip("THENCE_DATA is not set")
	}
	return filepath.Join(data, name)
}

func TestCSVSpectrum(t *testing.T) {
	paths := lo.Must(filepath.Glob(tableData(t, "csv/*.csv")))
	require.NotEmpty(t, paths)
	for _, path := range paths {
		var want []map[string]string
		require.NoError(t, json.Unmarshal(lo.Must(os.ReadFile(strings.TrimSuffix(path, "csv")+"json")), &want))
		for _, size := range []int64{1, 1000} {
			rows := inputValues(t, io.CSVInput[io.Row](path), chain.SplitSize(size))
			assert.Equal(t, want, lo.Map(rows, func(row io.Row, _ int) map[string]string { return maps.Collect(row.All()) }), path)
		}
	}
}

type tsvRating struct {
	User, Movie, Stars int32
	Time               int64
}

func TestMovieLensByPosition(t *testing.T) {
	type movie struct {
		ID       int
		Title    string
		Released *time.Time `layout:"2-Jan-2006"`
	}
	movies := inputValues(t, io.TSVInput[movie](tableData(t, "movielens/u.item"), io.NoHeader(), io.Delimiter("|"), io.Encoding("latin1")))
	require.Len(t, movies, 1682)
	assert.Nil(t, movies[266].Released)
	assert.Equal(t, 4, movies[1372].Released.Day())
	assert.True(t, strings.HasSuffix(movies[1200].Title, " "))
	assert.Equal(t, 9, lo.CountBy(movies, func(m movie) bool { return len([]rune(m.Title)) != len(m.Title) }))

	path := tableData(t, "movielens/u.data")
	var again []byte
	for _, r := range inputValues(t, io.TSVInput[tsvRating](path, io.NoHeader())) {
		again = fmt.Appendf(again, "%d\t%d\t%d\t%d\r\n", r.User, r.Movie, r.Stars, r.Time)
	}
	assert.True(t, assert.ObjectsAreEqual(lo.Must(os.ReadFile(path)), again))
}

func ratingsFile(tb testing.TB, rows int, lineEnd string) string {
	tb.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for range rows {
		text = fmt.Appendf(text, "%d\t%d\t%d\t%d%s", random.IntN(160_000), random.IntN(60_000), 1+random.IntN(5), 8e8+random.IntN(8e8), lineEnd)
	}
	return inputFile(tb, "ratings", string(text))
}

func TestTSVInputAllocatesNothingARow(t *testing.T) {
	const rows = 100_000
	path := ratingsFile(t, rows, "\n")
	assert.Less(t, testing.AllocsPerRun(1, func() { readAndDrop(t, io.TSVInput[tsvRating](path, io.NoHeader())) }), float64(rows/5))
	assert.Less(t, testing.AllocsPerRun(1, func() { readAndDrop(t, io.TSVInput[io.Row](path)) }), float64(rows/5))
}

func BenchmarkTSVInput(b *testing.B) {
	const rows = 2_000_000
	for name, lineEnd := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
		input := io.TSVInput[tsvRating](ratingsFile(b, rows, lineEnd), io.NoHeader()).Filter(func(int64, tsvRating) bool { return false })
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := input.Collect(b.Context(), chain.Workers(1))
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
}
