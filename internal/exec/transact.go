package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/plan"
)

// Transact lists the inputs and claims the outputs, calls work, and publishes
// all the outputs if it succeeds, or none.
func (r *Run) Transact(ctx context.Context, work func(context.Context) error) (err error) {
	outputs := lo.Filter(r.Plan.Ops, func(op *plan.Op, _ int) bool { return ImplOf(op).Sink != nil })
	defer func() { err = r.closeOutputs(context.WithoutCancel(ctx), outputs, err) }()
	for _, phase := range []func(context.Context) error{
		r.listInputs,
		func(ctx context.Context) error { return r.beginOutputs(ctx, outputs) },
		work,
		func(ctx context.Context) error { return r.prepareOutputs(ctx, outputs) },
	} {
		if ctx.Err() == nil {
			err = phase(ctx)
		}
		if ctx.Err() != nil {
			return cancellation(ctx)
		}
		if err != nil {
			return err
		}
	}
	return r.publishOutputs(context.WithoutCancel(ctx), outputs)
}

// cancellation returns an error that matches both ctx.Err() and its cause.
func cancellation(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return &cancelled{cause, ctx.Err()}
	}
	return context.Cause(ctx)
}

type cancelled struct{ cause, kind error }

func (c *cancelled) Error() string   { return c.cause.Error() }
func (c *cancelled) Unwrap() []error { return []error{c.cause, c.kind} }

func (r *Run) listInputs(ctx context.Context) error {
	for _, op := range r.Plan.Ops {
		if op.Kind != plan.Input {
			continue
		}
		state := &r.states[op.ID]
		if err := Guard(op, func() (err error) {
			state.splits, state.paths, err = ImplOf(op).List(ctx, r.Settings)
			return err
		}); err != nil {
			return err
		}
		size := lo.SumBy(state.splits, func(split Split) int64 { return split.Size })
		r.Update(func(p *Progress) { p.Stages[op.Stage.ID].BytesExpected += size })
	}
	return nil
}

func (r *Run) beginOutputs(ctx context.Context, outputs []*plan.Op) error {
	for _, op := range outputs {
		var inUse []string
		for _, other := range r.Plan.Ops {
			inUse = append(inUse, r.states[other.ID].paths...)
			if other != op && other.Kind == plan.Output && !other.Local {
				inUse = append(inUse, other.Detail)
			}
		}
		state := &r.states[op.ID]
		if err := Guard(op, func() error {
			commit, err := ImplOf(op).Sink.Begin(ctx, r.Settings, inUse)
			if err == nil {
				state.commit, state.staging = commit, commit.Staging()
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) prepareOutputs(ctx context.Context, outputs []*plan.Op) error {
	for _, op := range outputs {
		state := &r.states[op.ID]
		if err := Guard(op, func() error { return state.commit.Prepare(ctx, state.attempts) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) publishOutputs(ctx context.Context, outputs []*plan.Op) error {
	for i, op := range outputs {
		err := Guard(op, func() error { return r.states[op.ID].commit.Publish(ctx) })
		if err == nil {
			r.Logger.InfoContext(ctx, "output published", "output", op.Name())
			continue
		}
		for _, published := range slices.Backward(outputs[:i]) {
			err = errors.Join(err, Guard(published, func() error { return r.states[published.ID].commit.Undo(ctx) }))
		}
		return err
	}
	return nil
}

// closeOutputs adds its failures to the run's, if any: outputs that are published stay a success.
func (r *Run) closeOutputs(ctx context.Context, outputs []*plan.Op, runErr error) error {
	for _, op := range slices.Backward(outputs) {
		commit := r.states[op.ID].commit
		if commit == nil {
			continue
		}
		if err := Guard(op, func() error { return commit.Close(ctx) }); err != nil && runErr != nil {
			runErr = errors.Join(runErr, err)
		} else if err != nil {
			r.Logger.WarnContext(ctx, "could not clean up", "error", err)
		}
	}
	return runErr
}
