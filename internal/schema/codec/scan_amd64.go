package codec

const hasVectorScan = true

// firstBelow returns the index of the first byte that is less than limit, or len(b), which must be at least 16.
//
//go:noescape
func firstBelow(b []byte, limit byte) int
