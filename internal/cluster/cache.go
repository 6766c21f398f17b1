package cluster

import (
	"context"
	"errors"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A cache is a shuffle whose blocks the scheduler keeps for later executions.
type cache struct {
	driver    *Driver
	scheduler Scheduler
	stage, op int
	samples   []shuffle.Sample
	// unrepeatable says that the stage read an input such as a query.
	unrepeatable bool
}

// Close frees the blocks, when no execution is using the scheduler.
func (c *cache) Close() {
	d := c.driver
	d.mu.Lock()
	defer d.mu.Unlock()
	d.released = append(d.released, c)
	if d.cancel == nil {
		d.freeReleased()
	}
}

func (d *Driver) freeReleased() {
	for _, c := range d.released {
		_ = c.scheduler.Release(context.Background(), c.stage) // If it has ended, so have the blocks.
	}
	d.released = nil
}

func (x *execution) borrowCaches() error {
	err := x.run.BorrowCaches(func(op *plan.Op, c *cache) { x.caches[op], x.samples[op.ID] = c, c.samples })
	for op, c := range x.caches {
		if c.scheduler != x.scheduler {
			return exec.Blame(op, errors.New("its records went with the application that held them: give all executions the same memory and cluster options"))
		}
	}
	return err
}

// fillCaches hands the stages that are still held to their caches.
func (x *execution) fillCaches() {
	for _, stage := range x.held {
		for _, op := range stage.Sinks() {
			if op.Caches {
				x.run.Fill(op, &cache{x.driver, x.scheduler, x.firstStage + stage.ID, op.ID, x.samples[op.ID], readsUnrepeatable(stage)})
			}
		}
	}
	x.held = nil
}
