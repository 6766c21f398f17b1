// Package part writes the files of one part of an output, within the job's budget.
//
// A file is open only while there is memory and a descriptor for it. Until then its blocks wait
// in a spool, and its format gets the same blocks later. So no file's bytes depend on what was granted.
package part

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/thence/thence/internal/format/compress"
	"github.com/thence/thence/internal/mem/budget"
)

// A Job is the settings of an execution.
type Job struct {
	Memory  int64
	Workers int
	TempDir string
}

// A Layout is how a part's blocks are divided among files.
type Layout int

// The layouts. In the last two, a block is a run of segments.
const (
	// OneFile is made even if it gets no blocks.
	OneFile Layout = iota
	// Stream is one file that is written as its blocks come.
	Stream
	// FoldersInTurn each have all their segments before the next has any.
	FoldersInTurn
	MixedFolders
)

// Files says what a part's files are.
type Files struct {
	Layout Layout
	// Create makes the file of a folder, which is "" if there are none.
	Create func(ctx context.Context, folder string) (io.WriteCloser, error)
	// Remote files each take an upload's memory.
	Remote bool
	// Format is given a [*File]. It returns its writer, or nil if blocks go there as they are.
	Format func(file io.Writer) (io.WriteCloser, error)
	// Foreign marks a user's format. Nothing is known of its writers' memory, so a part has one at a time.
	Foreign bool
	// PieceSize is the capacity of [File.Piece], for a format that sends pieces.
	PieceSize int
	// Codec is nil unless the files are compressed as a whole.
	Codec *compress.Codec
}

const (
	// worthOpening is how much a waiting file gathers each time before it asks to be opened.
	worthOpening = 256 << 10
	// targetMemory is about what is kept for each folder.
	targetMemory = 512
)

// A Writer takes a part's blocks to its files. One goroutine at a time uses it.
type Writer struct {
	Files
	// ctx ends at the first error, which is then its cause.
	ctx     context.Context
	fail    context.CancelCauseFunc
	commons *commons

	targets  []*target
	byFolder map[string]*target
	hold     budget.Hold
	open     int
	closing  sync.WaitGroup
	// ends are where the segments of a block end.
	ends []int
}

// A target is a file that has not been finished. It has either its backlog or its open file.
type target struct {
	folder  string
	file    *File
	backlog backlog
	unasked int
}

// NewWriter returns a writer, which must be closed.
func NewWriter(ctx context.Context, job Job, files Files) (_ io.WriteCloser, err error) {
	w := &Writer{Files: files, commons: joinCommons(ctx, job), byFolder: map[string]*target{}, hold: budget.HoldIn(ctx)}
	w.ctx, w.fail = context.WithCancelCause(ctx)
	if w.Codec != nil {
		w.PieceSize = memberSize
	}
	if w.Layout >= FoldersInTurn {
		return w, nil
	}
	ready := false
	defer func() {
		if !ready { // The format may have panicked.
			w.release()
		}
	}()
	w.targets = []*target{{}}
	if w.commons.admit(w.fileCost(), w.Layout == Stream) {
		err = w.start(w.targets[0])
	}
	if err != nil {
		return nil, err
	}
	ready = true
	return w, nil
}

func (w *Writer) Write(block []byte) (_ int, err error) {
	if w.Layout < FoldersInTurn {
		err = w.write(w.targets[0], block)
	} else {
		err = w.writeSegments(block)
	}
	if err != nil {
		w.fail(err)
	}
	return len(block), context.Cause(w.ctx)
}

func (w *Writer) writeSegments(block []byte) (err error) {
	w.ends = w.ends[:0]
	for rest := block; len(rest) > 0; rest, _, _ = lastSegment(rest) {
		w.ends = append(w.ends, len(rest))
	}
	for _, end := range slices.Backward(w.ends) {
		_, records, folder := lastSegment(block[:end])
		t := w.byFolder[string(folder)]
		if t == nil {
			t, err = w.addFolder(string(folder))
		}
		if err == nil {
			err = w.write(t, records)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) addFolder(folder string) (*target, error) {
	if w.Layout == FoldersInTurn {
		if err := w.finishAll(); err != nil {
			return nil, err
		}
	}
	t := &target{folder: folder}
	w.targets, w.byFolder[folder] = append(w.targets, t), t
	w.hold.Force(budget.OnHeap(targetMemory * int64(len(w.targets))))
	if w.Layout == FoldersInTurn {
		w.commons.admit(w.fileCost(), true)
		return t, w.start(t)
	}
	return t, nil
}

func (w *Writer) write(t *target, block []byte) error {
	if t.file != nil {
		return t.file.take(block)
	}
	if err := w.commons.spool.add(&t.backlog, block); err != nil {
		return err
	}
	t.unasked += len(block)
	if t.unasked < worthOpening || w.Foreign && w.open > 0 {
		return nil
	}
	t.unasked = 0
	if !w.commons.admit(w.fileCost(), false) {
		return nil
	}
	return w.start(t)
}

// start opens a file that has been admitted, and gives it its backlog.
func (w *Writer) start(t *target) error {
	t.file = w.newFile()
	w.open++
	if err := t.file.start(t.folder); err != nil {
		return err
	}
	return w.commons.spool.drain(w.ctx, &t.backlog, t.file.take)
}

// finishAll finishes the open files, which makes room, and then writes the others one by one.
func (w *Writer) finishAll() error {
	var waiting []*target
	for _, t := range w.targets {
		if t.file == nil {
			waiting = append(waiting, t)
		} else if err := w.finish(t); err != nil {
			return err
		}
	}
	for _, t := range waiting {
		if w.ctx.Err() != nil {
			return context.Cause(w.ctx)
		}
		w.commons.admit(w.fileCost(), true)
		if err := w.start(t); err != nil {
			return err
		}
		if err := w.finish(t); err != nil {
			return err
		}
	}
	w.targets = w.targets[:0]
	clear(w.byFolder)
	return nil
}

// finish ends a file's format, and leaves the file to close beside the next.
// That wait, and not the writing, is most of what a small file costs.
func (w *Writer) finish(t *target) error {
	if err := t.file.end(); err != nil {
		return err
	}
	w.closeLater(t)
	return nil
}

func (w *Writer) closeLater(t *target) {
	file := t.file
	t.file = nil
	w.open--
	file.retire()
	w.closing.Go(file.close)
}

// Close finishes the files. It releases them even if the format panics.
func (w *Writer) Close() error {
	defer w.release()
	if err := w.finishAll(); err != nil {
		w.fail(err)
	}
	w.closing.Wait()
	return context.Cause(w.ctx)
}

// release abandons the files that are still open. Their formats' writers are closed all the same.
func (w *Writer) release() {
	w.fail(nil)
	defer func() {
		for _, t := range w.targets {
			if t.file != nil {
				w.closeLater(t)
			}
			w.commons.spool.discard(&t.backlog)
		}
		w.closing.Wait()
		w.hold.Release()
		w.commons.leave()
	}()
	for _, t := range w.targets {
		if t.file != nil {
			_ = t.file.end()
		}
	}
}
