//go:build !linux

package offheap

func adviseHugePages([]byte) {}

func populate([]byte) {}

const discards = false

// Discard does nothing here, and [WholePages] finds nothing to give it.
func Discard([]byte) {}
