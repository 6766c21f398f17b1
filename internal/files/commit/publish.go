package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

const (
	// In a staging folder, wholeDir is the output as it will appear, and keptDir holds what the job replaces.
	wholeDir = "new"
	keptDir  = "replaced"
)

// piecemeal reports whether the output is a folder that cannot take its place in one move.
func (c *Commit) piecemeal() bool { return !c.File && (!c.renames || c.Replaces.shares()) }

// whole returns an output that is not piecemeal.
func (c *Commit) whole() entry {
	if c.File {
		return entry{Staged: c.staged[0].Staged, Size: c.staged[0].Size}
	}
	return entry{Staged: wholeDir}
}

// Prepare takes the names of the attempts that count.
func (c *Commit) Prepare(ctx context.Context, attempts []string) error {
	c.interrupt = ctx
	for _, attempt := range attempts {
		if err := c.addAttempt(ctx, attempt); err != nil {
			return c.explain(ctx, err)
		}
	}
	if err := c.noteWritten(); err != nil || c.File || c.piecemeal() {
		return err
	}
	return c.explain(ctx, c.assemble(ctx))
}

// assemble builds the whole output in the staging folder.
func (c *Commit) assemble(ctx context.Context) error {
	whole := vfs.Join(c.staging, wholeDir)
	names := append(lo.Map(c.staged, func(file entry, _ int) string { return vfs.Join(whole, file.Name) }), vfs.Join(whole, SuccessFile))
	folders := foldersOf(c.staging, names)
	if err := c.each(ctx, folders, c.store.MkdirAll); err != nil {
		return err
	}
	err := c.each(ctx, c.staged, func(ctx context.Context, file entry) error {
		return c.store.Rename(ctx, vfs.Join(c.staging, file.Staged), vfs.Join(whole, file.Name))
	})
	if err != nil {
		return err
	}
	if err := c.touch(ctx, vfs.Join(whole, SuccessFile)); err != nil || !c.local() {
		return err
	}
	return c.each(ctx, folders, vfs.SyncDir)
}

// Publish makes the output visible, but for an Append, which waits for [Commit.Confirm]. The job keeps the right to the destination until Close.
func (c *Commit) Publish(ctx context.Context) error {
	if err := c.publish(ctx); err != nil {
		return errors.Join(c.explain(ctx, err), c.Undo(ctx))
	}
	c.published = c.Replaces != Append
	return nil
}

// Confirm finishes an Append, once the job's other outputs are published. Until
// then a kill undoes it, since the rerun would add its rows again.
func (c *Commit) Confirm(ctx context.Context) error {
	if c.published {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	err := c.mark(ctx, c.intent, true)
	if err != nil && c.lease.check() != nil {
		// It is too late to undo, but the marker may have come in time: its files are then still there after it.
		missing := slices.ContainsFunc(slices.Concat(c.intent.marker(), lo.Slice(c.intent.Added, 0, 1)), func(file entry) bool {
			info, _ := c.stat(ctx, c.placed(file))
			return info == nil
		})
		err = lo.Ternary(missing, err, nil)
	}
	c.published = err == nil
	return err
}

func (c *Commit) publish(ctx context.Context) error {
	if err := c.acquire(ctx); err != nil {
		return err
	}
	in, err := c.plan(ctx)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A request that is given up half way may or may not have happened.
	ctx = context.WithoutCancel(ctx)
	oneStep := c.lock != nil && !in.Piecemeal
	if oneStep && in.Existed {
		err := vfs.Exchange(ctx, in.staged(in.Added[0]), c.path)
		c.exchanged = err == nil
		if c.exchanged {
			return c.sync(ctx, c.path)
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	if len(in.Removed) > 0 {
		if err := c.store.MkdirAll(ctx, vfs.Join(c.staging, keptDir)); err != nil {
			return err
		}
	}
	if !oneStep || in.Existed {
		if err := c.record(ctx, in); err != nil {
			return err
		}
	}
	c.intent = in
	if err := c.unmark(ctx, in); err != nil {
		if marker, _ := c.stat(ctx, vfs.Join(c.path, SuccessFile)); marker != nil {
			c.intent = nil // The job may not change the folder, and has not.
		}
		return err
	}
	err = c.apply(ctx, in)
	if c.File && !in.Existed && errors.Is(err, fs.ErrExist) {
		c.intent = nil // The file that is there is not this job's to remove.
		return c.errTaken()
	}
	if err != nil || c.Replaces == Append {
		return err
	}
	return c.mark(ctx, in, true)
}

// plan checks the destination again, and works out the change to it.
func (c *Commit) plan(ctx context.Context) (*intent, error) {
	there, err := c.inspect(ctx)
	switch {
	case c.Replaces == Nothing && errors.Is(err, fs.ErrExist):
		return nil, c.errTaken()
	case err != nil:
		return nil, err
	}
	in := &intent{staging: c.staging, Added: c.staged, Piecemeal: c.piecemeal(), Existed: there != nil, arrived: new(sync.Map)}
	if !in.Piecemeal {
		in.Added = []entry{c.whole()}
	}
	if c.Replaces.shares() {
		in.Added, err = c.place(cmp.Or(there, &contents{}))
	}
	if there == nil || err != nil {
		return in, err
	}
	obsolete, err := c.obsolete(ctx, there)
	if !c.File && !in.Piecemeal {
		obsolete = []found{{}}
	}
	in.Marked = there.marked
	in.Removed = lo.Map(obsolete, func(file found, i int) entry { return entry{file.Name, fmt.Sprint(keptDir, "/", i), file.Size} })
	return in, err
}

// explain gives the reason for a failure when another job has won the destination, and cleared this one's files.
func (c *Commit) explain(ctx context.Context, err error) error {
	if err != nil {
		if taken := c.checkNotTaken(ctx); errors.Is(taken, fs.ErrExist) {
			return taken
		}
	}
	return err
}

// Undo puts the destination back as it was.
func (c *Commit) Undo(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if c.intent != nil && !c.published && c.lease.check() != nil {
		if own, err := c.stat(ctx, intentPath(c.staging)); own == nil && err == nil {
			c.intent = nil // The job that took over has dealt with it.
		}
	}
	c.published = false
	err := tryTwice(func() error {
		if c.intent != nil {
			return c.reverse(ctx, c.intent)
		}
		if !c.exchanged {
			return nil
		}
		return vfs.Exchange(ctx, vfs.Join(c.staging, c.whole().Staged), c.path)
	})
	if err != nil {
		return fmt.Errorf("%s could not be put back as it was, and any earlier output is in %s: %w", c.Path, c.staging, err)
	}
	if c.exchanged {
		err = tryTwice(func() error { return c.sync(ctx, c.path) })
	}
	c.intent, c.exchanged = nil, false
	return err
}
