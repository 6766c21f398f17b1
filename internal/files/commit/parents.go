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
func (c *Commit) makeParents(ctx context.Context) error {
	for dir := vfs.Dir(c.path); vfs.Base(dir) != ""; dir = vfs.Dir(dir) {
		info, err := c.stat(ctx, dir)
		if err != nil {
			return err
		}
		if info != nil {
			break
		}
		madeFolders.Store(dir, nil)
	}
	return c.store.MkdirAll(ctx, vfs.Dir(c.path))
}

// madeParents returns the destination's parents that were made for it, innermost first.
func (c *Commit) madeParents() (made []string) {
	for dir := vfs.Dir(c.path); ; dir = vfs.Dir(dir) {
		if _, ok := madeFolders.Load(dir); !ok {
			return made
		}
		made = append(made, dir)
	}
}

// releaseParents removes the folders made for an output that was not published.
func (c *Commit) releaseParents(ctx context.Context) error {
	for _, dir := range c.madeParents() {
		if !c.published {
			if removed, err := c.removeEmpty(ctx, dir); !removed {
				return err
			}
		}
		madeFolders.Delete(dir)
	}
	return nil
}

// removeEmpty removes a folder unless someone is using it.
func (c *Commit) removeEmpty(ctx context.Context, dir string) (removed bool, err error) {
	err = tryTwice(func() error {
		err := ignore(c.store.RemoveEmpty(ctx, dir), fs.ErrNotExist)
		removed = err == nil
		return ignore(err, fs.ErrExist, errors.ErrUnsupported)
	})
	return removed, err
}
