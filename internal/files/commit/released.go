package commit

import (
	"context"
	"encoding/json/v2"
	"io/fs"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

// Version 3b500d1 wrote no intent. This file repairs what a job of it left when it was killed.

// manifestPath returns the file in which such a job listed the parts that it was about to copy into an object store.
func manifestPath(staging string) string { return vfs.Join(staging, "manifest") }

// restoreMovedOut puts back an output that such a job had renamed to "old", before it could rename "new" in.
func (c *Commit) restoreMovedOut(ctx context.Context) error {
	if there, err := c.stat(ctx, c.path); there != nil || err != nil || !c.renames {
		return err
	}
	prefix := lo.Ternary(c.local(), vfs.Join(Hidden(c.path), soleJob), Hidden(c.path)+"-")
	scout := vfs.Scout{Store: c.store}
	for _, job := range scout.List(ctx, vfs.Dir(prefix)) {
		staging := vfs.Join(vfs.Dir(prefix), job.Name)
		old := vfs.Join(staging, "old")
		if strings.HasPrefix(staging, prefix) && scout.Stat(ctx, old).Name != "" && scout.Stat(ctx, vfs.Join(staging, "new")).Name != "" {
			if err := c.store.Rename(ctx, old, c.path); err != nil {
				return ignore(err, fs.ErrExist, fs.ErrNotExist)
			}
			return c.sync(ctx, c.path)
		}
	}
	return scout.Err
}

// manifested returns the intent that a manifest stands for, or nil. That version replaced nothing
// in an object store, so beside a finished output it is a settled one, which is cleared before _SUCCESS can go.
func (c *Commit) manifested(ctx context.Context, staging string) (*intent, error) {
	if c.renames || c.File {
		return nil, nil
	}
	content, err := c.read(ctx, manifestPath(staging))
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	if success, err := c.stat(ctx, vfs.Join(c.path, SuccessFile)); success != nil || err != nil {
		return &intent{staging: staging}, err
	}
	var names []string
	err = json.Unmarshal(content, &names)
	added := lo.Map(lo.Compact(names), func(name string, _ int) entry { return entry{Name: name} })
	return &intent{staging: staging, Piecemeal: true, Added: added}, err
}
