package cluster_test

import (
	"context"
	"database/sql/driver"
	"runtime"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/database/fakedb"
	"github.com/thence/thence/io/database"
	"github.com/thence/thence/task"
)

func TestAnIteratorIsRangedOverOnTheDriverAlone(t *testing.T) {
	run := func(n, limit int64) (got []record, rounds int, err error) {
		s := newScheduler(t, func(ctx context.Context, on chain.Option, isWorker bool) (err error) {
			counted := chain.FromSeq(func(yield func(int64, error) bool) {
				assert.False(t, isWorker)
				for i := int64(0); i != n && yield(i, nil); i++ {
				}
			}).Map(func(i int64, _ error) (string, int64) { return "", i })
			if limit > 0 {
				counted = counted.Limit(limit)
			}
			got, err = counted.Collect(ctx, on, chain.Memory(1<<20), chain.SplitSize(4<<10))
			return err
		})
		err = s.drive(t.Context())
		return got, len(s.rounds), err
	}
	const endless = -1
	for _, c := range [][2]int64{{5000, 0}, {endless, 5000}} {
		got, _, err := run(c[0], c[1])
		require.NoError(t, err)
		assert.Equal(t, lo.Times(5000, func(i int) record { return record{Value: int64(i)} }), got)
	}
	_, rounds, err := run(endless, 0)
	assert.ErrorContains(t, err, "more than 128 KiB")
	assert.Zero(t, rounds)
	_, _, err = run(endless, 1<<20)
	assert.ErrorContains(t, err, "more than 128 KiB")
}

// Each worker gets several splits, which several cores would fold into other partial sums each time.
func TestAnIteratorsTasksGiveTheSameBlocksAgain(t *testing.T) {
	var got []record
	key := strings.Repeat("k", 4<<10)
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) (err error) {
		got, err = chain.FromSeq(func(yield func(string, int64) bool) {
			for i := 0; i < 3000 && yield(key, 1); i++ {
			}
		}).Filter(func(string, int64) bool { runtime.Gosched(); return true }).Combine(task.Add).Collect(ctx, on)
		return err
	})
	s.twice = true
	require.NoError(t, s.drive(t.Context()))
	assert.Equal(t, []record{{Key: key, Value: 3000}}, got)
}

func TestAQueryIsOneTaskAndItsLoadGoesThroughTheDriver(t *testing.T) {
	results := map[string]fakedb.Result{
		"words":                         {Columns: []string{"word"}, Rows: [][]driver.Value{{"b"}, {"a"}, {"b"}}},
		`SELECT * FROM "t" WHERE 1 = 0`: {Columns: []string{"key", "value"}},
	}
	server := &fakedb.Server{Results: results}
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) error {
		db := server.Open()
		_, err := database.Input[string](db, "words").Map(func(_ int64, word string) (string, int64) { return word, 1 }).
			Combine(task.Add).Then(database.Output[string, int64](db, "t", database.Append)).Execute(ctx, on)
		return err
	})
	s.twice = true
	require.NoError(t, s.drive(t.Context()))
	assert.Equal(t, []string{"BEGIN", `INSERT INTO "t" ("key", "value") VALUES (?, ?), (?, ?) [a 1 b 2]`, "COMMIT"}, server.Log())
	assert.Len(t, s.rounds[0].Assignments, 1)
	assert.True(t, s.rounds[1].Routes[0].Positional, "a query that is run again must give the same blocks")
}

func TestTasksDoNotRepeatAnEarlierLocalLoad(t *testing.T) {
	server := &fakedb.Server{Results: map[string]fakedb.Result{`SELECT * FROM "t" WHERE 1 = 0`: {Columns: []string{"key", "value"}}}}
	s := newScheduler(t, func(ctx context.Context, on chain.Option, _ bool) error {
		_, _ = numbers(1, 1).Then(database.Output[string, int64](server.Open(), "t", database.Append)).Execute(ctx)
		_, err := numbers(1, 1).Collect(ctx, on)
		return err
	})
	assert.ErrorContains(t, s.drive(t.Context()), "every task would write it again")
	assert.Equal(t, 1, lo.Count(server.Log(), "COMMIT"))
}
