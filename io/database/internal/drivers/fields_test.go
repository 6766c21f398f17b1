package drivers

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io/database"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

// tags are stored by their own Value and Scan.
type tags []string

func (t tags) Value() (driver.Value, error) {
	return lo.Ternary[driver.Value](t == nil, nil, strings.Join(t, "|")), nil
}

func (t *tags) Scan(value any) error {
	if value != nil {
		*t = strings.Split(value.(string), "|")
	}
	return nil
}

type (
	Audit   struct{ By string }
	Parcel  struct{ Grams int }
	wrapped struct{ sql.NullInt64 }
)

type order struct {
	OrderID int64
	Big     uint64
	Name    string `db:"full name"`
	Paid    bool
	Ratio   float64
	Rough   float32
	Cents   int64 `db:"total,decimal(12,2)"`
	Rate    writable.Decimal
	Day     time.Time `csv:",date"`
	Placed  time.Time
	Blob    []byte
	Host    netip.Addr
	Note    *string
	Count   chain.Maybe[int32]
	Shipped sql.NullTime
	Refund  sql.Null[int64] `decimal:"12,2"`
	Wrapped wrapped
	Tags    tags
	Cache   string `db:"-"`
	Audit
	*Parcel
}

func TestEveryKindOfFieldIsStoredAsTheDatabaseWouldAndComesBack(t *testing.T) {
	onBoth(t, func(s server) {
		s.run(`CREATE TABLE orders (extra int DEFAULT 7, order_id bigint, big text, "full name" text, paid boolean, ratio double precision, rough real,
			total numeric(12,2), rate text, day date, placed timestamp, blob ` + lo.Ternary(s.isPostgres, "bytea", "blob") + `, host text, note text, count int,
			shipped ` + lo.Ternary(s.isPostgres, "timestamptz", "text") + `, refund numeric(12,2), wrapped int, tags text, by text, grams int)`)
		when := time.Date(2024, 1, 31, 23, 30, 0, 120_000_000, time.UTC)
		full := order{
			math.MinInt64, math.MaxUint64, `a "b", {c} \ 'd'` + "\n\té", true, 0.30000000000000004, 0.1, -1999,
			lo.Must(writable.ParseDecimal("12345678901234567890.123456789")), time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC), when, []byte{0, '\\', 255},
			netip.MustParseAddr("::1"), new("NULL"), chain.Maybe[int32]{OK: true}, sql.NullTime{Time: when, Valid: true}, sql.Null[int64]{V: 5, Valid: true},
			wrapped{sql.NullInt64{Int64: 3, Valid: true}}, tags{"x", "y"}, "", Audit{" me "}, &Parcel{0},
		}
		want := []order{full, {OrderID: 1}, {OrderID: 2, Note: new(""), Blob: []byte{}, Ratio: math.Inf(-1)}}
		zoned := full
		zoned.Placed, zoned.Day = when.Local(), time.Date(2024, 2, 29, 0, 0, 0, 0, time.Local)
		require.NoError(s, write(s, "orders", database.Append, zoned, want[1], want[2]))

		for column, texts := range map[string][]string{
			"extra": {"7", "7"}, "total": {"-19.99", lo.Ternary(s.isPostgres, "0.00", "0")}, "day": {"2024-02-29", "0001-01-01"},
			"placed": {"2024-01-31 23:30:00.12", "0001-01-01 00:00:00"}, "big": {"18446744073709551615", "0"}, `"full name"`: {full.Name, ""},
			"refund": {"0.05", "NULL"}, "tags": {"x|y", "NULL"}, "grams": {"0", "NULL"}, "count": {"0", "NULL"}, "host": {"::1", ""},
			"length(blob)": {"3", "NULL"}, "length(note)": {"4", "NULL"}, "wrapped": {"3", "NULL"},
		} {
			assert.Equal(s, texts, s.texts("SELECT CAST("+column+" AS text) FROM orders WHERE order_id < 2 ORDER BY order_id"), column)
		}
		got, err := read[order](s, "SELECT * FROM orders WHERE order_id < $1 ORDER BY order_id", 3)
		require.NoError(s, err)
		assert.Equal(s, want, got)
	})
}

