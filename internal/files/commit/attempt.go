package commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/thence/thence/internal/files/vfs"
)

// An Attempt is a folder in which one try at one part lays out its files as they
// are to appear. It needs nothing from the process that called [Begin].
type Attempt struct {
	store vfs.FS
	dir   string
}

// OpenAttempt starts the attempt of a given name, which no other has.
func OpenAttempt(ctx context.Context, staging, name string) (*Attempt, error) {
	store, err := vfs.For(ctx, staging)
	if err != nil {
		return nil, err
	}
	_, err = store.Stat(ctx, staging)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the staging folder is not there, so the job has ended, another job has written its output, or this machine does not share the folder: %w", err)
	}
	if err != nil {
		return nil, err
	}
	dir := attemptDir(staging, name)
	return &Attempt{store, dir}, store.MkdirAll(ctx, dir)
}

// Create makes a file in a folder, which is relative to the output and may be "".
func (a *Attempt) Create(ctx context.Context, folder, name string) (io.WriteCloser, error) {
	if folder != "" {
		if err := a.store.MkdirAll(ctx, vfs.Join(a.dir, folder)); err != nil {
			return nil, err
		}
	}
	return a.store.Create(ctx, vfs.Join(a.dir, folder, name))
}

func attemptDir(staging, name string) string { return vfs.Join(staging, "attempts", name) }
