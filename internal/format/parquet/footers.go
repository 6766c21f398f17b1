package parquet

import (
	"errors"
	"slices"
	"sync"

	"github.com/samber/lo"

	files "github.com/thence/thence/internal/files/source"
)

// A footerCache lets the cuts of a file share its footer. Cuts are read in order, so it keeps those that are in use,
// and one more for the moment between two tasks. A footer is known by its bytes, so none is ever stale.
type footerCache struct {
	mutex   sync.Mutex
	entries map[digest]*cachedFooter
	idle    digest
}

type cachedFooter struct {
	// The mutex has one worker read the footer while the others wait.
	mutex  sync.Mutex
	parsed *footer
	// The cache's mutex guards the rest. The first of the users has the footer's size in its room.
	users    []*files.Room
	size     int64
	finished bool
}

// use returns a cut's footer, and calls read if that is not at hand. The caller calls done, even after an error.
func (c *footerCache) use(note cutNote, memory *files.Memory, read func() (*footer, error)) (_ *footer, done func(), err error) {
	key, room := note.Footer, memory.For(files.Columns)
	c.mutex.Lock()
	entry := lo.CoalesceOrEmpty(c.entries[key], new(cachedFooter))
	c.entries[key], entry.users = entry, append(entry.users, room)
	c.mutex.Unlock()
	done = func() { c.leave(key, entry, room) }

	parsed := entry.get()
	if parsed == nil {
		// No task may wait for memory under the mutex.
		if err := memory.For(files.Blocks).Reserve(parsingCost(key.Length)); err != nil {
			return nil, done, err
		}
		defer memory.For(files.Blocks).Force(0)
		parsed, err = entry.fill(key, read)
		if err != nil {
			return nil, done, err
		}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	entry.size, entry.finished = parsed.cost, entry.finished || note.EndRow == parsed.noteOf(0, len(parsed.groups)).EndRow
	entry.users[0].Force(entry.size)
	return parsed, done, nil
}

func (e *cachedFooter) get() *footer {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.parsed
}

func (e *cachedFooter) fill(key digest, read func() (*footer, error)) (*footer, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.parsed == nil {
		parsed, err := read()
		if err != nil {
			return nil, err
		}
		if parsed.digest != key {
			return nil, errors.New("the file changed while the job was running")
		}
		e.parsed = parsed
	}
	return e.parsed, nil
}

func (c *footerCache) leave(key digest, entry *cachedFooter, room *files.Room) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	defer room.Force(0)
	at := slices.Index(entry.users, room)
	entry.users = slices.Delete(entry.users, at, at+1)
	switch {
	case len(entry.users) > 0:
		entry.users[0].Force(entry.size)
	case entry.finished:
		delete(c.entries, key)
	default:
		c.setIdle(key)
	}
}

func (c *footerCache) setIdle(key digest) {
	if earlier := c.entries[c.idle]; earlier != nil && c.idle != key && len(earlier.users) == 0 {
		delete(c.entries, c.idle)
	}
	c.idle = key
}

// offer spares the first task of a small file from parsing what its listing has.
func (c *footerCache) offer(parsed *footer) {
	const small = 1 << 20
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries[parsed.digest] == nil && parsed.cost <= small {
		c.entries[parsed.digest] = &cachedFooter{parsed: parsed}
		c.setIdle(parsed.digest)
	}
}
