package commit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/wait"
)

// leaseTerm is how long after its last sign of life a publishing job counts as dead.
const leaseTerm = 20 * time.Second

// A lease is the sole right to change a destination in a store without locks.
//
// A job shows that it wants or holds the lease by adding a file, a beat, to
// its staging folder. It holds the lease if it then sees no other job's recent
// beat: of two jobs that each write and then look, at least one sees the other.
// Ages are measured by the store's clock alone. The holder goes on beating, and
// stops acting half a term after its last beat, well before others may start.
//
// The nil lease stands for a lock, which does not lapse.
type lease struct {
	// held ends when the lease does. It is never revived, as another job may have acted meanwhile.
	held     context.Context
	end      context.CancelFunc
	lastBeat atomic.Pointer[time.Time]
	beats    sync.WaitGroup
	// began is by the store's clock.
	began time.Time
}

var errLapsed = fmt.Errorf("out of touch with the store for %v while publishing", leaseTerm/2)

func leaseDir(staging string) string { return vfs.Join(staging, "lease") }

// bid tries once for the lease.
func (c *Commit) bid(ctx context.Context) (won bool, err error) {
	start, name := time.Now(), vfs.Join(leaseDir(c.staging), "0")
	if err := c.store.MkdirAll(ctx, leaseDir(c.staging)); err != nil {
		return false, err
	}
	if err := c.touch(ctx, name); err != nil {
		return false, err
	}
	own, err := c.store.Stat(ctx, name)
	if err != nil {
		return false, err
	}
	if err := c.listRivals(ctx); err != nil {
		return false, err
	}
	for _, rival := range c.rivals {
		beats, err := c.list(ctx, leaseDir(rival))
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(beats, func(beat vfs.Info) bool { return own.ModTime.Sub(beat.ModTime) < leaseTerm }) {
			return false, c.store.RemoveAll(ctx, leaseDir(c.staging))
		}
	}
	c.hold(ctx, start)
	c.lease.began = own.ModTime
	return true, nil
}

// hold keeps beating until the lease is stopped or has lapsed.
func (c *Commit) hold(ctx context.Context, since time.Time) {
	ctx, end := context.WithCancel(context.WithoutCancel(ctx))
	held := &lease{held: ctx, end: end}
	held.lastBeat.Store(&since)
	lapse := time.AfterFunc(leaseTerm/2-time.Since(since), end)
	c.lease = held
	held.beats.Go(func() {
		defer lapse.Stop()
		for beat := 1; wait.Sleep(ctx, leaseTerm/10) == nil; beat++ {
			start := time.Now()
			// A beat that fails needs no report: the next makes up for it, or the lease lapses.
			if c.touch(ctx, vfs.Join(leaseDir(c.staging), strconv.Itoa(beat))) == nil && held.check() == nil {
				held.lastBeat.Store(&start)
				lapse.Reset(leaseTerm/2 - time.Since(start))
			}
		}
	})
}

// check fails once the job may no longer touch the destination. It asks the wall
// clock, since timers stop while a machine sleeps.
func (l *lease) check() error {
	if l == nil {
		return nil
	}
	if time.Since(l.lastBeat.Load().Round(0)) > leaseTerm/2 {
		l.end()
	}
	if l.held.Err() != nil {
		return errLapsed
	}
	return nil
}

// do runs a request while the lease holds, and cancels it if the lease lapses.
func (l *lease) do(ctx context.Context, request func(context.Context) error) error {
	if err := cmp.Or(ctx.Err(), l.check()); err != nil {
		return err
	}
	if l == nil {
		return request(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.held, cancel)()
	if err := request(ctx); err != nil {
		return cmp.Or(l.check(), err)
	}
	return nil
}

// stop ends the beats.
func (l *lease) stop() {
	if l != nil {
		l.end()
		l.beats.Wait()
	}
}
