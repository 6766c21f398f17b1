//go:build unix

package offheap

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Lazy reports whether pages cost nothing until they are touched.
const Lazy = true

func mapPages(n int) []byte {
	b, err := unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		panic(fmt.Errorf("allocating %d bytes (lower the memory budget): %w", n, err))
	}
	if n >= 4<<20 {
		adviseHugePages(b)
	}
	return b
}

func unmapPages(b []byte) {
	if err := unix.Munmap(b); err != nil {
		panic(fmt.Errorf("freeing a buffer: %w", err))
	}
}
