// Package budget is the one ledger of memory. Whatever makes a buffer first
// sets a [Hold] to its size, in one of three ways:
//
//   - [Hold.Try], if it can do without: it spills, flushes or makes fewer pieces at once.
//   - [Hold.Await], if a task cannot go on without it: fewer tasks then run at once.
//   - [Hold.Force], for the least that it can work with, or for one oversized record.
//
// A stage's first unfinished task never waits. So nothing deadlocks, no execution
// waits for another, and what is too large for the budget runs alone.
package budget

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
)

// OnHeap is what n bytes cost on the Go heap, which the collector lets reach twice what is live.
// Gaps between objects, and garbage that is made during a collection, add to that.
func OnHeap[N int | int64](n N) N { return 2*n + n/2 }

// A Budget is the memory that some executions share.
type Budget struct {
	mu          sync.Mutex
	limit, used int64
	accounts    int
	// changed is nil unless someone waits for it to be closed.
	changed chan struct{}
}

// An Account is one execution's part in a budget.
type Account struct {
	budget *Budget
	used   int64
	closed bool
}

// Open returns a new account, which must be closed. It also sets the budget's limit.
func (b *Budget) Open(limit int64) *Account {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = limit
	b.accounts++
	return &Account{budget: b}
}

var unreleased atomic.Int64

// Unreleased returns the bytes that all accounts still held when they were closed. No other leak check sees them.
func Unreleased() int64 { return unreleased.Load() }

// Close gives back all that the account holds. Later holds count for nothing.
func (a *Account) Close() {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	if a.closed {
		return
	}
	unreleased.Add(a.used)
	a.add(-a.used)
	a.closed = true
	a.budget.accounts--
}

// Sharers is the number of the budget's open accounts, and at least 1.
func (a *Account) Sharers() int {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return max(a.budget.accounts, 1)
}

// kept is the memory of the process's caches. They outlive executions, so every budget counts them, up to a quarter of itself.
var kept atomic.Int64

func (b *Budget) kept() int64 { return min(kept.Load(), b.limit/4) }

// Kept is what caches take of the budget.
func (a *Account) Kept() int64 {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.budget.kept()
}

// Keep adds n bytes to the caches' memory, if they stay within the budget's quarter. [Unkeep] gives them back.
func (a *Account) Keep(n int64) bool {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	fits := kept.Add(n) <= a.budget.limit/4
	if !fits {
		Unkeep(n)
	}
	return fits
}

// Unkeep reverses [Account.Keep].
func Unkeep(n int64) { kept.Add(-n) }

// Wake has those who wait look again at whose turn it is.
func (a *Account) Wake() {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.budget.wake()
}

func (b *Budget) wake() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

func (a *Account) add(n int64) {
	if a.closed {
		return
	}
	a.used += n
	a.budget.used += n
	if n < 0 {
		a.budget.wake()
	}
}

// A Hold is the memory that one owner has reserved. It is for one goroutine at a time, and is not
// to be copied once it is used. The zero Hold belongs to no budget, and is granted everything.
type Hold struct {
	account     *Account
	first       func() bool
	size, limit int64
}

// Least is what a buffer of the engine's is always granted, if its limit is no lower.
const Least = 1 << 20

// Hold returns an empty hold that never waits, for a buffer with the given limit. The account may be nil.
func (a *Account) Hold(limit int) Hold { return Hold{account: a, limit: int64(limit)} }

type holdKey struct{}

// Context returns a context for [HoldIn]. First reports whether its user has the
// stage's first unfinished task. It is nil for work that must never wait.
func (a *Account) Context(ctx context.Context, first func() bool) context.Context {
	return context.WithValue(ctx, holdKey{}, Hold{account: a, first: first})
}

// HoldIn returns an empty hold in the budget of the execution that made the context.
func HoldIn(ctx context.Context) Hold {
	h, _ := ctx.Value(holdKey{}).(Hold)
	return h
}

// Account is the same for all the holds of an execution, and nil for the zero Hold.
func (h *Hold) Account() *Account { return h.account }

// Size is the bytes that are held.
func (h *Hold) Size() int64 { return h.size }

// Free is the bytes that the budget has room for now.
func (h *Hold) Free() int64 {
	if h.account == nil {
		return math.MaxInt64
	}
	b := h.account.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.limit - b.used
}

// Try makes the hold n bytes in all, if that is less than it is, or the budget has room.
// So trying the present size tells whether the budget is overdrawn.
func (h *Hold) Try(n int64) bool {
	granted, _ := h.set(n, false, false)
	return granted
}

// Fits reports whether the hold has n bytes, or can be grown to have them within its limit. It seldom takes the lock.
func (h *Hold) Fits(n int) bool {
	return int64(n) <= h.size || int64(n) <= h.limit && h.Try(min(2*int64(n), h.limit))
}

// Force makes the hold n bytes in all, even if that overdraws the budget.
func (h *Hold) Force(n int64) { h.set(n, true, false) }

// Release empties the hold.
func (h *Hold) Release() { h.Force(0) }

// Await makes the hold n bytes in all, once the budget has room or its task is the first unfinished one.
// It must not be called under a lock that an earlier task may need.
func (h *Hold) Await(ctx context.Context, n int64) error {
	for {
		granted, changed := h.set(n, h.first == nil || n <= h.size, true)
		if granted {
			return nil
		}
		if h.first() {
			h.Force(n)
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (h *Hold) set(n int64, force, wait bool) (granted bool, changed <-chan struct{}) {
	if h.account == nil {
		h.size = n
		return true, nil
	}
	b := h.account.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if force || n < h.size || n <= min(h.limit, Least) || n-h.size <= b.limit-b.used-b.kept() {
		h.account.add(n - h.size)
		h.size = n
		return true, nil
	}
	if wait && b.changed == nil {
		b.changed = make(chan struct{})
	}
	return false, b.changed
}
