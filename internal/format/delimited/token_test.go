package delimited

import (
	"context"
	"encoding/csv"
	"math"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var (
	commas = Dialect{Delimiter: ",", Quotes: true}
	tabs   = Dialect{Delimiter: "\t"}
)

func texts(cells []Cell) []string { return lo.Map(cells, func(c Cell, _ int) string { return c.Text }) }

// splitAll returns every record, blank lines too, with the offset of each.
func splitAll(d Dialect, text string) (records [][]string, starts []int, firstErr error) {
	for at := 0; at < len(text); {
		r, err := d.split(nil, math.MaxInt, text, at)
		records, starts, at = append(records, texts(r.cells)), append(starts, at), r.next
		firstErr = lo.CoalesceOrEmpty(firstErr, err)
	}
	return records, starts, firstErr
}

func TestSplit(t *testing.T) {
	padded := func(p Padding) Dialect { return Dialect{Delimiter: ",", Quotes: true, Padding: p} }
	for _, c := range []struct {
		dialect Dialect
		text    string
		want    [][]string
	}{
		{commas, "a,b\r\nc,\rd\ne", [][]string{{"a", "b"}, {"c", ""}, {"d"}, {"e"}}},
		{commas, "\"a\r\nb\",\"\"\"\",\"\"\n", [][]string{{"a\r\nb", `"`, ""}}},
		{commas, `5" nail,"a" ,x`, [][]string{{`5" nail`, "a", "x"}}},
		{Dialect{Delimiter: "\t", Verbatim: true}, "\"a\tb\"\t c ", [][]string{{`"a`, `b"`, " c "}}},
		{Dialect{Delimiter: "::", Quotes: true}, `a:b:::c::"d::e"`, [][]string{{"a:b", ":c", "d::e"}}},
		{Dialect{Delimiter: "§"}, "¢§b", [][]string{{"¢", "b"}}},
		{padded(OneSpaceAfter), ` a,  b , "c,d",e`, [][]string{{" a", " b ", "c,d", "e"}}},
		{padded(SpacesAround), ` a ,  b , " c " `, [][]string{{"a", "b", " c "}}},
	} {
		got, _, err := splitAll(c.dialect, c.text)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, got, c.text)
	}
}

func TestBrokenQuotesEndAtTheLine(t *testing.T) {
	got, _, err := splitAll(commas, "1,\"a\"b\",c\n2,d\n")
	require.ErrorIs(t, err, errAfterQuote)
	assert.Equal(t, []string{"2", "d"}, got[1])
	_, _, err = splitAll(commas, "1,\"a\n2,d\n")
	require.ErrorIs(t, err, errUnclosedQuote)
}

// agreesWithStandardLibrary allows for what encoding/csv does otherwise: it drops
// blank lines, rewrites a quoted CRLF, and ends no line at a lone CR.
func agreesWithStandardLibrary(t require.TestingT, text string) {
	if strings.Contains(strings.ReplaceAll(text, "\r\n", "\n"), "\r") {
		return
	}
	records, starts, err := splitAll(commas, text)
	var got [][]string
	for i, record := range records {
		if !atLineEnd(text, starts[i]) {
			got = append(got, lo.Map(record, func(cell string, _ int) string { return strings.ReplaceAll(cell, "\r\n", "\n") }))
		}
	}
	standard := func(lazy bool) ([][]string, error) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord, reader.LazyQuotes = -1, lazy
		return reader.ReadAll()
	}
	want, strictErr := standard(false)
	if strictErr == nil {
		require.NoError(t, err)
		require.Equal(t, want, got)
	} else if want, _ := standard(true); err == nil && !strings.Contains(text, `" `) {
		require.Equal(t, want, got, "quotes inside an unquoted cell")
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2", "\"a\"\"b\",\"\r\n\"\r\n", "a\"b,\"c\"d\n\"", ",,\n\n,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { agreesWithStandardLibrary(t, text) })
}

