package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/wait"
)

// patience is how long a job waits for the right to publish. Two jobs that publish
// the same two outputs in opposite orders would else wait for each other for ever.
const patience = 15 * time.Minute

func (c *Commit) errBusy() error { return refusal(c.Path + " is being written by another job") }

// acquire waits for the sole right to change the destination, and repairs what dead jobs left of it.
func (c *Commit) acquire(ctx context.Context) error {
	try := c.bid
	if c.presence != nil {
		try = c.tryLock
	}
	if err := c.await(ctx, try); err != nil {
		return err
	}
	if err := c.checkNotTaken(ctx); err != nil {
		return err
	}
	return c.repair(ctx)
}

func (c *Commit) await(ctx context.Context, try func(context.Context) (won bool, _ error)) error {
	start := time.Now()
	for pause := 10 * time.Millisecond; time.Since(start) < patience; pause = min(2*pause, leaseTerm/10) {
		if won, err := try(ctx); won || err != nil {
			return err
		}
		if err := wait.Sleep(c.interrupt, rand.N(pause)); err != nil {
			return err
		}
		if err := c.checkNotTaken(ctx); err != nil {
			return err
		}
	}
	return c.errBusy()
}

func (c *Commit) lockPath() string { return vfs.Join(c.hidden, "lock") }

func (c *Commit) tryLock(ctx context.Context) (won bool, err error) {
	err = c.despiteTidying(ctx, func(ctx context.Context) (err error) {
		if err := c.store.MkdirAll(ctx, c.hidden); err != nil {
			return err
		}
		c.lock, err = vfs.TryLock(ctx, c.lockPath())
		return err
	})
	return err == nil, ignore(err, vfs.ErrLocked)
}

// lockIfAble takes the lock for a job that is starting. Only one that can run beside its holder waits.
func (c *Commit) lockIfAble(ctx context.Context) (locked bool, err error) {
	if !c.local() {
		return false, nil
	}
	err = c.await(ctx, func(ctx context.Context) (bool, error) {
		won, err := c.tryLock(ctx)
		if !won && err == nil && !c.Replaces.shares() {
			return false, c.errBusy()
		}
		return won, err
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return false, c.store.RemoveAll(ctx, c.lockPath())
	}
	return err == nil, err
}

// release gives up the right, if the job has it.
func (c *Commit) release(ctx context.Context) (err error) {
	if c.lock != nil {
		err = tryTwice(func() error { return c.lock.Remove(ctx) })
		c.lock.Unlock()
	}
	if c.lease != nil {
		c.lease.stop()
		err = c.remove(ctx, leaseDir(c.staging))
	}
	c.lock, c.lease = nil, nil
	return err
}

// repair reverses what earlier holders of the right left half done, and clears
// the folders of the jobs that it knows to be dead. The rest stay as rivals.
func (c *Commit) repair(ctx context.Context) error {
	if c.lock != nil {
		if err := c.listRivals(ctx); err != nil {
			return err
		}
	}
	var alive []string
	for _, rival := range c.rivals {
		dead, err := c.repairAfter(ctx, rival)
		if dead && err == nil {
			err = c.lease.do(ctx, func(ctx context.Context) error { return c.clear(ctx, rival) })
		}
		if err != nil {
			return fmt.Errorf("%s could not be repaired after the job of %s: %w", c.Path, rival, err)
		}
		if !dead {
			alive = append(alive, rival)
		}
	}
	c.rivals = alive
	return nil
}

func (c *Commit) repairAfter(ctx context.Context, rival string) (dead bool, err error) {
	in, err := c.recorded(ctx, rival)
	switch {
	case err != nil:
		return false, err
	case in != nil:
		if settled, err := c.settled(ctx, in); settled || err != nil {
			return true, err
		}
		return true, c.reverse(context.WithoutCancel(ctx), in)
	case c.lock == nil:
		return false, nil
	}
	presence, err := vfs.TryLock(ctx, markerPath(rival))
	if err == nil {
		presence.Unlock()
	}
	return !errors.Is(err, vfs.ErrLocked), ignore(err, vfs.ErrLocked, fs.ErrNotExist)
}
