//go:build !unix

package part

func descriptorLimit() uint64 { return 2048 }
