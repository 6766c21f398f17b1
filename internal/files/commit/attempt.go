package commit

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/thence/thence/internal/files/vfs"
)

// An Attempt is a folder in which one try at one part lays out its files as they are to appear,
// but with their names in hexadecimal, which no glob for parts matches. It needs
// nothing from the process that called [Begin].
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
	dir := vfs.Join(staging, attemptDir(name))
	return &Attempt{store, dir}, store.MkdirAll(ctx, dir)
}

// Create makes a file in a folder, which is relative to the output and may be "".
func (a *Attempt) Create(ctx context.Context, folder, name string) (io.WriteCloser, error) {
	if folder != "" {
		if err := a.store.MkdirAll(ctx, vfs.Join(a.dir, folder)); err != nil {
			return nil, err
		}
	}
	return a.store.Create(ctx, vfs.Join(a.dir, folder, hex.EncodeToString([]byte(name))))
}

func attemptDir(name string) string { return "attempts/" + name }

// addAttempt adds the files of an attempt to those that are published.
func (c *Commit) addAttempt(ctx context.Context, attempt string) error {
	dir, before := vfs.Join(c.staging, attemptDir(attempt)), len(c.staged)
	err := c.walk(ctx, dir, func(folder string, infos []vfs.Info) (inner []string, _ error) {
		for _, info := range infos {
			if info.Type.IsDir() {
				inner = append(inner, info.Name)
			} else if name, err := hex.DecodeString(info.Name); err == nil {
				c.staged = append(c.staged, entry{path.Join(folder, string(name)), path.Join(attemptDir(attempt), folder, info.Name), info.Size})
			}
		}
		return inner, nil
	})
	switch {
	case err != nil || len(c.staged) > before:
		return err
	case c.Levels == nil:
		return fmt.Errorf("%s: %w", dir, fs.ErrNotExist)
	case c.renames: // A partitioned part may have no files, but it has its folder.
		_, err = c.store.Stat(ctx, dir)
	}
	return err
}
