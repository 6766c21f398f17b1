package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"github.com/thence/thence/internal/files/vfs"
)

// begin claims the destination and tidies up after dead jobs.
func (r *renaming) begin(ctx context.Context) error {
	// A dead job's files are cleared even if what it left at the destination is refused.
	leftovers, err := r.stat(ctx, r.hidden())
	if err != nil {
		return err
	}
	if _, err := r.earlierOutput(ctx); err != nil && leftovers == nil {
		return err
	}
	r.claimed = true
	if err := r.claim(ctx); err != nil {
		return err
	}
	others, err := r.otherStagings(ctx)
	if err != nil {
		return err
	}
	tidy := r.restore
	if r.lock != nil {
		tidy = r.clear
	}
	for _, other := range others {
		if err := tidy(ctx, other); err != nil {
			return err
		}
	}
	r.earlier, err = r.earlierOutput(ctx)
	if err != nil {
		return err
	}
	r.staging = r.prefix + rand.Text()
	return r.store.MkdirAll(ctx, r.staging)
}

// claim makes the destination's parents, and takes its lock if the store has locks.
func (r *renaming) claim(ctx context.Context) (err error) {
	if !r.local() {
		r.prefix = r.hidden() + "-"
		return r.makeParents(ctx)
	}
	// A job that is ending may remove the folders or the lock file meanwhile.
	const tries = 100
	for range tries {
		err = r.tryLock(ctx)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	switch {
	case errors.Is(err, vfs.ErrLocked):
		return refusal(r.Path + " is being written by another job")
	case errors.Is(err, errors.ErrUnsupported):
		return r.store.RemoveAll(ctx, r.lockPath())
	case err != nil:
		return fmt.Errorf("cannot write beside %s: %w", r.Path, err)
	}
	return nil
}

func (r *renaming) lockPath() string { return vfs.Join(r.hidden(), "lock") }

func (r *renaming) tryLock(ctx context.Context) (err error) {
	if err := r.makeParents(ctx); err != nil {
		return err
	}
	if err := r.store.MkdirAll(ctx, r.hidden()); err != nil {
		return err
	}
	r.lock, err = vfs.TryLock(ctx, r.lockPath())
	return err
}

// restore moves an earlier output back, if a staging folder is between its two
// renames and nothing else has taken the destination.
func (r *renaming) restore(ctx context.Context, staging string) error {
	for _, name := range []string{oldPath(staging), newPath(staging)} {
		if info, err := r.stat(ctx, name); info == nil {
			return err
		}
	}
	err := r.store.Rename(ctx, oldPath(staging), r.path)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return ignoreMissing(err)
	}
	return r.syncParents(ctx)
}

// clear removes a staging folder that nobody is publishing from.
func (r *renaming) clear(ctx context.Context, staging string) error {
	if err := r.restore(ctx, staging); err != nil {
		return err
	}
	// With "new" gone first, a half-removed "old" is never restored.
	if err := r.store.RemoveAll(ctx, newPath(staging)); err != nil {
		return err
	}
	return r.store.RemoveAll(ctx, staging)
}

// clearRival removes the folder of a job that may be alive. Renaming it first
// stops that job from publishing a part of it.
func (r *renaming) clearRival(ctx context.Context, staging string) error {
	taken := r.prefix + rand.Text()
	if err := tryTwice(func() error { return ignoreMissing(r.store.Rename(ctx, staging, taken)) }); err != nil {
		return err
	}
	return tryTwice(func() error { return r.clear(ctx, taken) })
}

func (r *renaming) Close(ctx context.Context) error {
	if !r.claimed {
		return nil
	}
	r.claimed = false
	var errs []error
	if r.published {
		for _, staging := range r.rivals {
			errs = append(errs, r.clearRival(ctx, staging))
		}
	} else {
		errs = append(errs, r.Undo(ctx))
	}
	holdsEarlier := !r.published && (r.exchanged || r.movedOut)
	if r.staging != "" && !holdsEarlier {
		errs = append(errs, tryTwice(func() error { return r.clear(ctx, r.staging) }))
	}
	if r.lock != nil {
		errs = append(errs, tryTwice(func() error { return r.lock.Remove(ctx) }))
		r.lock.Unlock()
	}
	if r.local() {
		_, err := r.removeEmpty(ctx, r.hidden())
		errs = append(errs, err)
	}
	return errors.Join(append(errs, r.releaseParents(ctx, r.published))...)
}
