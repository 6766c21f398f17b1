package chain

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// Write sends the records to an output, and passes them on. It is for those who
// implement [Output]; the outputs of package io are steps, for [Chain.Then].
func (c Chain[K, V]) Write[O Output[K, V]](output O) Chain[K, V] {
	return Chain[K, V]{untyped: c.untyped.write(output, func(settings Settings, block *[]byte, err *error) (any, error) {
		encode, refusal := output.Encoder(settings)
		return func(k K, v V) bool { *block, *err = encode(*block, k, v); return true }, refusal
	})}
}

// A destination is the part of an Output that has no types.
type destination interface {
	Describe() (Target, error)
	Begin(context.Context, Settings, []string) (Commit, error)
	Create(context.Context, Settings, Attempt) (io.WriteCloser, error)
}

// An encoderBinder returns a func(K, V) bool that appends a record to *block, or sets *err.
type encoderBinder func(settings Settings, block *[]byte, err *error) (encode any, refusal error)

func (u *untypedChain) write(output destination, bindEncoder encoderBinder) *untypedChain {
	target, err := output.Describe()
	if target.Parts < 0 || target.Local && target.Parts > 1 {
		err = cmp.Or(err, fmt.Errorf("it cannot have %d parts", target.Parts))
	}
	create := func(ctx context.Context, run *exec.Run, op *plan.Op, part, parts int) (io.WriteCloser, string, error) {
		id := rand.Text()[:12]
		writer, err := output.Create(ctx, settingsOf(&run.Config), attemptAt(run, op, part, parts, id))
		return writer, id, err
	}
	if _, ok := output.(interface{ SortedOnlyToGather() }); ok && u.last().Sorts && target.Parts <= 1 {
		// One process that writes one part can gather the records itself.
		sorted := *u.last()
		sorted.OnOneMachine = sorted.Parents[0].Parents[0]
		u = u.then(&sorted)
	}
	label := u.label(target.Kind)
	label.Detail = target.Location
	return u.also(&plan.Node{
		Kind: plan.Output, Label: label, Parents: []*plan.Node{u.last()}, Flow: u.flow(), Err: err,
		Parts: target.Parts, Local: target.Local, Irrevocable: target.Irrevocable,
		Impl: exec.Impl{Bind: bindEncoder.bind, Create: create, Endpoint: output},
	})
}

func attemptAt(run *exec.Run, output *plan.Op, part, parts int, id string) Attempt {
	return Attempt{Staging: run.Port(output).Staging, Part: part, Parts: parts, ID: id, Shuffled: output.Shuffled}
}

// bind is the [typed.Binder] of an output that takes blocks.
func (bindEncoder encoderBinder) bind(w *exec.Worker, op *plan.Op, _ any) any {
	blocks, record := w.NewBlockWriter(op), typed.FlowOfNode(op.Node).NewRecord()
	var err error
	typedEncode, refusal := bindEncoder(settingsOf(w.Config()), &blocks.Block, &err)
	if refusal != nil {
		w.Fail(op, refusal)
	}
	encode := record.Out(typedEncode)
	w.AtTaskEnd(op, record.Clear)
	return record.Guard(w, op, func() error {
		before := len(blocks.Block)
		encode()
		if err != nil {
			return err
		}
		if len(blocks.Block)-before > 1<<10 {
			record.Clear() // With many outputs and workers, their last records would add up.
		}
		blocks.Added()
		return nil
	})
}
