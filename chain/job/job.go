// Package job turns a function into a command-line program, as Hadoop's ToolRunner does.
//
//	func main() {
//		job.Main("IN OUT", func(ctx context.Context, args []string) error {
//			_, err := io.TextInput(args[0]).Then(...).Execute(ctx)
//			return err
//		})
//	}
//
// The program gets flags for the engine's options and for Spark, usage text,
// progress on a terminal, -explain, -report, a clean stop on Ctrl-C, and the
// exit codes 0, 1 (failed or interrupted) and 2 (wrong usage).
package job

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/thence/thence/chain/job/internal/console"
	"github.com/thence/thence/chain/spark"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/plan/printable"
)

const (
	exitOK = iota
	exitFailed
	exitUsage
)

// Main parses the command line, calls run with the arguments that follow the
// flags, and exits. It does not return.
//
// The usage string names those arguments, and so says how many there must be:
// "IN OUT" is two, "OUT IN..." two or more, "IN [OUT]" one or two. Declare the
// program's own flags with package flag before Main, and leave the parsing to
// Main. One that has the name of a standard flag takes its place.
//
// The flags' options ride in ctx: every execution that is given ctx, or a
// context derived from it, applies them before its own. SIGINT and SIGTERM
// cancel ctx. Under -explain, the first execution prints its plan and returns
// an error, which run should return.
//
// Unless GOGC or GOMEMLIMIT is set, Main lets the heap hold more garbage than Go would: a tenth of the budget, up to 24 MiB.
func Main(usage string, run func(ctx context.Context, args []string) error) {
	p := &program{commandLine: newCommandLine(filepath.Base(os.Args[0]), usage, flag.CommandLine)}
	err := p.parse(os.Args[1:])
	if err == nil {
		err = p.run(run)
	}
	os.Exit(p.conclude(err))
}

// UsageErrorf formats an error that makes [Main] show the program's usage and exit with 2.
func UsageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

type program struct {
	*commandLine
	watcher
}

// errExplained stops the program at its first execution, since what follows
// may need that one's results, or act on its success.
var errExplained = errors.New("the plan was explained, and nothing was run")

func (p *program) run(run func(context.Context, []string) error) error {
	options := append(p.options(), exec.Option(func(c *exec.Config) { c.OnPlan = append(c.OnPlan, raiseHeapFloor) }))
	switch {
	case spark.IsWorker():
		// The driver does all the showing and reporting.
	case p.explain != nil:
		options = append(options, exec.Option(func(c *exec.Config) { c.OnPlan = append(c.OnPlan, p.printPlan) }))
	default:
		if err := p.reportFiles.add(p.reports, p.args); err != nil {
			return err
		}
		if !p.quiet {
			p.console = console.Open(os.Stderr)
		}
		options = append(options, exec.Option(p.watch))
	}
	ctx := exec.WithDefaults(p.untilSignal(), exec.Join(options...))
	err := catchPanic(func() error { return run(ctx, p.args) })
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (p *program) printPlan(run *exec.Run) error {
	run.OnProgress = nil // Nothing runs.
	if _, err := os.Stdout.WriteString(p.explain(run.Plan)); err != nil {
		return err
	}
	return errExplained
}

// catchPanic keeps a panic from exiting with 2, which means wrong usage, and from losing the report.
func catchPanic(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
		}
	}()
	return f()
}

// conclude tells the user how the program ended, and returns its exit code.
func (p *program) conclude(err error) int {
	p.console.Close()
	switch {
	case errors.Is(err, errExplained):
		return exitOK
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(p.help())
		return exitOK
	case errors.As(err, new(usageError)):
		// The message comes last, as the usage text can fill a screen.
		fmt.Fprintln(os.Stderr, p.help())
		p.printError(vfs.WithoutPasswords(err.Error()))
		return exitUsage
	}
	executions, all, unpublished := p.ended()
	reportErr := p.reportFiles.write(p.name, p.args, executions, err)
	switch {
	case !isClosedPipe(err):
		p.console.Summarize(executions, all)
	case unpublished:
		err = errors.New("standard output was closed before the job ended, so its other outputs were not written")
	default:
		err = nil
	}
	if err := errors.Join(err, reportErr); err != nil {
		p.printError(err.Error())
		return exitFailed
	}
	return exitOK
}

func (p *program) printError(message string) {
	fmt.Fprintln(os.Stderr, printable.Lines(p.name+": "+message))
}
