package job

import (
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
	console     *console.Console
	reportFiles reportFiles

	mu sync.Mutex
	// finished has the reports of the last of all the executions that have ended, or for a report file of each.
	finished []chain.Report
	all      int
	// unpublished is set once an execution with a file output has failed.
	unpublished bool
}

// watch is the option that has an execution followed.
func (w *watcher) watch(c *exec.Config) {
	e := &execution{watcher: w, bars: w.console.Bars()}
	c.OnPlan, c.OnList, c.OnWrite = append(c.OnPlan, e.checkPlan), append(c.OnList, w.reportFiles.keepClearOf), append(c.OnWrite, e.beforeWrite)
	exec.Join(chain.Progress(e.observe))(c)
}

// ended returns the reports that were kept, in the order they started, and how many there were in all.
func (w *watcher) ended() (reports []chain.Report, all int, unpublished bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(w.finished), func(a, b chain.Report) int { return a.Start.Compare(b.Start) }), w.all, w.unpublished
}

// An execution keeps the report files clear of one run's paths, and its bars clear of the terminal's other uses.
type execution struct {
	*watcher
	bars        *console.Bars
	writesFiles bool
}

func (e *execution) checkPlan(run *exec.Run) error {
	var paths []string
	for _, op := range run.Plan.Ops {
		if op.Kind == plan.Input && op.Detail == "-" && term.IsTerminal(int(os.Stdin.Fd())) {
			e.bars.Hide()
		}
		if op.Kind == plan.Input || op.WritesPath() {
			paths = append(paths, op.Detail)
		}
		e.writesFiles = e.writesFiles || op.Publishes()
	}
	return e.reportFiles.keepClearOf(paths)
}

func (e *execution) beforeWrite(output *plan.Op) {
	if e.bars != nil && !output.Publishes() && mayReachTerminal(output) {
		e.bars.Hide()
	}
}

func (e *execution) observe(report chain.Report) {
	e.bars.Show(report)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.unpublished = e.unpublished || report.Err != nil && e.writesFiles
	if report.Done {
		e.finished, e.all = append(e.finished, report), e.all+1
	}
	if len(e.finished) > console.MostSummarized && len(e.reportFiles.files) == 0 {
		e.finished = slices.Delete(e.finished, 0, 1)
	}
}

// mayReachTerminal reports whether a streamed output's records may end up on
// the screen: directly, through a pipe, or by the hand of the program's own loop.
func mayReachTerminal(op *plan.Op) bool {
	stdout, err := os.Stdout.Stat()
	return op.Detail != "-" || err != nil || !stdout.Mode().IsRegular()
}
