package stream

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/wait"
)

// open waits for a pipe's writer, or for the context to end.
func open(ctx context.Context, path string) (vfs.Reader, error) {
	var calls wait.Calls
	var file vfs.Reader
	err := calls.Do(ctx, func() (err error) {
		file, err = vfs.Local(ctx).Open(ctx, path)
		return err
	})
	if ctx.Err() == nil {
		return file, err
	}
	release(path, calls.Finally(func() {
		if file != nil {
			_ = file.Close()
		}
	}))
	return nil, context.Cause(ctx)
}

// release ends an open that waits for a pipe's writer, by being that writer for a moment.
func release(path string, done <-chan struct{}) {
	const tries, pause = 20, 10 * time.Millisecond
	for range tries {
		if writer, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			_ = writer.Close()
		}
		select {
		case <-done:
			return
		case <-time.After(pause):
		}
	}
}
