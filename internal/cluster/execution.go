package cluster

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// An execution is one run on the driver.
type execution struct {
	driver    *Driver
	run       *exec.Run
	scheduler Scheduler
	outline   outline
	dir       string
	record    pastExecution
	// firstStage is the scheduler's number for the plan's first.
	firstStage int
	caches     map[*plan.Op]*cache

	// samples are the keys that workers have seen in each shuffle, by op ID.
	samples map[int][]shuffle.Sample
	// sides are the shuffles that sides read, by op ID.
	sides map[int]parcel
	// held are the stages whose blocks the scheduler keeps.
	held []*plan.Stage
}

func (x *execution) work(ctx context.Context, connect func(context.Context) (Scheduler, error)) (err error) {
	x.dir, err = os.Getwd()
	if err != nil {
		return err
	}
	x.scheduler, err = connect(ctx)
	if err != nil {
		return err
	}
	if err := x.borrowCaches(); err != nil {
		return err
	}
	defer x.release(context.WithoutCancel(ctx), func(*plan.Op) bool { return false })
	for _, s := range x.driver.sections {
		if err := x.scheduler.Share(ctx, s.name, io.NewSectionReader(x.driver.kept, s.start, s.size)); err != nil {
			return err
		}
	}
	for _, stage := range x.run.Plan.Stages {
		if err := x.run.Track(ctx, stage, func() error { return x.runStage(ctx, stage) }); err != nil {
			return err
		}
		x.release(ctx, func(op *plan.Op) bool { return x.run.Plan.ReadAfter(op, stage.ID) })
	}
	x.fillCaches()
	return nil
}

// release frees the blocks of the stages that have no shuffle which is read later.
func (x *execution) release(ctx context.Context, readLater func(*plan.Op) bool) {
	x.held = slices.DeleteFunc(x.held, func(stage *plan.Stage) bool {
		if slices.ContainsFunc(stage.Sinks(), readLater) {
			return false
		}
		if err := x.scheduler.Release(ctx, x.firstStage+stage.ID); err != nil {
			x.run.Logger.DebugContext(ctx, "could not free a stage's blocks", "stage", stage.Name(), "error", err)
		}
		return true
	})
}

func (x *execution) runStage(ctx context.Context, stage *plan.Stage) error {
	switch {
	case stage.Sources[0].Cached:
		return nil
	case stage.Sources[0].Kind == plan.Side:
		return x.shareSide(ctx, stage.Sources[0])
	case slices.ContainsFunc(stage.Ops, func(op *plan.Op) bool { return op.Local }):
		return x.runOnDriver(ctx, stage)
	default:
		return x.runOnWorkers(ctx, stage)
	}
}

func (x *execution) runOnWorkers(ctx context.Context, stage *plan.Stage) error {
	slots, err := x.scheduler.Slots(ctx)
	if err != nil {
		return err
	}
	var results []result
	if stage.Serial {
		results, err = x.runSerial(ctx, stage, slots)
	} else {
		results, err = x.runRound(ctx, stage, x.divide(stage, slots), slots)
	}
	for _, r := range results {
		x.run.Absorb(stage, r.Outcome)
		for id, samples := range r.Samples {
			x.samples[id] = append(x.samples[id], samples...)
		}
	}
	if err != nil {
		return err
	}
	progress := x.run.Progress()
	for _, op := range stage.Ops {
		if n := progress.Ops[op.ID].Trapped; n > op.TrapLimit {
			return exec.Blame(op, exec.TooManyBad(op, fmt.Errorf("its tasks met %d in all", n)))
		}
	}
	return nil
}

// runSerial gives one worker ever more of a stage, until that reaches its limit. So the
// first rows of a sort cost one range, and not the whole shuffle's journey to one place.
func (x *execution) runSerial(ctx context.Context, stage *plan.Stage, slots int) ([]result, error) {
	for ranges := 1; ; ranges *= 8 {
		start, whole := x.startOf(stage, ranges)
		results, err := x.runRound(ctx, stage, start, slots)
		if err != nil || whole || results[0].Limited {
			return results, err
		}
	}
}

func (x *execution) runRound(ctx context.Context, stage *plan.Stage, d division, slots int) ([]result, error) {
	round := Round{
		Stage: x.firstStage + stage.ID, Name: stage.Name(),
		Caches: slices.ContainsFunc(stage.Sinks(), func(op *plan.Op) bool { return op.Caches }),
		Keep:   slices.ContainsFunc(stage.Ops, func(op *plan.Op) bool { return op.Kind == plan.Shuffle }),
	}
	sides := map[int]parcel{}
	for _, side := range stage.Sides() {
		sides[side.In[0].ID] = x.sides[side.In[0].ID]
	}
	round.Job = encode(job{Args: os.Args, Dir: x.dir, Config: x.run.Portable, Outline: x.outline, Earlier: x.driver.earlier, Sides: sides})
	// A shuffle that a side reads reaches every worker whole.
	round.Routes = lo.Reject(d.routes, func(route Route, _ int) bool { return lo.HasKey(sides, route.As) })
	for i, tasks := range d.workers {
		round.Assignments = append(round.Assignments, encode(assignment{
			Assignment: x.run.Assign(stage, tasks, len(d.workers)), Worker: i, Workers: len(d.workers), Slots: slots,
		}))
	}
	x.run.Update(func(p *exec.Progress) { p.Stages[stage.ID].Tasks = len(d.workers) })
	if round.Keep && !slices.Contains(x.held, stage) {
		x.held = append(x.held, stage)
	}
	replies, err := x.scheduler.Run(ctx, round)
	if err != nil {
		return nil, err
	}
	return lo.MapErr(replies, func(reply []byte, _ int) (result, error) { return decode[result](reply) })
}
