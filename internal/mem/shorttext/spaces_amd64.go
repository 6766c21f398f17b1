package shorttext

import "unsafe"

// Spaces has a bit for each of the first 64 bytes at s that is a space or from tab to CR, and one for each that is not
// ASCII. Bits past the end of s, which must not be empty, mean nothing. It fails if those bytes may not all be readable.
func Spaces(s string) (spaces, wide uint64, ok bool) {
	start := unsafe.StringData(s)
	if len(s) < 64 && uintptr(unsafe.Pointer(start))%smallestPage > smallestPage-64 {
		return 0, 0, false
	}
	spaces, wide = markSpaces(start)
	return spaces, wide, true
}

//go:noescape
func markSpaces(start *byte) (spaces, wide uint64)
