//go:build !unix

package offheap

// Lazy reports whether pages cost nothing until they are touched.
const Lazy = false

func mapPages(n int) []byte { return make([]byte, n) }

func unmapPages([]byte) {}
