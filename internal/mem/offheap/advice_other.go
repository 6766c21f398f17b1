//go:build !linux

package offheap

func adviseHugePages([]byte) {}

func populate([]byte) {}
