package offheap

import "golang.org/x/sys/unix"

// adviseHugePages saves page faults and TLB misses. It is only advice.
func adviseHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }

// populate is only advice too, and older kernels refuse it.
func populate(b []byte) { _ = unix.Madvise(b, unix.MADV_POPULATE_WRITE) }

const discards = true

// Discard gives back the pages of a part of an allocation that will not be used again. See [WholePages].
func Discard(b []byte) { _ = unix.Madvise(b, unix.MADV_DONTNEED) }
