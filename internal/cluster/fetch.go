package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// fileName is that of a shuffle's shared file, which no other execution has.
func (x *execution) fileName(op *plan.Op) string {
	return fmt.Sprintf("thence-%d-%d", len(x.driver.earlier), op.ID)
}

// shareSide gives all workers a side's records, by way of the driver's disk. Each builds the value for itself.
func (x *execution) shareSide(ctx context.Context, side *plan.Op) error {
	in := side.In[0]
	if reserve := exec.ImplOf(side).Reserve; reserve != nil {
		counts := x.run.Progress().Ops[in.ID]
		// A worker would refuse it too, but only after it had been copied to all of them.
		if need := reserve(shuffle.Stats{Records: counts.Records, Bytes: counts.Bytes}); need > x.run.Memory/2 {
			return exec.Blame(side, exec.SideTooLarge(need, x.run.Memory))
		}
	}
	x.run.Update(func(p *exec.Progress) {
		p.Stages[side.Stage.ID].Tasks = 1
		p.Ops[side.ID] = exec.OpProgress{Records: p.Ops[in.ID].Records, Bytes: p.Ops[in.ID].Bytes}
	})
	if lo.HasKey(x.sides, in.ID) {
		return nil
	}
	file, err := newSpool(ctx, x.run.TempDir)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // nothing in it is needed any more
	route := x.routeOf(in, x.fetchRanges(side), 0)
	for target := range route.Ranges {
		if err := x.scheduler.Fetch(ctx, route, target, file); err != nil {
			return err
		}
	}
	if file.size <= largestInlineSide {
		frames, err := io.ReadAll(file.from(0))
		x.sides[in.ID] = parcel{Frames: frames}
		return err
	}
	x.sides[in.ID] = parcel{File: x.fileName(in)}
	return x.scheduler.Share(ctx, x.fileName(in), file.from(0))
}

// runOnDriver runs the stage that takes a buffer to an output of this process, fetching one range at a time.
func (x *execution) runOnDriver(ctx context.Context, stage *plan.Stage) error {
	source, output := stage.Sources[0], stage.Sinks()[0]
	buffer := source.In[0]
	route := x.routeOf(buffer, x.fetchRanges(source), 0)
	tasks := lo.Map(route.Ranges, func(keys shuffle.Range, i int) exec.Task { return exec.Task{Index: i, Range: keys} })
	x.run.Update(func(p *exec.Progress) { p.Stages[stage.ID].Tasks = len(tasks) })
	file, err := newSpool(ctx, x.run.TempDir)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // nothing in it is needed any more

	here := x.run.Detach(x.run.Portable, 1) // One worker takes the tasks in order.
	defer here.Close()
	fetched, keeping := 0, output.Returned
	var fetchErr error
	here.Supply(ctx, buffer, func(shuffle.Range) error {
		file.size = 0
		fetchErr = x.scheduler.Fetch(ctx, route, fetched, file)
		if fetchErr != nil {
			return fetchErr
		}
		fetched++
		if keeping {
			keeping, fetchErr = x.keep(ctx, output, file)
			if fetchErr != nil {
				return fetchErr
			}
			x.record.Returned = x.run.Assign(stage, tasks[:fetched], 1)
		}
		return load(ctx, here, buffer, file.from(0))
	})
	outcome, err := here.Perform(ctx, x.run.Assign(stage, tasks, 1))
	x.run.Absorb(stage, outcome)
	return cmp.Or(fetchErr, err)
}

// keep adds a range of what an output returns to the execution's record, and reports whether to keep more.
func (x *execution) keep(ctx context.Context, output *plan.Op, fetched *spool) (more bool, err error) {
	d, records := x.driver, &x.record.Records
	if records.File == "" && int64(len(records.Frames))+fetched.size <= largestInlineResult {
		frames, err := io.ReadAll(fetched.from(0))
		records.Frames = slices.Concat(records.Frames, frames)
		return err == nil, err
	}
	if d.kept == nil {
		d.kept, err = newSpool(ctx, x.run.TempDir)
		if err != nil {
			return false, err
		}
	}
	if records.File == "" {
		start := d.kept.size
		if _, err := d.kept.Write(records.Frames); err != nil {
			return false, err
		}
		*records = parcel{File: x.fileName(output)}
		d.sections = append(d.sections, section{name: records.File, start: start, size: d.kept.size - start})
	}
	s := &d.sections[len(d.sections)-1]
	// Collect writes no blocks. Its caller holds all its records anyway.
	if streamed := exec.ImplOf(output).Create != nil; streamed && s.size+fetched.size > d.MaxStreamed {
		d.forget(fmt.Sprintf("%s at %s", output.Name(), output.Site))
		return false, nil
	}
	if _, err := io.Copy(d.kept, fetched.from(0)); err != nil {
		return false, err
	}
	s.size += fetched.size
	return true, nil
}
