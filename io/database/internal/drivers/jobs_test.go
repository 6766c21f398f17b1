package drivers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/chaintest"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/database"
)

func (s server) into(table string, mode database.Mode) chain.Step[int64, int, int64, int] {
	return database.Output[int64, int](s.DB, table, mode)
}

func (s server) count(n int) chain.Chain[int64, int] { return database.Input[int](s.DB, counting(n)) }

func (s server) summary(table string) string {
	return s.texts("SELECT count(*) || ' ' || coalesce(sum(value), 0) FROM " + table)[0]
}

func TestRowsAreAddedOrReplacedInOrderUnderAnySettings(t *testing.T) {
	onBoth(t, func(s server) {
		s.run("CREATE TABLE t (value int)", "INSERT INTO t VALUES (-1)")
		numbers := of(lo.Range(30_000)...)
		for _, options := range [][]chain.Option{nil, {chain.Workers(7), chain.Memory(1 << 20), chain.SplitSize(4 << 10)}} {
			_, err := numbers.Then(database.Output[struct{}, int](s.DB, "t", database.Replace)).Execute(s.ctx, options...)
			require.NoError(s, err)
			assert.Equal(s, lo.Times(30_000, func(i int) string { return fmt.Sprint(i) }), s.texts("SELECT * FROM t"))
		}
		assert.NoError(s, chaintest.Check(s.ctx, s.count(20).Then(s.into("t", database.Replace))))
		require.NoError(s, write(s, "t", database.Append, 1))
		assert.Equal(s, "30001 449985001", s.summary("t"))
		require.NoError(s, write[int](s, "t", database.Replace))
		assert.Equal(s, "0 0", s.summary("t"))
	})
}

func TestAFailedJobChangesNothing(t *testing.T) {
	onBoth(t, func(s server) {
		s.SetMaxOpenConns(1)
		if !s.isPostgres {
			s.run("PRAGMA foreign_keys = ON")
		}
		s.run("CREATE TABLE t (value int PRIMARY KEY)", "INSERT INTO t VALUES (7)", "CREATE TABLE small (value int CHECK (value < 70000))",
			"CREATE TABLE late (value int REFERENCES t DEFERRABLE INITIALLY DEFERRED)")
		out := filepath.Join(s.TempDir(), "out")
		fails := func(ctx context.Context, job chain.Chain[int64, int], want string) error {
			s.Helper()
			_, err := job.Then(io.TextOutput[int64, int](out)).Execute(ctx)
			assert.ErrorContains(s, err, want)
			assert.Equal(s, []string{"1 7", "0 0", "0 0"}, []string{s.summary("t"), s.summary("small"), s.summary("late")}, want)
			assert.NoDirExists(s, out)
			return err
		}
		replace := s.count(70_000).Then(s.into("t", database.Replace))
		_ = fails(s.ctx, replace.MapValues(func(n int) int { return 1 / (70_000 - n) }), "divide by zero")

		err := fails(s.ctx, replace.Then(s.into("small", database.Append)), "to 70000: ")
		assert.Equal(s, s.isPostgres, errors.As(err, new(*pgconn.PgError)))

		// The files are published by the time that this is found.
		_ = fails(s.ctx, s.count(10).Then(s.into("late", database.Append)), "committing: ")
		dataset := s.TempDir()
		_ = fails(s.ctx, s.count(10).Then(s.into("late", database.Append)).Then(io.TextOutput[int64, int](dataset, io.Append())), "committing: ")
		assert.Empty(s, lo.Must(filepath.Glob(filepath.Join(dataset, "part*"))))

		// The rows are in the transaction by the time that this is found.
		renameFails := vfs.WithHook(s.ctx, func(op *vfs.Op) error {
			return lo.Ternary(op.Kind == "rename" && (op.To == out || op.Name == out), errors.New("no rename"), nil)
		})
		_ = fails(renameFails, s.count(10).Then(s.into("t", database.Replace)), "no rename")

		ctx, cancel := context.WithCancel(s.ctx)
		_ = fails(vfs.WithHook(ctx, func(op *vfs.Op) error {
			if op.Temp && op.Kind == "read" && op.Offset > 100_000 {
				cancel()
			}
			return nil
		}), replace, "canceled")
		cancel()
	})
}

func TestTablesThatReferToEachOtherAreReplacedTogether(t *testing.T) {
	onBoth(t, func(s server) {
		s.SetMaxOpenConns(1)
		if !s.isPostgres {
			s.run("PRAGMA foreign_keys = ON")
		}
		s.run("CREATE TABLE parent (value int PRIMARY KEY)", "CREATE TABLE child (value int REFERENCES parent)", "INSERT INTO parent VALUES (9)", "INSERT INTO child VALUES (9)")
		parents := s.count(3).SortByKey().Then(s.into("parent", database.Replace))
		_, err := chain.Together(parents, s.count(2).Then(s.into("child", database.Replace))).Execute(s.ctx)
		require.NoError(s, err)
		assert.Equal(s, []string{"3 6", "2 3"}, []string{s.summary("parent"), s.summary("child")})
	})
}

