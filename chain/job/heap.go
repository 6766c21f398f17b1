package job

import (
	"os"
	"sync/atomic"

	"github.com/thence/thence/internal/exec"
)

const mostBallast = 24 << 20

// ballast counts as live heap, but is never touched and so takes no real memory.
var ballast atomic.Pointer[[]byte]

// raiseHeapFloor spares the collector most of its runs. The engine's buffers are off the heap, which is then so small
// that it would be collected every few megabytes. With the ballast, garbage may reach the live heap plus its size.
func raiseHeapFloor(run *exec.Run) error {
	size := int(min(run.Memory/10, mostBallast))
	if old := ballast.Load(); (old == nil || len(*old) > size) && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast.Store(new(make([]byte, size)))
	}
	return nil
}
