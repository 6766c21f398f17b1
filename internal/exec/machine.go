package exec

import (
	"math"
	"math/bits"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// defaultMemory is half of what the process may use: the least of the machine's
// memory, its container's limit, GOMEMLIMIT, and half of the addresses that it can map.
// Buffers are mapped whole and touched as needed, so they take more addresses than memory.
func defaultMemory() int64 {
	limit := uint64(debug.SetMemoryLimit(-1)) // A negative limit only reads it.
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if n, err := provider(); err == nil {
			limit = min(limit, n)
		}
	}
	if limit == math.MaxInt64 {
		limit = 2 << 30
	}
	return int64(min(limit, min(freeAddresses(), 1<<(bits.UintSize-1))/2) / 2)
}
