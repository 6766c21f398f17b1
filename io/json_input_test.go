package io_test

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

type jsonGrade uint8

type jsonEvent struct {
	UserID int64  `json:",omitzero"`
	Name   string `json:"who,omitzero"`
	Score  *float64
	Grade  jsonGrade     `json:",omitzero"`
	Sizes  []float32     `json:",omitzero"`
	Done   bool          `json:",omitzero"`
	At     time.Time     `json:",omitzero"`
	Took   time.Duration `json:",omitzero"`
	Quoted int           `json:",string,omitzero"`
}

func TestJSONLinesInput(t *testing.T) {
	path := inputFile(t, "in", "\ufeff"+`{"userid":9223372036854775807,"WHO":"null","score":0,"sizes":[1.5]}`+"\r\n \t\n\n"+
		"\ufeff"+`{"user_id":-4.0,"who":null,"score":null,"sizes":null,"other":{"a":null},"took":5,"quoted":"7"}`+"\n"+
		`{"grade":2.00,"at":"2024-02-29T01:02:03Z"}`)
	for _, size := range []int64{1, 7, 1000} {
		assert.Equal(t, []jsonEvent{
			{UserID: math.MaxInt64, Name: "null", Score: new(0.0), Sizes: []float32{1.5}},
			{UserID: -4, Took: 5, Quoted: 7},
			{Grade: 2, At: time.Date(2024, 2, 29, 1, 2, 3, 0, time.UTC)},
		}, inputValues(t, io.JSONLinesInput[jsonEvent](path), chain.SplitSize(size)))
	}
}

func TestJSONLinesInputReadsTimesAsOtherToolsWriteThem(t *testing.T) {
	type times struct {
		At      time.Time
		Perhaps *time.Time
	}
	for text, want := range map[string]string{
		"2024-02-29":                 "2024-02-29T00:00:00Z",
		"2024-02-29 01:02:03":        "2024-02-29T01:02:03Z",
		"2024-02-29T01:02:03.000456": "2024-02-29T01:02:03.000456Z",
		"2024-02-29 01:02:03+02":     "2024-02-29T01:02:03+02:00",
		"2024-02-29T01:02:03-0530":   "2024-02-29T01:02:03-05:30",
	} {
		got := inputValues(t, io.JSONLinesInput[times](inputFile(t, "in", `{"at":"`+text+`","perhaps":"`+text+`"}`)))[0]
		assert.Equal(t, want, got.At.Format(time.RFC3339Nano))
		assert.Equal(t, want, got.Perhaps.Format(time.RFC3339Nano))
	}
}

func TestJSONLinesInputKeepsUntypedIntegersExact(t *testing.T) {
	path := inputFile(t, "in", `{"a":[1,-9007199254740993,{"b":18446744073709551615}],"c":null,"d":0.1234567890123456}`)
	assert.Equal(t, []map[string]any{{
		"a": []any{1.0, int64(-9007199254740993), map[string]any{"b": uint64(math.MaxUint64)}}, "c": nil, "d": 0.1234567890123456,
	}}, inputValues(t, io.JSONLinesInput[map[string]any](path)))
}

func TestJSONLinesInputRefusesBadRecords(t *testing.T) {
	for line, message := range map[string]string{
		`{"userid":null}`:                `at "/userid": null does not fit int64: null needs a pointer`,
		`{"grade":null}`:                 "null needs a pointer",
		`{"sizes":[1,null]}`:             `at "/sizes/1": null does not fit float32`,
		`{"done":null}`:                  "null needs a pointer",
		`{"at":null}`:                    "null needs a pointer",
		`{"at":"01/02/2024"}`:            `at "/at": "01/02/2024" is not a valid ISO date`,
		`null`:                           "null needs a pointer",
		`{"userid":4.5}`:                 "4.5 is not a whole number",
		`{"userid":1.05e1}`:              "1.05e1",
		`{"userid":9223372036854775808}`: "9223372036854775808",
		`{"grade":256}`:                  `"/grade"`,
		`{"grade":-1}`:                   `"/grade"`,
		`{"userid":"4"}`:                 "needs the tag `json:\",string\"`",
		`{"Who":"a","WHO":"b"}`:          "twice",
		`{} {}`:                          "follows the record",
		`{`:                              "one whole record a line",
		`[{}]`:                           "one whole record a line",
		"{\"who\":\"\xe9\"}":             "io.Encoding",
		`{"other":` + strings.Repeat("[", 10_000): "more than 10000 deep",
	} {
		path := inputFile(t, "in", "{}\n\n"+line+"\n")
		_, err := io.JSONLinesInput[jsonEvent](path).Collect(t.Context())
		require.ErrorContains(t, err, path+":3: ", "%.40s", line)
		require.ErrorContains(t, err, message, "%.40s", line)
		require.Less(t, len(err.Error()), 1000)
	}
}

func TestJSONLinesInputNestsToItsLimit(t *testing.T) {
	path := inputFile(t, "in", `{"userid":1,"other":`+strings.Repeat("[", 9_999)+strings.Repeat("]", 9_999)+"}")
	assert.Equal(t, []jsonEvent{{UserID: 1}}, inputValues(t, io.JSONLinesInput[jsonEvent](path)))
}

// FuzzJSONLinesInput holds the numbers that are accepted to those of encoding/json.
func FuzzJSONLinesInput(f *testing.F) {
	for _, line := range []string{`[1,-2.0,null]`, `[32767,1e2]`, `[0.5]`, `[-0.00]`, `null`} {
		f.Add(line)
	}
	path := inputFile(f, "in", "")
	f.Fuzz(func(t *testing.T, line string) {
		if strings.ContainsAny(line, "\r\n\ufeff") || !utf8.ValidString(line) {
			t.Skip()
		}
		require.NoError(t, os.WriteFile(path, []byte(line), 0o600))
		got, err := io.JSONLinesInput[[]*int16](path).Collect(t.Context())
		if err != nil || len(got) == 0 {
			require.True(t, json.Unmarshal([]byte(line), new([]*int16)) != nil, "refused: %v", err)
			return
		}
		var want []*float64
		require.NoError(t, json.Unmarshal([]byte(strings.TrimSpace(line)), &want))
		require.Len(t, got[0].Value, len(want))
		for i, n := range got[0].Value {
			require.True(t, n == nil && want[i] == nil || float64(*n) == *want[i])
		}
	})
}

func BenchmarkJSONLinesInput(b *testing.B) {
	const line, count = `{"UserID":1234567,"who":"someone","Score":4.25,"Done":true,"page":"/index.html"}` + "\n", 200_000
	input := io.JSONLinesInput[jsonEvent](inputFile(b, "in", strings.Repeat(line, count)))
	b.SetBytes(int64(count * len(line)))
	for b.Loop() {
		readAndDrop(b, input)
	}
}
