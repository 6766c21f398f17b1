package chain_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

func allOf[K, V any](t *testing.T, c chain.Chain[K, V], options ...chain.Option) (pairs []chain.Pair[K, V]) {
	for record, err := range c.All(t.Context(), options...) {
		require.NoError(t, err)
		pairs = append(pairs, record)
	}
	return pairs
}

func TestAllTakesRecordsThatCannotBeEncoded(t *testing.T) {
	lines := lo.Times(300, func(i int) string { return fmt.Sprintf(`{"n":%d,"more":[null,{"a":"b"}]}`+"\n", i) })
	c := io.JSONLinesInput[map[string]any](writeFile(t, t.TempDir(), "in", strings.Join(lines, "")))
	want := lo.Times(300, func(i int) map[string]any {
		return map[string]any{"n": float64(i), "more": []any{nil, map[string]any{"a": "b"}}}
	})
	for _, options := range [][]chain.Option{nil, {chain.Workers(3), chain.SplitSize(500)}} {
		assert.Equal(t, want, lo.Map(allOf(t, c, options...), func(p chain.Pair[int64, map[string]any], _ int) map[string]any { return p.Value }))
	}
	assert.Equal(t, 7, allOf(t, chain.Of(pair(0, func() int { return 7 })))[0].Value())
}

func TestAllHoldsFewRecordsThatCannotBeEncoded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, budget = 10 << 10, 8 << 20
		var made atomic.Int64
		c := numbers(10_000).MapValues(func(int) any { made.Add(1); return make([]byte, size) })
		for _, err := range c.All(t.Context(), chain.Memory(budget), chain.Workers(2), chain.SplitSize(160)) {
			require.NoError(t, err)
			synctest.Wait()
			break
		}
		assert.Less(t, made.Load()*size, int64(budget/2))
	})
}

func TestRecordsThatMustBeEncodedSayWhy(t *testing.T) {
	c := numbers(3).MapValues(func(v int) any { return v })
	for why, refused := range map[string]chain.Chain[int, any]{
		"a shuffle stores records as bytes": c.SortByKey(),
		"must wait for its turn":            c.Union(c),
		"another branch needs":              c.Limit(1).Also(c.Aggregate(task.Count)),
		"must wait for a side":              c.MapWith(c.Side(task.Set), func(_ map[int]bool, k int, v any) (int, any) { return k, v }),
	} {
		_, err := refused.Collect(t.Context())
		require.ErrorContains(t, err, why)
		require.ErrorContains(t, err, "is an interface")
	}
}
