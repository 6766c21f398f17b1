package chain

import (
	"log/slog"

	"github.com/thence/thence/internal/exec"
)

// An Option adjusts one execution. None changes a job's result, but for [Encoding].
type Option interface{ sealedOption }

// sealedOption has one unexported method, so that only this module makes options.
type sealedOption interface{ exec.Configurer }

// Workers sets how many tasks run at once. The default is GOMAXPROCS.
// Each needs 4 MiB of the memory budget, so a small budget lowers the number.
// Above one, an output may compress as many pieces of its files beside them.
func Workers(n int) Option {
	return exec.Option(func(c *exec.Config) { c.Workers = n; c.Require("Workers", int64(n)) })
}

// Memory sets the budget for the engine's buffers and combiner state; the rest
// spills to disk. The default is half of the least of the machine's memory, the
// container's limit and GOMEMLIMIT, or less if so much cannot be mapped. Executions
// that take the default share it. A budget under 256 KiB is raised to that.
func Memory(bytes int64) Option {
	return exec.Option(func(c *exec.Config) { c.Memory = bytes; c.Require("Memory", bytes) })
}

// TempDir sets the folder for spills, which must exist. The default is [os.TempDir],
// or /var/tmp on a Linux whose /tmp is in memory and where TMPDIR is not set.
func TempDir(dir string) Option { return exec.Option(func(c *exec.Config) { c.TempDir = dir }) }

// SplitSize sets the most bytes of input that a task reads, where the format
// can be split. The default is at most 4 MiB, or 128 MiB on a cluster.
func SplitSize(bytes int64) Option {
	return exec.Option(func(c *exec.Config) { c.SplitSize = bytes; c.Require("SplitSize", bytes) })
}

// Overwrite lets each output replace an earlier output at its path, once the job has succeeded.
func Overwrite() Option { return exec.Option(func(c *exec.Config) { c.Carried[overwriteKey] = true }) }

// Encoding names the encoding of text inputs that name none themselves. The default is UTF-8.
func Encoding(name string) Option {
	return exec.Option(func(c *exec.Config) { c.Carried[encodingKey] = name })
}

// Resume keeps each finished task in a local folder, so that the next run of the program does only what is new: the
// rest of a run that was killed, or the tasks of files that have changed, and what follows them. An execution whose
// outputs are still as it left them is not repeated. Give it to all of a program's executions, from one goroutine.
//
// A task is reused only by the same binary, with the same arguments, inputs, sides and earlier results. It cannot see
// what else a function reads, such as the clock, the environment, another file or the order of a Go map.
// It does not work on a cluster.
func Resume(dir string) Option {
	return exec.Option(func(c *exec.Config) { c.ResumeDir = dir })
}

// Logger has stages and outputs logged. By default nothing is logged or printed.
func Logger(logger *slog.Logger) Option {
	return exec.Option(func(c *exec.Config) { c.Logger = logger })
}

// Progress has f called with the report so far, ten times a second (less often if the plan has over
// a thousand operations), and a last time with Done set. The calls do not overlap. A panic before the last call fails the job.
func Progress(f func(Report)) Option {
	observe := func(run *exec.Run) { f(reportOf(run)) }
	return exec.Option(func(c *exec.Config) { c.OnProgress = append(c.OnProgress, observe) })
}
