package vfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"github.com/gofrs/flock"
)

// ErrLocked means that a live process holds the lock.
var ErrLocked = errors.New("locked")

// A Lock is a local file that one holder has until it unlocks it or dies.
type Lock struct{ file *flock.Flock }

// TryLock creates a lock file if need be, and takes it without waiting. Its error
// matches fs.ErrNotExist if the file or its folder was removed meanwhile, and
// errors.ErrUnsupported on a file system without locks.
func TryLock(ctx context.Context, name string) (*Lock, error) {
	if err := hookOf(ctx).see(&Op{Kind: "lock", Name: name}); err != nil {
		return nil, err
	}
	// NFS locks only a file that is open for writing.
	file := flock.New(name, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	locked, err := file.TryLock()
	switch {
	case errors.Is(err, syscall.ENOLCK):
		return nil, errors.ErrUnsupported
	case err != nil:
		return nil, err
	case !locked:
		return nil, ErrLocked
	}
	held, heldErr := file.Stat()
	named, namedErr := os.Stat(name)
	err = errors.Join(heldErr, namedErr)
	if err == nil && !os.SameFile(held, named) {
		err = &fs.PathError{Op: "lock", Path: name, Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, errors.Join(err, file.Unlock())
	}
	return &Lock{file}, nil
}

// Remove deletes the lock file and lets go of it. On failure the lock is still held.
func (l *Lock) Remove(ctx context.Context) error {
	if runtime.GOOS == "windows" {
		// An open file cannot be deleted, so this fails if there is a new holder.
		l.Unlock()
		_ = os.Remove(l.file.Path())
		return nil
	}
	if err := Local(ctx).RemoveAll(ctx, l.file.Path()); err != nil {
		return err
	}
	l.Unlock()
	return nil
}

// Unlock lets go of the lock and leaves its file, as the holder's death would.
func (l *Lock) Unlock() { _ = l.file.Unlock() }
