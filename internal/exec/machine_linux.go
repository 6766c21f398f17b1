package exec

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"

	"github.com/thence/thence/internal/mem/offheap"
)

// freeAddresses is what ulimit -v and -d leave for the engine's buffers.
func freeAddresses() uint64 {
	var all, data, other uint64
	statm, _ := os.ReadFile("/proc/self/statm") // Without it, nothing seems taken.
	_, _ = fmt.Sscan(string(statm), &all, &other, &other, &other, &other, &data)
	free := uint64(math.MaxUint64)
	for resource, pages := range map[int]uint64{unix.RLIMIT_AS: all, unix.RLIMIT_DATA: data} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			taken := uint64(max(int64(pages)*int64(os.Getpagesize())-offheap.InUse(), 0))
			free = min(free, max(limit.Cur, taken)-taken)
		}
	}
	return free
}

func defaultTempDir() string {
	if os.Getenv("TMPDIR") != "" {
		return os.TempDir()
	}
	return onDisk(os.TempDir(), "/var/tmp")
}

// onDisk returns the usual folder, unless its files would take memory and the other's would not.
func onDisk(usual, other string) string {
	if inMemory(usual) && !inMemory(other) && unix.Access(other, unix.W_OK|unix.X_OK) == nil {
		return other
	}
	return usual
}

func inMemory(dir string) bool {
	var system unix.Statfs_t
	return unix.Statfs(dir, &system) == nil && (uint32(system.Type) == unix.TMPFS_MAGIC || uint32(system.Type) == unix.RAMFS_MAGIC)
}
