package shuffle

import "github.com/thence/thence/internal/mem/offheap"

// EndRange says that the reader has finished with its range. If it is one of the store's
// last readers, resident runs shrink, and what the stage writes gets their pages, not fresh ones.
func (r *Reader) EndRange() {
	if !r.Last || string(r.keys.Start) >= string(r.keys.End) {
		return
	}
	for _, pages := range r.store.markRead(r.keys) {
		offheap.Discard(pages)
		r.store.config.Pool.Release(int64(len(pages)))
	}
}

// markRead returns the memory that no range which is still to be read has any part of.
func (s *Store) markRead(keys Range) (unneeded [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readAhead[string(keys.Start)] = string(keys.End)
	for end := s.readAhead[s.readTo]; end != ""; end = s.readAhead[s.readTo] {
		delete(s.readAhead, s.readTo)
		s.readTo = end
	}
	for _, r := range s.runs {
		if r.borrowed || len(r.resident)-r.discarded < offheap.HugePage {
			continue
		}
		// A seek starts at the last mark below its bound.
		for r.readMark+1 < len(r.index) && r.index[r.readMark+1].key < s.readTo {
			r.readMark++
		}
		if end := offheap.WholePages(r.resident[:r.index[r.readMark].offset]); end > r.discarded {
			unneeded = append(unneeded, r.resident[r.discarded:end])
			r.reserved, r.discarded = r.reserved-int64(end-r.discarded), end
		}
	}
	return unneeded
}