func awkwardText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{`"`, `"`, `""`, ",", ",", "\n", "\r\n", "\r", " ", ":", "::", "a", "12", "long plain text", "\t"})
	return rapid.Map(rapid.SliceOfN(pieces, 0, 40), func(p []string) string { return strings.Join(p, "") })
}

func anyDialect() *rapid.Generator[Dialect] {
	return rapid.SampledFrom([]Dialect{
		commas, tabs, {Delimiter: "::", Quotes: true}, {Delimiter: ", ", Quotes: true}, {Delimiter: " ", Quotes: true},
		{Delimiter: ",", Quotes: true, Padding: OneSpaceAfter}, {Delimiter: ",", Quotes: true, Padding: SpacesAround},
	})
}

func TestAgreesWithStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			agreesWithStandardLibrary(t, strings.ReplaceAll(awkwardText().Draw(t, "text"), "\r", ""))
		}
	})
}

// boundariesAgree checks the backward scan against reading from the start.
func boundariesAgree(t require.TestingT, d Dialect, text string, size int) {
	_, starts, _ := splitAll(d, text)
	for i, start := range starts {
		next, _ := d.RecordEnd(text, start, false)
		require.Equal(t, lo.NthOr(starts, i+1, len(text)), next)
	}
	plan := Plan{Dialect: d, File: strings.NewReader(text), End: int64(len(text)), Size: int64(size), Workers: 2, Request: 5, LongestLine: len(text)}
	boundaries, err := plan.Boundaries(context.Background())
	require.NoError(t, err)
	lines := 0
	for at := d.nextLine(text, 0); at < len(text); at = d.nextLine(text, at) {
		lines++
	}
	if size == 1 {
		require.Len(t, boundaries, lines)
	}
	for _, b := range boundaries {
		require.Equal(t, !lo.Contains(starts, int(b.Offset)), b.Inside, "at %d", b.Offset)
	}
}

func TestBoundaries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(awkwardText().Draw(t, "text"), rapid.SampledFrom([]int{1, 1, 1, 3, 300}).Draw(t, "copies"))
		for _, size := range []int{1 + len(text)/200, 7 + len(text)/20, 1 + len(text)/2} {
			boundariesAgree(t, anyDialect().Draw(t, "dialect"), text, size)
		}
	})
}

func TestBoundariesFarFromTheQuote(t *testing.T) {
	long := strings.Repeat("x", 3*firstRequest)
	text := "a,\"" + long + "\n" + strings.Repeat("1,2\n", firstRequest) + long + "\"\nb\nc\n"
	for _, size := range []int{len(text) / 2, len(text) / 5, len(text) - 3} {
		boundariesAgree(t, commas, text, size)
	}
}

func FuzzBoundaries(f *testing.F) {
	f.Add("1,\"x\n2,y\"\n3,z\n", uint8(0), uint8(0))
	f.Add("a:::\"\n::\"\r\n\"::\n", uint8(2), uint8(1))
	dialects := []Dialect{commas, {Delimiter: "::", Quotes: true}, {Delimiter: ",", Quotes: true, Padding: OneSpaceAfter}}
	f.Fuzz(func(t *testing.T, text string, size, dialect uint8) {
		boundariesAgree(t, dialects[int(dialect)%len(dialects)], text, int(size)+1)
	})
}

func BenchmarkBoundaries(b *testing.B) {
	for name, line := range map[string]string{"plain": "196,242,3,881250949\n", "quoted": "196,\"a, b\",\"c\"\n"} {
		text := strings.Repeat(line, 64<<20/len(line))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			plan := Plan{Dialect: commas, File: strings.NewReader(text), End: int64(len(text)), Size: 1 << 20, Request: 256 << 10, LongestLine: 1 << 20}
			for b.Loop() {
				_, err := plan.Boundaries(b.Context())
				require.NoError(b, err)
			}
		})
	}
}
