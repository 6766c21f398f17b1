// Package exec runs a plan on one machine: stage after stage, each as tasks
// that workers claim in order. It knows no record types. Typed code supplies
// each node's [Impl], and the engine joins those into one function a worker.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"slices"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/plan"
)

// Config is all that options can set.
type Config struct {
	Portable
	Observers
	Logger *slog.Logger
	// Runner, if set, runs the plan on a cluster, and not on this machine.
	Runner func(context.Context, *Run) error
	// ResumeDir, if set, keeps tasks for the next run. History has the executions before this one, and caller is its goroutine.
	ResumeDir string
	History   *History
	caller    string
	// Err is the first option's complaint about its argument.
	Err error
	// shared is the budget of an execution that has none of its own.
	shared *budget.Budget
	// others is how many more executions had a part in that budget when the stage began.
	others int
}

var defaultBudget budget.Budget

// Portable is the part of a Config that a driver sends to its workers.
type Portable struct {
	Workers           int
	Memory, SplitSize int64
	TempDir           string
	Cluster           bool
	Tuning
	// Carried is for inputs and outputs, and means nothing to the engine. Its values are of basic types.
	Carried map[string]any
}

// Observers follow a run, whoever runs it. Options add to them, so that none displaces another.
type Observers struct {
	// OnPlan are called before anything runs, and may refuse the run, or change its ops.
	OnPlan []func(*Run) error
	// OnList are given the paths that an input will read, and may refuse the run.
	OnList []func(paths []string) error
	// OnWrite are called before this process writes a block to an output.
	OnWrite []func(output *plan.Op)
	// OnProgress are called, one at a time, while the run goes on and when it has ended.
	OnProgress []func(*Run)
}

// Tuning lets tests force rare paths on small data.
type Tuning struct {
	// WorkerMemory is the least of the budget that each worker needs.
	WorkerMemory int64
	// RangeWeight is the size of a reducer's key range.
	RangeWeight int64
	// NoCombining leaves all combining to the reducer's side.
	NoCombining bool
	// AlwaysSpill keeps no sorted run in memory.
	AlwaysSpill bool
	// NeverWait has no task wait for memory, for a test in which earlier tasks wait for later ones.
	NeverWait bool
	// WithoutRewrites has a bit for each of plan.Rewrites that is not to be tried.
	WithoutRewrites uint
}

// An Option changes a Config. It is the only Configurer.
type Option func(*Config)

// A Configurer is an Option behind an interface that shows nothing of the engine.
type Configurer interface{ configure(*Config) }

func (o Option) configure(c *Config) { o(c) }

// Join returns the option that applies the given ones in turn.
func Join[O Configurer](options ...O) Option {
	return func(c *Config) {
		for _, option := range options {
			option.configure(c)
		}
	}
}

// ProcessOptions are applied to every execution, last. A process that a cluster started sets them before main begins.
var ProcessOptions []Option

type defaultsKey struct{}

// WithDefaults returns a context in which every execution applies an option before its own.
func WithDefaults(ctx context.Context, option Option) context.Context {
	return context.WithValue(ctx, defaultsKey{}, append(slices.Clip(defaults(ctx)), option))
}

func defaults(ctx context.Context) []Option {
	options, _ := ctx.Value(defaultsKey{}).([]Option)
	return options
}

// Configure applies the context's options, then the given ones, and fills in the rest.
func Configure(ctx context.Context, options ...Option) Config {
	c := Config{Portable: Portable{Workers: runtime.GOMAXPROCS(0), Carried: map[string]any{}}, History: &ProcessHistory}
	Join(slices.Concat(defaults(ctx), options, ProcessOptions)...)(&c)
	if c.Memory == 0 && c.Cluster {
		c.Memory = 512 << 20 // On a cluster, each task has a budget of its own.
	} else if c.Memory == 0 {
		c.Memory, c.shared = defaultMemory(), &defaultBudget
	}
	if c.WorkerMemory == 0 {
		c.WorkerMemory = 4 << 20
		c.Memory = max(c.Memory, 256<<10)
	}
	c.fitWorkers()
	if c.ResumeDir != "" && c.Cluster {
		c.Err = cmp.Or(c.Err, errors.New("a run on a cluster cannot be resumed, as its tasks' results stay on other machines: drop one of the two options"))
	} else if c.ResumeDir != "" {
		// Each task's keys are folded and kept by themselves, which costs less for a large one.
		c.SplitSize, c.caller = cmp.Or(c.SplitSize, 32<<20), goroutine()
	}
	if c.SplitSize == 0 && c.Cluster {
		c.SplitSize = 128 << 20
	} else if c.SplitSize == 0 {
		c.SplitSize = int64(clamp(c.workerMemory()/4, 64<<10, 4<<20))
	}
	c.TempDir, c.Logger = cmp.Or(c.TempDir, defaultTempDir()), cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c
}

func (c *Config) fitWorkers() { c.Workers = int(clamp(int64(c.Workers), 1, c.Memory/c.WorkerMemory)) }

// Require records that an option's argument must be positive.
func (c *Config) Require(option string, n int64) {
	if n <= 0 && c.Err == nil {
		c.Err = fmt.Errorf("the option %s must be at least 1, not %d", option, n)
	}
}

// The budget has two halves. One is a pool for resident runs and broadcast
// tables. The other is divided among the workers: a quarter of a worker's share
// for reading, and the rest, evenly, for its stage's shuffles and outputs. These
// are limits: a buffer reserves what it takes as it grows, and may be refused sooner.

func (c *Config) poolMemory() int64 { return c.Memory / 2 }

// stageWorkers is how many workers the execution's share of the budget can keep.
func (c *Config) stageWorkers() int {
	return int(clamp(c.Memory/int64(c.others+1)/c.WorkerMemory, 1, int64(c.Workers)))
}

func (c *Config) workerMemory() int {
	share := max(c.Memory/int64(c.others+1), min(c.Memory, c.WorkerMemory))
	return int(min(share/2/int64(c.stageWorkers()), math.MaxInt32))
}

func (c *Config) readMemory(stores int) int { return c.workerMemory() / 4 / max(stores, 1) }

func (c *Config) sinkMemory(sinks int) int { return c.workerMemory() / 4 * 3 / max(sinks, 1) }

func clamp[T int | int64](n, least, most T) T { return max(least, min(n, most)) }
