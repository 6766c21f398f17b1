package chain_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/chaintest"
)

func ExampleFromSeq() {
	squares := func(yield func(int, int) bool) {
		for n := 1; yield(n, n*n); n++ {
		}
	}
	first, err := chain.FromSeq(squares).Limit(3).Collect(context.Background())
	fmt.Println(first, err)
	// Output: [{1 1} {2 4} {3 9}] <nil>
}

func TestAnIteratorIsRangedOverOnceAnExecutionAndNoFurtherThanNeeded(t *testing.T) {
	var ranged, yielded int
	endless := chain.FromSeq(func(yield func(int, int) bool) {
		ranged++
		for yielded = 1; yield(yielded, 0); yielded++ {
		}
	})
	five := endless.Limit(5)
	assert.Len(t, lo.Must(five.Union(five.SortByKey()).Collect(t.Context())), 10)
	assert.Equal(t, []int{1, 5}, []int{ranged, yielded})

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := endless.Filter(func(int, int) bool { cancel(); return false }).Collect(ctx)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 2, ranged)
}

func TestAnIteratorMayRefillItsRecords(t *testing.T) {
	refilled := chain.FromSeq(func(yield func(int, []byte) bool) {
		for text := []byte("a"); text[0] < 'd' && yield(-int(text[0]), text); text[0]++ {
		}
	})
	want := []chain.Pair[int, []byte]{{-'a', []byte("a")}, {-'b', []byte("b")}, {-'c', []byte("c")}}
	assert.Equal(t, want, lo.Must(refilled.Collect(t.Context())))
	slices.Reverse(want)
	assert.Equal(t, want, lo.Must(refilled.SortByKey().Collect(t.Context())))
	assert.NoError(t, chaintest.Check(t.Context(), refilled.SortByKey()))
}

func TestAnIteratorsErrorOrPanicFailsTheJob(t *testing.T) {
	broken := errors.New("broken")
	pages := chain.FromSeq(func(yield func(int, error) bool) { _ = yield(1, nil) && yield(0, broken) })
	good, _ := pages.Trap(5)
	_, err := good.Collect(t.Context())
	require.ErrorIs(t, err, broken)
	assert.ErrorContains(t, err, "FromSeq at seq_test.go")

	_, err = chain.FromSeq(func(func(int, int) bool) { panic(broken) }).Collect(t.Context())
	assert.ErrorIs(t, err, broken)
}