func TestAValueThatDoesNotFitItsFieldIsABadRecord(t *testing.T) {
	type item struct {
		N     int8
		Cents int64 `decimal:"5,2"`
		F     float64
		Day   time.Time `db:",date"`
	}
	onBoth(t, func(s server) {
		s.run("CREATE TABLE t (id int, n numeric, cents numeric, f bigint, day timestamp)", `INSERT INTO t VALUES
			(0, 1, 19.99, 1, '2024-01-31'), (1, NULL, 1, 1, '2024-01-31'), (2, 128, 1, 1, '2024-01-31'), (3, 1.5, 1, 1, '2024-01-31'), (4, 1, 0.125, 1, '2024-01-31'),
			(5, 1, 1000, 1, '2024-01-31'), (6, 1, 1, 9007199254740993, '2024-01-31'), (7, 1, 1, 1, '2024-01-31 10:00:00'), (8, -128, 3, 2, '2024-01-31')`)
		items := database.Input[item](s.DB, "SELECT * FROM t ORDER BY id")
		_, err := items.Collect(s.ctx)
		assert.ErrorContains(s, err, `result:2: the column "n" is NULL`)

		good, bad := items.Trap(7)
		day := time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC)
		assert.Equal(s, []chain.Pair[int64, item]{{Key: 0, Value: item{1, 1999, 1, day}}, {Key: 8, Value: item{-128, 300, 2, day}}}, lo.Must(good.Collect(s.ctx)))
		trapped := lo.Must(bad.Collect(s.ctx))
		require.Len(s, trapped, 7)
		for i, cause := range []string{"is NULL", "out of range", "not a whole number", "more decimal places", "more digits than decimal", "more digits than a float64", "midnight"} {
			assert.Contains(s, trapped[i].Value.Cause, cause)
			assert.EqualValues(s, i+2, trapped[i].Value.Line)
			assert.True(s, strings.HasPrefix(string(trapped[i].Value.Record), fmt.Sprint(i+1, "\t")))
		}
	})
}

func TestAMissingColumnIsAnErrorEvenWithNoRows(t *testing.T) {
	type item struct {
		A int
		B *int
		C int `db:",omitzero"`
	}
	onBoth(t, func(s server) {
		_, err := read[item](s, "SELECT 1 AS a, 2 AS bee WHERE 1 = 0")
		assert.ErrorContains(s, err, `there is no column "B"; the columns found are "a", "bee"`)
		_, err = read[item](s, "SELECT 1 AS a, 2 AS b, 3 AS b")
		assert.ErrorContains(s, err, "could be column 2")
		assert.Equal(s, []item{{1, new(2), 0}}, lo.Must(read[item](s, "SELECT 2 AS b, 1 AS a")))
		assert.Equal(s, []*int{nil}, lo.Must(read[*int](s, "SELECT max(1) WHERE 1 = 0")))

		s.run("CREATE TABLE t (a int, b int)")
		assert.ErrorContains(s, write[item](s, "t", database.Append), `there is no column "C"`)
	})
}

func TestAValueThatItsColumnWouldChangeFailsTheJob(t *testing.T) {
	noon := time.Date(2024, 1, 31, 12, 0, 0, 0, time.UTC)
	refused := func(s server, column string, load func() error, want string) {
		s.run("DROP TABLE IF EXISTS t", "CREATE TABLE t (value "+column+")")
		assert.ErrorContains(s, load(), want, column)
		assert.Empty(s, s.texts("SELECT 1 FROM t"))
	}
	t.Run("SQLite", func(t *testing.T) {
		s := openSQLite(t)
		float, text, integer := loader[float64](s), loader[string](s), loader[int64](s)
		refused(s, "real", float(math.NaN()), "would become NULL")
		refused(s, "real", integer(1<<53+1), "would lose digits")
		refused(s, "string", text("007"), "would become a number")
		refused(s, "decimal(20,2)", text("12345678901234567.89"), "would lose digits")
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		s := openPostgres(t)
		float, text, integer, when := loader[float64](s), loader[string](s), loader[int64](s), loader[time.Time](s)
		s.run("CREATE DOMAIN price AS numeric(6,2)", "CREATE DOMAIN code AS varchar(2)")
		refused(s, "numeric(6,2)", float(1.005), `row 1: the column "value" (NUMERIC): "1.005" would be rounded to 2`)
		refused(s, "price", text("1.005"), "would be rounded")
		refused(s, "numeric(6,-2)", integer(150), "would be rounded")
		refused(s, "real", float(math.Pi), "would lose digits")
		refused(s, "float8", integer(1<<53+1), "would lose digits")
		refused(s, "int", float(1.5), "invalid input")
		refused(s, "int", integer(1<<40), "out of range")
		refused(s, "varchar(2)", text("abc"), "too long")
		refused(s, "varchar(2)", text("ab "), "too long")
		for _, column := range []string{"varchar(2)", "varchar"} {
			s.run("DROP TABLE t", "CREATE TABLE t (value "+column+")")
			assert.NoError(s, text("é ")(), column)
		}
		refused(s, "code", text("abc"), "too long")
		refused(s, "char(2)", text("abc"), "too long")
		refused(s, "text", text("a\x00b"), "invalid byte")
		refused(s, "date", when(noon), "midnight")
		refused(s, "timestamptz", when(noon.Add(1)), "finer")
		refused(s, "timestamp(0)", when(noon.Add(time.Millisecond)), "finer")
		refused(s, "interval", integer(int64(time.Second)), "something else")
	})
}

