package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A spool is a temporary file of PieceFrames, as they arrived.
type spool struct {
	vfs.TempFile
	size int64
}

func newSpool(ctx context.Context, dir string) (*spool, error) {
	file, err := vfs.Temp(ctx, dir)
	if err != nil {
		return nil, err
	}
	return &spool{TempFile: file}, nil
}

func (s *spool) Write(b []byte) (int, error) {
	n, err := s.WriteAt(b, s.size)
	s.size += int64(n)
	return n, err
}

// from returns what has been written from an offset on.
func (s *spool) from(offset int64) *io.SectionReader {
	return io.NewSectionReader(s, offset, s.size-offset)
}

// A piece is where in a file some of one worker's blocks lie, from the one numbered first.
type piece struct {
	op, worker, first uint32
	offset, size      int64
}

func listPieces(file *io.SectionReader) (pieces []piece, err error) {
	var header [frameHeader + pieceHeader]byte
	for offset := int64(0); offset < file.Size(); {
		if _, err := file.ReadAt(header[:], offset); errors.Is(err, io.EOF) {
			return nil, errDamaged
		} else if err != nil {
			return nil, err
		}
		p := piece{
			op: order.Uint32(header[5:]), worker: order.Uint32(header[9:]), first: order.Uint32(header[13:]),
			offset: offset + int64(len(header)), size: int64(order.Uint32(header[1:])) - pieceHeader,
		}
		offset = p.offset + p.size
		if header[0] != PieceFrame || p.size < 0 || offset > file.Size() {
			return nil, errDamaged
		}
		pieces = append(pieces, p)
	}
	return pieces, nil
}

// load imports a shuffle's pieces from a file of PieceFrames, which may be in any order, and may overlap.
func load(ctx context.Context, run *exec.Run, op *plan.Op, file *io.SectionReader) error {
	pieces, err := listPieces(file)
	if err != nil {
		return err
	}
	pieces = lo.Filter(pieces, func(p piece, _ int) bool { return int(p.op) == op.ID })
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Or(cmp.Compare(a.worker, b.worker), cmp.Compare(a.first, b.first)) })
	return run.Import(ctx, op, func(to *shuffle.Buffer) error {
		l := loader{file: file, to: to}
		for i, p := range pieces {
			if i == 0 || p.worker != pieces[i-1].worker {
				err = l.startWorker(p.first)
			}
			if err := cmp.Or(err, ctx.Err(), l.add(p)); err != nil {
				return err
			}
		}
		return nil
	})
}

type loader struct {
	file     *io.SectionReader
	to       *shuffle.Buffer
	bytes    []byte
	next     uint32 // the number of the worker's block that is due
	unsealed int
}

// startWorker ends the run of the worker before, which needs no sorting, unless it is too small to be worth merging.
func (l *loader) startWorker(first uint32) error {
	const smallestRun = 256 << 10
	l.next = first
	if l.unsealed < smallestRun {
		return nil
	}
	l.unsealed = 0
	return l.to.Seal()
}

func (l *loader) add(p piece) error {
	if p.first > l.next {
		return errDamaged
	}
	l.bytes = slices.Grow(l.bytes[:0], int(p.size))[:p.size]
	if _, err := l.file.ReadAt(l.bytes, p.offset); err != nil {
		return err
	}
	for number, rest := p.first, l.bytes; len(rest) > 0; number++ {
		records, after, err := cutBlock(rest, number)
		if err == nil && number == l.next {
			l.next++
			l.unsealed += len(records)
			err = addRecords(l.to, records)
		}
		if err != nil {
			return err
		}
		rest = after
	}
	return nil
}
