package commit

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

// An intent is a change to a destination. With the files that it names, it tells how
// far the change has come, so it can be reversed from any point and any number of times.
type intent struct {
	Removed, Added []entry
	// Piecemeal says that a folder changes file by file. Its _SUCCESS goes first and comes last.
	Piecemeal bool
	// Existed and Marked say whether there was a destination, and a _SUCCESS in it.
	Existed, Marked bool

	staging string
	// arrived holds, for the job itself, the names that it may have taken. What has any other is not its to remove.
	arrived *sync.Map
}

// An entry has a place at the destination and one in the staging folder, both relative.
// Its Name is "" if it is the destination itself.
type entry struct {
	Name, Staged string
	Size         int64
}

// intentPath returns the file that is in a staging folder while its job may have changed the destination.
func intentPath(staging string) string { return vfs.Join(staging, "intent") }

// movingPath returns the file that is there while a piecemeal change may be half made. It
// outranks a _SUCCESS, which another tool may write before the change is repaired.
func movingPath(staging string) string { return vfs.Join(staging, "moving") }

// Unfinished reports whether a job in a hidden folder may have changed only part of its destination, given whether that has its _SUCCESS.
func Unfinished(ctx context.Context, scout *vfs.Scout, hidden string, marked bool) bool {
	return slices.ContainsFunc(scout.List(ctx, hidden), func(job vfs.Info) bool {
		holds := func(path func(string) string) bool {
			return scout.Stat(ctx, path(vfs.Join(hidden, job.Name))).Name != ""
		}
		return holds(intentPath) && (!marked || holds(movingPath)) || !marked && holds(manifestPath)
	})
}

// record makes an intent durable. It appears whole, or not at all.
func (c *Commit) record(ctx context.Context, in *intent) error {
	content, err := json.Marshal(in)
	if err != nil {
		return err
	}
	name := intentPath(in.staging)
	draft := lo.Ternary(c.renames, name+".draft", name)
	return c.lease.do(ctx, func(ctx context.Context) error {
		if err := c.writeFile(ctx, draft, bytes.NewReader(content)); err != nil || draft == name {
			return err
		}
		if err := c.store.Rename(ctx, draft, name); err != nil {
			return err
		}
		return c.sync(ctx, name)
	})
}

// recorded returns the intent in a staging folder, or nil.
func (c *Commit) recorded(ctx context.Context, staging string) (*intent, error) {
	content, err := c.read(ctx, intentPath(staging))
	if errors.Is(err, fs.ErrNotExist) {
		return c.manifested(ctx, staging)
	}
	if err != nil {
		return nil, err
	}
	in := &intent{staging: staging}
	if err := json.Unmarshal(content, in); err != nil {
		return nil, fmt.Errorf("%s: %w", intentPath(staging), err)
	}
	return in, nil
}

func (c *Commit) apply(ctx context.Context, in *intent) error {
	err := c.each(ctx, in.Removed, func(ctx context.Context, file entry) error {
		return c.move(ctx, c.placed(file), in.staged(file), file.Size, true)
	})
	if err == nil && in.Piecemeal && !c.renames {
		err = c.each(ctx, in.Removed, c.delete)
	}
	if err != nil {
		return err
	}
	if err := c.moveIn(ctx, in, in.Added, !in.Piecemeal && in.Existed); err != nil {
		return err
	}
	return c.tidy(ctx, in, in.Removed, in.Added, true)
}

func (c *Commit) reverse(ctx context.Context, in *intent) error {
	if err := c.unmark(ctx, in); err != nil {
		return err
	}
	replaced := lo.KeyBy(in.Removed, func(file entry) string { return file.Name })
	err := c.each(ctx, in.Added, func(ctx context.Context, file entry) error {
		switch {
		case c.renames: // If it is still staged, what has its name is not the job's.
			return ignore(c.store.Rename(ctx, c.placed(file), in.staged(file)), fs.ErrNotExist, fs.ErrExist)
		case lo.HasKey(replaced, file.Name), in.arrived != nil && !lo.T2(in.arrived.Load(file.Name)).B:
			return nil
		}
		return c.delete(ctx, file)
	})
	if err != nil {
		return err
	}
	kept, err := c.list(ctx, vfs.Join(in.staging, keptDir))
	if err != nil {
		return err
	}
	names := lo.KeyBy(kept, func(info vfs.Info) string { return keptDir + "/" + info.Name })
	if err := c.moveIn(ctx, in, lo.Filter(in.Removed, func(file entry, _ int) bool { return lo.HasKey(names, file.Staged) }), true); err != nil {
		return err
	}
	if err := c.tidy(ctx, in, in.Added, in.Removed, in.Existed); err != nil {
		return err
	}
	return c.mark(ctx, in, in.Marked)
}

// settled reports whether the destination is whole: as the intent found it, or as it would have it.
func (c *Commit) settled(ctx context.Context, in *intent) (bool, error) {
	if !in.Piecemeal {
		there, err := c.stat(ctx, c.path)
		return there != nil, err
	}
	if moving, err := c.stat(ctx, movingPath(in.staging)); moving != nil || err != nil {
		return false, err
	}
	marker, err := c.stat(ctx, vfs.Join(c.path, SuccessFile))
	return marker != nil, err
}

