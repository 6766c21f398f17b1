//go:build unix

package part

import "syscall"

func descriptorLimit() uint64 {
	limit := syscall.Rlimit{Cur: 64}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return uint64(limit.Cur) //nolint:unconvert // It is signed on some systems.
}
