//go:build !amd64

package shorttext

// Spaces always fails on this processor.
func Spaces(string) (spaces, wide uint64, ok bool) { return 0, 0, false }
