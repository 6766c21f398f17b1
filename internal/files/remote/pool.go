package remote

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Pool keeps one connection a host for the life of the process. Its zero value is ready.
type Pool[C any] struct{ slots sync.Map }

type slot[C any] struct {
	turn       *semaphore.Weighted
	connection C
	connected  bool
}

// Get returns the connection to host. Callers take turns at connect until it has succeeded once.
func (p *Pool[C]) Get(ctx context.Context, host string, connect func() (C, error)) (none C, err error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	found, _ := p.slots.LoadOrStore(host, &slot[C]{turn: semaphore.NewWeighted(1)})
	s := found.(*slot[C])
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return none, err
	}
	defer s.turn.Release(1)
	if !s.connected {
		connection, err := connect()
		if err != nil {
			return none, err
		}
		s.connection, s.connected = connection, true
	}
	return s.connection, nil
}
