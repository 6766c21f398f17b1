// Package wait makes pauses, and calls that know no contexts, give way to one.
package wait

import (
	"context"
	"sync"
	"time"
)

// Sleep waits for d, or returns the error of a context that ends sooner.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Calls makes calls one after another, and lets the caller leave behind one that
// is stuck. Such a call goes on, so it must not use the caller's memory.
type Calls struct{ busy sync.Mutex }

// Await returns the result of call, or the error of ctx if it ends first.
// Every call on one Calls takes the same context.
func (c *Calls) Await[T any](ctx context.Context, call func() (T, error)) (none T, err error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	c.busy.Lock()
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		c.busy.Unlock()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Do is [Calls.Await] for a call with no result.
func (c *Calls) Do(ctx context.Context, call func() error) error {
	_, err := c.Await(ctx, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// Finally runs release now or, if a call was left behind, once that has returned.
// The channel is closed after it.
func (c *Calls) Finally(release func()) <-chan struct{} {
	released := make(chan struct{})
	finish := func() {
		defer close(released)
		defer c.busy.Unlock()
		release()
	}
	if c.busy.TryLock() {
		finish()
	} else {
		go func() {
			c.busy.Lock()
			finish()
		}()
	}
	return released
}
