//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// syncDisks waits for earlier writes, so that no contestant pays for another's.
func syncDisks() { syscall.Sync() }

func peakMemory(process *os.ProcessState) uint64 {
	peak := uint64(process.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
