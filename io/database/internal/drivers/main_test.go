package drivers

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/io/database"
)

// TestMain leaves UTC, where a time that is taken in the wrong zone would not show.
func TestMain(m *testing.M) {
	time.Local = time.FixedZone("far east", 13*3600)
	m.Run()
}

// A server is an empty database, or schema, that lasts as long as a test.
type server struct {
	*testing.T
	*sql.DB
	// ctx ends a job that hangs.
	ctx        context.Context
	isPostgres bool
	// schema is also the name that PostgreSQL knows the test's connections by.
	schema string
}

func open(t *testing.T, driver, source string) server {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	db := lo.Must(sql.Open(driver, source))
	t.Cleanup(func() {
		cancel()
		assert.Zero(t, db.Stats().InUse, "connections in use")
		assert.Zero(t, budget.Unreleased())
		assert.NoError(t, db.Close())
	})
	return server{T: t, DB: db, ctx: ctx, isPostgres: driver == "pgx", schema: "main"}
}

func openSQLite(t *testing.T) server { return open(t, "sqlite", filepath.Join(t.TempDir(), "test.db")) }

func openPostgres(t *testing.T) server {
	url := os.Getenv("THENCE_POSTGRES")
	if url == "" {
		t.Skip("THENCE_POSTGRES is not set: see .ci/servers")
	}
	schema := "test_" + strings.ToLower(rand.Text())
	s := open(t, "pgx", fmt.Sprintf("%s&search_path=%s&application_name=%[2]s&timezone=America/Lima", url, schema))
	s.schema = schema
	s.run("CREATE SCHEMA " + schema)
	t.Cleanup(func() { lo.Must(s.Exec("DROP SCHEMA " + schema + " CASCADE")) })
	return s
}

func onBoth(t *testing.T, test func(server)) {
	t.Run("SQLite", func(t *testing.T) { test(openSQLite(t)) })
	t.Run("PostgreSQL", func(t *testing.T) { test(openPostgres(t)) })
}

func (s server) run(statements ...string) {
	s.Helper()
	for _, statement := range statements {
		_, err := s.ExecContext(s.ctx, statement)
		require.NoError(s, err)
	}
}

// texts runs a query of one column without the package that is tested.
func (s server) texts(query string) (texts []string) {
	s.Helper()
	rows, err := s.QueryContext(s.ctx, query)
	require.NoError(s, err)
	for rows.Next() {
		text := sql.NullString{}
		require.NoError(s, rows.Scan(&text))
		texts = append(texts, lo.Ternary(text.Valid, text.String, "NULL"))
	}
	require.NoError(s, rows.Err())
	return texts
}

func read[T any](s server, query string, args ...any) ([]T, error) {
	pairs, err := database.Input[T](s.DB, query, args...).Collect(s.ctx)
	return lo.Map(pairs, func(p chain.Pair[int64, T], _ int) T { return p.Value }), err
}

func of[T any](values ...T) chain.Chain[struct{}, T] {
	return chain.Of(lo.Map(values, func(v T, _ int) chain.Pair[struct{}, T] { return chain.Pair[struct{}, T]{Value: v} })...)
}

func write[T any](s server, table string, mode database.Mode, values ...T) error {
	_, err := of(values...).Then(database.Output[struct{}, T](s.DB, table, mode)).Execute(s.ctx)
	return err
}

// counting is a query of the numbers from 1 to n.
func counting(n int) string {
	return fmt.Sprintf("WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < %d) SELECT n FROM c", n)
}
