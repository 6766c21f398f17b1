package part

import (
	"slices"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/mem/offheap"
)

// A Recipe is a way to make a stretch of a file without those before it. Equal recipes share their makers.
type Recipe interface {
	NewMaker() Maker
	// Memory is what a maker is expected to keep on the heap, for a piece of some size.
	Memory(piece int) int64
}

// A Maker makes one piece after another.
type Maker interface {
	// Make may write over the piece. What it returns lasts until the next call.
	Make(piece []byte) ([]byte, error)
	// Memory is what it does keep on the heap.
	Memory() int64
}

// A lane is the memory in which a piece is made, and stays until it has been written.
type lane struct {
	recipe Recipe
	maker  Maker
	piece  []byte
	cost   int64
}

func (l *lane) make() ([]byte, error) {
	if l.maker == nil {
		l.maker = l.recipe.NewMaker()
	}
	return l.maker.Make(l.piece)
}

// acquire waits for a lane. There is one for each worker and one that is being written, or as many
// as there is memory for. A lane that has no room even when it is the only one is made all the same.
func (c *commons) acquire(recipe Recipe, size int) *lane {
	c.mu.Lock()
	defer c.mu.Unlock()
	need := int64(size) + budget.OnHeap(recipe.Memory(size))
	for {
		if i := slices.IndexFunc(c.idle, func(l *lane) bool { return l.recipe == recipe && cap(l.piece) == size }); i >= 0 {
			l := c.idle[i]
			c.idle, c.busy = slices.Delete(c.idle, i, i+1), c.busy+1
			return l
		}
		total := c.lanes.Size() + need
		switch {
		case c.busy > c.Workers:
			c.changed.Wait()
		case total <= c.lanesMemory() && c.lanes.Try(total), c.busy+len(c.idle) == 0:
			c.lanes.Force(total)
			c.busy++
			return &lane{recipe: recipe, piece: offheap.Alloc(size), cost: need}
		case len(c.idle) > 0:
			c.dropIdle(0)
		default:
			c.changed.Wait()
		}
	}
}

// release keeps the lane for another piece if that is wanted, and it fits or is the only one.
func (c *commons) release(l *lane, wanted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.maker != nil {
		measured := max(l.cost, int64(cap(l.piece))+budget.OnHeap(l.maker.Memory()))
		c.lanes.Force(c.lanes.Size() + measured - l.cost)
		l.cost = measured
	}
	c.idle, c.busy = append(c.idle, l), c.busy-1
	fits := c.lanes.Size() <= c.lanesMemory() && c.lanes.Try(c.lanes.Size())
	if !wanted || !fits && c.busy+len(c.idle) > 1 {
		c.dropIdle(len(c.idle) - 1)
	}
	c.changed.Broadcast()
}

func (c *commons) dropIdle(i int) {
	offheap.Free(c.idle[i].piece)
	c.lanes.Force(c.lanes.Size() - c.idle[i].cost)
	c.idle = slices.Delete(c.idle, i, i+1)
}
