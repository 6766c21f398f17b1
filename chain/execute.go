package chain

import (
	"context"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
)

// A Job is something to execute: a [Chain] of any types, or several [Together].
type Job interface {
	// Execute runs the job; see [Chain.Execute].
	Execute(context.Context, ...Option) (Report, error)
	roots() jobs
}

// Execute runs the chain, which must have an output. Outputs appear only if the
// whole job succeeds. The report says how far it got, also when it failed.
// A bad record, an error or a panic in a step comes back as an error that names
// the step, the line that declared it and the record, and wraps the cause.
func (c Chain[K, V]) Execute(ctx context.Context, options ...Option) (Report, error) {
	return c.untyped.execute(ctx, options)
}

func (c Chain[K, V]) roots() jobs { return c.untyped.roots() }

//go:noinline
func (u *untypedChain) execute(ctx context.Context, options []Option) (Report, error) {
	return u.roots().Execute(ctx, options...)
}

//go:noinline
func (u *untypedChain) roots() jobs { return jobs{u.last()} }

// Together returns one job of several, each with an output. What they share is
// computed once, and no output appears unless all are written.
func Together(all ...Job) Job { return rootsOf(all) }

type jobs []*plan.Node

func (j jobs) roots() jobs { return j }

func (j jobs) Execute(ctx context.Context, options ...Option) (Report, error) {
	run, err := exec.Execute(ctx, j, exec.Configure(ctx, exec.Join(options...)), transact)
	return reportOf(run), err
}
