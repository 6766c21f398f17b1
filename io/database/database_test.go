package database_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/format/database/fakedb"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/io/database"
)

// The tests against real databases are in internal/drivers.

func answer(text string) fakedb.Result {
	return fakedb.Result{Columns: []string{"answer"}, Rows: [][]driver.Value{{text}}}
}

// serve has n texts for the query "texts", and a table t.
func serve(n int) *fakedb.Server {
	return &fakedb.Server{Results: map[string]fakedb.Result{
		"texts":                         {Columns: []string{"text"}, Rows: lo.Times(n, func(i int) []driver.Value { return []driver.Value{fmt.Sprint(i)} })},
		`SELECT * FROM "t" WHERE 1 = 0`: {Columns: []string{"value"}},
	}}
}

func copyTo(ctx context.Context, server *fakedb.Server, table string, options ...chain.Option) error {
	db := server.Open()
	_, err := database.Input[string](db, "texts").Then(database.Output[int64, string](db, table, database.Append)).Execute(ctx, options...)
	return err
}

func TestMySQLGetsItsOwnQuotesAndMustBeStrict(t *testing.T) {
	server := serve(2)
	server.Results["SELECT version()"], server.Results["SELECT @@sql_mode"] = answer("8.4.0"), answer("STRICT_TRANS_TABLES")
	server.Results["SELECT * FROM `a.b`.`c``d\"` WHERE 1 = 0"] = fakedb.Result{Columns: []string{"Value"}}
	require.NoError(t, copyTo(t.Context(), server, "\"a.b\".c`d\""))
	assert.Equal(t, []string{"BEGIN", "INSERT INTO `a.b`.`c``d\"` (`Value`) VALUES (?), (?) [0 1]", "COMMIT"}, server.Log())

	server.Results["SELECT @@sql_mode"] = answer("")
	assert.ErrorContains(t, copyTo(t.Context(), server, "t"), "MySQL cuts values")
}

func TestAStatementIsBoundedInParametersAndBytes(t *testing.T) {
	server := serve(2500)
	server.Results["texts"].Rows[1500][0] = strings.Repeat("x", 1<<20)
	require.NoError(t, copyTo(t.Context(), server, "t"))
	assert.Equal(t, []int{0, 999, 501, 1, 999, 0}, lo.Map(server.Log(), func(statement string, _ int) int { return strings.Count(statement, "?") }))
	assert.Zero(t, budget.Unreleased())
}

func TestAResultThatBreaksOffLoadsNothing(t *testing.T) {
	server, broken := serve(3), errors.New("connection reset")
	server.Results["texts"] = fakedb.Result{Columns: []string{"text"}, Rows: server.Results["texts"].Rows, Err: broken}
	assert.ErrorIs(t, copyTo(t.Context(), server, "t"), broken)
	assert.Empty(t, server.Log())
}

func TestAStalledQueryGivesItsConnectionToWhoeverWaits(t *testing.T) {
	for _, failure := range []error{nil, errors.New("connection reset")} {
		server := serve(20_000)
		server.Results["texts"] = fakedb.Result{Columns: []string{"text"}, Rows: server.Results["texts"].Rows, Err: failure}
		db := server.Open()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		pairs, err := database.Input[string](db, "texts").MapValues(func(text string) string {
			assert.NoError(t, db.PingContext(ctx))
			return text
		}).Collect(ctx)
		require.ErrorIs(t, err, failure)
		if failure == nil {
			assert.Equal(t, lo.Times(20_000, func(i int) chain.Pair[int64, string] {
				return chain.Pair[int64, string]{Key: int64(i), Value: fmt.Sprint(i)}
			}), pairs)
		}
	}
	assert.Zero(t, budget.Unreleased())
}

func TestADamagedSpoolIsNotCommitted(t *testing.T) {
	for _, offset := range []int64{0, 12} {
		server := serve(3)
		ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
			if op.Kind == "read" && op.Offset == offset {
				op.Data[0] ^= 1
			}
			return nil
		})
		assert.ErrorContains(t, copyTo(ctx, server, "t"), "damaged")
		assert.Equal(t, []string{"BEGIN", "ROLLBACK"}, server.Log())
	}
}

func TestADriversErrorDoesNotShowAPassword(t *testing.T) {
	for _, message := range []string{
		`parse "postgres://me:hunter2%@db/shop": invalid URL escape "%"`,
		"cannot parse `host=db password=xxxxx`: missing = after \"hunter2\"",
		"invalid DSN me:hunter2@tcp(db)/shop",
		"failed to connect to `user=root database=hunter2@db/shop`", // From postgres://me:12/hunter2@db/shop.
		"lookup hunter2@db: no such host",
		"login failed for Server=db;Pwd=hunter2",
	} {
		err := copyTo(t.Context(), &fakedb.Server{ConnectErr: errors.New(message)}, "t")
		require.ErrorContains(t, err, "data source name")
		for ; err != nil; err = errors.Unwrap(err) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
	refused := errors.New("Access denied for user 'me'@'db'")
	assert.ErrorIs(t, copyTo(t.Context(), &fakedb.Server{ConnectErr: refused}, "t"), refused)
}

func TestWhatCannotWorkIsRefusedBeforeAnyRow(t *testing.T) {
	server := serve(1)
	db := server.Open()
	texts := database.Input[string](db, "texts").MapValues(func(string) string { panic("a row was read") })
	to := func(table string, mode database.Mode) chain.Chain[int64, string] {
		return texts.Then(database.Output[int64, string](db, table, mode))
	}
	for want, job := range map[string]chain.Job{
		"its mode must be":          to("t", 0),
		"name must be as in":        to("a..b", database.Append),
		`table "absent" must exist`: to("absent", database.Append),
		"is nil":                    texts.Then(database.Output[int64, string](nil, "t", database.Append)),
		"through another *sql.DB":   to("t", database.Append).Then(database.Output[int64, string](server.Open(), "t", database.Append)),
	} {
		_, err := job.Execute(t.Context())
		assert.ErrorContains(t, err, want)
	}
	assert.Empty(t, server.Log())
}
