// Package plan turns the graph that a chain describes into stages. A stage is
// all that can run in one pass, from its sources to shuffles and outputs.
package plan

import (
	"cmp"
	"math"
)

// Kind is the part that a node plays in a plan.
type Kind int

// The kinds of node.
const (
	// Input is a source that reads splits.
	Input Kind = iota
	// Gather is a source that reads key ranges of its parents, which are shuffles.
	Gather
	// Side reads all of its parent, a shuffle, into a value for the nodes that need it.
	Side
	// Step makes records of each record.
	Step
	// Limit ends its stage after so many records.
	Limit
	// Union passes on its first parent's records, then its second's.
	Union
	// Shuffle sorts records into a store.
	Shuffle
	// Output takes records out of the job.
	Output
	// Pass stands for its parent, and brings the nodes in Also into the plan.
	Pass
	// Trap stands for its parent, whose bad records then do not fail the job.
	Trap
	// Rejects are the bad records of its parent, a Trap.
	Rejects
)

// A Node is one immutable part of a chain.
type Node struct {
	Kind Kind
	Label
	Parents []*Node
	// Needs are Side nodes, which are complete before this one starts.
	Needs []*Node
	Also  []*Node
	// OnOneMachine, if set, takes the node's place unless the plan is for a cluster.
	OnOneMachine *Node
	// Flow is the type of the records that the node passes on, or that a Shuffle or an Output takes.
	Flow Flow
	// Err says why the node cannot run.
	Err error
	// ClusterErr says why it cannot run on a cluster.
	ClusterErr error
	// Impl is the node's behaviour, which only the engine knows.
	Impl any

	// Count is the most records that a Limit passes or a Trap takes.
	Count int64
	// Fallible nodes can have bad records.
	Fallible bool
	// Unrepeatable nodes may give other records each time, so nothing that follows them is reused.
	Unrepeatable bool
	// AsksPlace nodes may ask for a record's file and line.
	AsksPlace bool
	// Buffers marks the Shuffle and Gather of a buffer: records in the order they came, not by key.
	Buffers bool
	// Secondary marks a Shuffle whose keys go on after the group key.
	Secondary bool
	// Combines marks a Shuffle that combines records before it sorts them.
	Combines bool
	// Caches marks a Shuffle that is kept for later executions. Cached marks it in those, and the
	// Input that stands before it, which has no splits, and whose Count is its size in bytes.
	Caches, Cached bool
	// Parts is the number of parts that an Output needs, and that the Gather before it makes; 0 is any.
	Parts int
	// Grain, if not 0, has a Gather of a buffer start its tasks at multiples of so many positions, and with
	// OneGrain at each multiple. A Step that has one is given such a Gather, so it knows its records' numbers.
	Grain    int64
	OneGrain bool
	// Local marks an Output that only the calling process can write, and Returned one that goes to the caller's code.
	Local, Returned bool
	// Irrevocable marks a Local output that is published, and cannot be taken back.
	Irrevocable bool

	// CountsTaken marks a Step that counts the records that it takes, or a Shuffle that does since it drops some.
	CountsTaken bool
	// Probes marks a Step that joins its records with its first side. Streams is the input of the join that it, or a key filter, takes.
	Probes  bool
	Streams int

	// The rest is for rewrites.

	// AccumulatorSize is that of the type which a Shuffle combines in, less what it refers to.
	AccumulatorSize int64
	// Stateless marks a Step that can tell neither the order of its records nor where tasks end.
	// OneToOne says that it makes one record of each, and KeepsKeys that it makes at most one, with the same key.
	Stateless, OneToOne, KeepsKeys bool
	// Filters marks a Step that drops records by a test, or by its first side.
	Filters bool
	// ByKey marks a Shuffle of records as they are, by key. StoresKey says that it has the key again after the value.
	ByKey, StoresKey bool
	// Broadcasts marks a Side that must fit in memory.
	Broadcasts bool
	// Sorts marks a Gather that only passes on its shuffle's records, and Dedupes one that passes on the first of each.
	Sorts, Dedupes bool
	// Keys is the order of a Gather's keys.
	Keys KeyOrder
	// OnEach, if set, returns a Step that does a Gather's work for records whose keys all differ.
	OnEach func() *Node
	Join   *Join
}

// OneTask is the Grain that gives all records to one task.
const OneTask = math.MaxInt64

// A KeyOrder is what is known of the order of a node's keys.
type KeyOrder int

// The orders, each stricter than the one before. Unique keys are also in their canonical form.
const (
	Unordered KeyOrder = iota
	Ascending
	Unique
)

// KeyOrder returns what is known of the order of the node's records.
func (n *Node) KeyOrder() KeyOrder {
	for n.KeepsKeys || n.Kind == Pass || n.Kind == Limit {
		n = n.Parents[0]
	}
	return n.Keys
}

// WritesPath reports whether the node is an Output whose Detail is a path, and no stream.
func (n *Node) WritesPath() bool { return n.Kind == Output && !n.Local }

// Publishes reports whether the node is an Output that appears when the job succeeds, and lasts.
func (n *Node) Publishes() bool { return n.WritesPath() || n.Irrevocable }

// Role returns the node's part in plans and reports.
func (n *Node) Role() string {
	switch {
	case n.Kind == Shuffle && (n.Caches || n.Cached):
		return "cache"
	case n.Combines:
		return "combine"
	case n.Kind == Shuffle && n.Buffers:
		return "buffer"
	}
	return cmp.Or(roles[n.Kind], "step")
}

var roles = map[Kind]string{Input: "input", Gather: "read", Side: "side", Rejects: "trap", Shuffle: "shuffle", Output: "output"}

// A Label says what a node is, to the user.
type Label struct {
	// Operator is the function or method that made the node, such as "Map".
	Operator string
	// Scope is the name of the task or named step that it is part of.
	Scope string
	// Detail is a path or the like.
	Detail string
	// Site is the file and line that declared it.
	Site string
}

// Name returns the node's name in reports and messages.
func (l Label) Name() string {
	name := l.Operator
	if l.Scope != "" {
		name = l.Scope + "/" + name
	}
	if l.Detail != "" {
		name += "(" + l.Detail + ")"
	}
	return name
}

// Flow stands for a key type and a value type. Its functions take and return a func(K, V) bool.
type Flow interface {
	// Types returns the two types' names.
	Types() (key, value string)
	// Size is the bytes of a key and a value, less what they refer to.
	Size() int64
	// Fork returns a function that passes each record to all of next, for as long as goOn, which follows each, says.
	// Like Tap, it gives atShed a function that drops its copy of the last record.
	Fork(goOn func(branch int) bool, next []any, atShed func(func())) any
	// Tap returns a function that counts each record and passes it to next.
	Tap(count *int64, next any, atShed func(func())) any
	// Buffer returns, without parents, a Shuffle and a Gather that carry the records to a later stage.
	Buffer(Label, BufferOptions) (write, read *Node)
}

// BufferOptions say what a buffer keeps.
type BufferOptions struct {
	// Places keeps each record's file, offset and line.
	Places bool
	// PerTask, if not 0, keeps only so many records of each task.
	PerTask int64
}
