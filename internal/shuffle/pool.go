package shuffle

import (
	"sync"

	"github.com/thence/thence/internal/mem/budget"
)

// A Pool is the part of a budget that one execution's resident runs and join tables share.
type Pool struct {
	account *budget.Account
	limit   int64
	mu      sync.Mutex
	hold    budget.Hold
}

// NewPool returns a pool of at most limit bytes.
func NewPool(account *budget.Account, limit int64) *Pool {
	return &Pool{account: account, limit: limit, hold: account.Hold(0)}
}

// Reserve takes n bytes, if the budget has them, and the pool stays within its share among executions.
func (p *Pool) Reserve(n int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hold.Size()+n <= (p.limit-p.account.Kept())/int64(p.account.Sharers()) && p.hold.Try(p.hold.Size()+n)
}

// Insist takes n bytes if the pool's limit allows, whatever other executions hold.
func (p *Pool) Insist(n int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	fits := p.hold.Size()+n <= p.limit
	if fits {
		p.hold.Force(p.hold.Size() + n)
	}
	return fits
}

// Release gives back n bytes.
func (p *Pool) Release(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hold.Force(p.hold.Size() - n)
}
