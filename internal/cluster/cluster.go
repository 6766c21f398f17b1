// Package cluster runs a plan in many processes of one program, through a
// [Scheduler] that knows nothing of records.
//
// The [Driver] divides each stage into assignments. For each, the scheduler runs
// the program again, and its [Worker] rebuilds the plan, reads blocks, performs
// the assignment, and writes each shuffle as one sorted run of blocks. From their
// key samples the driver cuts the next stage's ranges, and the scheduler copies
// each block to every range that it overlaps.
package cluster

import (
	"context"
	"io"

	"github.com/thence/thence/internal/shuffle"
)

// A Scheduler places, retries and connects workers. Its methods are called one at a time.
type Scheduler interface {
	// Slots returns how many workers can run at once.
	Slots(context.Context) (int, error)
	// Share gives later workers a file. A name that it knows has the same content as before.
	Share(ctx context.Context, name string, content io.Reader) error
	// Run runs a worker for each assignment, and returns the payloads of their
	// ResultFrames, in order. A worker's FailureFrame goes through [Failure].
	Run(context.Context, Round) ([][]byte, error)
	// Fetch writes, as PieceFrames, what a route sends to one of its targets.
	Fetch(ctx context.Context, route Route, target int, to io.Writer) error
	// Release says that no more routes will start at a stage.
	Release(ctx context.Context, stage int) error
}

// A Round is one stage's workers. Each reads a JobFrame, then its AssignmentFrame
// and PieceFrames in any order, then an EndFrame. Its input stays open while it is wanted.
type Round struct {
	// Stage is a number that no stage of another execution has.
	Stage       int
	Name        string
	Job         []byte
	Assignments [][]byte
	Routes      []Route
	// Keep says that the workers write BlockFrames, which later routes will need.
	Keep bool
	// Caches says that later executions will need them, so they must survive a machine's loss without those of earlier rounds.
	Caches bool
}

// A Route takes the blocks of a shuffle to those who read it.
type Route struct {
	// Stage is the round that wrote the shuffle, and Op its ID there. Its pieces get the ID As.
	Stage, Op, As int
	// Ranges follow one another from the least key on. The ith goes to target First+i.
	Ranges []shuffle.Range
	First  int
	// Positional says that keys are positions, or that the records come from a query. A worker that is run
	// again, because its blocks were lost, must then write the same ones, or rows would be repeated or mixed.
	Positional bool
}
