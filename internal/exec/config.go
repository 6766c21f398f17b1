// Package exec runs a plan on one machine: stage after stage, each as tasks
// that workers claim in order. It knows no record types. Typed code supplies
// each node's [Impl], and the engine joins those into one function a worker.
package exec

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Settings is convertible to chain.Settings, which documents the fields.
type Settings struct {
	Workers   int
	Memory    int64
	SplitSize int64
	TempDir   string
	Encoding  string
	Overwrite bool
	Cluster   bool
}

// Config is all that options can set.
type Config struct {
	Settings
	Tuning
	Logger *slog.Logger
	// Runner, if set, runs the stages in place of [Run.RunStages].
	Runner Runner
	// Observers are called, one at a time, while a run goes on and when it has ended.
	Observers []func(*Run)
	// Inspect, if set, is called in place of running, and its error is the run's.
	Inspect func(*Run) error
	// Err is the first option's complaint about its argument.
	Err error
}

// A Runner executes a run elsewhere.
type Runner interface {
	Execute(context.Context, *Run) error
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
}

type defaultsKey struct{}

// WithDefaults returns a context in which every execution applies these options before its own.
func WithDefaults(ctx context.Context, options ...func(*Config)) context.Context {
	return context.WithValue(ctx, defaultsKey{}, slices.Concat(defaults(ctx), options))
}

func defaults(ctx context.Context) []func(*Config) {
	options, _ := ctx.Value(defaultsKey{}).([]func(*Config))
	return options
}

// Configure applies the context's options, then the given ones, and fills in the rest.
func Configure[O ~func(*Config)](ctx context.Context, options []O) Config {
	c := Config{Settings: Settings{Workers: runtime.GOMAXPROCS(0)}}
	for _, option := range defaults(ctx) {
		option(&c)
	}
	for _, option := range options {
		option(&c)
	}
	if c.Runner == nil {
		c.Runner = Fallback
	}
	if c.Memory == 0 && c.Cluster {
		c.Memory = TaskMemory
	} else if c.Memory == 0 {
		c.Memory = DefaultMemory()
	}
	if c.WorkerMemory == 0 {
		c.WorkerMemory = 4 << 20
		c.Memory = max(c.Memory, 256<<10)
	}
	c.Workers = int(max(1, min(int64(c.Workers), c.Memory/c.WorkerMemory)))
	if c.SplitSize == 0 && c.Cluster {
		c.SplitSize = 128 << 20
	} else if c.SplitSize == 0 {
		c.SplitSize = int64(clamp(c.workerMemory()/4, 64<<10, 4<<20))
	}
	if c.TempDir == "" {
		c.TempDir = os.TempDir()
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	return c
}

// Require records that an option's argument must be positive.
func (c *Config) Require(option string, n int64) {
	if n <= 0 && c.Err == nil {
		c.Err = fmt.Errorf("the option %s must be at least 1, not %d", option, n)
	}
}

// DefaultMemory is half of what the process may use: the least of the
// machine's memory, its container's limit and GOMEMLIMIT.
func DefaultMemory() int64 {
	limit := uint64(debug.SetMemoryLimit(-1)) // A negative limit only reads it.
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if n, err := provider(); err == nil {
			limit = min(limit, n)
		}
	}
	if limit == math.MaxInt64 {
		return 1 << 30
	}
	return int64(limit / 2)
}

// The budget has two halves. One is a pool for resident runs and broadcast
// tables. The other is divided among the workers: a quarter of a worker's share
// for reading, and the rest, evenly, for its stage's shuffles and outputs.

func (c *Config) poolMemory() int64 { return c.Memory / 2 }

func (c *Config) workerMemory() int { return int(min(c.Memory/2/int64(c.Workers), math.MaxInt32)) }

func (c *Config) readMemory(stores int) int { return c.workerMemory() / 4 / max(stores, 1) }

func (c *Config) sinkMemory(sinks int) int { return c.workerMemory() / 4 * 3 / max(sinks, 1) }

func clamp[T int | int64](n, least, most T) T { return max(least, min(n, most)) }
