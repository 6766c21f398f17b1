package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/internal/files/vfs"
)

// parallelism is how many files are synced or copied at once.
const parallelism = 16

// A renaming commit builds the output as "new" in its staging folder, and moves
// it into place. An earlier output changes places with it, in one step if the
// system can. If not, it is first moved to "old": so a staging folder that holds
// both "old" and "new" is between two renames, and whoever finds the destination
// missing moves "old" back.
//
// A local job holds a lock throughout, so any other staging folder is a dead
// job's. Without locks, jobs run side by side and each publishes only if the
// destination is as it was when it began. The winner then clears the others'
// folders, since none of them can publish any more.
type renaming struct {
	location
	lock *vfs.Lock
	// earlier is the output to replace, and staged the one that replaces it.
	earlier, staged *vfs.Info

	// How far publication has come:
	claimed   bool // the file system may have been changed
	exchanged bool // the earlier output is at "new"
	movedOut  bool // the earlier output is at "old"
	movedIn   bool // the new output is at the destination
}

func newPath(staging string) string { return vfs.Join(staging, "new") }

func oldPath(staging string) string { return vfs.Join(staging, "old") }

func (r *renaming) Prepare(ctx context.Context, attempts []string) (err error) {
	output := newPath(r.staging)
	if r.File {
		err = r.store.Rename(ctx, vfs.Join(attemptDir(r.staging, attempts[0]), OnlyFile), output)
	} else {
		err = r.assemble(ctx, attempts, output)
	}
	if err == nil && r.lock == nil {
		r.staged, err = r.stat(ctx, output)
	}
	return r.explain(ctx, err)
}

func (r *renaming) assemble(ctx context.Context, attempts []string, output string) error {
	if len(attempts) == 0 {
		if err := r.store.MkdirAll(ctx, output); err != nil {
			return err
		}
	}
	for _, attempt := range attempts {
		if err := r.merge(ctx, attemptDir(r.staging, attempt), output); err != nil {
			return err
		}
	}
	if err := r.touch(ctx, vfs.Join(output, SuccessFile)); err != nil || !r.local() {
		return err
	}
	var syncs errgroup.Group
	syncs.SetLimit(parallelism)
	return errors.Join(r.syncTree(ctx, &syncs, output), syncs.Wait())
}

// merge moves a folder's tree into another, which need not exist.
func (r *renaming) merge(ctx context.Context, from, to string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := r.store.Rename(ctx, from, to); !errors.Is(err, fs.ErrExist) {
		return err
	}
	entries, err := r.store.List(ctx, from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		move := r.store.Rename
		if entry.Type.IsDir() {
			move = r.merge
		}
		if err := move(ctx, vfs.Join(from, entry.Name), vfs.Join(to, entry.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (r *renaming) syncTree(ctx context.Context, syncs *errgroup.Group, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	syncs.Go(func() error { return vfs.SyncDir(ctx, dir) })
	entries, err := r.store.List(ctx, dir)
	for _, entry := range entries {
		if err == nil && entry.Type.IsDir() {
			err = r.syncTree(ctx, syncs, vfs.Join(dir, entry.Name))
		}
	}
	return err
}

func (r *renaming) Publish(ctx context.Context) error {
	if err := r.publish(ctx); err != nil {
		return errors.Join(r.explain(ctx, err), r.Undo(context.WithoutCancel(ctx)))
	}
	r.published = true
	return nil
}

func (r *renaming) publish(ctx context.Context) (err error) {
	if r.lock == nil {
		r.rivals, err = r.otherStagings(ctx)
		if err != nil {
			return err
		}
	}
	current, err := r.stat(ctx, r.path)
	if err != nil {
		return err
	}
	if current != nil {
		if !sameFile(current, r.earlier) {
			return r.errTaken()
		}
		if _, err := r.earlierOutput(ctx); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A rename that is given up half way may or may not have happened.
	ctx = context.WithoutCancel(ctx)
	if current != nil {
		err = r.replace(ctx)
	} else {
		err = r.moveIn(ctx)
	}
	if err != nil {
		return err
	}
	return r.syncParents(ctx)
}

func (r *renaming) replace(ctx context.Context) error {
	if r.lock != nil {
		if err := vfs.Exchange(ctx, newPath(r.staging), r.path); !errors.Is(err, errors.ErrUnsupported) {
			r.exchanged = err == nil
			return err
		}
	}
	if err := r.store.Rename(ctx, r.path, oldPath(r.staging)); err != nil {
		if r.lock == nil && errors.Is(err, fs.ErrNotExist) {
			return r.errTaken() // It was there a moment ago, so a rival has moved it out.
		}
		return err
	}
	r.movedOut = true
	if r.lock == nil {
		moved, err := r.stat(ctx, oldPath(r.staging))
		if err != nil {
			return err
		}
		if !sameFile(moved, r.earlier) {
			return r.errTaken()
		}
	}
	return r.moveIn(ctx)
}

func (r *renaming) moveIn(ctx context.Context) error {
	err := r.store.Rename(ctx, newPath(r.staging), r.path)
	if errors.Is(err, fs.ErrExist) {
		return r.errTaken()
	}
	// Over a network a rename may fail and yet have happened; moveBack looks.
	r.movedIn = err == nil || r.lock == nil
	return err
}

// syncParents makes the destination's name durable, with those of the folders made for it.
func (r *renaming) syncParents(ctx context.Context) error {
	if !r.local() {
		return nil
	}
	for _, name := range append([]string{r.path}, r.madeParents()...) {
		if err := vfs.SyncDir(ctx, vfs.Dir(name)); err != nil {
			return err
		}
	}
	return nil
}

// explain gives the reason when a rival has cleared this job's files, or is between its two renames.
func (r *renaming) explain(ctx context.Context, err error) error {
	if r.lock == nil && errors.Is(err, fs.ErrNotExist) {
		current, statErr := r.stat(ctx, r.path)
		replaced := current != nil && !sameFile(current, r.earlier)
		beingReplaced := current == nil && statErr == nil && r.earlier != nil && !r.movedOut
		if replaced || beingReplaced {
			return r.errTaken()
		}
	}
	return err
}

func (r *renaming) Undo(ctx context.Context) error {
	r.published = false
	if !r.exchanged && !r.movedIn && !r.movedOut {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if err := tryTwice(func() error { return r.moveBack(ctx) }); err != nil {
		return fmt.Errorf("%s could not be put back as it was, and any earlier output is in %s: %w", r.Path, r.staging, err)
	}
	return tryTwice(func() error { return r.syncParents(ctx) })
}

func (r *renaming) moveBack(ctx context.Context) error {
	if r.exchanged {
		if err := vfs.Exchange(ctx, newPath(r.staging), r.path); err != nil {
			return err
		}
		r.exchanged = false
	}
	if r.movedIn && r.lock == nil {
		current, err := r.stat(ctx, r.path)
		if err != nil {
			return err
		}
		// A later job may have replaced this one's output already.
		r.movedIn = sameFile(current, r.staged)
	}
	if r.movedIn {
		if err := r.store.Rename(ctx, r.path, newPath(r.staging)); err != nil {
			return err
		}
		r.movedIn = false
	}
	if r.movedOut {
		if err := r.restore(ctx, r.staging); err != nil {
			return err
		}
		r.movedOut = false
	}
	return nil
}
