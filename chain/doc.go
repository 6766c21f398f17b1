// Package chain describes batch jobs as typed chains of records, and runs them.
//
// A [Chain] is an immutable description. Each operator returns a new one, so a
// result that is discarded does nothing, and nothing runs before [Chain.Execute],
// [Chain.Collect] or [Chain.All]. A chain that is used twice is computed once an execution.
//
// Every chain has an order, which depends on neither workers, memory, split
// size nor runner. Maps keep the order. Operators that group or sort shuffle
// stably: keys ascend, and each key's values keep the order they came in.
//
// Functions given to operators run on many goroutines at once, and on a cluster
// may run more than once for a record, so they should have no side effects.
//
// A record is consumed or copied before yield or emit returns, so a function may
// refill the slices, maps and pointers that it has passed on. What a function is
// handed, it must not change, accumulators aside. It may keep that, unless a
// function of yours before it, with no shuffle between, refills it.
package chain
