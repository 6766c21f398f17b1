package thence_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

// cells reads rows, each as its cells between bars.
func cells(input func(string, ...io.Option) chain.Chain[int64, io.Row]) func(string, ...io.Option) chain.Chain[int64, string] {
	return func(path string, options ...io.Option) chain.Chain[int64, string] {
		return input(path, options...).MapValues(func(row io.Row) string { return strings.Join(lo.Times(row.Len(), row.At), "|") })
	}
}

func with[T any](input func(string, ...io.Option) chain.Chain[int64, T], options ...io.Option) func(string, ...io.Option) chain.Chain[int64, T] {
	return func(path string, more ...io.Option) chain.Chain[int64, T] {
		return input(path, append(more, options...)...)
	}
}

var csvRows, tsvRows = cells(io.CSVInput), cells(io.TSVInput)

func TestAQuotedCellInTSVHasTwoReadings(t *testing.T) {
	const text = "topic\ttext\nk1\t\"5\"\" nail\"\n"
	assertRefuses(t, io.TSVInput[remark], text, "in:2", "io.CSVInput", "io.Verbatim")
	assertRefuses(t, tsvRows, text, "in:2", "io.CSVInput", "io.Verbatim")
	assertRefuses(t, tsvRows, "\"topic\"\ttext\nk1\tx\n", "in:1", "io.CSVInput")
	assertRefuses(t, with(io.TSVInput[remark], io.NoHeader()), "\"a\tb\"\tc\n", "io.CSVInput")
	assertRefuses(t, io.TSVInput[remark], "topic\ttext\nk1\t\"a\nb\"\n", "in:3", "io.CSVInput")
	assertReads(t, []remark{{"k1", `5" nail`}}, io.CSVInput[remark], text)
	assertReads(t, []remark{{"k1", `"5"" nail"`}}, io.TSVInput[remark], text, io.Verbatim())
	assertReads(t, []remark{{`"a" b`, `"open`}}, io.TSVInput[remark], "topic\tunread\ttext\n\"a\" b\t\"x\"\t\"open\n")
}

