package chain_test

import (
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

// A shuffle groups values in a table while that pays. These inputs make it stop at different moments, or never.
func TestValuesKeepTheirOrderWheneverGroupingEnds(t *testing.T) {
	const records = 80_000
	for name, c := range map[string]struct{ keys, longValueAt, memory int }{
		"few keys":      {keys: 300, memory: 64 << 20},
		"many keys":     {keys: 1 << 30, memory: 64 << 20},
		"a small table": {keys: 3000, memory: 1 << 20},
		"a long value":  {keys: 300, longValueAt: records / 2, memory: 64 << 20},
	} {
		r, want := rand.New(rand.NewPCG(1, 2)), map[int][]string{}
		pairs := lo.Times(records, func(i int) chain.Pair[int, string] {
			key, value := r.IntN(lo.Ternary(i%50 == 0, 10, c.keys)), strconv.Itoa(i)
			if i > 0 && i == c.longValueAt {
				value = strings.Repeat(value, 20)
			}
			want[key] = append(want[key], value)
			return chain.Pair[int, string]{Key: key, Value: value}
		})
		got, err := chain.Of(pairs...).Reduce(func(key int, values iter.Seq[string]) iter.Seq2[int, bool] {
			return task.Single(key, slices.Equal(want[key], slices.Collect(values)))
		}).Collect(t.Context(), chain.Workers(2), chain.Memory(int64(c.memory)))
		require.NoError(t, err, name)
		require.Equal(t, len(want), lo.CountBy(got, func(p chain.Pair[int, bool]) bool { return p.Value }), name)
	}
}

// A table takes its keys in batches, and a slow mapper may take long to fill one.
func TestACancelDoesNotWaitForATablesBatch(t *testing.T) {
	in := writeFile(t, t.TempDir(), "in", strings.Repeat("a line\n", 2000))
	for name, end := range map[string]func(chain.Chain[int, int]) chain.Chain[int, int]{
		"fold":   func(c chain.Chain[int, int]) chain.Chain[int, int] { return c.Combine(task.Add) },
		"reduce": func(c chain.Chain[int, int]) chain.Chain[int, int] { return c.Reduce(task.Sum) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const last = 1000
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				calls := 0
				_, err := end(io.TextInput(in).Map(func(int64, string) (int, int) {
					calls++
					if calls == last {
						cancel()
						synctest.Wait()
					}
					return calls % 7, 1
				})).Collect(ctx, chain.Workers(1))

				require.ErrorIs(t, err, context.Canceled)
				require.Equal(t, last, calls)
			})
		})
	}
}
