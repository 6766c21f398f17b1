package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/wait"
)

// ErrChanged reports that a file is no longer the one that was opened.
var ErrChanged = errors.New("the file was replaced or removed while it was being read")

// Fetch starts a stream of a file's bytes from offset. The stream should hold
// length bytes, and may hold more. Fetch does its own retrying, and returns
// [ErrChanged] rather than the bytes of another version.
type Fetch func(offset, length int64) (io.ReadCloser, error)

const (
	// A run of reads asks for firstWindow bytes, then for four times as many
	// each time, so that a footer is cheap and a scan takes few requests.
	firstWindow = 1 << 20
	lastWindow  = 64 << 20
	// maxSkip is the widest gap that is cheaper to read than to seek over.
	maxSkip = 256 << 10
	// maxCursors is how many runs of reads, such as the columns of a table, can take turns.
	maxCursors = 32
	// maxBreaks is how often in a row a stream may break before it has given a byte.
	maxBreaks = 3
)

// NewReader returns a reader of the file that info describes. It holds no
// buffer: a read that starts where an earlier one ended goes on with that one's
// stream, and a stream that breaks is fetched again from where it broke.
func NewReader(ctx context.Context, name URL, info vfs.Info, fetch Fetch) vfs.Reader {
	return &reader{ctx: ctx, name: name, info: info, fetch: fetch}
}

type reader struct {
	ctx   context.Context
	name  URL
	info  vfs.Info
	fetch Fetch

	mu      sync.Mutex // io.ReaderAt promises that calls may overlap
	cursors []*cursor  // the last used comes last
	next    int64      // where Read goes on
	closed  bool
}

// cursor is the place that one run of reads has reached.
type cursor struct {
	stream io.ReadCloser // nil between requests
	offset int64
	end    int64 // of what the stream was asked for
	window int64
}

func (r *reader) Stat() (vfs.Info, error) { return r.info, nil }

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.ReadAt(p, r.next)
	r.next += int64(n)
	if n > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return 0, r.name.Fail("read", fs.ErrClosed)
	case offset < 0:
		return 0, r.name.Fail("read", fs.ErrInvalid)
	case offset >= r.info.Size:
		return 0, io.EOF
	}
	n, err := r.fill(r.cursorAt(offset), p[:min(int64(len(p)), r.info.Size-offset)])
	if err == nil && n < len(p) {
		return n, io.EOF
	}
	return n, r.name.Fail("read", err)
}

// cursorAt returns a cursor at offset: one that was just short of it, or else a new one.
func (r *reader) cursorAt(offset int64) *cursor {
	var best *cursor
	for _, c := range r.cursors {
		if c.offset <= offset && offset-c.offset <= maxSkip && (best == nil || c.offset > best.offset) {
			best = c
		}
	}
	if best == nil {
		best = &cursor{offset: offset, window: firstWindow}
	}
	best.skipTo(offset)
	r.cursors = append(slices.DeleteFunc(r.cursors, func(c *cursor) bool { return c == best }), best)
	if len(r.cursors) > maxCursors {
		r.cursors[0].closeStream()
		r.cursors = slices.Delete(r.cursors, 0, 1)
	}
	return best
}

// fill reads all of p, which lies within the file.
func (r *reader) fill(c *cursor, p []byte) (done int, err error) {
	for breaks := 0; done < len(p); {
		if err := r.ctx.Err(); err != nil {
			return done, err
		}
		if c.stream == nil {
			length := min(max(c.window, int64(len(p)-done)), r.info.Size-c.offset)
			stream, err := r.fetch(c.offset, length)
			if err != nil {
				return done, err
			}
			c.stream, c.end, c.window = stream, c.offset+length, min(4*c.window, lastWindow)
		}
		n, err := c.stream.Read(p[done:])
		done += n
		c.offset += int64(n)
		if n > 0 {
			breaks = 0
		}
		if err == nil {
			continue
		}
		c.closeStream()
		if errors.Is(err, io.EOF) && c.offset >= c.end {
			continue
		}
		breaks++
		if breaks > maxBreaks {
			return done, brokenStream(err)
		}
		_ = wait.Sleep(r.ctx, time.Duration(breaks-1)*50*time.Millisecond) // The next round reports a cancel.
	}
	return done, nil
}

// brokenStream keeps a caller from taking the end of a stream for the end of the file.
func brokenStream(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the server keeps ending the transfer early")
	}
	return err
}

func (r *reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.cursors {
		c.closeStream()
	}
	r.cursors, r.closed = nil, true
	return nil
}

func (c *cursor) skipTo(offset int64) {
	if c.stream != nil && offset > c.offset {
		if _, err := io.CopyN(io.Discard, c.stream, offset-c.offset); err != nil {
			c.closeStream()
		}
	}
	c.offset = offset
}

func (c *cursor) closeStream() {
	if c.stream != nil {
		_ = c.stream.Close() // What it gave has been read.
		c.stream = nil
	}
}
