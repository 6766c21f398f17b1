package shuffle

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/budget"
)

// A Kept is a finished store that outlives its execution. It lasts until it and all that it has lent are closed.
type Kept struct {
	store    *Store
	resident int64
	users    atomic.Int32
}

// Keep takes over the store, unless it fails. Runs that the budget's share for caches has no room for go to disk.
func (s *Store) Keep(workers int, stop *atomic.Bool) (*Kept, error) {
	k := &Kept{store: s}
	evicted := lo.Keyify(lo.Filter(s.runs, func(r *run, _ int) bool {
		if r.file == nil && s.config.Account.Keep(r.reserved) {
			k.resident += r.reserved
			return false
		}
		return r.file == nil
	}))
	if err := s.rewrite(slices.Collect(slices.Chunk(s.runs, 1)), func(b []*run) bool { return lo.HasKey(evicted, b[0]) }, 0, workers, stop); err != nil {
		budget.Unkeep(k.resident)
		return nil, err
	}
	for _, r := range s.runs {
		s.config.Pool.Release(r.reserved)
		r.reserved = 0
	}
	s.indexHold.Release()
	k.users.Store(1)
	return k, nil
}

// Lend returns a store of the same records for one execution, which may compact it as its own. The Kept must not be closed.
func (k *Kept) Lend(ctx context.Context, config Config) *Store {
	k.users.Add(1)
	config.BlockSize = k.store.config.BlockSize
	s := NewStore(ctx, config, k.store.secondary)
	for _, r := range k.store.runs {
		borrowed := *r
		borrowed.borrowed = true
		s.add(&borrowed, Stats{})
	}
	s.stats, s.lender = Stats{Records: k.store.stats.Records, Bytes: k.store.stats.Bytes}, k
	return s
}

// Close is called once.
func (k *Kept) Close() {
	if k.users.Add(-1) == 0 {
		k.store.Close()
		budget.Unkeep(k.resident)
	}
}
