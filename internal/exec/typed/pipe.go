package typed

import (
	"cmp"
	"errors"
	osexec "os/exec"
	"strings"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/command"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// runSize is the bytes of input to one run of a command. Results depend on it.
const runSize = 16 << 20

var errLineBreak = errors.New("the line holds a line feed or a carriage return, so the command would take it for two; escape or remove that")

// A Pipe is a command that takes and gives lines.
type Pipe struct {
	Program string
	Args    []string
	// RunsOnNothing gives an empty chain one run, and not none.
	RunsOnNothing bool
	// Flow is that of its results, and Lines returns the function that passes a line to a func(K, V) bool of that flow.
	Flow  *Flow
	Lines func(next any) func(line string) bool
}

// Node returns the source of the command's output. A record of parent is whether it starts a group, and a line.
// No group may span tasks. A group's position is its first byte's, and a run has the groups that start in one grain.
func (p Pipe) Node(label plan.Label, parent *plan.Node) *plan.Node {
	write := Node(plan.Shuffle, label, FlowOfNode(parent), writeLines, parent)
	write.Buffers = true
	label.Detail = p.Program
	read := Node(plan.Gather, label, p.Flow, p.bind, write)
	read.Grain, read.OneGrain, read.Unrepeatable = runSize, true, true
	if _, err := osexec.LookPath(p.Program); err != nil { // A cluster's executors may have what its driver lacks.
		read.OnOneMachine = &plan.Node{Kind: plan.Input, Label: label, Flow: p.Flow, Err: err}
	}
	return read
}

func writeLines(w *exec.Worker, op *plan.Op, _ any) any {
	out := newWriter(w, op, w.SinkMemory())
	var position, groupAt int64
	w.AtTaskEnd(op, func() { w.NoteBuffered(op, position); position = 0 })
	w.AtFinish(op, out.seal)
	return func(startsGroup bool, line string) bool {
		if strings.Contains(line, "\n") || strings.Contains(line, "\r") {
			return w.FailRecord(op, line, errLineBreak)
		}
		if startsGroup {
			groupAt = position
		}
		out.key = exec.AppendBufferKey(out.key[:0], w.Task.Index, groupAt)
		position += int64(len(line)) + 1
		out.value = append(out.value[:0], line...)
		out.add(len(out.key), 0)
		return w.Live()
	}
}

func (p Pipe) bind(w *exec.Worker, op *plan.Op, next any) any {
	var run *command.Run
	pass, hold := p.Lines(next), w.Hold(0)
	start := func() bool {
		hold.Force(budget.OnHeap(int64(command.Memory)))
		var err error
		run, err = command.Start(w.Context, p.Program, p.Args, func(line string) bool {
			w.Admit(len(line))
			return w.Live() && pass(line)
		})
		return err == nil || w.Fail(op, err)
	}
	feed := eachRecord(w, op, func(line *shuffle.Record) bool { return (run != nil || start()) && run.Write(line.Value) })
	return func(task exec.Task) {
		defer func() {
			if run != nil {
				run.Close()
			}
			run = nil
			hold.Release()
		}()
		feed(task)
		if run == nil && w.Live() && p.RunsOnNothing && task.Position == 0 {
			start()
		}
		if run != nil && w.Live() {
			p.finish(w, op, run)
		}
	}
}

// finish takes a run's counters only if all of its output was used, since they cannot be matched with lines.
func (p Pipe) finish(w *exec.Worker, op *plan.Op, run *command.Run) {
	whole, err := run.Finish()
	if !whole {
		if err := cmp.Or(err, w.Context.Err()); err != nil {
			w.Fail(op, err)
		}
		return
	}
	for name, n := range run.Stderr.Counters {
		w.Count(name, n)
	}
	if tail := run.Stderr.Tail(); tail != "" {
		w.Config().Logger.InfoContext(w.Context, "a command wrote to its standard error", "step", op.Name(), "end", tail)
	}
	if run.LeftBehind {
		w.Config().Logger.WarnContext(w.Context, "a command left processes that held its standard error open, and they were killed", "step", op.Name())
	}
}
