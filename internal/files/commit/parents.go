package commit

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"github.com/thence/thence/internal/files/vfs"
)

// madeFolders holds the folders that this process has made for outputs not yet
// published. Outputs may share one, which the last of them to fail removes.
var madeFolders sync.Map

// makeParents makes the folder that is to hold the destination.
func (l *location) makeParents(ctx context.Context) error {
	for dir := vfs.Dir(l.path); vfs.Base(dir) != ""; dir = vfs.Dir(dir) {
		info, err := l.stat(ctx, dir)
		if err != nil {
			return err
		}
		if info != nil {
			break
		}
		madeFolders.Store(dir, nil)
	}
	return l.store.MkdirAll(ctx, vfs.Dir(l.path))
}

// madeParents returns the destination's parents that were made for it, innermost first.
func (l *location) madeParents() (made []string) {
	for dir := vfs.Dir(l.path); ; dir = vfs.Dir(dir) {
		if _, ok := madeFolders.Load(dir); !ok {
			return made
		}
		made = append(made, dir)
	}
}

// releaseParents removes the folders made for an output that was not published.
func (l *location) releaseParents(ctx context.Context, published bool) error {
	for _, dir := range l.madeParents() {
		if !published {
			if removed, err := l.removeEmpty(ctx, dir); !removed {
				return err
			}
		}
		madeFolders.Delete(dir)
	}
	return nil
}

// removeEmpty removes a folder unless someone is using it.
func (l *location) removeEmpty(ctx context.Context, dir string) (removed bool, err error) {
	err = tryTwice(func() error {
		err := ignoreMissing(l.store.RemoveEmpty(ctx, dir))
		removed = err == nil
		if errors.Is(err, fs.ErrExist) || errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		return err
	})
	return removed, err
}
