package chain

import (
	"context"
	"io"
)

// An Output is a destination for records. [Chain.Write] adds one to a chain.
//
// Workers encode records side by side. The bytes go, in the chain's order, to
// attempts, and a [Commit] publishes those once the whole job has succeeded.
// Encoder and Create may run in other processes than Begin.
type Output[K, V any] interface {
	// Describe touches no data. An error means that the output is wrongly
	// declared, and stops the job before it starts.
	Describe() (Target, error)
	// Begin checks and claims the destination, before any record is read.
	// The job's inputs and its other outputs are at the paths in use, which it may not change.
	Begin(ctx context.Context, settings Settings, inUse []string) (Commit, error)
	// Encoder returns a function, for one goroutine, that appends a record to a
	// block of whole records. The block is empty at a block's first record.
	Encoder(Settings) (func(block []byte, key K, value V) ([]byte, error), error)
	// Create opens an attempt. Each Write is given one whole block, which it
	// may not keep. Close is always called. It makes the attempt durable,
	// unless the context has been cancelled, as it is when the job has failed.
	Create(context.Context, Settings, Attempt) (io.WriteCloser, error)
}

// A Target describes an output to the planner.
type Target struct {
	// Kind, such as "TextOutput", and Location appear in plans and messages.
	Kind, Location string
	// Parts is the number of parts, among which the records are divided evenly.
	// At 0 there is one part on one machine, and one a task on a cluster.
	Parts int
	// Local marks a stream, such as standard output, that only the process that
	// called Execute can write. It has one part, and its Location is no path.
	Local bool
	// Irrevocable marks a Local output whose commit cannot be undone, as a database's cannot.
	// It is prepared, published and confirmed after the others, and should take effect in Confirm.
	Irrevocable bool
}

// An Attempt is one try at writing one part of an output.
type Attempt struct {
	// Staging is what [Commit.Staging] returned.
	Staging string
	// Part counts from 0, in the chain's order. Parts is how many there are.
	Part, Parts int
	// ID tells tries at the same part apart. It is letters and digits.
	ID string
	// Shuffled reports whether the records have been through a shuffle.
	Shuffled bool
}

// A Commit publishes one execution's output. Every output of a job is prepared
// before any is published. One that a rerun would repeat, such as an append, may also have
// the method Confirm(context.Context) error, which is called once all are published.
type Commit interface {
	// Staging tells attempts where to write.
	Staging() string
	// Prepare does all that can be done unseen, given the attempt that counts
	// for each part, in order. What other attempts wrote must not appear.
	Prepare(context.Context, []Attempt) error
	// Publish makes the output visible, or fails and leaves what was there.
	Publish(context.Context) error
	// Undo reverses Publish, because another output could not be published.
	Undo(context.Context) error
	// Close removes all that is not published and gives up the claim.
	// It is always called, with a context that is not cancelled.
	Close(context.Context) error
}
