//go:build amd64 || arm64

package offheap

import "unsafe"

//go:noescape
func prefetch(base unsafe.Pointer, offsets *int, n, last int)
