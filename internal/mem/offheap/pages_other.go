//go:build !unix

package offheap

func mapPages(n int) []byte { return make([]byte, n) }

func unmapPages([]byte) {}
