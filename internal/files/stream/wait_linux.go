package stream

import (
	"context"
	"errors"
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// pollMillis is how long a wait for data lasts before the context is looked at again.
const pollMillis = 50

// interruptible reads only when there is something to read,
// so that a cancelled job leaves no goroutine to swallow later input.
func interruptible(ctx context.Context, source io.Reader) io.Reader {
	if file, ok := source.(syscall.Conn); ok {
		if conn, err := file.SyscallConn(); err == nil {
			return polled{ctx, source, conn}
		}
	}
	return &detached{ctx: ctx, source: source}
}

type polled struct {
	ctx    context.Context
	source io.Reader
	conn   syscall.RawConn
}

func (r polled) Read(p []byte) (int, error) {
	for r.ctx.Err() == nil {
		var ready int
		var failure error
		err := r.conn.Control(func(fd uintptr) {
			ready, failure = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, pollMillis)
		})
		if err != nil {
			return 0, err
		}
		if failure != nil && !errors.Is(failure, unix.EINTR) {
			return 0, failure
		}
		if ready > 0 {
			return r.source.Read(p)
		}
	}
	return 0, context.Cause(r.ctx)
}
