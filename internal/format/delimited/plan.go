package delimited

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/mem"
)

// A Plan says how to divide the records of a file for parallel reading.
type Plan struct {
	Dialect Dialect
	File    io.ReaderAt
	// Start and End bound the records. Size is about how long a piece should be.
	Start, End, Size int64
	Workers          int
	// Request is the most to read at a time, unless a line is longer.
	Request int
	// LongestLine is the length at which a line is given up on.
	LongestLine int
	// Room, if set, is for a line that is longer than a request. Such lines take turns.
	Room *source.Room
	long sync.Mutex
}

// A Boundary is the start of a line at which one piece ends and the next begins.
type Boundary struct {
	Offset int64
	// Inside reports that the line belongs to a quoted cell of an earlier record.
	Inside bool
}

const firstRequest = 8 << 10

var errLongLine = errors.New("line too long")

// Boundaries finds where pieces meet, in order. There are none after a line
// that is too long, which is left for the reader of the last piece to report.
func (p *Plan) Boundaries(ctx context.Context) ([]Boundary, error) {
	starts := make([]int64, max(p.End-p.Start-1, 0)/p.Size)
	err := p.each(ctx, len(starts), func(i int, buffer *[]byte) (err error) {
		from := p.Start + int64(i+1)*p.Size
		starts[i], err = p.lineStart(buffer, from, min(from+p.Size, p.End))
		return err
	})
	if err != nil {
		return nil, err
	}
	starts = slices.Insert(slices.DeleteFunc(starts, func(start int64) bool { return start < 0 }), 0, p.Start)
	effects, tooLong := make([]Effect, len(starts)-1), make([]bool, len(starts)-1)
	if p.Dialect.Quotes {
		err = p.each(ctx, len(effects), func(i int, buffer *[]byte) (err error) {
			effects[i], err = p.effect(buffer, starts[i], starts[i+1])
			tooLong[i] = errors.Is(err, errLongLine)
			if tooLong[i] {
				return nil
			}
			return err
		})
	}
	var boundaries []Boundary
	for i, inside := 0, false; err == nil && i < len(effects) && !tooLong[i]; i++ {
		inside = effects[i].After(inside)
		boundaries = append(boundaries, Boundary{starts[i+1], inside})
	}
	return boundaries, err
}

// each does n tasks side by side, and lends each a worker's buffer.
func (p *Plan) each(ctx context.Context, n int, task func(i int, buffer *[]byte) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var claimed atomic.Int64
	for range min(max(p.Workers, 1), n) {
		group.Go(func() error {
			var buffer []byte
			for i := int(claimed.Add(1)) - 1; i < n; i = int(claimed.Add(1)) - 1 {
				if err := context.Cause(ctx); err != nil {
					return err
				}
				if err := task(i, &buffer); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (p *Plan) read(buffer *[]byte, start, end int64) ([]byte, error) {
	*buffer = slices.Grow((*buffer)[:0], int(end-start))[:end-start]
	n, err := p.File.ReadAt(*buffer, start)
	if n == len(*buffer) {
		err = nil
	}
	return *buffer, err
}

// lineStart finds the first line that starts in a range of offsets, or returns -1.
func (p *Plan) lineStart(buffer *[]byte, from, to int64) (int64, error) {
	for request := firstRequest; from < to; request = min(4*request, p.Request) {
		// A line starts after the byte before it, unless that is a CR and its own is an LF.
		end := min(from+int64(request), to)
		text, err := p.read(buffer, from-1, end)
		if err != nil {
			return 0, err
		}
		if next := p.Dialect.nextLine(mem.StringOf(text), 0); next < len(text) {
			return from - 1 + int64(next), nil
		}
		from = end
	}
	return -1, nil
}

// effect judges the lines between two offsets, reading backwards until the state is settled.
func (p *Plan) effect(buffer *[]byte, start, end int64) (effect Effect, err error) {
	alone := false
	for request := firstRequest; end > start && !effect.Settles; {
		from := max(start, end-int64(request))
		text, err := p.read(buffer, from, end)
		if err != nil {
			return effect, err
		}
		if bytes.IndexByte(text, '"') >= 0 {
			first := 0
			if from > start {
				first = p.Dialect.nextLine(mem.StringOf(text), 0)
			}
			if first >= len(text) {
				if request-len("\r\n") > p.LongestLine {
					return effect, errLongLine
				}
				request *= 2
				if request > p.Request && !alone {
					p.long.Lock()
					defer p.long.Unlock()
					alone, buffer = true, new([]byte)
				}
				if alone {
					if err := p.Room.Reserve(2 * int64(request)); err != nil {
						return effect, err
					}
				}
				continue
			}
			effect, from = p.Dialect.Effect(mem.StringOf(text[first:])).Then(effect), from+int64(first)
		}
		end, request = from, min(4*request, p.Request)
	}
	return effect, nil
}
