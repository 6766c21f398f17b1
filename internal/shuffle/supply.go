package shuffle

type supply struct {
	fill   func(Range) error
	memory int
}

// Supply makes the store hold one range at a time, for one reader with the given
// memory. Each Seek empties the store and calls fill, which adds the range's records.
func (s *Store) Supply(memory int, fill func(Range) error) { s.supply = &supply{fill, memory} }

func (r *Reader) refill(keys Range) {
	if r.Err() != nil {
		return
	}
	store, stop, admit := r.store, r.main.stop, r.main.admit
	r.Close()
	r.spares, r.idle = nil, nil
	store.Close()
	err := store.supply.fill(keys)
	if err == nil {
		err = store.Compact(store.supply.memory, 1, stop)
	}
	r.main = store.newMerger(store.runs, store.supply.memory/readerShares, stop)
	r.main.err, r.main.admit = err, admit
}
