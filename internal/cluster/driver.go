package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// Workers find an execution by counting, which two at once would make a matter of chance.
var errOverlap = errors.New("two executions were on the cluster at once: start them one after another, in a fixed order, or make them one with chain.Together")

// A Driver runs one process's executions on a cluster, and remembers them for the workers of later ones.
type Driver struct {
	// MaxStreamed is the most bytes of a streamed result that are kept for replay.
	MaxStreamed int64

	mu sync.Mutex
	// cancel is set while an execution runs.
	cancel context.CancelCauseFunc
	// broken says why workers could not get to any further execution.
	broken error

	earlier []pastExecution
	// stages counts theirs. released are the caches that wait for the scheduler to be free.
	stages   int
	released []*cache
	// kept has the records that earlier executions returned, each in a section, unless they were few.
	kept     *spool
	sections []section
}

type section struct {
	name        string
	start, size int64
}

// Execute runs a plan, on the scheduler that connect returns once inputs and outputs have been checked.
func (d *Driver) Execute(ctx context.Context, run *exec.Run, connect func(context.Context) (Scheduler, error)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := d.enter(cancel); err != nil {
		return err
	}
	x := &execution{
		driver: d, run: run, outline: outlineOf(run.Plan),
		samples: map[int][]shuffle.Sample{}, sides: map[int]parcel{}, caches: map[*plan.Op]*cache{}, firstStage: d.stages,
	}
	d.stages += len(run.Plan.Stages)
	err := run.Transact(ctx, func(ctx context.Context) error { return x.work(ctx, connect) })
	progress := run.Progress()
	x.record.Stages, x.record.Ops, x.record.Counters = progress.Stages, progress.Ops, progress.Counters
	x.record.Digest, x.record.Failure = x.outline.digest(), failureOf(err)
	d.leave(x.record)
	return err
}

func (d *Driver) enter(cancel context.CancelCauseFunc) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cancel != nil {
		d.broken = errOverlap
		d.cancel(errOverlap)
	}
	if d.broken == nil {
		d.cancel = cancel
	}
	return d.broken
}

func (d *Driver) leave(record pastExecution) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.earlier, d.cancel = append(d.earlier, record), nil
	d.freeReleased()
}

// forget gives up a streamed result that has grown too large, and with it all later executions.
func (d *Driver) forget(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broken = fmt.Errorf("an earlier execution, %s, gave this program more than %s, which every later worker would have to replay: "+
		"write those records to an output instead, or range over them last", name, humanize.IBytes(uint64(d.MaxStreamed)))
}
