package stream

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/thence/thence/internal/files/vfs"
)

// open waits for a pipe's writer, or for the context to end.
func open(ctx context.Context, path string) (vfs.Reader, error) {
	var file vfs.Reader
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		file, err = vfs.Local(ctx).Open(ctx, path)
	}()
	select {
	case <-done:
		return file, err
	case <-ctx.Done():
	}
	release(path, done)
	go func() {
		<-done
		if err == nil {
			_ = file.Close()
		}
	}()
	return nil, context.Cause(ctx)
}

// release ends an open that waits for a pipe's writer, by being that writer for a moment.
func release(path string, done <-chan struct{}) {
	const tries, pause = 20, 10 * time.Millisecond
	for range tries {
		if writer, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil { //nolint:gosec // the user's own input
			_ = writer.Close()
		}
		select {
		case <-done:
			return
		case <-time.After(pause):
		}
	}
}
