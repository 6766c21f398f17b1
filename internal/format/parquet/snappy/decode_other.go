//go:build !amd64

package snappy

func decode(_, _ []byte) bool { return false }
