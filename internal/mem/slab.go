package mem

const slabSize = 16 << 10

// A Slab makes lasting copies of short values, many to an allocation.
// It serves one goroutine. Its zero value is ready for use.
type Slab struct{ free []byte }

// Bytes returns a copy of data that is never nil, and has no room to grow into its neighbour.
func (s *Slab) Bytes(data []byte) []byte {
	if len(data) == 0 || len(data) > slabSize/8 {
		return append([]byte{}, data...)
	}
	if len(data) > len(s.free) {
		s.free = make([]byte, slabSize)
	}
	n := copy(s.free, data)
	kept := s.free[:n:n]
	s.free = s.free[n:]
	return kept
}

// String returns a copy of data. Nothing else refers to the copy, so it never changes.
func (s *Slab) String(data []byte) string { return StringOf(s.Bytes(data)) }
