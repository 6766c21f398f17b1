//go:build !amd64

package scan

func markByVectors(Marks, string, *Set) bool { return false }
