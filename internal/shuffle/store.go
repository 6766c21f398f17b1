// Package shuffle sorts records of bytes within a memory budget.
//
// Each worker fills a [Buffer], which it sorts and seals into a run of a
// [Store], in memory while there is room and on disk after that. [Cut] divides
// the finished store into key ranges, and a [Reader] merges the runs of a range.
//
// A record's key is a group key followed by an optional secondary key. No key
// is a prefix of another, and no group key is. Records are ordered by key, then
// by the task that wrote them, then by the order in which it did.
package shuffle

import (
	"context"
	"sync"

	"github.com/thence/thence/internal/mem/budget"
)

// Config is what the stores of one execution share.
type Config struct {
	Account *budget.Account
	Pool    *Pool
	TempDir string
	// BlockSize is the most bytes in a spilled block of several records.
	BlockSize int
	// IndexMemory bounds the sparse indexes of one store.
	IndexMemory int
}

// Stats count what has been written to a store.
type Stats struct {
	Records, Bytes       int64
	Sorted               int64 // records that did not arrive in order
	Spills, SpilledBytes int64
}

// A Store is the sorted runs of one shuffle. Many buffers may write to it at
// once; when they have finished, many readers may read it at once.
type Store struct {
	ctx       context.Context
	config    Config
	secondary bool
	supply    *supply
	lender    *Kept

	mu         sync.Mutex
	runs       []*run // in the order written, which breaks ties within a task
	indexBytes int
	indexHold  budget.Hold
	idleFiles  []*spillFile
	stats      Stats
	// All keys below readTo have been read for the last time, and so have the ranges in readAhead, by start.
	readTo    string
	readAhead map[string]string
}

// NewStore returns an empty store. Secondary says whether keys go on after the group key.
func NewStore(ctx context.Context, config Config, secondary bool) *Store {
	return &Store{ctx: ctx, config: config, secondary: secondary, indexHold: config.Account.Hold(0), readAhead: map[string]string{}}
}

// Stats returns the counts so far.
func (s *Store) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

func (s *Store) add(r *run, written Stats) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.Records += written.Records
	s.stats.Bytes += written.Bytes
	s.stats.Sorted += written.Sorted
	s.runs = append(s.runs, r)
	s.indexBytes += r.index.memory()
	// Each run keeps one mark at least, so that much cannot be thinned away.
	if s.indexBytes > s.config.IndexMemory+2*markMemory*len(s.runs) {
		s.indexBytes = 0
		for _, r := range s.runs {
			r.index = r.index.thinned()
			s.indexBytes += r.index.memory()
		}
	}
	s.indexHold.Force(budget.OnHeap(int64(s.indexBytes)))
}

// Close frees the store's memory and files. Its Stats remain.
func (s *Store) Close() {
	for _, r := range s.runs {
		s.drop(r)
	}
	s.runs, s.indexBytes = nil, 0
	s.indexHold.Release()
	s.retireFiles()
	if s.lender != nil {
		s.lender.Close()
		s.lender = nil
	}
}
