package job

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"golang.org/x/term"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/job/internal/console"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
)

// A watcher follows a program's executions, which may run at once.
type watcher struct {
	console *console.Console
	files   *reportFiles

	mu       sync.Mutex
	finished []chain.Report
	// unpublished is set once an execution with a file output has failed.
	unpublished bool
}

// watch is the option that has an execution followed.
func (w *watcher) watch(c *exec.Config) {
	e := &execution{watcher: w, runner: c.Runner, bars: w.console.Bars()}
	c.Runner = e
	if w.console != nil || w.files != nil {
		chain.Progress(e.observe)(c)
	}
}

// ended returns the reports of the executions that have ended, in the order they started.
func (w *watcher) ended() (reports []chain.Report, unpublished bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(w.finished), func(a, b chain.Report) int { return a.Start.Compare(b.Start) }), w.unpublished
}

// An execution stands in front of the real runner, to see the plan before it runs.
type execution struct {
	*watcher
	runner exec.Runner
	bars   *console.Bars
}

func (e *execution) observe(report chain.Report) {
	e.bars.Show(report)
	if report.Done {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.finished = append(e.finished, report)
	}
}

func (e *execution) Execute(ctx context.Context, run *exec.Run) (err error) {
	for _, op := range run.Plan.Ops {
		if err := e.prepare(run, op); err != nil {
			return err
		}
	}
	if e.runner != nil {
		err = e.runner.Execute(ctx, run)
	} else {
		err = run.Transact(ctx, run.RunStages)
	}
	if err != nil && slices.ContainsFunc(run.Plan.Ops, isFileOutput) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.unpublished = true
	}
	return err
}

func isFileOutput(op *plan.Op) bool { return op.Kind == plan.Output && !op.Local }

// prepare keeps the report files clear of an input or an output, and the bars clear of the terminal's other uses.
func (e *execution) prepare(run *exec.Run, op *plan.Op) error {
	impl := exec.ImplOf(op)
	if op.Kind == plan.Input && op.Detail == "-" && term.IsTerminal(int(os.Stdin.Fd())) {
		e.bars.Hide()
	}
	if op.Kind == plan.Input || isFileOutput(op) {
		if err := e.files.keepClearOf([]string{op.Detail}); err != nil {
			return err
		}
	}
	switch {
	case op.Kind == plan.Input && e.files != nil:
		list := impl.List
		impl.List = func(ctx context.Context, settings exec.Settings) ([]exec.Split, []string, error) {
			splits, paths, err := list(ctx, settings)
			if err == nil {
				err = e.files.keepClearOf(paths)
			}
			return splits, paths, err
		}
	case op.Local && impl.Sink != nil && e.console != nil && mayReachTerminal(op):
		impl.Sink = announcedSink{impl.Sink, e.bars.Hide}
	default:
		return nil
	}
	// The node belongs to the chain, which is immutable; the op is this run's own.
	node := *op.Node
	node.Impl = impl
	run.Update(func(*exec.Progress) { op.Node = &node })
	return nil
}

// mayReachTerminal reports whether a streamed output's records may end up on
// the screen: directly, through a pipe, or by the hand of the program's own loop.
func mayReachTerminal(op *plan.Op) bool {
	stdout, err := os.Stdout.Stat()
	return op.Detail != "-" || err != nil || !stdout.Mode().IsRegular()
}

// An announcedSink calls announce before each write.
type announcedSink struct {
	exec.Sink
	announce func()
}

func (s announcedSink) Create(ctx context.Context, settings exec.Settings, attempt exec.Attempt) (io.WriteCloser, error) {
	writer, err := s.Sink.Create(ctx, settings, attempt)
	if err != nil {
		return nil, err
	}
	return announcedWriter{writer, s.announce}, nil
}

type announcedWriter struct {
	io.WriteCloser
	announce func()
}

func (w announcedWriter) Write(block []byte) (int, error) {
	w.announce()
	return w.WriteCloser.Write(block)
}
