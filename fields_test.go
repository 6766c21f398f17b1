package thence_test

import (
	"fmt"
	"math"
	"os"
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
)

type item struct {
	Sku string
	Qty int
}

var settings = [][]chain.Option{{chain.Workers(1)}, {chain.Workers(4), chain.SplitSize(1)}, {chain.SplitSize(7)}}

// assertReads and assertRefuses hold at every setting.
func assertReads[T any](t *testing.T, want []T, input func(string, ...io.Option) chain.Chain[int64, T], text string, options ...io.Option) {
	t.Helper()
	for _, setting := range settings {
		pairs, err := input(fileOf(t, "in", text), options...).Collect(t.Context(), setting...)
		if assert.NoError(t, err, "%.100q", text) {
			assert.Equal(t, want, lo.Map(pairs, func(p chain.Pair[int64, T], _ int) T { return p.Value }), "%.100q", text)
		}
	}
}

func assertRefuses[T any](t *testing.T, input func(string, ...io.Option) chain.Chain[int64, T], text string, parts ...string) {
	t.Helper()
	path := fileOf(t, "in", text)
	messages := lo.Map(settings, func(setting []chain.Option, _ int) string {
		_, err := input(path).Collect(t.Context(), setting...)
		return fmt.Sprint(err)
	})
	assert.Len(t, lo.Uniq(messages), 1)
	for _, part := range append(parts, path) {
		assert.Contains(t, messages[0], part, "%.100q", text)
	}
}

func TestAFieldThatNoRecordHasNamesAFile(t *testing.T) {
	path := fileOf(t, "a.jsonl", `{"suk":"a","qty":3}`)
	_, err := io.JSONLinesInput[item](filepath.Dir(path)).Collect(t.Context())
	assert.ErrorContains(t, err, path+": no record has")
}

func TestAFieldThatJSONLacksIsNotTakenForZero(t *testing.T) {
	for _, input := range []func(string, ...io.Option) chain.Chain[int64, item]{io.JSONLinesInput[item], io.JSONInput[item]} {
		assertRefuses(t, input, `{"sku":"a","qyt":3}`, `"Qty" is missing`, `"sku", "qyt"`)
		assertRefuses(t, input, `{"sku":"a","qty":6}`+"\n"+`{"sku":"b"}`, "in:2", `"Qty" is missing`)
		assertRefuses(t, input, `{"suk":"a","qty":3}`+"\n"+`{"qty":4,"x":1}`, `no record has the field "Sku"`, `"qty", "suk", "x"`)
		assertReads(t, []item{{"", 3}, {"b", 4}}, input, `{"qty":3}`+"\n"+`{"sku":"b","qty":4}`)
		assertReads(t, []item{}, input, "\n")
	}
	assertRefuses(t, io.JSONLinesInput[struct{ Paid bool }], `{}`, `"Paid" is missing`)
	assertRefuses(t, io.JSONLinesInput[struct{ At time.Time }], `{}`, `"At" is missing`)
	assertRefuses(t, io.JSONLinesInput[struct{ Is status }], `{}`, `"Is" is missing`)
	assertRefuses(t, io.JSONLinesInput[struct{ Items []item }], `{"items":[{"sku":"a"}]}`, `"/items/0": the field "Qty"`)
	assertRefuses(t, io.JSONLinesInput[struct{ Items []item }], `{"items":[{"qty":1}]}`, `field "Sku"`)
	assertRefuses(t, io.JSONLinesInput[struct{ Items []item }], `{"itms":[]}`, `field "Items"`, `"itms"`)
	assertRefuses(t, io.JSONLinesInput[struct{ First item }], `{"frist":{}}`, `field "First"`)

	type optional struct {
		Pointer *int
		Maybe   chain.Maybe[string]
		Empty   int    `json:",omitempty"`
		Zero    string `json:",omitzero"`
		Any     any
		Heat    reading
		Gift    *item
		Main    item
		*Inner
	}
	assertReads(t, []optional{{}, {Main: item{"a", 1}}}, io.JSONLinesInput[optional], "{}\n"+`{"main":{"sku":"a","qty":1}}`)

	late := io.JSONLinesInput[item](fileOf(t, "in", `{"qty":1}`+"\n"+`{"qty":2}`+"\n"+`{"sku":"c","qty":3}`))
	assertOpens(t, []item{{"", 1}}, late.Limit(1))
	never := io.JSONLinesInput[item](fileOf(t, "in", `{"qty":1}`))
	_, err := never.Limit(2).Union(late.Limit(1)).Collect(t.Context())
	assert.ErrorContains(t, err, "no record has", "a limit that is not reached excuses nothing")
}

