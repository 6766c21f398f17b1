package vfs

import (
	"context"
	"io"
	"io/fs"
	"os"
	"time"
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
	hook := hookOf(ctx)
	if err := hook.see(Op{Kind: "create", Name: name}); err != nil {
		return nil, err
	}
	file, err := openStream(ctx, osPath(name))
	if err != nil {
		return nil, err
	}
	ctx, abandon := context.WithCancel(ctx)
	writer := &streamWriter{ctx: ctx, abandon: abandon, file: file, done: make(chan error, 1)}
	if hook != nil {
		return &hookedWriter{file: writer, name: name, hook: hook, abandon: abandon}, nil
	}
	return writer, nil
}

// A streamWriter writes a copy of the bytes from another goroutine, which it
// can leave behind if a write is stuck and the file has no deadlines.
type streamWriter struct {
	ctx     context.Context
	abandon context.CancelFunc
	file    *os.File
	chunk   []byte
	done    chan error
}

func (w *streamWriter) Write(p []byte) (int, error) {
	const maxChunk = 256 << 10
	for written := 0; written < len(p); written += len(w.chunk) {
		if err := w.ctx.Err(); err != nil {
			return written, err
		}
		w.chunk = append(w.chunk[:0], p[written:min(written+maxChunk, len(p))]...)
		go func() {
			_, err := w.file.Write(w.chunk)
			w.done <- err
		}()
		select {
		case err := <-w.done:
			if err != nil {
				return written, brokenPipe(err)
			}
		case <-w.ctx.Done():
			if w.file.SetWriteDeadline(time.Now()) == nil {
				<-w.done //nolint:errcheck // It is the deadline just set.
			}
			return written, w.ctx.Err()
		}
	}
	return len(p), nil
}

func (w *streamWriter) Close() error {
	w.abandon()
	return w.file.Close()
}
