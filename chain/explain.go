package chain

import (
	"context"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/plan/explain"
)

// A Plan is how a job would run: its stages, the operations that are fused in
// each, and the shuffles between them. Its forms are for people, and may change.
type Plan struct{ plan plan.Plan }

// Explain plans a job as Execute would, but reads and writes nothing.
// Its error is one that would stop the job before it starts.
func Explain(job Job, options ...Option) (Plan, error) {
	config := exec.Configure(context.Background(), exec.Join(options...))
	p, err := config.NewPlan(job.roots())
	return Plan{*p}, err
}

// String returns the plan as text, with a line for each operation.
func (p Plan) String() string { return explain.Text(&p.plan) }

// DOT returns the plan as a Graphviz graph, with a cluster for each stage.
func (p Plan) DOT() string { return explain.DOT(&p.plan) }
