package shuffle

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
)

// Compact merges neighbouring runs until a [Reader] can do with the given memory.
func (s *Store) Compact(memory, workers int, stop *atomic.Bool) error {
	for {
		batches := s.batchesToMerge(memory/readerShares, workers)
		if len(batches) == len(s.runs) {
			return nil
		}
		if err := s.rewrite(batches, func(b []*run) bool { return len(b) > 1 }, memory, workers, stop); err != nil {
			return err
		}
	}
}

// Evict moves the resident runs to disk.
func (s *Store) Evict(workers int, stop *atomic.Bool) error {
	batches := slices.Collect(slices.Chunk(s.runs, 1))
	return s.rewrite(batches, func(b []*run) bool { return b[0].file == nil && !b[0].borrowed }, 0, workers, stop)
}

// batchesToMerge divides the runs into batches, merging as few as will do in this pass, and giving each worker some.
func (s *Store) batchesToMerge(memory, workers int) (batches [][]*run) {
	// One oversized record is outside the budget, so the costliest run is free.
	costs := lo.Map(s.runs, func(r *run, _ int) int { return s.mergeMemory(r) })
	excess := lo.Sum(costs) - lo.Max(costs) - memory
	share := excess/workers + 1
	for runs := s.runs; len(runs) > 0; {
		enough := max(0, excess-share)
		n, cost, largest := 1, s.mergeMemory(runs[0]), s.mergeMemory(runs[0])
		for ; n < len(runs) && excess > enough && len(s.runs) > 2; n++ {
			next := s.mergeMemory(runs[n])
			if n > 1 && cost+next-max(largest, next) > readerShares*memory {
				break
			}
			excess -= min(largest, next)
			cost, largest = cost+next, max(largest, next)
		}
		batches, runs = append(batches, runs[:n]), runs[n:]
	}
	return batches
}

// rewrite replaces each chosen batch by one spilled run.
func (s *Store) rewrite(batches [][]*run, chosen func([]*run) bool, memory, workers int, stop *atomic.Bool) error {
	s.retireFiles()
	group, untilFailure := errgroup.WithContext(context.Background())
	// A merge holds several copies of a block, and has all of a worker's memory, which is several times a reader's.
	largest := lo.Max(lo.Map(s.runs, func(r *run, _ int) int { return r.largestBlock }))
	group.SetLimit(lo.Clamp(int(int64(workers)*int64(max(memory, largestRead))/int64(3*largest+1)), 1, workers))
	for i, batch := range batches {
		if !chosen(batch) {
			continue
		}
		group.Go(func() error {
			if untilFailure.Err() != nil {
				return nil
			}
			merged, err := s.mergeToDisk(batch, memory, stop)
			if err != nil {
				return err
			}
			for _, r := range batch {
				s.drop(r)
			}
			batches[i] = []*run{merged}
			return nil
		})
	}
	err := group.Wait()
	s.runs, s.indexBytes = nil, 0
	for _, r := range slices.Concat(batches...) {
		s.add(r, Stats{})
	}
	return err
}

func (s *Store) mergeToDisk(runs []*run, memory int, stop *atomic.Bool) (_ *run, err error) {
	// This is no worker's goroutine, and running out of memory to map is a panic.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("merging spills: %v", cause)
		}
	}()
	size := lo.SumBy(runs, func(r *run) int64 { return r.size })
	w := runWriter{store: s}
	if err := w.start(size, false); err != nil {
		return nil, err
	}
	defer w.abandon()
	m := s.newMerger(runs, memory, stop)
	defer m.close()
	for m.seek(Range{}); m.top != nil; m.next() {
		if err := w.write(&m.top.Record); err != nil {
			return nil, err
		}
	}
	if m.err != nil {
		return nil, m.err
	}
	return w.finish()
}
