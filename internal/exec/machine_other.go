//go:build !linux

package exec

import (
	"math"
	"os"
)

func freeAddresses() uint64 { return math.MaxUint64 }

func defaultTempDir() string { return os.TempDir() }
