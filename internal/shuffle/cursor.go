package shuffle

import (
	"bytes"
	"math"

	"github.com/thence/thence/internal/mem/offheap"
)

// A cursor walks the records of one run that lie in a key range.
type cursor struct {
	// words are 16 bytes of the key, from where the range's keys begin to differ.
	words [2]uint64
	Record
	// repeat reports that the record has the key and task of the one before.
	repeat, done bool

	block []byte
	at    int
	// prefetchAt is where in the block to start loading more. The processor cannot follow many runs by itself.
	prefetchAt int

	adoption
	blocks    blockReader
	secondary bool
	skip      int
	// Only from nearEnd on can a key have reached the range's end, so only there is it compared.
	nearEnd int64
	end     []byte
	endHere []byte
}

func (c *cursor) seek(r Range, skip int) error {
	run := c.blocks.run
	c.block, c.at, c.done, c.skip, c.end = nil, 0, false, skip, r.End
	c.blocks.ahead, c.adoption = nil, run.adoption
	c.blocks.offset, c.blocks.end = run.index[run.index.below(r.Start)].offset, run.end
	c.nearEnd = run.end
	if len(r.End) > 0 {
		last := run.index.below(r.End)
		c.nearEnd = run.index[last].offset
		if last+1 < len(run.index) {
			c.blocks.end = run.index[last+1].offset
		}
	}
	for {
		if err := c.next(); err != nil || c.done || bytes.Compare(c.Key, r.Start) >= 0 {
			return err
		}
	}
}

func (c *cursor) next() error {
	if c.at == len(c.block) {
		if err := c.nextBlock(); err != nil || c.done {
			return err
		}
	}
	if c.at >= c.prefetchAt {
		const ahead = 256
		c.prefetchAt = c.at + ahead
		offheap.Prefetch(&c.block[0], []int{c.prefetchAt}, ahead)
	}
	head := c.block[c.at]
	c.repeat = head <= longRepeat
	if head < shortKey {
		if !c.repeat {
			c.Task, c.at = c.Task+int(head-longRepeat), c.at+1
		}
		n, at := repeatSize(c.block, c.at)
		c.Value, c.at = c.block[at:at+n], at+n
		return nil
	}
	keyLen, at := keySize(c.block, c.at)
	c.Key = c.block[at : at+keyLen]
	c.at = c.parseAfterKey(c.block, at+keyLen, c.secondary)
	if c.adopted {
		c.Task = c.task
	}
	if len(c.prefix) > 0 {
		copy(c.Key, c.prefix)
	}
	if len(c.endHere) > 0 && bytes.Compare(c.Key, c.endHere) >= 0 {
		c.finish()
		return nil
	}
	at, keyLen = at+c.skip, keyLen-c.skip
	c.words = [2]uint64{word(c.block, at, keyLen), word(c.block, at+8, keyLen-8)}
	return nil
}

// skipRepeats passes over the repeats that follow in the block, or those that
// fit in limit bytes, and returns their number, the size of their values, and their bytes.
func (c *cursor) skipRepeats(limit int) (n, valueBytes int, repeats []byte) {
	block, start := c.block, c.at
	end := start
	for end < len(block) && block[end] <= longRepeat {
		size, at := repeatSize(block, end)
		if at+size-start > limit {
			break
		}
		n, valueBytes, end = n+1, valueBytes+size, at+size
	}
	c.at = end
	return n, valueBytes, block[start:end]
}

func (c *cursor) nextBlock() (err error) {
	b := &c.blocks
	if b.offset >= b.end {
		c.finish()
		return nil
	}
	c.at, c.prefetchAt, c.endHere = 0, 0, nil
	stretchEnd := c.nearEnd
	if b.offset >= c.nearEnd {
		c.endHere, stretchEnd = c.end, b.end
	}
	if b.run.file == nil {
		c.block, b.offset = b.run.resident[b.offset:stretchEnd], stretchEnd
		return nil
	}
	c.block, err = b.next()
	return err
}

func (c *cursor) finish() {
	c.done, c.repeat, c.words, c.Task = true, false, [2]uint64{^uint64(0), ^uint64(0)}, math.MaxInt32
}
