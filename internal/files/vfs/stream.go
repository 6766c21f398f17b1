package vfs

import (
	"context"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/thence/thence/internal/files/wait"
)

// IsStream reports whether name is something to write into and never replace:
// "-", a pipe, a character device, or an open descriptor such as /dev/stdout,
// even one that leads to a plain file.
func IsStream(name string) bool {
	path, ok := LocalPath(name)
	if !ok {
		return false
	}
	if _, ok := descriptor(path); ok || path == "-" {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// OpenStream opens a name for which [IsStream] holds. Waiting for a reader, and
// for room in a pipe, ends when ctx does. Writing to a pipe whose reader has
// gone gives an error that matches syscall.EPIPE, and never ends the process.
func OpenStream(ctx context.Context, name string) (io.WriteCloser, error) {
	return hookOf(ctx).create(ctx, name, func(ctx context.Context, name string) (io.WriteCloser, error) {
		file, err := openStream(ctx, osPath(name))
		if err != nil {
			return nil, err
		}
		return &streamWriter{ctx: ctx, file: file}, nil
	})
}

// A streamWriter writes a copy of the bytes from another goroutine, which it
// can leave behind if a write is stuck and the file has no deadlines.
type streamWriter struct {
	ctx   context.Context
	file  *os.File
	calls wait.Calls
	chunk []byte
}

func (w *streamWriter) Write(p []byte) (int, error) {
	const maxChunk = 256 << 10
	for written := 0; written < len(p); written += len(w.chunk) {
		if err := w.ctx.Err(); err != nil {
			return written, err
		}
		w.chunk = append(w.chunk[:0], p[written:min(written+maxChunk, len(p))]...)
		if _, err := w.calls.Await(w.ctx, func() (int, error) { return w.file.Write(w.chunk) }); err != nil {
			if w.ctx.Err() != nil && w.file.SetWriteDeadline(time.Now()) == nil {
				<-w.calls.Finally(func() {})
			}
			return written, brokenPipe(err)
		}
	}
	return len(p), nil
}

func (w *streamWriter) Close() error { return w.file.Close() }
