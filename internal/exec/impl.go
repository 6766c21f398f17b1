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
	// List divides an Input.
	List func(context.Context, Settings) (splits []Split, paths []string, err error)
	// Reserve returns the memory that a Side takes from the pool, given its store's counts.
	Reserve func(shuffle.Stats) int64
	// Sink is where an Output's blocks go. It is nil for one that keeps records itself.
	Sink Sink
}

// ImplOf returns an op's behaviour.
func ImplOf(op *plan.Op) Impl {
	impl, _ := op.Impl.(Impl)
	return impl
}

// Split is convertible to chain.Split.
type Split struct {
	Spec []byte
	Size int64
}

// A Task is a piece of a stage that can run alone: a split or a key range.
type Task struct {
	// Index is the task's place in the stage's order, and Source indexes Stage.Sources.
	Index, Source int
	Split         Split
	Range         shuffle.Range
	// Part is the part of the stage's outputs that it writes to.
	Part int
}

// Attempt is convertible to chain.Attempt.
type Attempt struct {
	Staging     string
	Part, Parts int
	ID          string
	Shuffled    bool
}

// Sink is the untyped part of chain.Output.
type Sink interface {
	Begin(ctx context.Context, settings Settings, inUse []string) (Commit, error)
	Create(context.Context, Settings, Attempt) (io.WriteCloser, error)
}

// Commit mirrors chain.Commit.
type Commit interface {
	Staging() string
	Prepare(context.Context, []Attempt) error
	Publish(context.Context) error
	Undo(context.Context) error
	Close(context.Context) error
}
