// Package stream reads standard input, pipes and devices. They can be read only
// once, and may keep a reader waiting, so every wait gives way to a context.
package stream

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/files/wait"
)

// ErrSpent reports a second attempt to read a stream.
var ErrSpent = errors.New("a stream can be read only once: use one chain for it, in one execution, or save it to a file first")

// An identity tells streams apart.
type identity struct {
	stdin *os.File
	id    string
}

var reads = struct {
	sync.Mutex
	count map[identity]int
}{count: map[identity]int{}}

func identify(file find.File) identity {
	if file.Path == find.Stdin {
		return identity{stdin: os.Stdin}
	}
	return identity{id: file.Info.ID + " " + file.Info.Name}
}

// Turn returns what Open needs to be told. Of those who got the same turn, only
// one can open the stream. A named pipe has further turns, for further writers.
func Turn(file find.File) int {
	if file.Path == find.Stdin || find.IsDescriptor(file.Path) {
		return 0
	}
	reads.Lock()
	defer reads.Unlock()
	return reads.count[identify(file)]
}

func take(file find.File, turn int) bool {
	reads.Lock()
	defer reads.Unlock()
	if reads.count[identify(file)] != turn {
		return false
	}
	reads.count[identify(file)]++
	return true
}

// Open opens a stream. Closing it leaves standard input open.
func Open(ctx context.Context, file find.File, turn int) (io.ReadCloser, error) {
	if file.Path != os.DevNull && !take(file, turn) {
		return nil, ErrSpent
	}
	if file.Path == find.Stdin {
		return io.NopCloser(interruptible(ctx, os.Stdin)), nil
	}
	opened, err := open(ctx, file.Path)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{interruptible(ctx, opened), opened}, nil
}

// A detached reader reads in a goroutine, which it abandons when the context ends.
type detached struct {
	ctx    context.Context
	source io.Reader
	calls  wait.Calls
	buffer []byte
}

func (d *detached) Read(p []byte) (int, error) {
	if d.buffer == nil {
		d.buffer = make([]byte, 64<<10)
	}
	buffer := d.buffer[:min(len(p), len(d.buffer))]
	n, err := d.calls.Await(d.ctx, func() (int, error) { return d.source.Read(buffer) })
	if d.ctx.Err() != nil {
		return 0, context.Cause(d.ctx)
	}
	return copy(p, buffer[:n]), err
}
