package typed

import (
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A writer adds one worker's records to a shuffle. Its user encodes each into key and value.
type writer struct {
	key, value []byte

	worker *exec.Worker
	op     *plan.Op
	buffer *shuffle.Buffer
	counts *exec.OpProgress
}

func newWriter(w *exec.Worker, op *plan.Op, memory int) *writer {
	o := &writer{key: make([]byte, 0, 64), value: make([]byte, 0, 64), worker: w, op: op, buffer: w.NewBuffer(op, memory), counts: w.Counts(op)}
	w.AtShed(op, func() { o.check(o.buffer.Shed()) })
	w.ShedBuffers(op, &o.key, &o.value)
	return o
}

func (o *writer) add(groupLen, task int) {
	o.counts.Records++
	o.counts.Bytes += int64(len(o.key) + len(o.value))
	o.worker.Admit(len(o.key) + len(o.value))
	if err := o.buffer.Add(o.key, groupLen, task, o.value); err != nil {
		o.worker.Fail(o.op, err)
	}
}

func (o *writer) seal() {
	o.check(o.buffer.Seal())
	o.buffer.Close()
	o.key, o.value = nil, nil
}

func (o *writer) check(err error) {
	if err != nil {
		o.worker.Fail(o.op, err)
	}
}

func newShuffle(label plan.Label, parent *plan.Node, bind func(w *exec.Worker, op *plan.Op, r *Record) any) *plan.Node {
	flow := FlowOfNode(parent)
	return Node(plan.Shuffle, label, flow, func(w *exec.Worker, op *plan.Op, _ any) any { return bind(w, op, flow.NewRecord()) }, parent)
}
