package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/wait"
)

const (
	// A staging folder's name starts with one of these. The second is for a job that shares its dataset.
	soleJob, sharingJob = "job-", "shared-"

	// Without locks, a job shows that it is alive this often, and counts as dead after ten times as long.
	signEvery = time.Minute
)

// A claim is a job's standing among the others for its destination.
type claim struct {
	claimed bool // the store may have been changed
	// staging is this job's own folder, or "" before it has one.
	staging string
	// presence is held while the job lives. Without locks it is nil, and the job adds a file now and then.
	presence  *vfs.Lock
	stopSigns func()
	// The right to change the destination is one of these.
	lock  *vfs.Lock
	lease *lease
	// rivals are the other staging folders that there were when the job got that right.
	rivals []string
}

// markerPath is the file without which a job may not publish.
func markerPath(staging string) string { return vfs.Join(staging, "job") }

// begin checks the destination and claims it. If other jobs have been there, it first tidies up after the dead.
func (c *Commit) begin(ctx context.Context) error {
	err := c.listRivals(ctx)
	others := len(c.rivals) > 0
	if err == nil && !others && c.renames {
		var left *vfs.Info // A job that was killed as it ended may have left the folder, with no staging.
		left, err = c.stat(ctx, c.hidden)
		others = left != nil
	}
	if err == nil && !others {
		_, err = c.inspect(ctx)
	}
	if err != nil {
		return err
	}
	c.claimed = true
	locks, err := c.lockIfAble(ctx)
	if err != nil {
		return err
	}
	if locks {
		err = c.enterLocked(ctx)
	} else {
		err = c.enterUnlocked(ctx)
	}
	if err == nil && others {
		_, err = c.inspect(ctx)
	}
	if err != nil {
		return c.explain(ctx, err)
	}
	return c.release(ctx)
}

func (c *Commit) makeStaging(ctx context.Context) error {
	c.staging = vfs.Join(c.hidden, lo.Ternary(c.Replaces.shares(), sharingJob, soleJob)+rand.Text())
	return c.store.MkdirAll(ctx, c.staging)
}

// enterLocked lets a job run beside others only if they all share the dataset.
func (c *Commit) enterLocked(ctx context.Context) (err error) {
	if err := c.repair(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(c.rivals, func(rival string) bool {
		return !c.Replaces.shares() || strings.HasPrefix(vfs.Base(rival), soleJob)
	}) {
		return c.errBusy()
	}
	if err := c.makeStaging(ctx); err != nil {
		return err
	}
	c.presence, err = vfs.TryLock(ctx, markerPath(c.staging))
	return err
}

// enterUnlocked waits for the lease only if the destination may be half changed.
func (c *Commit) enterUnlocked(ctx context.Context) error {
	if err := c.despiteTidying(ctx, c.makeStaging); err != nil {
		return err
	}
	if err := c.touch(ctx, markerPath(c.staging)); err != nil {
		return lo.Ternary(errors.Is(err, fs.ErrNotExist), c.errTaken(), err)
	}
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	var signs sync.WaitGroup
	signs.Go(func() {
		for sign := 0; wait.Sleep(alive, signEvery) == nil; sign++ {
			_ = c.touch(alive, vfs.Join(c.staging, fmt.Sprint("alive-", sign))) // The next makes up for one that fails.
		}
	})
	c.stopSigns = func() { stop(); signs.Wait() }
	if err := c.listRivals(ctx); err != nil {
		return err
	}
	for _, rival := range c.rivals {
		intent, err := c.recorded(ctx, rival)
		if err != nil {
			return err
		}
		if intent != nil {
			return c.acquire(ctx)
		}
	}
	return nil
}

// despiteTidying makes the destination's parents and takes a step in them,
// again if a job that is ending removes a folder or the lock file meanwhile.
func (c *Commit) despiteTidying(ctx context.Context, step func(context.Context) error) (err error) {
	const tries = 100
	for range tries {
		if c.renames {
			err = c.makeParents(ctx)
		}
		if err == nil {
			err = step(ctx)
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) || !c.renames {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write beside %s: %w", c.Path, err)
	}
	return nil
}

func (c *Commit) listRivals(ctx context.Context) error {
	c.rivals = nil
	// Version 3b500d1 staged beside a folder in every store.
	for _, hidden := range lo.Uniq([]string{c.hidden, Hidden(c.path)}) {
		entries, err := c.list(ctx, hidden)
		if err != nil && (hidden == c.hidden || !errors.Is(err, fs.ErrPermission)) {
			return err
		}
		for _, entry := range entries {
			if name := vfs.Join(hidden, entry.Name); entry.Type.IsDir() && name != c.staging {
				c.rivals = append(c.rivals, name)
			}
		}
	}
	return nil
}

// checkNotTaken fails if another job has begun to clear this one's files.
func (c *Commit) checkNotTaken(ctx context.Context) error {
	if c.stopSigns == nil {
		return nil
	}
	marker, err := c.stat(ctx, markerPath(c.staging))
	if marker == nil && err == nil {
		return c.errTaken()
	}
	return err
}

// clear removes a staging folder. Without its intent nothing is restored from it, and without its marker nothing is published.
func (c *Commit) clear(ctx context.Context, staging string) error {
	return c.remove(ctx, intentPath(staging), markerPath(staging), staging)
}

// clearLosers is for a job that has published under a lease. After a whole output no
// other job may publish. In a shared dataset, only the long silent are cleared.
func (c *Commit) clearLosers(ctx context.Context) error {
	err := c.each(ctx, c.rivals, func(ctx context.Context, rival string) error {
		if c.Replaces.shares() {
			var signs []vfs.Info
			err := tryTwice(func() (err error) { signs, err = c.list(ctx, rival); return err })
			recent := func(sign vfs.Info) bool { return c.lease.began.Sub(sign.ModTime) < 10*signEvery }
			if len(signs) == 0 || slices.ContainsFunc(signs, recent) {
				return err
			}
		}
		return c.clear(ctx, rival)
	})
	return ignore(err, errLapsed)
}

// Close removes all that is not published, and gives up the claim.
func (c *Commit) Close(ctx context.Context) error {
	if !c.claimed {
		return nil
	}
	c.claimed = false
	var errs []error
	if !c.published {
		errs = append(errs, c.Undo(ctx))
	} else if c.lease != nil {
		errs = append(errs, c.clearLosers(ctx))
	}
	if c.stopSigns != nil {
		c.stopSigns()
	}
	if c.presence != nil {
		c.presence.Unlock()
	}
	// What could not be undone is left for the next job.
	keep := c.staging == "" || !c.published && (c.intent != nil || c.exchanged)
	if !keep {
		errs = append(errs, c.remove(ctx, intentPath(c.staging)))
	}
	errs = append(errs, c.release(ctx))
	if !keep {
		errs = append(errs, c.clear(ctx, c.staging))
	}
	if c.renames {
		_, err := c.removeEmpty(ctx, c.hidden)
		errs = append(errs, err)
	}
	return errors.Join(append(errs, c.releaseParents(ctx))...)
}