func loader[T any](s server) func(T) func() error {
	return func(value T) func() error { return func() error { return write(s, "t", database.Append, value) } }
}

func TestPostgresReadsItsOtherTypesFromStrings(t *testing.T) {
	s := openPostgres(t)
	s.run(`CREATE TYPE "Odd Mood" AS ENUM ('sad', 'so so')`, "CREATE TYPE pair AS (a int, b text)")
	for column, text := range map[string]string{
		`"Odd Mood"`: "so so", "pair": `(1,"a b")`, "text[]": `{a,"b c",NULL}`, "box": "(2,2),(1,1)", "jsonb": `{"a": "b\\c"}`, "char(3)": "abc", "bit(3)": "101",
		"uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "interval": "1 day", "numeric": "1.0000000000000000000001", "date": "2024-01-31", "bytea": `\x41`,
	} {
		s.run("DROP TABLE IF EXISTS t", "CREATE TABLE t (value "+column+")")
		require.NoError(t, write(s, "t", database.Append, &text, nil), column)
		assert.Equal(t, []*string{&text, nil}, lo.Must(read[*string](s, "SELECT * FROM t -- "+column)), column)
	}
}

func TestFloatsSurviveATextColumn(t *testing.T) {
	onBoth(t, func(s server) {
		s.run("CREATE TABLE t (value text)")
		require.NoError(s, write(s, "t", database.Append, math.Pi, 1e-300))
		assert.Equal(s, []string{"3.141592653589793", "1e-300"}, s.texts("SELECT * FROM t"))
	})
}

func TestKeysAreColumnsWhereOtherFormatsWriteThem(t *testing.T) {
	type group struct{ City string }
	onBoth(t, func(s server) {
		s.run("CREATE TABLE t (key text, city text, value int)")
		cities := of("Oslo", "Lima", "Oslo")
		_, err := chain.Together(
			cities.Map(func(_ struct{}, city string) (string, int) { return city, 1 }).Combine(task.Add).Then(database.Output[string, int](s.DB, "t", database.Append)),
			cities.Map(func(_ struct{}, city string) (group, int) { return group{city}, 5 }).Combine(task.Add).Then(database.Output[group, int](s.DB, "t", database.Append)),
		).Execute(s.ctx)
		require.NoError(s, err)
		assert.Equal(s, []string{"Lima - 1", "Oslo - 2", "- Lima 5", "- Oslo 10"}, s.texts("SELECT coalesce(key, '-') || ' ' || coalesce(city, '-') || ' ' || value FROM t"))
	})
}

func TestNamesAreOnlyNames(t *testing.T) {
	type item struct {
		Odd string `db:"a\"b'); --?$1"`
	}
	onBoth(t, func(s server) {
		s.run("CREATE TABLE kept (n int)")
		for name, quoted := range map[string]string{
			"select": `"select"`, "Mixed Case": `"Mixed Case"`, `x"; DROP TABLE kept; --`: `"x""; DROP TABLE kept; --"`, s.schema + ".é?`": "\"é?`\"",
			`"v1.2"`: `"v1.2"`, `"` + s.schema + `"."a""b"`: `"a""b"`,
		} {
			s.run("CREATE TABLE " + quoted + ` ("a""b'); --?$1" text)`)
			require.NoError(s, write(s, name, database.Replace, item{"'); DROP TABLE kept; --"}), name)
			assert.Equal(s, []string{"'); DROP TABLE kept; --"}, s.texts("SELECT * FROM "+quoted))
		}
		assert.Empty(s, s.texts("SELECT * FROM kept"))
	})
}

func TestALargeValue(t *testing.T) {
	onBoth(t, func(s server) {
		s.run("CREATE TABLE t (value " + lo.Ternary(s.isPostgres, "bytea", "blob") + ")")
		want := [][]byte{{1}, bytes.Repeat([]byte{0, '"', 200}, 3<<20), {2}}
		require.NoError(s, write(s, "t", database.Append, want...))
		assert.True(s, assert.ObjectsAreEqual(want, lo.Must(read[[]byte](s, "SELECT * FROM t"))))
	})
}
