package scan

import "golang.org/x/sys/cpu"

func markByVectors(m Marks, text string, set *Set) bool {
	if len(text) < 32 || !cpu.X86.HasAVX2 {
		return false
	}
	markByAVX2(&m[0], text, set)
	return true
}

// markByAVX2 takes at least 32 bytes of text, and writes four of marks for every 32 or fewer.
//
//go:noescape
func markByAVX2(marks *byte, text string, set *Set)
