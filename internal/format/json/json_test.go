package json

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math/big"
	"net/netip"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

var reference = json.JoinOptions(json.Deterministic(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true),
	jsonv1.FormatDurationAsNano(true), json.MatchCaseInsensitiveNames(true))

type Lent struct {
	Deep   int8 `json:",omitzero"`
	Hidden string
}

type record struct {
	Bool   bool    `json:"b,omitzero"`
	Int    int64   `json:",omitzero"`
	Quoted *uint16 `json:",string,omitempty"`
	Float  float64 `json:",omitzero"`
	Small  float32 `json:",omitzero"`
	Hidden string  `json:",omitempty"`
	Bytes  []byte
	Pair   [2]*int8 `json:",omitzero"`
	ByID   map[int16]string
	ByName map[string][]float64 `json:"by name,omitempty"`
	Took   time.Duration        `json:",omitzero"`
	Strict *bool                `json:",case:strict"`
	*Lent
}

type tree struct {
	Leaf     record     `json:",omitzero"`
	Addr     netip.Addr `json:",omitzero"`
	When     time.Time  `json:",omitzero"`
	Big      *big.Int
	Raw      jsontext.Value `json:",omitzero"`
	Any      any
	Children []tree
	Next     *tree
	Rest     map[string]bool `json:",embed"`
}

func trees(depth int) *rapid.Generator[tree] {
	return rapid.Custom(func(t *rapid.T) tree {
		node := tree{Leaf: rapid.Make[record]().Draw(t, "leaf"), Any: rapid.SampledFrom([]any{nil, "\"é\\\n", 1.5, []any{true, map[string]any{"a": nil}}}).Draw(t, "any")}
		if rapid.Bool().Draw(t, "methods") {
			node.Addr, node.When, node.Big, node.Raw = netip.IPv6Loopback(), time.Unix(1e9, 5).UTC(), big.NewInt(-7), jsontext.Value(`{"a":[1]}`)
			node.Rest = map[string]bool{"x\ty": true, "z": false}
		}
		if depth > 0 {
			node.Children, node.Next = rapid.SliceOfN(trees(depth-1), 0, 2).Draw(t, "children"), rapid.Ptr(trees(depth-1), true).Draw(t, "next")
		}
		return node
	})
}

func decoderOf[T any]() func(string) (T, error) {
	decoder := NewDecoder(schema.Of(reflect.TypeFor[T](), schema.JSON))
	return func(line string) (value T, err error) {
		_, err = decoder.Decode(line, true, mem.AddressOf(&value))
		return value, err
	}
}

func TestValuesAreWrittenAndReadAsByTheLibrary(t *testing.T) {
	decode, encoder := decoderOf[tree](), NewEncoder()
	rapid.Check(t, func(t *rapid.T) {
		value := trees(2).Draw(t, "value")
		want, wantErr := json.Marshal(&value, reference)
		got, err := encoder.Append(nil, schema.Of(reflect.TypeFor[tree](), schema.JSON), mem.AddressOf(&value))
		require.Equal(t, wantErr == nil, err == nil, "%v, %v", wantErr, err)
		if err != nil {
			return
		}
		require.Equal(t, string(want), string(got))
		for _, text := range [][]byte{want, lo.Must(jsontext.AppendFormat(nil, want, jsontext.Multiline(true), jsontext.EscapeForHTML(true)))} {
			var back tree
			require.NoError(t, json.Unmarshal(text, &back, reference))
			require.Equal(t, back, lo.Must(decode(string(text))))
		}
	})
}

// Lines much like the last are read by what the decoder has learnt of their layout.
func TestLinesThatDifferALittleAreReadAsByTheLibrary(t *testing.T) {
	type wanted struct {
		N    uint32  `json:"n,omitzero,case:strict"`
		Text string  `json:"a name of over sixteen bytes,omitzero,case:strict"`
		Next *wanted `json:"next,case:strict"`
	}
	const line = `{"id":"a\"b", "n": 1234567890,"x":[1.5e3,{"y":[[],{}], "z":null},true],"a name of over sixteen bytes":"t","next":{"id":false,"n":0},"e":-0.5}`
	rapid.Check(t, func(t *rapid.T) {
		decode := decoderOf[wanted]()
		for range 20 {
			at := rapid.IntRange(1, len(line)-1).Draw(t, "at")
			text := line[:at] + rapid.StringMatching(`[][{}:," \t\\09-]?`).Draw(t, "new") + line[min(at+rapid.IntRange(0, 2).Draw(t, "cut"), len(line)):]
			got, err := decode(text)
			_, freshErr := decoderOf[wanted]()(text)
			require.Equal(t, freshErr, err)
			var want wanted
			wantErr := json.Unmarshal([]byte(text), &want, reference)
			if !strings.Contains(text, `"n":-0`) { // which the library refuses for an unsigned field
				require.Equal(t, wantErr == nil, err == nil, "%s: %v, %v", text, wantErr, err)
			}
			if err == nil {
				require.Equal(t, want, got)
			}
		}
	})
}

// lenient finds what is read here and not by the library: Python's numbers, and white space that JSON does not have.
var lenient = regexp.MustCompile(`NaN|Infinity|^[^ \t\r\n!-~]|[^ \t\r\n!-~]\s*$|^\s+[^!-~]`)

func FuzzSyntax(f *testing.F) {
	for _, text := range []string{
		`{"a":[1,-0.5e+3,true,null,{}],"b":"\u00e9\"\\ and more text"}`, `[1,]`, `{"a":1,}`, `{"a" 1}`, `{a:1}`, `[01]`, `[1.]`, `[-]`, `[1e]`, `[.5]`, `[+1]`, `"\x"`, `"\u12"`,
		"\"a long tab\there\"", `[tru]`, `nulll`, `{} {}`, `[[`, `"\`, `"open`, `{"a":1]`, `[1 2]`, `[NaN]`, `{"a":}`, `"\ud83c"`, `{"a":1,"a":2}`, `[{"a":1]}`, `{"a","b"}`, `["a":1]`, `[ ]`,
		strings.Repeat(`[{"a":`, 40) + "1" + strings.Repeat("}]", 40), strings.Repeat("[", 9999) + strings.Repeat("]", 9999), "\"\x7f!#\"",
	} {
		f.Add(text)
	}
	skipped, untyped := decoderOf[struct{}](), decoderOf[any]()
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.TrimSpace(text) == "" || lenient.MatchString(text) {
			t.Skip()
		}
		wrapped := `{"x":` + text + `}`
		_, err := skipped(wrapped)
		require.Equal(t, jsontext.Value(wrapped).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), err == nil, "%v", err)
		var want any
		wantErr := json.Unmarshal([]byte(text), &want)
		got, err := untyped(text)
		require.Equal(t, wantErr == nil, err == nil, "%v, %v", wantErr, err)
		if err == nil && !regexp.MustCompile(`\d{16}`).MatchString(text) {
			require.Equal(t, want, got)
		}
	})
}
