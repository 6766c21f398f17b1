package chain_test

import (
	"fmt"
	"iter"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

const refills = 200

// refilling yields each number below refills in one value, which fill changes.
func refilling[V any](fill func(V, int) V) func(int, int) iter.Seq2[int, V] {
	return func(int, int) iter.Seq2[int, V] {
		return func(yield func(int, V) bool) {
			var v V
			for i := range refills {
				v = fill(v, i)
				yield(0, v)
			}
			fill(v, 0)
		}
	}
}

func refillSlice(v []int, i int) []int { return append(v[:0], i) }

func refillMap[T any](v map[string]T, element T) map[string]T {
	if v == nil {
		v = map[string]T{}
	}
	v["n"] = element
	return v
}

func TestARecordMayBeRefilled(t *testing.T) {
	t.Run("slice", func(t *testing.T) { checkRefills(t, refillSlice, func(v []int) int { return v[0] }) })
	t.Run("pointer", func(t *testing.T) {
		checkRefills(t, func(v *box, i int) *box {
			v = lo.CoalesceOrEmpty(v, &box{N: new(int64)})
			*v.N, v.digits = int64(i), fmt.Append(v.digits[:0], i)
			return v
		}, func(v *box) int { return int(boxValues.number(*v)) })
	})
	t.Run("interface", func(t *testing.T) {
		checkRefills(t, func(v map[string]any, i int) map[string]any {
			inner, _ := v["n"].([]int)
			return refillMap[any](v, refillSlice(inner, i))
		}, func(v map[string]any) int { return v["n"].([]int)[0] })
	})
}

func checkRefills[V any](t *testing.T, fill func(V, int) V, number func(V) int) {
	c, want := numbers(1).FlatMap(refilling(fill)), lo.Range(refills)
	ofPairs := func(pairs []chain.Pair[int, V]) []int {
		return lo.Map(pairs, func(p chain.Pair[int, V], _ int) int { return number(p.Value) })
	}
	assertGives(t, c.Aggregate(task.On(number, task.Total)), pair(0, lo.Sum(want)))

	trapped, _ := numbers(1).Try(func(_ *chain.Context, k, v int, emit func(int, V)) error {
		for k, v := range refilling(fill)(k, v) {
			emit(k, v)
		}
		return nil
	}).Trap(0)
	for _, options := range everySetting {
		for _, c := range []chain.Chain[int, V]{c, trapped} {
			assert.Equal(t, want, ofPairs(lo.Must(c.Collect(t.Context(), options...))))
			assert.Equal(t, want, ofPairs(allOf(t, c, options...)))
		}
	}

	kept := c.Side(func(records iter.Seq2[int, V]) (kept []chain.Pair[int, V], _ error) {
		for k, v := range records {
			kept = append(kept, pair(k, v))
		}
		return kept, nil
	})
	assertGives(t, numbers(1).MapWith(kept, func(kept []chain.Pair[int, V], k, _ int) (int, []int) { return k, ofPairs(kept) }), pair(0, want))
}

func TestAnAccumulatorMayKeepAValueThatIsRefilled(t *testing.T) {
	c := numbers(1).FlatMap(refilling(func(v []int, i int) []int { return refillSlice(v, (i+7)%refills) }))
	assertGives(t, c.Aggregate(task.Min), pair(0, []int{0}))
	assertGives(t, c.Aggregate(task.Max), pair(0, []int{199}))
	assertGives(t, c.Aggregate(task.Top(2, func(v []int) int { return v[0] })), pair(0, [][]int{{199}, {198}}))
	assertGives(t, c.Combine(func(a, b []int) []int { a[0] += b[0]; return a }), pair(0, []int{19_900}))
	// These keep a part of the value, as another type.
	assertGives(t, c.Aggregate(task.On(func(v []int) *int { return &v[0] }, task.Max)), pair(0, new(199)))
	assertGives(t, c.Aggregate(task.On(func(v []int) *[1]int { return (*[1]int)(v) }, task.Max)), pair(0, &[1]int{199}))
	boxed := c.MapValues(func(v []int) any { return v })
	assertGives(t, boxed.Aggregate(task.On(func(v any) []int { return v.([]int) }, task.Max)), pair(0, []int{199}))
}

func TestAKeyMayBeRefilled(t *testing.T) {
	c := numbers(1).FlatMap(refilling(func(v []int, i int) []int { return refillSlice(v, i%2) })).Map(func(_ int, v []int) ([]int, int) { return v, 1 })
	assertGives(t, c.Limit(2), pair([]int{0}, 1), pair([]int{1}, 1))
	assertGives(t, c.Combine(task.Add), pair([]int{0}, 100), pair([]int{1}, 100))
}

func TestAnOutputTakesARecordThatIsRefilled(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	c := numbers(1).FlatMap(refilling(refillMap[int]))
	_, err := c.Then(io.JSONLinesOutput[int, map[string]int](out)).Execute(t.Context())
	require.NoError(t, err)
	back := lo.Must(io.JSONLinesInput[map[string]int](out).Collect(t.Context()))
	assert.Equal(t, lo.Range(refills), lo.Map(back, func(p chain.Pair[int64, map[string]int], _ int) int { return p.Value["n"] }))
}