func (in *intent) marker() []entry {
	return lo.Ternary(in.Piecemeal, []entry{{Name: SuccessFile}}, nil)
}

func (in *intent) staged(file entry) string { return vfs.Join(in.staging, file.Staged) }

func (c *Commit) placed(file entry) string { return vfs.Join(c.path, file.Name) }

// unmark tells readers that the folder is about to change.
func (c *Commit) unmark(ctx context.Context, in *intent) error {
	if err := c.each(ctx, in.marker(), c.delete); err != nil || !in.Piecemeal {
		return err
	}
	if err := c.lease.do(ctx, func(ctx context.Context) error { return ignore(c.touch(ctx, movingPath(in.staging)), fs.ErrExist) }); err != nil {
		return err
	}
	return c.sync(ctx, vfs.Join(c.path, SuccessFile), movingPath(in.staging))
}

// mark tells readers that the folder is whole again, with a _SUCCESS or without.
func (c *Commit) mark(ctx context.Context, in *intent, success bool) error {
	if !in.Piecemeal {
		return nil
	}
	marker := vfs.Join(c.path, SuccessFile)
	err := c.lease.do(ctx, func(ctx context.Context) error { return c.store.RemoveAll(ctx, movingPath(in.staging)) })
	if err == nil && success {
		err = c.lease.do(ctx, func(ctx context.Context) error { return ignore(c.touch(ctx, marker), fs.ErrExist) })
	}
	if err != nil {
		return err
	}
	return c.sync(ctx, marker, movingPath(in.staging))
}

// moveIn brings files from the staging folder to the destination.
func (c *Commit) moveIn(ctx context.Context, in *intent, files []entry, replacing bool) error {
	if in.Piecemeal && c.renames {
		folders := lo.Uniq(lo.Map(slices.Concat(files, in.marker()), func(file entry, _ int) string { return vfs.Dir(c.placed(file)) }))
		if err := c.each(ctx, folders, c.store.MkdirAll); err != nil {
			return err
		}
	}
	return c.each(ctx, files, func(ctx context.Context, file entry) error {
		err := c.move(ctx, in.staged(file), c.placed(file), file.Size, replacing)
		if in.arrived != nil && !errors.Is(err, fs.ErrExist) {
			in.arrived.Store(file.Name, nil)
		}
		return err
	})
}

// tidy removes the folders that some files have left empty, and makes all the moves durable.
func (c *Commit) tidy(ctx context.Context, in *intent, gone, come []entry, keepTop bool) error {
	placed := func(files []entry) []string {
		return lo.Map(files, func(file entry, _ int) string { return c.placed(file) })
	}
	if in.Piecemeal && c.renames {
		for _, dir := range slices.Backward(lo.Without(foldersOf(c.path, placed(gone)), foldersOf(c.path, placed(come))...)) {
			// A folder that stays holds no rows.
			_, _ = c.removeEmpty(ctx, dir)
		}
		if !keepTop {
			_, _ = c.removeEmpty(ctx, c.path)
		}
	}
	kept := lo.Map(in.Removed, func(file entry, _ int) string { return in.staged(file) })
	return c.sync(ctx, slices.Concat(placed(gone), placed(come), kept)...)
}

// each acts on items side by side, while the job has the right to.
func (c *Commit) each[T any](ctx context.Context, items []T, act func(context.Context, T) error) error {
	return sideBySide(ctx, items, func(item T) error {
		return c.lease.do(ctx, func(ctx context.Context) error { return act(ctx, item) })
	})
}

func (c *Commit) delete(ctx context.Context, file entry) error {
	return c.store.RemoveAll(ctx, c.placed(file))
}

// move renames a file or, in an object store, copies it. Only a copy can replace another.
func (c *Commit) move(ctx context.Context, from, to string, size int64, replacing bool) error {
	if c.renames {
		return c.store.Rename(ctx, from, to)
	}
	if size <= vfs.MaxCopy {
		if err := c.store.Copy(ctx, from, to, replacing); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	source, err := c.store.Open(ctx, from)
	if err != nil {
		return err
	}
	if replacing {
		err = c.store.RemoveAll(ctx, to)
	}
	if err == nil {
		err = c.writeFile(ctx, to, source)
	}
	return errors.Join(err, source.Close())
}

// sync makes local names durable, or their absence, with the folders on the way to them.
func (c *Commit) sync(ctx context.Context, names ...string) error {
	if !c.local() {
		return nil
	}
	top := vfs.Dir(lo.LastOr(c.madeParents(), c.path))
	return sideBySide(ctx, append(foldersOf(top, names), top), func(dir string) error { return ignore(vfs.SyncDir(ctx, dir), fs.ErrNotExist) })
}

// foldersOf returns the folders between top and some names inside it, each before those that it holds.
func foldersOf(top string, names []string) []string {
	var folders []string
	for _, name := range names {
		for dir := vfs.Dir(name); len(dir) > len(top); dir = vfs.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
