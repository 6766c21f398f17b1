package shuffle

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/mem/budget"
)

func newTestStore(t testing.TB, pool int64, blockSize int) *Store {
	s := NewStore(t.Context(), Config{Pool: NewPool(new(budget.Budget).Open(pool), pool), TempDir: t.TempDir(), BlockSize: blockSize, IndexMemory: 16 << 10}, true)
	t.Cleanup(func() {
		s.Close()
		assert.True(t, s.config.Pool.Reserve(pool), "the pool gets all its memory back")
	})
	return s
}

// randomKey is prefix-free, as it has only one zero byte, at its end.
func randomKey(r *rand.Rand, prefix string, alphabet, longest int) []byte {
	key := []byte(prefix[:r.IntN(2)*len(prefix)])
	for range r.IntN(longest + 1) {
		key = append(key, byte(255-r.IntN(alphabet)))
	}
	return append(key, 0)
}

func TestRangesGiveEveryRecordOnceInStableOrder(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		s, stop := newTestStore(t, r.Int64N(1<<20), 32<<r.IntN(9)), new(atomic.Bool)
		buffers := []*Buffer{s.NewBuffer(1<<(10+r.IntN(11)), stop), s.NewBuffer(1<<(10+r.IntN(11)), stop)}
		prefix, alphabet, longest := strings.Repeat("p", r.IntN(40)), 1+r.IntN(1<<r.IntN(8)), r.IntN(20)
		var want []Record
		for task := range 20 {
			buffer := buffers[r.IntN(len(buffers))]
			for range r.IntN(600) {
				group := randomKey(r, prefix, alphabet, longest)
				record := Record{append(group, byte(r.IntN(3))), fmt.Append(nil, len(want)), len(group), task}
				require.NoError(t, buffer.Add(record.Key, record.GroupLen, task, record.Value))
				want = append(want, record)
			}
		}
		for _, buffer := range buffers {
			require.NoError(t, buffer.Seal())
			buffer.Close()
		}
		slices.SortStableFunc(want, func(a, b Record) int { return bytes.Compare(a.Key, b.Key) })

		memory := 1 << (10 + r.IntN(10))
		require.NoError(t, s.Compact(memory, 2, stop))
		reader, n := s.NewReader(memory, stop), 0
		for _, keys := range Cut(s.Samples(), 1<<r.IntN(16)) {
			first := n
			for reader.Seek(keys); reader.Record() != nil; reader.Next() {
				got, wanted := reader.Record(), want[n]
				if cmp.Or(bytes.Compare(got.Key, wanted.Key), bytes.Compare(got.Value, wanted.Value), got.GroupLen-wanted.GroupLen) != 0 {
					require.Equal(t, wanted, *got, "seed %d, record %d", seed, n)
				}
				n++
			}
			if first > 0 && first < n {
				require.False(t, bytes.HasPrefix(want[first].Key, want[first-1].Key[:want[first-1].GroupLen]), "seed %d: a range starts within a group", seed)
			}
		}
		require.NoError(t, reader.Err())
		require.Len(t, want, n, "seed %d", seed)
		reader.Close()
	}
}

func fill(t testing.TB, s *Store, records, limit int, value func(i int) []byte) {
	buffer := s.NewBuffer(limit, new(atomic.Bool))
	defer buffer.Close()
	for i := range records {
		require.NoError(t, buffer.Add(binary.BigEndian.AppendUint32(nil, uint32(i)*2654435761), 4, 0, value(i)))
	}
	require.NoError(t, buffer.Seal())
}

func TestBlocksAreCompressedOnlyWhileThatPays(t *testing.T) {
	noise := rand.NewChaCha8([32]byte{})
	repetitive, random := newTestStore(t, 0, 4<<10), newTestStore(t, 0, 4<<10)
	fill(t, repetitive, 2000, 1<<20, func(int) []byte { return make([]byte, 100) })
	fill(t, random, 2000, 1<<20, func(int) []byte { b := make([]byte, 100); _, _ = noise.Read(b); return b })
	assert.Less(t, repetitive.Stats().SpilledBytes, repetitive.Stats().Bytes/4)
	assert.InEpsilon(t, random.Stats().Bytes, random.Stats().SpilledBytes, 0.01)
}

func TestTheIndexStaysWithinItsMemory(t *testing.T) {
	s := newTestStore(t, 0, 64)
	fill(t, s, 100_000, 256<<10, func(int) []byte { return nil })
	total := 0
	for _, r := range s.runs {
		total += r.index.memory()
	}
	assert.LessOrEqual(t, total, s.config.IndexMemory+2*markMemory*len(s.runs))
	assert.Greater(t, len(Cut(s.Samples(), 1)), 50, "and is still fine enough to cut")
}

func TestSmallRunsGetSmallReadBuffers(t *testing.T) {
	const runs = 200
	s := newTestStore(t, 0, 16<<10)
	for range runs {
		fill(t, s, 10, 1<<20, func(int) []byte { return make([]byte, 50) })
	}
	reader := s.NewReader(1<<30, new(atomic.Bool))
	defer reader.Close()
	assert.Len(t, readAll(t, reader, Range{}), 10*runs)
	assert.Less(t, reader.main.hold.Size(), int64(runs*2<<10))
}

