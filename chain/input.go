package chain

import "context"

// An Input is a source of records. [From] makes a chain of it.
// Its methods may be called from several goroutines, and in several processes.
// One that may give other records each time, as a query does, has the method Unrepeatable().
// A job on a cluster then fails if lost work is redone with other records.
type Input[K, V any] interface {
	// Describe returns the input's kind, such as "TextInput", and what it
	// reads, for plans and messages. It touches no data. An error means that
	// the input is wrongly declared, and stops the job before it starts.
	Describe() (kind, location string, err error)
	// List divides the input into splits. It is called once an execution,
	// before any step runs, in the process that called Execute.
	List(context.Context, Settings) (Listing, error)
	// Read passes one split's records to the feed, in order. It needs nothing
	// from List but the split, and returns nil once the feed returns false.
	Read(context.Context, Settings, Split, *Feed[K, V]) error
}

// A Listing is what an input will read.
type Listing struct {
	// Splits hold every record once. Their order is the chain's order.
	Splits []Split
	// Paths are the files and folders that outputs must keep clear of.
	Paths []string
	// Check, if set, judges what no split can show alone. It is given all of [Feed.Note]'s notes,
	// sorted, once every split has been read, and not if a Limit has ended the reading.
	Check func(notes []string) error
}

// A Split is a piece of an input that one task reads.
type Split struct {
	// Spec says which piece, in a form that the input chooses.
	Spec []byte
	// Size is the piece's stored size in bytes, or 0 if that is unknown.
	Size int64
	// Version, for [Resume], is the same in two runs only if the piece has the same records. An empty one never is.
	Version string
}
