package exec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/memo"
)

// A History is what a process's executions have been. A function may close over anything that
// an earlier one returned, so each execution's names take in the names of all before it.
type History struct {
	// Args are the program's arguments, less those that cannot change a record. They are os.Args unless they are set.
	Args []string

	mu      sync.Mutex
	folders map[string]*memo.Folder
	// executions counts those that have begun, of which the last running have not ended.
	executions, running int
	name                string
	// lost says why later executions have no names.
	lost string
	// caller is the goroutine that has begun every execution.
	caller string
}

// ProcessHistory is that of every execution that is given no other.
var ProcessHistory History

const mainGoroutine = "1"

// goroutine returns the number of the calling goroutine, which only a stack trace tells.
func goroutine() string {
	var trace [32]byte
	return string(bytes.Fields(trace[:runtime.Stack(trace[:], false)])[1])
}

// begin counts an execution, and returns its number.
func (h *History) begin(c *Config) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.caller = cmp.Or(h.caller, c.caller)
	// The numbers of executions from several goroutines are a matter of chance, and so are no names.
	if h.running > 0 || c.caller != "" && c.caller != h.caller {
		if h.lost == "" {
			for n := lo.Ternary(h.caller == mainGoroutine, h.executions-h.running, 0); n < h.executions; n++ {
				for _, folder := range h.folders {
					c.Err = cmp.Or(c.Err, folder.Spoil(n))
				}
			}
		}
		h.lost = cmp.Or(h.lost, "executions ran at once, or from several goroutines")
	}
	h.executions++
	h.running++
	return h.executions - 1
}

// end is given the name of all that an execution has returned, or why that has none.
func (h *History) end(name, lost string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running--
	h.name, h.lost = name, cmp.Or(h.lost, lost)
}

// open returns the nth execution's shelf, and the name of all that has come before it, or else why that has none.
func (h *History) open(ctx context.Context, dir string, n int) (_ *memo.Folder, shelf memo.Shelf, name, lost string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	folder := h.folders[dir]
	if folder == nil {
		folder, err = memo.Open(ctx, dir)
		if errors.Is(err, memo.ErrInUse) {
			return nil, shelf, "", err.Error(), nil
		} else if err != nil {
			return nil, shelf, "", "", fmt.Errorf("the folder to resume from, %s: %w", dir, err)
		}
		h.folders = lo.Assign(h.folders, map[string]*memo.Folder{dir: folder})
	}
	if h.lost != "" {
		folder.Forget(n - 1)
		return folder, shelf, "", h.lost, nil
	}
	program, programErr := memo.Program()
	workingDir, err := filepath.Abs(".")
	args := lo.Ternary(h.Args != nil, h.Args, os.Args[1:])
	calledAs := filepath.Base(os.Args[0]) // One binary may be several programs.
	return folder, folder.Shelf(n), memo.Name(program, calledAs, fmt.Sprintf("%q", args), workingDir, h.caller == mainGoroutine, n, h.name), "", cmp.Or(programErr, err)
}

// locked calls f while no other execution uses a folder's list of entries.
func (h *History) locked(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

// Close gives up the folders, as the end of the process would.
func (h *History) Close() {
	for _, folder := range h.folders {
		folder.Close()
	}
}
