package source

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/budget"
)

// A Use is one of the kinds of buffer that reading needs.
type Use int

// The uses.
const (
	Blocks   Use = iota // of text or of records, or a footer that is being parsed
	Requests            // to a remote store
	Decoder             // a decompressor and its window
	Inflater            // another, for what a format compresses itself
	Ahead               // what has been decompressed and not yet parsed
	Columns             // what a format knows of a file's columns
	Pages               // Parquet's, with their dictionaries
	Record              // a long one, once it is decoded
	uses
)

// Memory is all that one task holds for reading, from its first file to its last.
// A nil Memory and its nil rooms grant everything.
type Memory struct {
	ctx   context.Context
	rooms [uses]Room
	spare *sync.Pool
	// turn is nil in a task.
	turn     *sync.Mutex
	takeTurn func()
	took     atomic.Bool
	stopped  atomic.Bool
}

// NewMemory returns a task's memory, which must be released. It takes over what an earlier task has left in spare.
func NewMemory(ctx context.Context, spare *sync.Pool) *Memory {
	m := &Memory{ctx: ctx, spare: spare}
	kept, _ := spare.Get().(*[uses]any)
	for use, object := range lo.FromPtr(kept) {
		m.rooms[use].memory, m.rooms[use].hold, m.rooms[use].kept = m, budget.HoldIn(ctx), object
	}
	return m
}

// NewListingMemory is for work outside tasks, which the budget never has wait.
// Those who work side by side share a turn instead, and only the one that has it may overdraw.
func NewListingMemory(ctx context.Context, turn *sync.Mutex) *Memory {
	m := NewMemory(ctx, new(sync.Pool))
	m.turn, m.takeTurn = turn, sync.OnceFunc(func() {
		turn.Lock()
		m.took.Store(true)
	})
	return m
}

// Release gives all back. Buffers are left for the next task only if the budget has room for them many times over,
// so what lies idle is negligible. If it has no room for them twice, they are collected before another task makes its own.
func (m *Memory) Release() {
	const plenty = 16
	var held int64
	kept := new([uses]any)
	for use := range m.rooms {
		room := &m.rooms[use]
		held, kept[use], room.kept = held+room.Size(), room.kept, nil
	}
	if m.hasRoom(plenty * held) {
		m.spare.Put(kept)
	} else if !m.hasRoom(held) && isWorthCollecting(held) {
		runtime.GC()
	}
	for use := range m.rooms {
		m.rooms[use].Force(0)
	}
	if m.took.Swap(false) {
		m.turn.Unlock()
	}
}

func (m *Memory) hasRoom(n int64) bool {
	probe := budget.HoldIn(m.ctx)
	return probe.Free() >= budget.OnHeap(n)
}

// isWorthCollecting reports whether garbage is so much of the heap that a collection is soon due anyway.
func isWorthCollecting(garbage int64) bool {
	const least, partOfHeap = 2 << 20, 16
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return uint64(garbage) >= max(least, live[0].Value.Uint64()/partOfHeap)
}

// For returns the room of a use.
func (m *Memory) For(use Use) *Room {
	if m == nil {
		return nil
	}
	return &m.rooms[use]
}

// A Room is a task's part in the budget for one use. Its sizes are of bytes on the heap.
type Room struct {
	memory *Memory
	mutex  sync.Mutex
	hold   budget.Hold
	size   atomic.Int64
	kept   any
}

// Reserve sets the room's size, before its buffers are made. If memory is short it waits for earlier tasks.
func (r *Room) Reserve(n int64) error {
	if r == nil || n == r.size.Load() {
		return nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	m := r.memory
	if m.turn != nil && n > r.size.Load() && !r.hold.Try(budget.OnHeap(n)) {
		m.takeTurn()
	}
	if err := r.hold.Await(m.ctx, budget.OnHeap(n)); err != nil {
		m.stopped.Store(true)
		return err
	}
	r.size.Store(n)
	return nil
}

// Try is Reserve for memory that a task can do without. It never waits.
func (r *Room) Try(n int64) bool {
	if r == nil {
		return true
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	granted := r.hold.Try(budget.OnHeap(n))
	if granted {
		r.size.Store(n)
	}
	return granted
}

// Force is Reserve for memory that has been made already.
func (r *Room) Force(n int64) {
	if r == nil || n == r.size.Load() {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.hold.Force(budget.OnHeap(n))
	r.size.Store(n)
}

// Size returns what is reserved.
func (r *Room) Size() int64 {
	if r == nil {
		return 0
	}
	return r.size.Load()
}

// Grow returns a buffer with the same bytes and capacity for n more, and adds what that takes to the room.
func (r *Room) Grow(buffer []byte, n int) ([]byte, error) {
	more := n - (cap(buffer) - len(buffer))
	if more <= 0 {
		return buffer, nil
	}
	if err := r.Reserve(r.Size() + int64(more)); err != nil {
		return buffer, err
	}
	return append(make([]byte, 0, len(buffer)+n), buffer...), nil
}

// Kept returns what the room keeps from one file for the next, which is a zero T at first.
func (r *Room) Kept[T any]() *T {
	if r == nil {
		return new(T)
	}
	if _, ok := r.kept.(*T); !ok {
		r.kept = new(T)
	}
	return r.kept.(*T)
}
