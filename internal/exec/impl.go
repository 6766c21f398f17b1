package exec

import (
	"context"
	"io"

	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// Impl is a node's behaviour.
type Impl struct {
	// Bind is called once a worker. Given the func(K, V) bool that takes the op's
	// records (nil for a sink or a side), it returns the one that feeds the op,
	// or a func(Task) for a source. Such a function returns false to stop its task.
	Bind func(w *Worker, op *plan.Op, next any) any
	// Reserve returns the memory that a Side takes from the pool, given its store's counts.
	Reserve func(shuffle.Stats) int64
	// Open, if set, makes the empty value of a Side that all workers fill, a range of keys a task.
	// It asks reserve for each part, which says yes at once to the first if Reserve has paid for it.
	Open func(store *shuffle.Store, workers int, reserve func(bytes int64) bool) (value any, free func(), _ error)
	// Create opens one of an Output's parts, for its blocks, and names the attempt.
	// It is nil for an Output that keeps records itself.
	Create func(ctx context.Context, run *Run, op *plan.Op, part, parts int) (_ io.WriteCloser, attempt string, _ error)
	// Cache is that of a Shuffle that caches, or is cached.
	Cache *Cache
	// Endpoint is what the run's [Transaction] lists for an Input, or commits for an Output.
	Endpoint any
}

// ImplOf returns an op's behaviour.
func ImplOf(op *plan.Op) Impl {
	impl, _ := op.Impl.(Impl)
	return impl
}

// A Task is a piece of a stage that can run alone: a split or a key range.
type Task struct {
	// Index is the task's place in the stage's order, and Source indexes Stage.Sources.
	Index, Source int
	// Spec and Size say which split, and Range which keys.
	Spec []byte
	Size int64
	// Version changes whenever the split's records may, or is empty.
	Version string
	Range   shuffle.Range
	// Position is where the range starts in its chain, if the source has a Grain.
	Position int64
	// Part is the part of the stage's outputs that it writes to.
	Part int
}

// A Transaction lists a run's inputs and claims its outputs, calls work, and
// publishes all the outputs if that succeeds, or none.
type Transaction func(ctx context.Context, run *Run, work func(context.Context) error) error

// A Port is what a run and its [Transaction] tell each other about an op.
type Port struct {
	// Tasks are an Input's splits, and Check judges the notes that they leave.
	Tasks []Task
	Check func(notes []string) error
	// Staging is where an Output's attempts go. Attempts name the one that counts for each part.
	Staging  string
	Attempts []string
}

// Port returns the port of an Input or an Output.
func (r *Run) Port(op *plan.Op) *Port { return &r.states[op.ID].Port }

// Transact calls work within the run's [Transaction].
func (r *Run) Transact(ctx context.Context, work func(context.Context) error) error {
	return r.transaction(ctx, r, work)
}