func TestAddingAndMergingDoNotAllocate(t *testing.T) {
	s, stop := newTestStore(t, 0, 4<<10), new(atomic.Bool)
	fill(t, s, 20_000, 256<<10, func(int) []byte { return []byte("value") })
	reader := s.NewReader(1<<20, stop)
	defer reader.Close()
	assert.Zero(t, testing.AllocsPerRun(3, func() {
		for reader.Seek(Range{}); reader.Record() != nil; reader.Next() {
		}
	}))
	assert.EqualValues(t, 20_000, reader.Records)

	buffer, key := s.NewBuffer(1<<20, stop), []byte("key")
	defer buffer.Close()
	assert.Zero(t, testing.AllocsPerRun(100, func() { _ = buffer.Add(key, len(key), 0, key) }))
}

func TestAStopEndsASortAndAMerge(t *testing.T) {
	s, stop := newTestStore(t, 0, 4<<10), new(atomic.Bool)
	fill(t, s, 20_000, 64<<10, func(int) []byte { return nil })
	reader, buffer := s.NewReader(1<<20, stop), s.NewBuffer(1<<20, stop)
	defer reader.Close()
	defer buffer.Close()
	reader.Seek(Range{})
	require.NoError(t, buffer.Add([]byte("key"), 3, 0, nil))

	stop.Store(true)

	reader.Next()
	assert.Nil(t, reader.Record())
	assert.ErrorIs(t, reader.Err(), ErrStopped)
	assert.ErrorIs(t, buffer.Seal(), ErrStopped)
	assert.ErrorIs(t, s.Compact(1<<10, 2, stop), ErrStopped)
	for name, word := range map[string]func(i int) uint64{
		"by words": func(i int) uint64 { return uint64(-i) },
		"of ties":  func(int) uint64 { return 0 },
	} {
		// Each key is eight bytes of its word, and eight that descend.
		var keys []byte
		entries := lo.Times(1000, func(i int) entry {
			keys = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(keys, word(i)), uint64(-i))
			return entry{word: word(i), keyAt: uint32(16 * i), keyLen: 16}
		})
		before := slices.Clone(entries)
		(&sorter{stop: stop}).sort(keys, entries, make([]entry, len(entries)))
		assert.True(t, slices.Equal(before, entries), "the sort %s went on", name)
	}
}

func readAll(t *testing.T, reader *Reader, keys Range) (records []string) {
	for reader.Seek(keys); reader.Record() != nil; reader.Next() {
		records = append(records, fmt.Sprint(*reader.Record()))
	}
	require.NoError(t, reader.Err())
	return records
}

func TestPacksGiveTheRecordsThatAddWould(t *testing.T) {
	for seed := range uint64(20) {
		r, stop := rand.New(rand.NewPCG(seed, 0)), new(atomic.Bool)
		packed, plain := newTestStore(t, r.Int64N(1<<18), 32<<r.IntN(9)), newTestStore(t, 1<<20, 4<<10)
		packed.secondary, plain.secondary = false, false
		packs, singles := packed.NewBuffer(1<<(10+r.IntN(8)), stop), plain.NewBuffer(1<<20, stop)
		open := map[string]Pack{}
		prefix, longest, task := strings.Repeat("p", r.IntN(160)), r.IntN(LongestPacked+1), 0
		for i := range 1500 {
			if r.IntN(20) == 0 {
				task += 1 + r.IntN(1<<r.IntN(10))
			}
			key, value := randomKey(r, prefix, 3, 2), fmt.Appendf(nil, "%-40d", i)[:r.IntN(longest+1)]
			require.NoError(t, singles.Add(key, len(key), task, value))
			if p := open[string(key)]; p == nil || !p.Add(task, value) {
				if p != nil {
					require.NoError(t, packs.AddPack(key, p))
				}
				open[string(key)] = make(Pack, 48+64*r.IntN(2))
				require.True(t, open[string(key)].Add(task, value))
			}
		}
		for key, p := range open {
			require.NoError(t, packs.AddPack([]byte(key), p))
		}
		var records [][]string
		for _, buffer := range []*Buffer{singles, packs} {
			require.NoError(t, buffer.Seal())
			buffer.Close()
			reader := buffer.store.NewReader(1<<20, stop)
			records = append(records, readAll(t, reader, Range{}))
			reader.Close()
		}
		require.Equal(t, records[0], records[1], "seed %d", seed)
		require.Equal(t, plain.Stats().Records, packed.Stats().Records)
		require.GreaterOrEqual(t, packed.Stats().Bytes, plain.Stats().Bytes, "which bounds a resident run")
	}
}

func TestARunShrinksOnlyBehindEveryReader(t *testing.T) {
	const records = 20_000
	s, value := newTestStore(t, 64<<20, 4<<10), bytes.Repeat([]byte("v"), 1000)
	fill(t, s, records, 10<<20, func(int) []byte { return value })
	reader, n := s.NewReader(1<<20, new(atomic.Bool)), 0
	defer reader.Close()
	reader.Last = true
	ranges := Cut(s.Samples(), 256<<10)
	// The third range is read late, as by a slow worker.
	for _, keys := range slices.Concat(ranges[:2], ranges[3:len(ranges)-9], ranges[2:3], ranges[len(ranges)-9:]) {
		for reader.Seek(keys); reader.Record() != nil && bytes.Equal(value, reader.Record().Value); reader.Next() {
			n++
		}
		reader.EndRange()
	}
	assert.Equal(t, records, n)
	if runtime.GOOS == "linux" {
		assert.Greater(t, s.runs[0].discarded, 6<<20)
	}
}