func TestAllThatTSVOutputWroteReadsBack(t *testing.T) {
	rows := []remark{{"a", "b"}, {"", ""}, {" ", ""}, {"Topic", "Text"}, {`"q"`, `"`}, {"#", `\`}}
	assertReads(t, rows, io.TSVInput[remark], read(t, written(t, chainOf(rows), io.TSVOutput)), io.Verbatim())
	assertReads(t, rows[:3], io.TSVInput[remark], read(t, written(t, chainOf(rows[:3]), io.TSVOutput)))
	assertReads(t, rows, io.CSVInput[remark], read(t, written(t, chainOf(rows), io.CSVOutput)))
	words := []string{"a", "", " ", "b", ""}
	assertReads(t, words, io.TSVInput[string], read(t, written(t, chainOf(words), io.TSVOutput)))
	assertReads(t, words, tsvRows, read(t, written(t, chainOf(words), io.TSVOutput)))
	assertReads(t, []string{"value"}, io.CSVInput[string], read(t, written(t, chainOf([]string{"value"}), io.CSVOutput)))
	assertReads(t, []item{{"a", 1}}, io.TSVInput[item], "sku\tqty\n\t\na\t1\n\n")
}

func TestAPointAmongSemicolonsMayGroupThousands(t *testing.T) {
	const text = "sku;kilos\nk1;2.450\n"
	assertRefuses(t, io.CSVInput[weight], text, "in:2", "for 2.45 give io.Delimiter", "for 2450 io.DecimalComma")
	assertRefuses(t, io.CSVInput[weight], "sep=;\nsku;kilos\nk1;\"-12.000\"\n", "for -12 give", "for -12000 ")
	assertRefuses(t, io.CSVInput[struct {
		Kilos *int64 `decimal:"9,3"`
	}], text, "two readings")
	assertReads(t, []weight{{"k1", 2.45}}, io.CSVInput[weight], text, io.Delimiter(";"))
	assertReads(t, []weight{{"k1", 2450}}, io.CSVInput[weight], text, io.DecimalComma(), io.Thousands("."))
	assertReads(t, []weight{{"a", 2.45}, {"b", 0.45}, {"c", 1234.567}}, io.CSVInput[weight], "sku;kilos\na;2.45\nb;0.450\nc;1234.567\n")
	assertReads(t, []weight{{"k1", 2.45}}, io.CSVInput[weight], strings.ReplaceAll(text, ";", ","))
	_, err := lo.Must(valuesOf(t, io.CSVInput[io.Row](fileOf(t, "in", text))))[0].As[weight]()
	assert.ErrorContains(t, err, "two readings")
}

func TestARecordAboveTheHeaderIsNoTitle(t *testing.T) {
	for _, line := range []string{"k9,n/a", "k8,4,x", "Report\nk9,n/a"} {
		assertRefuses(t, io.CSVInput[item], line+"\nsku,qty\nk1,2\n", "could be a record", "io.SkipLines")
	}
	assertReads(t, []item{{"k1", 2}}, io.CSVInput[item], "Stock report\nMarch,\nsku,qty\nk1,2\n")
}

func TestATitleIsNotTakenForTheNamesOfRows(t *testing.T) {
	const text = "Stock,,\nMarch,,\nsku,qty,note\nk1,2,x\n"
	assertRefuses(t, csvRows, text, "in:1", "io.SkipLines", "io.Verbatim")
	assertRefuses(t, tsvRows, strings.ReplaceAll(text, ",", "\t"), "in:1", "io.SkipLines")
	assertReads(t, []string{"k1|2|x"}, csvRows, text, io.SkipLines(2))
	assertReads(t, []string{"k1|x"}, csvRows, "sku,\nk1,x\n", io.Verbatim())
	assertReads(t, []string{"k1"}, csvRows, "sku,\nk1,\n")
}

func TestARowOfNilsIsARecordWhicheverColumnsAreRead(t *testing.T) {
	type some struct{ Qty *int }
	assertReads(t, []some{{new(2)}, {}}, io.CSVInput[some], "sku,qty\nk1,2\n,\n\n")
	assertReads(t, []some{{new(2)}, {}}, io.CSVInput[some], "2,k1\n,\n", io.NoHeader())
}

func TestTheHeaderAgainIsNoRecord(t *testing.T) {
	for _, again := range []string{"topic,text", "\ufefftopic,text", "TEXT,Topic", `"topic","text"`} {
		text := "topic,text\na,b\n" + again + "\nc,d\n"
		assertRefuses(t, io.CSVInput[remark], text, "in:3", "repeats the header")
		assertRefuses(t, csvRows, text, "in:3", "repeats the header")
	}
	assertRefuses(t, csvRows, ",topic\n0,a\n,topic\n", "in:3", "repeats the header")
	assertRefuses(t, io.TSVInput[struct{ Text *string }], "id\ttext\n1\tb\nid\ttext\n", "in:3", "repeats the header")
	assertReads(t, []remark{{"topic", "other"}, {"text", "text"}}, io.CSVInput[remark], "topic,text\ntopic,other\ntext,text\n")
	assertReads(t, []remark{{"topic", "text"}}, io.CSVInput[remark], "topic,text\ntopic,text\n", io.NoHeader(), io.SkipLines(1))
}

func TestAColumnWithNoNameIsKept(t *testing.T) {
	const text = "sku,qty,\nk1,2,\nk2,3,x\nk3,4\n"
	assertReads(t, []item{{"k1", 2}, {"k2", 3}, {"k3", 4}}, io.CSVInput[item], text)
	assertReads(t, []string{"k1|2|", "k2|3|x", "k3|4|"}, csvRows, text)
	assertReads(t, []string{"k1|2"}, csvRows, "sku,qty,,\nk1,2,,\n")
	late := lo.Must(valuesOf(t, csvRows(fileOf(t, "in", "sku,qty,\n"+strings.Repeat("k1,2,\n", 20_000)+"k2,3,x\n"))))
	assert.Equal(t, "k2|3|x", late[20_000])
}

func TestShortRows(t *testing.T) {
	type noted struct {
		Sku  string
		Qty  *int
		Note string
	}
	const text = "sku,qty,note\nk1,2\nk2\nk3,4,x\n"
	assertRefuses(t, io.CSVInput[noted], text, "in:2", "io.ShortRows")
	assertRefuses(t, csvRows, text, "in:2", "io.ShortRows")
	assertReads(t, []noted{{"k1", new(2), ""}, {"k2", nil, ""}, {"k3", new(4), "x"}}, io.CSVInput[noted], text, io.ShortRows())
	assertReads(t, []string{"k1|2|", "k2||", "k3|4|x"}, csvRows, text, io.ShortRows())
	assertRefuses(t, with(io.CSVInput[item], io.ShortRows()), text, "in:3", "missing value")
}

func TestBackslashEscapes(t *testing.T) {
	for cell, want := range map[string]string{`"a \"red\" one"`: `a "red" one`, `"5\""`: `5"`, `"a\",b"`: `a",b`, "\"\\\"\n\\\\\"": "\"\n\\"} {
		text := "topic,text\nk1," + cell + "\nk2,c:\\d\n"
		assertRefuses(t, io.CSVInput[remark], text, "backslash", "io.BackslashEscapes")
		assertReads(t, []remark{{"k1", want}, {"k2", `c:\d`}}, io.CSVInput[remark], text, io.BackslashEscapes())
	}
}

func TestComments(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("# a note\n", 50) + "sku,qty\nk1,2\n", "sku,qty\n# a,\"note\nk1,2\n", "# made by, a tool\nsku,qty\nk1,2\n", "sku,qty\nk1,2\n# end",
	} {
		assertRefuses(t, io.CSVInput[item], text, "comment", "io.Comments")
		assertReads(t, []item{{"k1", 2}}, io.CSVInput[item], text, io.Comments("#"))
		assertReads(t, []string{"k1|2"}, csvRows, text, io.Comments("#"))
	}
	assertRefuses(t, csvRows, "# a note\nsku,qty\nk1,2\n", "comment", "io.Comments")
	assertReads(t, []item{{"#1", 2}}, io.CSVInput[item], "sku,qty\n#1,2\n")
	assertReads(t, []item{{"a\n# b", 2}, {"c", 3}}, io.CSVInput[item], "sku,qty\n\"a\n# b\",2\n#,\"\nc,3\n", io.Comments("#"))
	assertReads(t, []string{"a # b"}, io.TextInput, "# x\na # b\n", io.Comments("#"))
}

