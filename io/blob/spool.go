package blob

import (
	"bytes"
	"context"
	"io"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/mem/budget"
)

// leastSpool is what a spool keeps in memory whatever the budget says, so that a small object needs no file.
const leastSpool = 64 << 10

// A spool holds bytes until they are sent: in memory while the budget has room, and from then on in a temporary file.
type spool struct {
	ctx    context.Context
	hold   budget.Hold
	memory []byte
	file   vfs.TempFile
	size   int64
}

func newSpool(ctx context.Context) *spool { return &spool{ctx: ctx, hold: budget.HoldIn(ctx)} }

// reserve makes room in memory for so many bytes in all. It reports false if the budget refuses, or is overdrawn.
func (s *spool) reserve(size int64) bool {
	size = max(size, int64(cap(s.memory)))
	if size <= leastSpool {
		s.hold.Force(budget.OnHeap(size))
	} else if !s.hold.Try(budget.OnHeap(size)) {
		return false
	}
	if size > int64(cap(s.memory)) {
		s.memory = append(make([]byte, 0, size), s.memory...)
	}
	return true
}

// add appends p to a spool that is not expected to outgrow limit.
func (s *spool) add(p []byte, limit int64) (err error) {
	size := s.size + int64(len(p))
	if s.file == nil {
		room := size
		if size > int64(cap(s.memory)) {
			room = max(size, min(2*size, limit))
		}
		if s.reserve(room) || size <= leastSpool && s.reserve(leastSpool) {
			s.memory, s.size = append(s.memory, p...), size
			return nil
		}
		s.file, err = vfs.Temp(s.ctx, vfs.TempDirIn(s.ctx))
		if err != nil {
			return err
		}
		if _, err := s.file.WriteAt(s.memory, 0); err != nil {
			return err
		}
		s.memory = nil
		s.hold.Release()
	}
	_, err = s.file.WriteAt(p, s.size)
	s.size = size
	return err
}

func (s *spool) content() io.ReadSeeker {
	if s.file != nil {
		return io.NewSectionReader(s.file, 0, s.size)
	}
	return bytes.NewReader(s.memory)
}

// empty keeps the memory for the next bytes.
func (s *spool) empty() {
	if s.file != nil {
		_ = s.file.Close() // What it held has been sent, or is not wanted.
	}
	s.memory, s.file, s.size = s.memory[:0], nil, 0
}

func (s *spool) free() {
	s.empty()
	s.memory = nil
	s.hold.Release()
}
