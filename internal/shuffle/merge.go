package shuffle

import (
	"bytes"
	"cmp"
	"math/bits"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/mem/offheap"
)

const largestRead, cursorMemory = 128 << 10, 420

// A merger reads runs as one sorted stream, through a tree of losers: each
// inner node keeps the cursor that lost there, so the winner's successor plays
// one match a level. After an error, which sticks, the stream has ended.
type merger struct {
	// top is the current record's cursor, or nil at the end.
	top *cursor
	err error

	cursors []cursor
	losers  []contender
	winner  int
	skip    int
	buffers []byte
	hold    budget.Hold
	// admit is told the size of each block that is too large for the buffers, before it is read.
	admit func(size int)
	stop  *atomic.Bool
}

// A contender is a cursor as three words, which settle all matches but those of long keys that start alike.
// Its rank holds, from the top, its task, its index, and whether its key goes on after the words.
type contender struct{ high, low, rank uint64 }

func (m *merger) contender(c *cursor, i int) contender {
	return contender{c.words[0], c.words[1], uint64(c.Task)<<32 | uint64(i)<<1 | uint64(int64(m.skip+16-len(c.Key)))>>63}
}

func (c contender) cursor() int { return int(uint32(c.rank) >> 1) }

// mergeMemory is the least that merging a run takes.
func (s *Store) mergeMemory(r *run) int {
	if r.file == nil {
		return cursorMemory
	}
	block := max(r.largestBlock, s.config.BlockSize)
	if r.compressed {
		return cursorMemory + 2*block
	}
	return cursorMemory + block
}

// newMerger returns a merger that reads ahead as far as memory allows.
func (s *Store) newMerger(runs []*run, memory int, stop *atomic.Bool) *merger {
	m := &merger{cursors: make([]cursor, len(runs)), losers: make([]contender, len(runs)), hold: s.config.Account.Hold(0), admit: func(int) {}, stop: stop}
	spilled := lo.CountBy(runs, func(r *run) bool { return r.file != nil })
	compressed := lo.CountBy(runs, func(r *run) bool { return r.compressed })
	raw := s.config.BlockSize
	stored := max(raw+blockHeader, min(largestRead, (memory-compressed*raw)/max(1, spilled)))
	sizes := func(r *run) (int, int) {
		if r.file == nil {
			return 0, 0
		}
		return int(min(int64(stored), r.end-r.index[0].offset)), lo.Ternary(r.compressed, min(raw, r.largestBlock), 0)
	}
	total := lo.SumBy(runs, func(r *run) int { stored, raw := sizes(r); return stored + raw })
	m.hold.Force(int64(total + len(runs)*cursorMemory))
	m.buffers = offheap.Alloc(total)
	free := m.buffers
	for i, r := range runs {
		c := &m.cursors[i]
		c.secondary, c.blocks.run, c.blocks.merger = s.secondary, r, m
		stored, raw := sizes(r)
		c.blocks.stored, c.blocks.raw, free = free[:stored:stored], free[stored:][:raw:raw], free[stored+raw:]
	}
	return m
}

func (m *merger) close() {
	offheap.Free(m.buffers)
	for i := range m.cursors {
		offheap.Free(m.cursors[i].blocks.largeStored)
		offheap.Free(m.cursors[i].blocks.largeRaw)
	}
	m.hold.Release()
	*m = merger{}
}

// seek moves to the first record of a range.
func (m *merger) seek(r Range) {
	m.top = nil
	if m.err != nil || len(m.cursors) == 0 {
		return
	}
	m.skip = commonPrefix(r.Start, r.End)
	for i := range m.cursors {
		m.err = m.cursors[i].seek(r, m.skip)
		if m.err != nil {
			return
		}
	}
	m.setWinner(m.build(1).cursor())
}

// build plays all the matches under a node, and returns the winner.
func (m *merger) build(node int) contender {
	if leaf := node - len(m.cursors); leaf >= 0 {
		return m.contender(&m.cursors[leaf], leaf)
	}
	winner, loser := m.build(2*node), m.build(2*node+1)
	if order := cmp.Or(cmp.Compare(loser.high, winner.high), cmp.Compare(loser.low, winner.low)); order < 0 || order == 0 && m.precedes(loser.cursor(), winner.cursor()) {
		winner, loser = loser, winner
	}
	m.losers[node] = loser
	return winner
}

func (m *merger) setWinner(winner int) {
	m.winner, m.top = winner, &m.cursors[winner]
	if m.top.done {
		m.top = nil
	}
}

// next moves past the current record.
func (m *merger) next() {
	c := m.top
	if m.stop.Load() {
		m.top, m.err = nil, ErrStopped
		return
	}
	if err := c.next(); err != nil {
		m.top, m.err = nil, err
		return
	}
	if c.repeat {
		return
	}
	winner, node := replay(m.losers, m.contender(c, m.winner), uint(m.winner+len(m.losers))/2)
	for node > 0 {
		if loser := &m.losers[node]; m.precedes(loser.cursor(), winner.cursor()) {
			*loser, winner = winner, *loser
		}
		winner, node = replay(m.losers, winner, node/2)
	}
	m.setWinner(winner.cursor())
}

// replay plays the matches from a node up. It returns the winner, and the node of a match that words cannot settle, or 0.
// It makes no call, so that the winner stays in registers.
func replay(losers []contender, winner contender, node uint) (contender, uint) {
	for ; node > 0; node /= 2 {
		loser := losers[node]
		if (loser.high^winner.high)|(loser.low^winner.low)|^winner.rank&1 == 0 {
			break
		}
		_, less := bits.Sub64(loser.rank, winner.rank, 0)
		_, less = bits.Sub64(loser.low, winner.low, less)
		_, less = bits.Sub64(loser.high, winner.high, less)
		// The outcome is as good as random, so the swap is arithmetic, not a branch.
		swap, _ := bits.Sub64(0, 0, less)
		highs, lows, ranks := (loser.high^winner.high)&swap, (loser.low^winner.low)&swap, (loser.rank^winner.rank)&swap
		losers[node] = contender{loser.high ^ highs, loser.low ^ lows, loser.rank ^ ranks}
		winner = contender{winner.high ^ highs, winner.low ^ lows, winner.rank ^ ranks}
	}
	return winner, node
}

// precedes orders two cursors whose words are equal.
func (m *merger) precedes(i, j int) bool {
	a, b := &m.cursors[i], &m.cursors[j]
	if a.done || b.done {
		return b.done
	}
	if compared := m.skip + 16; len(a.Key) > compared {
		if order := bytes.Compare(a.Key[compared:], b.Key[compared:]); order != 0 {
			return order < 0
		}
	}
	if a.Task != b.Task {
		return a.Task < b.Task
	}
	return i < j
}
