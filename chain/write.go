package chain

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
)

// Write sends the records to an output, and passes them on. It is for those who
// implement [Output]; the outputs of package io are steps, for [Chain.Then].
func (c Chain[K, V]) Write(output Output[K, V]) Chain[K, V] {
	return Chain[K, V]{tip: c.tip.also(c.tip.output(output, func(settings Settings, block *[]byte, err *error) (any, error) {
		encode, refusal := output.Encoder(settings)
		return func(k K, v V) bool { *block, *err = encode(*block, k, v); return true }, refusal
	}))}
}

// A destination is the part of an Output that has no types.
type destination interface {
	Describe() (Target, error)
	Begin(context.Context, Settings, []string) (Commit, error)
	Create(context.Context, Settings, Attempt) (io.WriteCloser, error)
}

// An encoderBinder returns a func(K, V) bool that appends a record to *block, or sets *err.
type encoderBinder func(settings Settings, block *[]byte, err *error) (encode any, refusal error)

func (t *tip) output(output destination, bindEncoder encoderBinder) *plan.Node {
	target, err := output.Describe()
	if target.Parts < 0 || target.Local && target.Parts > 1 {
		err = cmp.Or(err, fmt.Errorf("it cannot have %d parts", target.Parts))
	}
	label, flow := t.label(target.Kind), t.flow()
	label.Detail = target.Location
	bind := func(w *exec.Worker, op *plan.Op, _ any) any {
		outlet, record := w.NewOutlet(op), flow.NewRecord()
		var err error
		typedEncode, refusal := bindEncoder(Settings(w.Config().Settings), &outlet.Block, &err)
		if refusal != nil {
			w.Fail(op, refusal)
		}
		encode := record.Out(typedEncode)
		return record.Guard(w, op, func() error {
			encode()
			if err == nil {
				outlet.Added()
			}
			return err
		})
	}
	return &plan.Node{
		Kind: plan.Output, Label: label, Parents: []*plan.Node{t.last()}, Flow: flow, Err: err,
		Parts: target.Parts, Local: target.Local, Impl: exec.Impl{Sink: sink{output}, Bind: bind},
	}
}

// sink and commit give the engine an Output in its own terms.
type sink struct{ output destination }

func (s sink) Begin(ctx context.Context, settings exec.Settings, inUse []string) (exec.Commit, error) {
	begun, err := s.output.Begin(ctx, Settings(settings), inUse)
	return commit{begun}, err
}

func (s sink) Create(ctx context.Context, settings exec.Settings, attempt exec.Attempt) (io.WriteCloser, error) {
	return s.output.Create(ctx, Settings(settings), Attempt(attempt))
}

type commit struct{ Commit }

func (c commit) Prepare(ctx context.Context, attempts []exec.Attempt) error {
	converted := make([]Attempt, len(attempts))
	for i, attempt := range attempts {
		converted[i] = Attempt(attempt)
	}
	return c.Commit.Prepare(ctx, converted)
}
