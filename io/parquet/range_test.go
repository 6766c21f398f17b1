package parquet_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
)

type idRow struct{ ID int64 }

// idsIn returns the IDs that a range gives, each of which must be its row's number.
func idsIn(t *testing.T, path string, ranges ...io.Option) []int64 {
	t.Helper()
	pairs, err := parquet.Input[idRow](path, ranges...).Collect(t.Context(), chain.SplitSize(20<<10))
	require.NoError(t, err)
	return lo.Map(pairs, func(p chain.Pair[int64, idRow], _ int) int64 {
		require.Equal(t, p.Key, p.Value.ID)
		return p.Key
	})
}

// A rangedRow has each column rise with N, which wanders about 0. The sign bit of the unsigned ones flips there.
type rangedRow struct {
	ID    int64
	N     int32
	Maybe *int64
	U32   uint32
	U64   uint64
	F     float64
	Cents int64   `parquet:",decimal(2:18)"`
	Wide  [9]byte `parquet:",decimal(1:20)"`
	At    int64   `parquet:",timestamp(millisecond)"`
	Inner *struct{ Text string }
}

func textOf(n int) string { return strings.Repeat("x", 70) + string(rune(128+n)) + "z" }

func rangedRows(random *rand.Rand) []rangedRow {
	return lo.Times(400, func(i int) rangedRow {
		n := i/4 - 50 + random.IntN(7)
		row := rangedRow{ID: int64(i), N: int32(n), U32: 1<<31 + uint32(n), U64: 1<<63 + uint64(n), F: float64(n) / 4, Cents: int64(n), At: int64(n)}
		copy(row.Wide[:], append(bytes.Repeat([]byte{byte(n >> 8)}, 8), byte(n)))
		if random.IntN(5) == 0 || i/30 == 3 {
			row.F = math.NaN()
		} else {
			row.Maybe, row.Inner = new(int64(n)), &struct{ Text string }{textOf(n)}
		}
		return row
	})
}

func eachChunk(edit func(*format.Statistics)) func(*format.FileMetaData) {
	return func(m *format.FileMetaData) {
		for _, group := range m.RowGroups {
			for i := range group.Columns {
				edit(&group.Columns[i].MetaData.Statistics)
			}
		}
	}
}

func TestARangeGivesWhatAFilterWould(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 3))
	rows := rangedRows(random)
	path := saveByLibrary(t, rows, parquetgo.MaxRowsPerRowGroup(30), parquetgo.PageBufferSize(100))
	paths := []string{
		path,
		withFooter(t, path, eachChunk(func(s *format.Statistics) { *s = format.Statistics{} })),
		// The older fields are in a signed order, which for text is not that of the bytes.
		withFooter(t, path, eachChunk(func(s *format.Statistics) {
			*s = format.Statistics{Min: s.MinValue, Max: lo.Ternary(len(s.MaxValue) > 9, s.MinValue, s.MaxValue)}
		})),
		withFooter(t, path, eachChunk(func(s *format.Statistics) {
			s.MinValue, s.MaxValue = s.MinValue[:min(len(s.MinValue), 64)], s.MaxValue[:min(len(s.MaxValue), 64)]
		})),
		withFooter(t, path, eachChunk(func(s *format.Statistics) { s.MinValue, s.MaxValue = s.MaxValue, s.MinValue })),
	}
	for i := range 15 {
		least := random.IntN(120) - 60
		most := least + random.IntN(25) - 2
		low, high := float64(least), float64(most)
		within := func(optional bool) []int64 {
			return lo.FilterMap(rows, func(r rangedRow, _ int) (int64, bool) {
				return r.ID, least <= int(r.N) && int(r.N) <= most && (!optional || r.Maybe != nil)
			})
		}
		for name, r := range map[string]io.Option{
			"N":      io.Between("n", least, most),
			"N, in":  io.Between("n", low-0.5, high+0.5),
			"U32":    io.Between("u32", 1<<31+int64(least), 1<<31+int64(most)),
			"U64":    io.Between("u64", 1<<63+uint64(least), 1<<63+uint64(most)),
			"Cents":  io.Between("cents", low/100, high/100),
			"Wide":   io.Between("wide", low/10, high/10),
			"At":     io.Between("at", time.UnixMilli(int64(least)).Add(-999_999), time.UnixMilli(int64(most)).Add(999_999)),
			"Maybe?": io.Between("maybe", least, most),
			"F?":     io.Between("f", low/4, high/4),
			"Text?":  io.Between("inner.text", textOf(least), textOf(most)),
		} {
			assert.Equal(t, within(strings.HasSuffix(name, "?")), idsIn(t, paths[i%len(paths)], r), "%s from %d to %d in file %d", name, least, most, i%len(paths))
		}
		assert.Equal(t, within(true), idsIn(t, path, io.Between("f", nil, new(high/4)), io.Between("n", low, math.Inf(1)), io.Between("u64", -1e30, 1e30)))
	}
}

