package combine

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/mem/offheap"
)

// newTable returns a table that calls add for each value.
func newTable[A any](t *testing.T, memory int, add func(*A), spill func(key []byte, accumulator A)) *Table {
	table := New(Rules{
		Accumulator: reflect.TypeFor[A](),
		Fold: func(b *Batch) {
			for ; b.Done < b.Len; b.Done++ {
				add((*A)(b.Accumulator(b.Done)))
			}
		},
		Spill:  func(key []byte, accumulator unsafe.Pointer) bool { spill(key, *(*A)(accumulator)); return true },
		Memory: memory, Stop: new(atomic.Bool),
	})
	t.Cleanup(table.Close)
	return table
}

func newCounter(t *testing.T, memory int, spill func(key []byte, n int)) *Table {
	return newTable(t, memory, func(n *int) { *n++ }, spill)
}

func TestCountsMatchAMapWithinTheMemoryGiven(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		got, want := map[string]int{}, map[string]int{}
		memory, keys, padding := 32<<10<<r.IntN(7), 1+r.IntN(1<<r.IntN(16)), strings.Repeat("\x00", 1+r.IntN(60))
		table := newCounter(t, memory, func(key []byte, n int) { got[string(key)] += n })
		for range 30_000 {
			// Keys differ in their zero padding alone, on both sides of the inline length.
			key := strings.TrimLeft(fmt.Sprint(r.IntN(keys)), "0") + padding[:r.IntN(min(len(padding), 3))*len(padding)/2]
			want[key]++
			table.Put(key)
			if held := int(offheap.InUse()); held > memory+table.slotSize() {
				t.Fatalf("seed %d: %d bytes held, of %d and a slot", seed, held, memory)
			}
		}
		require.True(t, table.Finish())
		require.Equal(t, want, got, "seed %d", seed)
	}
}

func TestOnlyUniqueKeysBypassTheTable(t *testing.T) {
	bypassed := func(keys uint64) bool {
		table := newCounter(t, 64<<10, func([]byte, int) {})
		r := rand.New(rand.NewPCG(1, 1))
		for range 50_000 {
			table.PutWords(r.Uint64N(keys), 0, 8)
		}
		return table.lastBypass > 0
	}
	assert.True(t, bypassed(1<<60))
	assert.False(t, bypassed(4000))
}

func TestAccumulatorsThatGrowAreSpilledInTime(t *testing.T) {
	const memory, records = 16 << 20, 500_000
	var held, most, total int
	table := newTable(t, memory,
		func(a *[][100]byte) { held += 100; most = max(most, held); *a = append(*a, [100]byte{}) },
		func(_ []byte, a [][100]byte) { held -= 100 * len(a); total += len(a) })
	for i := range records {
		table.PutWords(uint64(i%7), 0, 8)
		if i%10_000 == 0 {
			runtime.GC() // Slots with pointers must be where the collector sees them.
		}
	}
	require.True(t, table.Finish())
	assert.Equal(t, records, total)
	assert.Less(t, most, memory)
}

func TestPutDoesNotAllocate(t *testing.T) {
	table := newCounter(t, 1<<20, func([]byte, int) {})
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		for range 1000 {
			table.Put("short")
			table.Put("a key that is not inline")
			table.PutWords(7, 0, 8)
		}
	}))
}

func TestStreaksOfNewKeysLeaveFoldedAndInOrder(t *testing.T) {
	const keys, streak = 30_000, 3
	// Short keys are seen to rise. Of long ones, it takes some to learn that none comes back.
	for format, unordered := range map[string]int{"%07d": 0, "a key that is too long to lie in a slot: %07d": keys / 3} {
		var spilled []string
		counts := map[string]int{}
		table := newCounter(t, 64<<20, func(key []byte, n int) { spilled = append(spilled, string(key)); counts[string(key)] += n })
		for i := range keys * streak {
			table.Put(fmt.Sprintf(format, i/streak))
		}
		require.True(t, table.Finish())
		assert.Len(t, counts, keys)
		assert.Equal(t, []int{streak}, lo.Uniq(lo.Values(counts)))
		assert.Less(t, len(spilled), keys*11/10)
		assert.True(t, slices.IsSorted(spilled[unordered:]))
	}
}

func TestSmallIntegersAreTheirOwnHomesUntilOneStrays(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 2))
		got, want := map[string]int{}, map[string]int{}
		table := newCounter(t, 1<<20<<r.IntN(3), func(key []byte, n int) { got[string(key)] += n })
		put := func(key []byte) { want[string(key)]++; table.Put(string(key)) }
		putBelow := func(bound uint64, times int) {
			for range times {
				put(binary.BigEndian.AppendUint64(nil, r.Uint64N(bound)))
			}
		}
		putBelow(4000, 10_000+r.IntN(BatchSize))
		require.True(t, table.direct)
		put([][]byte{{0, 0, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0, 1, 0, 0}, make([]byte, 40)}[seed%4])
		putBelow(4000, 2*BatchSize)
		require.False(t, table.direct)
		putBelow(100_000, 20_000)
		require.True(t, table.Finish())
		require.Equal(t, want, got, "seed %d", seed)
	}
}