func TestJSONAsOtherToolsWriteIt(t *testing.T) {
	type names struct {
		Lower int `json:"t"`
		Key   int
	}
	assertReads(t, []names{{1, 3}, {1, 3}}, io.JSONLinesInput[names], `{"t":1,"T":2,"_key":{},"key":3}`+"\n"+`{"T":"x","key":3,"_key":{},"t":1}`)
	assertRefuses(t, io.JSONLinesInput[names], `{"t":1,"KEY":2,"key":3}`, "twice")

	type measure struct{ X, Y float64 }
	got := lo.Must(valuesOf(t, io.JSONLinesInput[measure](fileOf(t, "in", `{"x":NaN,"y":-Infinity,"z":[Infinity],"s":"\ud83c","\udc00":1}`))))
	assert.True(t, math.IsNaN(got[0].X) && math.IsInf(got[0].Y, -1), "%v", got)
	assertRefuses(t, io.JSONLinesInput[item], `{"sku":"a","qty":NaN}`, "NaN is not a number")
	assertRefuses(t, io.JSONLinesInput[item], `{"sku":"\ud83c","qty":1}`, "surrogate")
	assertRefuses(t, io.JSONLinesInput[item], "# made today\n", "comment", "io.Comments")
	assertReads(t, []item{{"a", 1}}, io.JSONLinesInput[item], "# made today\n"+`{"sku":"a","qty":1}`, io.Comments("#"))
}

func TestJSONInputStreamsArraysAndRunsOfValues(t *testing.T) {
	const a, b = `{"sku":"]\"},","qty":1}`, "{\r\n  \"sku\": \"é\",\r\n  \"qty\": 2\r\n}"
	for _, text := range []string{"[" + a + "," + b + "]", "\ufeff[\n " + a + ",\n " + b + "\n]\n", a + b, a + " " + b, "[" + a + "][]\n[" + b + "]"} {
		assertReads(t, []item{{`]"},`, 1}, {"é", 2}}, io.JSONInput[item], text)
		assertRefuses(t, io.JSONLinesInput[item], text, "io.JSONInput")
	}
	assertReads(t, []float64{1, 2.5, 3}, io.JSONInput[float64], "[1,2.5] 3")
	assertReads(t, [][]string{{"a"}, {}}, io.JSONInput[[]string], `[["a"],[]]`)
	for text, message := range map[string]string{
		"[" + a + ",\n": "in:2: the array is never closed", "[" + a + "\n" + a + "]": "in:2: invalid JSON", "[" + a + ",]": "invalid JSON", a + "," + a: "invalid JSON",
		"[" + a + `,{"sku":"b"`: "unfinished", "[\n" + b + ",\n{\"sku\":1}]": "in:6:", "[\"\xe9\"]": "io.Encoding",
	} {
		assertRefuses(t, io.JSONInput[item], text, message)
	}

	// The file is many times the longest record, and a bad one in it can be trapped.
	long := fileOf(t, "in", "["+strings.Repeat(a+",", 20_000)+`{"sku":"b",,},`+b+"]")
	good, _ := io.JSONInput[item](long, io.MaxRecord(100)).Trap(1)
	pairs := lo.Must(good.Collect(t.Context()))
	require.Len(t, pairs, 20_001)
	assert.EqualValues(t, 1+19_999*(len(a)+1), pairs[19_999].Key)
	_, err := io.JSONInput[item](long, io.MaxRecord(10)).Collect(t.Context())
	require.ErrorContains(t, err, "io.MaxRecord")
	_, err = io.JSONLinesInput[item](long, io.MaxRecord(100)).Collect(t.Context())
	require.ErrorContains(t, err, "io.JSONInput")
}

func TestOlderFilesMayLackAColumn(t *testing.T) {
	type current struct {
		Sku    string
		Colour *string
		Box    *Inner
		Count  int `csv:",omitzero" parquet:",omitzero"`
	}
	type old struct{ Sku string }
	type written2026 struct {
		Sku, Colour string
		Box         Inner
	}
	for name, format := range map[string]struct {
		old, new string
		read     func(string, ...io.Option) chain.Chain[int64, current]
	}{
		"csv": {fileOf(t, "a", "sku\nk1\n"), fileOf(t, "b", "sku;colour;box.a;box.b\nk2;red;1;2\n"), io.CSVInput[current]},
		"parquet": {
			written(t, chainOf([]old{{"k1"}}), parquet.Output), written(t, chainOf([]written2026{{"k2", "red", Inner{1, 2}}}), parquet.Output), parquet.Input[current],
		},
	} {
		dir := t.TempDir()
		require.NoError(t, os.Rename(format.old, filepath.Join(dir, "2025")))
		_, err := valuesOf(t, format.read(dir))
		require.ErrorContains(t, err, "no record has the field", name)
		require.Regexp(t, `names found are "[sS]ku"`, err.Error())
		require.NoError(t, os.Rename(format.new, filepath.Join(dir, "2026")))
		assertOpens(t, []current{{Sku: "k1"}, {"k2", new("red"), &Inner{1, 2}, 0}}, format.read(dir))
	}
	assertRefuses(t, io.CSVInput[current], "sku,colour,box.a\nk1,,1\n", `no column "Box.B"`)
	row := lo.Must(io.RowOf(old{"k1"}))
	_, err := row.As[current]()
	assert.ErrorContains(t, err, `no column "Colour"`)
}
