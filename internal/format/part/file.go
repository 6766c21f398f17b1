package part

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/budget"
)

const (
	bufferSize = 64 << 10
	// These are guesses, for what a user's writer and an upload hold.
	foreignMemory, uploadMemory = 2 << 20, 5 << 20
)

var buffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, bufferSize) }}

// A File is all that a format sees of a file, so that it cannot close it. A format either writes
// to it at once, or fills [File.Piece] and sends that, and then writes only when it is called back.
type File struct {
	// Piece is the stretch of the file that is being gathered. It must not outgrow its capacity.
	Piece []byte

	part   *Writer
	stored io.WriteCloser
	buffer *bufio.Writer
	// formatted is nil for a format without a writer, and once that is closed.
	formatted io.WriteCloser
	// written is nil until a piece is sent, and is closed when the last has been written.
	written chan struct{}
	// last is what the format writes after its pieces.
	last func() error
	kept backlog
}

// A cost is what an open file takes. Its store answers to the budget for the part that is uncharged.
type cost struct{ charged, uncharged int64 }

func (w *Writer) fileCost() cost {
	return cost{
		charged:   int64(w.PieceSize) + budget.OnHeap(bufferSize+lo.Ternary[int64](w.Foreign, foreignMemory, 0)),
		uncharged: budget.OnHeap(lo.Ternary[int64](w.Remote, uploadMemory, 0)),
	}
}

func (w *Writer) newFile() *File {
	return &File{part: w, Piece: w.commons.newPiece(w.PieceSize), buffer: buffers.Get().(*bufio.Writer)}
}

func (f *File) start(folder string) error {
	stored, err := f.part.Create(f.part.ctx, folder)
	if err != nil {
		return err
	}
	f.stored = stored
	f.buffer.Reset(stored)
	formatted, err := f.part.Format(f)
	if err == nil {
		f.formatted = formatted
	}
	return err
}

// take is given a block.
func (f *File) take(block []byte) (err error) {
	if f.formatted != nil {
		_, err = f.formatted.Write(block)
	} else {
		_, err = f.Write(block)
	}
	return err
}

func (f *File) Write(p []byte) (int, error) {
	if f.part.Codec != nil {
		return f.compress(p)
	}
	return f.buffer.Write(p)
}

// Send has the piece made on another goroutine, and write called there once all earlier pieces have been written.
// If oversized is not nil, that is the piece, and it is made before Send returns. After an error nothing more is written.
func (f *File) Send(recipe Recipe, oversized []byte, write func(maker Maker, made []byte) error) error {
	if f.part.ctx.Err() != nil {
		return context.Cause(f.part.ctx)
	}
	commons := f.part.commons
	lane := commons.acquire(recipe, max(cap(f.Piece), len(oversized)))
	if oversized == nil {
		f.Piece, lane.piece = lane.piece[:0], f.Piece
	} else {
		lane.piece = append(lane.piece[:0], oversized...)
	}
	earlier, written := f.written, make(chan struct{})
	f.written = written
	step := func() {
		defer close(written)
		defer commons.release(lane, oversized == nil)
		var made []byte
		f.try(func() (err error) { made, err = lane.make(); return err })
		await(earlier)
		f.try(func() error { return write(lane.maker, made) })
	}
	if commons.Workers == 1 || oversized != nil {
		step()
	} else {
		go step()
	}
	return context.Cause(f.part.ctx)
}

func await(done chan struct{}) {
	if done != nil {
		<-done
	}
}

// try takes a step unless the part has failed.
func (f *File) try(step func() error) {
	defer func() {
		if cause := recover(); cause != nil {
			f.part.fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	if f.part.ctx.Err() != nil {
		return
	}
	if err := step(); err != nil {
		f.part.fail(err)
	}
}

// Keep sets bytes aside for the end of the file, in memory or on disk.
func (f *File) Keep(p []byte) error { return f.part.commons.spool.add(&f.kept, p) }

// WriteKept writes all that was set aside.
func (f *File) WriteKept() error {
	return f.part.commons.spool.drain(f.part.ctx, &f.kept, func(p []byte) error {
		_, err := f.Write(p)
		return err
	})
}

// AtEnd has write called once all pieces have been written.
func (f *File) AtEnd(write func() error) { f.last = write }

// end closes the format's writer, once.
func (f *File) end() error {
	if formatted := f.formatted; formatted != nil {
		f.formatted = nil
		if err := formatted.Close(); err != nil {
			return err
		}
	}
	if f.part.Codec != nil {
		return f.sendMember()
	}
	return nil
}

// retire leaves the file only what it needs to close.
func (f *File) retire() {
	f.part.commons.retire(f.Piece)
	f.Piece = nil
}

func (f *File) close() {
	await(f.written)
	if f.last != nil {
		f.try(f.last)
	}
	if f.stored != nil {
		f.try(f.buffer.Flush)
		if err := f.stored.Close(); err != nil {
			f.part.fail(err)
		}
	}
	f.buffer.Reset(nil)
	buffers.Put(f.buffer)
	f.stored, f.buffer, f.last = nil, nil, nil // The spool may point to the file for a while.
	f.part.commons.spool.discard(&f.kept)
	left := f.part.fileCost()
	left.charged -= int64(f.part.PieceSize)
	f.part.commons.closed(left)
}
