package source

import (
	"fmt"
	"io"
	"runtime/debug"
)

// The chunks of an aheadReader stay in the processors' caches, and take far longer to fill than to hand over.
const chunksAhead, chunkSize = 4, 192 << 10

// An aheadReader decompresses on a goroutine of its own, while its caller parses.
// It gives the same bytes, and then the same error, as the content would.
type aheadReader struct {
	full, free    chan *chunk
	stop, stopped chan struct{}
	// advance is told, on the caller's goroutine, of the stored bytes behind each chunk.
	advance func(int64)
	current *chunk
}

type chunk struct {
	buffer, unread []byte
	stored         int64
	err            error
}

// readAhead takes over content, which reads from stored and never waits for a writer.
func readAhead(content io.Reader, stored *storedReader) *aheadReader {
	r := &aheadReader{
		full: make(chan *chunk, chunksAhead), free: make(chan *chunk, chunksAhead), stop: make(chan struct{}), stopped: make(chan struct{}),
		advance: stored.advance, current: &chunk{},
	}
	for range chunksAhead - 1 {
		r.free <- &chunk{}
	}
	go func() {
		defer close(r.stopped)
		for err := error(nil); err == nil; {
			select {
			case <-r.stop:
				return
			case c := <-r.free:
				stored.advance = func(n int64) { c.stored += n }
				c.fill(content)
				err = c.err
				r.full <- c
			}
		}
	}()
	return r
}

func (c *chunk) fill(content io.Reader) {
	defer func() {
		if cause := recover(); cause != nil {
			c.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if c.buffer == nil {
		c.buffer = make([]byte, chunkSize)
	}
	c.unread, c.stored = c.buffer[:0], 0
	for len(c.unread) < chunkSize && c.err == nil {
		var n int
		n, c.err = content.Read(c.buffer[len(c.unread):])
		c.unread = c.buffer[:len(c.unread)+n]
	}
}

func (r *aheadReader) Read(p []byte) (int, error) {
	for len(r.current.unread) == 0 {
		if r.current.err != nil {
			return 0, r.current.err
		}
		r.free <- r.current
		r.current = <-r.full
		r.advance(r.current.stored)
	}
	n := copy(p, r.current.unread)
	r.current.unread = r.current.unread[n:]
	return n, nil
}

// Close returns once the content is no longer in use.
func (r *aheadReader) Close() error {
	close(r.stop)
	<-r.stopped
	r.current = &chunk{err: io.ErrClosedPipe}
	return nil
}