func TestRowsOutsideARangeAreNotReadAndNeverBad(t *testing.T) {
	rows := rangedRows(rand.New(rand.NewPCG(1, 2)))
	data := lo.Must(os.ReadFile(saveByLibrary(t, rows, parquetgo.MaxRowsPerRowGroup(30))))
	groups := lo.Must(parquetgo.OpenFile(bytes.NewReader(data), int64(len(data)))).Metadata().RowGroups
	clear(data[4:groups[8].Columns[0].MetaData.DataPageOffset])
	path := save(t, "damaged.parquet", data)
	for _, r := range []io.Option{
		io.Between("maybe", 30, 99), io.Between("u64", uint64(1<<63+30), math.MaxUint64), io.Between("inner.text", textOf(30), "y"),
		io.Between("at", time.UnixMilli(30), time.Now()),
	} {
		assert.Greater(t, len(idsIn(t, path, r)), 50)
	}
	kept, err := parquet.Input[struct{ Maybe uint8 }](saveByLibrary(t, rows), io.Between("maybe", 0, 255)).Collect(t.Context())
	require.NoError(t, err)
	assert.Len(t, kept, lo.CountBy(rows, func(r rangedRow) bool { return lo.FromPtrOr(r.Maybe, -1) >= 0 }))
}

func TestARangeOfAColumnThatFilesLack(t *testing.T) {
	dir, file := t.TempDir(), lo.Must(os.ReadFile(saveByLibrary(t, []idRow{{0}})))
	for _, folder := range []string{"n=7", "n=10", "n=__HIVE_DEFAULT_PARTITION__", "older"} {
		require.NoError(t, os.Mkdir(filepath.Join(dir, folder), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, folder, "0.parquet"), file, 0o600))
	}
	assert.Len(t, idsIn(t, dir, io.Between("n", 0, 9)), 1)
	for message, r := range map[string]io.Option{
		`io.Between("m"): no file or folder has that column; the columns found are "ID"`: io.Between("m", 0, 9),
		"cannot be compared with a string":                                               io.Between("id", "0", "9"),
		"only a struct":                                                                  io.Between("id.n", 0, 9),
		"NaN is no bound":                                                                io.Between("id", math.NaN(), 9),
		"has no order":                                                                   io.Between("id", idRow{}, idRow{}),
	} {
		_, err := parquet.Input[idRow](dir, r).Collect(t.Context())
		require.ErrorContains(t, err, message)
	}
}

func TestARangeOfTimesInAnOlderCalendar(t *testing.T) {
	path, reform := peer("spark_legacy_int96"), utc("1582-10-15T00:00:00Z")
	for want, r := range map[int]io.Option{3: io.Between("at", reform, nil), len(earlyDays) - 3: io.Between("at", nil, reform)} {
		assert.Len(t, lo.Must(parquet.Input[timeRow](path, r).Collect(t.Context())), want)
	}
	_, err := parquet.Input[timeRow](path, io.Between("at", utc("1500-03-01T00:00:00Z"), nil)).Collect(t.Context())
	require.ErrorContains(t, err, "older calendar")
}

func TestRangesAgreeWithDuckDB(t *testing.T) {
	path := filepath.Join(t.TempDir(), "duck.parquet")
	duckDB(t, `COPY (SELECT i AS id, (i * 3e15::HUGEINT)::UBIGINT AS u, ((i - 3000) / 8)::DECIMAL(30, 3) AS d, if(i % 9 = 0, 'nan'::FLOAT, (i - 3000) / 8)::FLOAT AS f,
		repeat('é', 200) || chr((i + 32)::INT) AS s, DATE '1965-01-01' + i::INT AS day, TIME '00:00:00' + to_seconds(i) AS clock, if(i < 2500, NULL, i > 5000) AS b
		FROM range(6100) t(i)) TO '`+path+`' (ROW_GROUP_SIZE 2048)`)
	prefix := strings.Repeat("é", 200)
	for where, r := range map[string]io.Option{
		"u BETWEEN 9e18 AND 13e18":                               io.Between("u", 9e18, 13e18),
		"d BETWEEN -120 AND 0.125":                               io.Between("d", -120, 0.125),
		"f BETWEEN 100 AND 1000":                                 io.Between("f", 100, 1000),
		fmt.Sprintf("s BETWEEN '%sa' AND '%[1]s\u0900'", prefix): io.Between("s", prefix+"a", prefix+"\u0900"),
		"day BETWEEN '1969-12-30' AND '1971-01-01'":              io.Between("day", utc("1969-12-29T01:00:00Z"), utc("1971-01-01T23:00:00Z")),
		"clock BETWEEN '01:00:00' AND '01:10:00'":                io.Between("clock", time.Hour, 70*time.Minute),
		"NOT b": io.Between("b", false, false),
	} {
		want := strings.Fields(duckDB(t, fmt.Sprintf("SELECT id FROM '%s' WHERE %s ORDER BY id", path, where)))
		assert.True(t, slices.Equal(want, lo.Map(idsIn(t, path, r), func(id int64, _ int) string { return fmt.Sprint(id) })), where)
	}
}
