package part

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/mem/offheap"
)

// The commons are what the outputs of one execution share: room for open files, lanes, and the spool.
// Each may take its own fraction of the budget, as far as the ledger grants that, and always has the least that works.
type commons struct {
	Job
	account *budget.Account
	writers int
	spool   *spool

	mu      sync.Mutex
	changed sync.Cond
	// files is held for the open files, which take up filled of their fraction.
	files   budget.Hold
	filled  int64
	closing int
	// spare is a finished file's piece, for the next file.
	spare     []byte
	spareHold budget.Hold

	lanes budget.Hold
	idle  []*lane
	busy  int
}

func (j Job) filesMemory() int64 { return j.Memory / 4 }
func (j Job) lanesMemory() int64 { return j.Memory / 8 * 3 }
func (j Job) spoolMemory() int64 { return j.Memory / 8 }

// closingAtOnce is how many finished files may be syncing or uploading.
const closingAtOnce = 8

var (
	allCommons   = map[*budget.Account]*commons{}
	allCommonsMu sync.Mutex
	// openFiles counts those of the whole process.
	openFiles atomic.Int64
)

func joinCommons(ctx context.Context, job Job) *commons {
	hold := budget.HoldIn(ctx)
	allCommonsMu.Lock()
	defer allCommonsMu.Unlock()
	c := allCommons[hold.Account()]
	if c == nil {
		c = &commons{Job: job, account: hold.Account(), spool: newSpool(ctx, job), files: hold, spareHold: hold, lanes: hold}
		c.changed.L = &c.mu
	}
	if c.account != nil {
		allCommons[c.account] = c
	}
	c.writers++
	return c
}

func (c *commons) leave() {
	allCommonsMu.Lock()
	c.writers--
	last := c.writers == 0
	if last {
		delete(allCommons, c.account)
	}
	allCommonsMu.Unlock()
	if last {
		for len(c.idle) > 0 {
			c.dropIdle(0)
		}
		c.setSpare(nil)
		c.spool.close()
	}
}

// admit reports whether a file may be opened, and if so reserves its cost. The only open file always may.
// So may one that must, which first waits for the room that closing files will leave.
func (c *commons) admit(file cost, must bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	charged, total := file.charged, file.charged+file.uncharged
	for c.filled > 0 && (c.filled+total > c.filesMemory() || openFiles.Load() >= mostOpenFiles() || !c.files.Try(c.files.Size()+charged)) {
		if !must {
			return false
		}
		if c.closing == 0 {
			c.files.Force(c.files.Size() + charged)
			break
		}
		c.changed.Wait()
	}
	if c.filled == 0 {
		c.files.Force(charged)
	}
	c.filled += total
	openFiles.Add(1)
	return true
}

// mostOpenFiles leaves most descriptors to inputs, spills and the user.
func mostOpenFiles() int64 { return int64(min(descriptorLimit()/4, 512)) }

func (c *commons) newPiece(size int) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	piece := c.spare
	if cap(piece) != size {
		return offheap.Alloc(size)[:0]
	}
	c.spare = nil
	c.spareHold.Release()
	return piece[:0]
}

func (c *commons) setSpare(piece []byte) {
	offheap.Free(c.spare)
	c.spare = piece
	c.spareHold.Force(int64(cap(piece)))
}

// retire takes a file's piece, and counts the file among those that are closing.
func (c *commons) retire(piece []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setSpare(piece)
	c.refund(cost{charged: int64(cap(piece))})
	for c.closing == closingAtOnce {
		c.changed.Wait()
	}
	c.closing++
}

func (c *commons) closed(left cost) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closing--
	openFiles.Add(-1)
	c.refund(left)
}

func (c *commons) refund(given cost) {
	c.filled -= given.charged + given.uncharged
	c.files.Force(c.files.Size() - given.charged)
	c.changed.Broadcast()
}