func TestALoneCRInsideACell(t *testing.T) {
	want := []remark{{"k1", "a\rb"}, {"k\r2", "c"}}
	for _, ending := range []string{"\n", "\r\n"} {
		text := strings.ReplaceAll("topic\ttext\nk1\ta\rb\nk\r2\tc\n", "\n", ending)
		assertRefuses(t, io.TSVInput[remark], text, "in:2", "io.KeepCR")
		assertRefuses(t, tsvRows, text, "in:2", "io.KeepCR")
		assertReads(t, want, io.TSVInput[remark], text, io.KeepCR())
		assertReads(t, want, io.CSVInput[remark], strings.ReplaceAll(text, "\t", ","), io.KeepCR())
		good, _ := io.TSVInput[remark](fileOf(t, "in", text)).Trap(2)
		pairs, err := good.Collect(t.Context(), chain.SplitSize(1))
		require.NoError(t, err)
		assert.Empty(t, pairs, "no part of a line passes for a record")
	}
	assertRefuses(t, io.TSVInput[string], "value\na\rb\n", "io.KeepCR")
	assertRefuses(t, with(io.TSVInput[remark], io.NoHeader()), "k1\ta\rb\n", "io.KeepCR")
	assertReads(t, []item{{"é", 1}, {"b", 2}, {"c", 3}}, io.TSVInput[item], "sku\tqty\n\xe9\t1\rb\t2\rc\t3\r\n", io.Encoding("latin1"))
	for _, ending := range []string{"\r", "\r\r\n"} {
		assertReads(t, []item{{"a", 1}, {"b", 2}}, io.TSVInput[item], strings.ReplaceAll("sku\tqty\na\t1\nb\t2\n", "\n", ending))
	}
	keeping := func(path string, options ...io.Option) io.Output[struct{}, remark] {
		return io.TSVOutput[struct{}, remark](path, append(options, io.KeepCR())...)
	}
	want = append(want, remark{"k3", "d\r"})
	assertReads(t, want, io.TSVInput[remark], read(t, written(t, chainOf(want), keeping)), io.KeepCR())
}

func TestEveryDialectGivesTheSameRecordsAtEverySplitSize(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", ",", ",", "\n", "\n", "\r", "\r\n", `"`, `"`, `\`, `\"`, "#", "\n#", " ", "\xe9"})
	options := rapid.SliceOfN(rapid.SampledFrom([]io.Option{io.Comments("#"), io.KeepCR(), io.BackslashEscapes(), io.ShortRows(), io.Encoding("latin1")}), 0, 4)
	path := fileOf(t, "in", "")
	rapid.Check(t, func(r *rapid.T) {
		write(t, path, "topic,text"+rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(r, "ending")+strings.Join(rapid.SliceOfN(pieces, 10, 60).Draw(r, "text"), ""))
		input := rapid.SampledFrom([]func(string, ...io.Option) chain.Chain[int64, remark]{io.CSVInput[remark], with(io.TSVInput[remark], io.Delimiter(","))}).Draw(r, "input")
		good, bad := input(path, options.Draw(r, "options")...).Trap(100)
		all := good.MapValues(func(v remark) string { return v.Topic + "|" + v.Text }).
			Union(bad.Map(func(p chain.Place, b chain.Bad) (int64, string) { return p.Offset, string(b.Cause + b.Record) }))
		want, wantErr := all.Collect(t.Context())
		got, err := all.Collect(t.Context(), chain.SplitSize(rapid.Int64Range(1, 9).Draw(r, "size")))
		require.Equal(r, fmt.Sprint(wantErr), fmt.Sprint(err))
		require.Equal(r, want, got)
	})
}
