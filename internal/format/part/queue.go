package part

import (
	"fmt"
	"io"
	"runtime/debug"
	"slices"
)

// A Queue has the pieces of a part's files made side by side, and written in
// order. One goroutine at a time uses it, and that one does the writing.
// After an error it writes nothing more. The zero Queue makes each piece at once.
type Queue struct {
	// Workers is the most pieces that are made at a time.
	Workers int

	pending []*step
	spare   []Piece
	err     error
}

// A Piece is a stretch of a file that can be made without those before it.
type Piece interface {
	// Make may be called on another goroutine.
	Make() error
}

type step struct {
	piece Piece
	made  chan error
	then  []func() error
}

// queuedFile is all that a format sees of a file, so that it cannot close it.
type queuedFile struct {
	io.Writer
	queue *Queue
}

// QueueOf returns the queue of a file that a [Writer] gave to its format, or else a new one.
// A format that uses it may write to the file only through [Queue.Add] and [Queue.Then].
func QueueOf(file io.Writer) *Queue {
	if queued, ok := file.(queuedFile); ok {
		return queued.queue
	}
	return new(Queue)
}

// Spare returns a piece that has been written, or nil. A queue's pieces are all of one type.
func (q *Queue) Spare() (piece Piece) {
	if last := len(q.spare) - 1; last >= 0 {
		piece, q.spare = q.spare[last], q.spare[:last]
	}
	return piece
}

// Add makes a piece, and calls write in its turn. There is memory for room
// pieces, of which one is the next that the caller fills.
func (q *Queue) Add(piece Piece, room int, write func() error) error {
	lanes := min(room-1, q.Workers)
	if q.Workers == 1 {
		lanes = 0
	}
	if q.err != nil {
		return q.err
	}
	s := &step{piece, make(chan error, 1), []func() error{write}}
	if lanes <= 0 {
		s.make()
	} else {
		q.shorten(lanes - 1)
		go s.make()
	}
	q.pending = append(q.pending, s)
	q.shorten(max(lanes, 0))
	return q.err
}

func (s *step) make() {
	defer func() {
		if cause := recover(); cause != nil {
			s.made <- fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	s.made <- s.piece.Make()
}

// Then calls do once all that was added before has been written.
func (q *Queue) Then(do func() error) error {
	if last := len(q.pending) - 1; last >= 0 {
		q.pending[last].then = append(q.pending[last].then, do)
	} else if q.err == nil {
		q.err = do()
	}
	return q.err
}

// shorten writes the pieces that are ready, and waits until no more than most are left.
func (q *Queue) shorten(most int) {
	for len(q.pending) > most || len(q.pending) > 0 && len(q.pending[0].made) > 0 {
		s := q.pending[0]
		q.pending = slices.Delete(q.pending, 0, 1)
		if err := <-s.made; q.err == nil {
			q.err = err
		}
		for _, do := range s.then {
			if q.err == nil {
				q.err = do()
			}
		}
		q.spare = append(q.spare, s.piece)
	}
}
