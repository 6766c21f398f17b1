package commit

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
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

// A lease is the sole right to change a destination in an object store.
//
// A job shows that it wants or holds the lease by adding an object, a beat, to
// its staging folder. It holds the lease if it then sees no other job's recent
// beat: of two jobs that each write and then look, at least one sees the other.
// Ages are measured by the store's clock alone. The holder goes on beating, and
// stops acting half a term after its last beat, well before others may start.
type lease struct {
	// held ends when the lease does. It is never revived, as another job may have acted meanwhile.
	held     context.Context
	end      context.CancelFunc
	lastBeat atomic.Pointer[time.Time]
	beats    sync.WaitGroup
}

var errLapsed = fmt.Errorf("out of touch with the store for %v while publishing", leaseTerm/2)

func leaseDir(staging string) string { return vfs.Join(staging, "lease") }

// acquire waits until this job holds the lease, or another has published.
func (c *copying) acquire(ctx context.Context) error {
	for pause := leaseTerm / 400; ; pause = min(2*pause, leaseTerm/10) {
		start := time.Now()
		won, err := c.bid(ctx)
		if err != nil {
			return err
		}
		if won {
			c.hold(ctx, start)
			return nil
		}
		if err := c.store.RemoveAll(ctx, leaseDir(c.staging)); err != nil {
			return err
		}
		if err := wait.Sleep(ctx, rand.N(pause)); err != nil {
			return err
		}
		if err := c.checkNotTaken(ctx); err != nil {
			return err
		}
	}
}

func (c *copying) bid(ctx context.Context) (won bool, err error) {
	name := vfs.Join(leaseDir(c.staging), "0")
	if err := c.touch(ctx, name); err != nil {
		return false, err
	}
	own, err := c.stat(ctx, name)
	if own == nil {
		return false, err
	}
	c.rivals, err = c.otherStagings(ctx)
	if err != nil {
		return false, err
	}
	for _, other := range c.rivals {
		beats, err := c.list(ctx, leaseDir(other))
		if err != nil || slices.ContainsFunc(beats, func(beat vfs.Info) bool { return own.ModTime.Sub(beat.ModTime) < leaseTerm }) {
			return false, err
		}
	}
	return true, nil
}

// hold keeps beating until the lease is stopped or has lapsed.
func (c *copying) hold(ctx context.Context, since time.Time) {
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
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.held, cancel)()
	if err := request(ctx); err != nil {
		return cmp.Or(l.check(), err)
	}
	return nil
}

// stop ends the beats of a lease that may be nil.
func (l *lease) stop() {
	if l != nil {
		l.end()
		l.beats.Wait()
	}
}
