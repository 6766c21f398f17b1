//go:build !unix

package main

import "os"

func settle() {}

// peakMemory is not measured here.
func peakMemory(*os.ProcessState) uint64 { return 0 }
