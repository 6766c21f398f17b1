package chain

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/files/inuse"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/plan"
)

// A transaction is one execution's dealings with its inputs and outputs.
type transaction struct {
	run *exec.Run
	// paths are those that the inputs will read. They are kept only until the outputs have begun.
	paths                 []string
	listings              map[*plan.Node]Listing
	pathsHold, splitsHold budget.Hold
	claims                []claim
	// done is set if an earlier run has left the very outputs that this one would.
	done bool
}

// A claim is an output that has begun.
type claim struct {
	op     *plan.Op
	commit Commit
}

// call returns the error, panic or Goexit of one of the commit's methods as the output's.
func (c claim) call(ctx context.Context, method func(Commit, context.Context) error) error {
	return exec.Guard(c.op.Label, func() error { return method(c.commit, ctx) })
}

// transact is the [exec.Transaction] of every execution.
func transact(ctx context.Context, run *exec.Run, work func(context.Context) error) (err error) {
	t := &transaction{run: run, listings: map[*plan.Node]Listing{}, pathsHold: budget.HoldIn(ctx), splitsHold: budget.HoldIn(ctx)}
	defer t.pathsHold.Release()
	defer t.splitsHold.Release()
	defer func() { err = t.close(context.WithoutCancel(ctx), err) }()
	for _, phase := range []func(context.Context) error{t.each(plan.Input, t.list), t.divide, t.recall, t.begin, work, t.prepare} {
		if ctx.Err() == nil {
			err = phase(ctx)
		}
		if ctx.Err() != nil {
			return exec.Cancellation(ctx)
		}
		if err != nil || t.done {
			return err
		}
	}
	return t.publish(context.WithoutCancel(ctx))
}

// each returns the phase that calls f for each input, or each output, until one fails.
func (t *transaction) each(kind plan.Kind, f func(context.Context, *plan.Op) error) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		for _, op := range t.run.Plan.Ops {
			if err == nil && op.Kind == kind && exec.ImplOf(op).Endpoint != nil {
				err = exec.Guard(op.Label, func() error { return f(ctx, op) })
			}
		}
		return err
	}
}

func (t *transaction) list(ctx context.Context, op *plan.Op) error {
	listing, err := exec.ImplOf(op).Endpoint.(lister).List(ctx, settingsOf(&t.run.Config))
	if _, ok := err.(tooLongToShip); ok && op.Stage.Serial { //nolint:errorlint // It is never wrapped.
		err = nil // A Limit may be reached in time.
	}
	for _, observe := range t.run.OnList {
		if err == nil {
			err = observe(listing.Paths)
		}
	}
	// Beside its bytes, a path has its place in the index of those in use, and a split its task.
	const pathCost, splitCost = 256, 384
	t.pathsHold.Force(t.pathsHold.Size() + budget.OnHeap(lo.SumBy(listing.Paths, func(path string) int64 { return int64(pathCost + len(path)) })))
	t.splitsHold.Force(t.splitsHold.Size() + budget.OnHeap(lo.SumBy(listing.Splits, func(s Split) int64 { return int64(splitCost + len(s.Spec) + len(s.Version)) })))
	t.paths, listing.Paths = append(t.paths, listing.Paths...), nil
	t.listings[op.Node] = listing
	return err
}

// divide lets the plan take the inputs' sizes into account, and then gives it their splits.
func (t *transaction) divide(context.Context) error {
	sizes := lo.MapValues(t.listings, func(l Listing, _ *plan.Node) int64 { return lo.SumBy(l.Splits, func(s Split) int64 { return s.Size }) })
	err := t.run.Replan(sizes)
	for _, op := range t.run.Plan.Ops {
		listing, port := t.listings[op.Node], t.run.Port(op)
		port.Check = listing.Check
		port.Tasks = lo.Map(listing.Splits, func(s Split, _ int) exec.Task { return exec.Task{Spec: s.Spec, Size: s.Size, Version: s.Version} })
		t.run.Update(func(p *exec.Progress) { p.Stages[op.Stage.ID].BytesExpected += sizes[op.Node] })
	}
	return err
}

func (t *transaction) recall(ctx context.Context) (err error) {
	t.done, err = t.run.Recall(ctx)
	return err
}

func (t *transaction) begin(ctx context.Context) error {
	var outputs []string
	places := map[*plan.Op]int{}
	for _, op := range t.run.Plan.Ops {
		if op.WritesPath() {
			places[op], outputs = len(outputs), append(outputs, op.Detail)
		}
	}
	paths := inuse.New(t.paths, outputs)
	defer t.dropPaths(paths)
	return t.each(plan.Output, func(ctx context.Context, op *plan.Op) error {
		ctx, inUse := paths.Besides(ctx, lo.ValueOr(places, op, -1))
		commit, err := exec.ImplOf(op).Endpoint.(destination).Begin(ctx, settingsOf(&t.run.Config), inUse)
		if err == nil {
			t.claims = append(t.claims, claim{op, commit})
			t.run.Port(op).Staging = commit.Staging()
		}
		return err
	})(ctx)
}

// dropPaths gives a long list's pages back at once, or else they would lie beside the buffers that take its place in the budget.
func (t *transaction) dropPaths(indexed *inuse.Paths) {
	const worthCollecting = 8 << 20
	indexed.Forget()
	t.paths = nil
	if t.pathsHold.Size() > worthCollecting {
		debug.FreeOSMemory()
	}
	t.pathsHold.Release()
}

func (t *transaction) prepare(ctx context.Context) error {
	last, first := lo.FilterReject(t.claims, func(c claim, _ int) bool { return c.op.Irrevocable })
	t.claims = append(first, last...)
	for _, c := range t.claims {
		ids := t.run.Port(c.op).Attempts
		attempts := lo.Map(ids, func(id string, part int) Attempt { return attemptAt(t.run, c.op, part, len(ids), id) })
		if err := exec.Guard(c.op.Label, func() error { return c.commit.Prepare(ctx, attempts) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) publish(ctx context.Context) error {
	undo := func(published []claim, err error) error {
		for _, c := range slices.Backward(published) {
			err = errors.Join(err, c.call(ctx, Commit.Undo))
		}
		return err
	}
	for i, c := range t.claims {
		if err := c.call(ctx, Commit.Publish); err != nil {
			return undo(t.claims[:i], err)
		}
	}
	for _, c := range t.claims {
		if err := c.call(ctx, confirm); err != nil {
			return undo(t.claims, err)
		}
		t.run.Logger.InfoContext(ctx, "output published", "output", c.op.Name())
	}
	return nil
}

func confirm(c Commit, ctx context.Context) error {
	if last, ok := c.(interface{ Confirm(context.Context) error }); ok {
		return last.Confirm(ctx)
	}
	return nil
}

// close adds its failures to the run's, if any: outputs that are published stay a success.
func (t *transaction) close(ctx context.Context, runErr error) error {
	for _, c := range slices.Backward(t.claims) {
		if err := c.call(ctx, Commit.Close); err != nil && runErr != nil {
			runErr = errors.Join(runErr, err)
		} else if err != nil {
			t.run.Logger.WarnContext(ctx, "could not clean up", "error", err)
		}
	}
	return runErr
}
