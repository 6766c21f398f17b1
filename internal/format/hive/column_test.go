package hive

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/schema"
)

// The spellings are those of folders that pyarrow, DuckDB and Polars wrote, and of Spark's casts to a string.
func TestTheSpellingsOfOtherToolsAreRead(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 600_000, time.UTC)
	for _, c := range []struct {
		want      any
		spellings []string
	}{
		{"a b/c=d%+é", []string{"a%20b%2Fc%3Dd%25%2B%C3%A9", "a%20b%2Fc%3Dd%25+%C3%A9", "a b%2Fc%3Dd%25+é", "a b%2fc=d%+é"}},
		{"", []string{"", nullPartition}},
		{new(""), []string{""}},
		{new("NULL"), []string{"NULL", "%4EULL"}},
		{new(nullPartition), []string{"%5F_HIVE_DEFAULT_PARTITION__"}},
		{(*string)(nil), []string{nullPartition}},
		{(*int8)(nil), []string{nullPartition, "NULL", ""}},
		{[]byte("\xff"), []string{"%FF"}},
		{int16(-7), []string{"-7", "-07", "-7.0"}},
		{true, []string{"true", "True"}},
		{1e30, []string{"1e%2B30", "1e+30", "1.0E30"}},
		{math.Inf(-1), []string{"-inf", "-Infinity"}},
		{at, []string{
			"2026-01-02%2003%3A04%3A05.000600", "2026-01-02 03%3A04%3A05.0006", "2026-01-02%2003%3A04%3A05.000600Z",
			"2026-01-02%2003%3A04%3A05.0006%2B00", "2026-01-02%2004%3A04%3A05.000600+01%3A00", "2026-01-02T03%3A04%3A05.0006Z",
		}},
		{time.Time{}, []string{"0001-01-01"}},
		{time.Hour + 40*time.Microsecond, []string{"01%3A00%3A00.000040", "01%3A00%3A00.00004", "3600000040000"}},
	} {
		for _, spelling := range c.spellings {
			typ := reflect.TypeOf(c.want)
			address, err := Parse("c=" + spelling)[0].As(schema.Of(typ, schema.CSV), "C")
			require.NoError(t, err)
			got := address.Value(typ).Interface()
			if when, ok := got.(time.Time); ok {
				got = when.UTC()
			}
			assert.Equal(t, c.want, got, spelling)
		}
	}
	for spelling, value := range map[string]any{"300": int8(0), nullPartition: false, "%FF": "", "1": []int{}, "2026-02-30": at} {
		_, err := Parse("c=" + spelling)[0].As(schema.Of(reflect.TypeOf(value), schema.CSV), "C")
		require.ErrorContains(t, err, `the folder "c=`+spelling+`" does not fit C`)
	}
}

func TestOnlyThencesOwnDurationsCountNanoseconds(t *testing.T) {
	type row struct {
		Tagged time.Duration `parquet:",millis"`
	}
	tagged, bare := schema.Of(reflect.TypeFor[row](), schema.Parquet).Fields[0].Type, schema.Of(reflect.TypeFor[time.Duration](), schema.CSV)
	for file, want := range map[string]time.Duration{"d=5/part-r-00000.csv.gz": 5, "d=5/part-seq00000002-5f0c21ab-r-00000": 5, "d=5/part-0.parquet": 5 * time.Millisecond} {
		address, err := Around(file, "d=5")[0].As(tagged, "D")
		require.NoError(t, err)
		assert.EqualValues(t, want, address.Signed(8), file)
	}
	_, err := Around("d=5/part-0.csv", "d=5")[0].As(bare, "D")
	require.ErrorContains(t, err, "use an int64")
}