func TestOneConnectionIsEnough(t *testing.T) {
	test := func(s server) {
		s.SetMaxOpenConns(1)
		s.run("CREATE TABLE t (value int)", "INSERT INTO t "+counting(50_000))
		all := func() chain.Chain[int64, int] { return database.Input[int](s.DB, "SELECT * FROM t ORDER BY 1") }
		assert.Len(s, lo.Must(all().Limit(3).Collect(s.ctx)), 3)
		lookUp := all().MapValues(func(n int) int {
			if n%10_000 == 1 {
				assert.Equal(s, "50000 1250025000", s.summary("t"))
			}
			return n
		})
		_, err := all().Union(lookUp).Union(all()).Then(s.into("t", database.Append)).Execute(s.ctx, chain.Workers(3), chain.Memory(4<<20))
		require.NoError(s, err)
		assert.Equal(s, "200000 5000100000", s.summary("t"))
	}
	onBoth(t, test)
	t.Run("in memory", func(t *testing.T) { test(open(t, "sqlite", ":memory:")) })
}

func TestADatabaseInMemoryIsRefusedOnACluster(t *testing.T) {
	s := open(t, "sqlite", ":memory:")
	_, err := s.count(1).Collect(s.ctx, exec.Option(func(c *exec.Config) { c.Cluster = true }))
	assert.ErrorContains(t, err, "in this process's memory")
}

func TestALimitOrACancelEndsAnEndlessQuery(t *testing.T) {
	onBoth(t, func(s server) {
		assert.Len(s, lo.Must(s.count(2e9).Limit(5).Collect(s.ctx)), 5)
		ctx, cancel := context.WithCancel(s.ctx)
		_, err := s.count(2e9).Filter(func(int64, int) bool { cancel(); return false }).Collect(ctx)
		assert.ErrorIs(s, err, context.Canceled)
	})
}

// terminate ends the test's connection that is running a statement, once there is one.
func (s server) terminate(statement string) {
	for len(s.texts(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = '`+s.schema+`' AND query LIKE '`+statement+`%'`)) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAConnectionThatIsKilledInMidQueryIsAnError(t *testing.T) {
	s := openPostgres(t)
	var once sync.Once
	_, err := s.count(2e9).Filter(func(int64, int) bool { once.Do(func() { s.terminate("WITH") }); return false }).Collect(s.ctx)
	assert.Regexp(t, `after [1-9]\d* rows`, err)
}

func TestAConnectionThatIsKilledInMidLoadChangesNothing(t *testing.T) {
	s := openPostgres(t)
	s.run("CREATE TABLE t (value int)", "INSERT INTO t VALUES (7)", `CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); PERFORM pg_sleep(60); RETURN NEW; END'`)
	job := s.count(200_000).Then(s.into("t", database.Replace))
	for trigger, want := range map[string]string{
		"TRIGGER die BEFORE INSERT ON t":                                         `rows [1-9]\d+ to \d+: .*terminating connection`,
		"CONSTRAINT TRIGGER die AFTER INSERT ON t DEFERRABLE INITIALLY DEFERRED": "the connection was lost at the commit",
	} {
		s.run("DROP TRIGGER IF EXISTS die ON t", "CREATE "+trigger+" FOR EACH ROW WHEN (NEW.value = 150000) EXECUTE FUNCTION die()")
		_, err := job.Execute(s.ctx)
		assert.Regexp(t, want, err)
		assert.Equal(t, "1 7", s.summary("t"))
	}
	s.run("DROP TRIGGER die ON t")
	_, err := job.Execute(s.ctx)
	require.NoError(t, err)
	assert.Equal(t, "200000 20000100000", s.summary("t"))
}

func TestOfJobsThatReplaceATableAtOnceOneWinsWhole(t *testing.T) {
	s := openPostgres(t)
	s.run("CREATE TABLE t (value int)", "CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.2); RETURN NULL; END'",
		"CREATE TRIGGER nap AFTER INSERT ON t EXECUTE FUNCTION nap()")
	job := s.count(10).Then(s.into("t", database.Replace))
	var jobs sync.WaitGroup
	for range 3 {
		jobs.Go(func() {
			_, err := job.Execute(s.ctx)
			assert.NoError(t, err)
		})
	}
	jobs.Wait()
	assert.Equal(t, "10 55", s.summary("t"))
}

func TestNoPasswordOrParameterIsShown(t *testing.T) {
	s := openPostgres(t)
	s.run("CREATE TABLE t (value int)")
	job := database.Input[int](s.DB, "SELECT length($1)", "hunter2").Then(s.into("t", database.Append))
	report, err := job.Execute(s.ctx)
	require.NoError(t, err)
	shown := fmt.Sprintf("%s %+v", lo.Must(chain.Explain(job)), report)
	assert.Contains(t, shown, "SELECT length($1)")
	assert.NotContains(t, shown, "hunter2")

	_, err = read[int](s, "SELECT 'host=other password=hunter2'::int")
	require.ErrorContains(t, err, "invalid input syntax")
	assert.NotContains(t, err.Error(), "hunter2")

	_, address, _ := strings.Cut(os.Getenv("THENCE_POSTGRES"), "@")
	for source, want := range map[string]string{
		"postgres://thence:hunter2@" + address:       "password authentication failed",
		"postgres://thence:hunter2%zz@" + address:    "withheld",
		"host=127.0.0.1 password=not hunter2 port=x": "withheld",
	} {
		_, err := read[int](open(t, "pgx", source), "SELECT 1")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
