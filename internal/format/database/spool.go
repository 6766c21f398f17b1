package database

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/mem/budget"
)

// A spool is a temporary file of blocks of whole rows, which is written and then read once.
type spool struct {
	file          vfs.TempFile
	written, read int64
	// block is the last that was read, and unread the rows that it has left.
	block, unread []byte
	hold          budget.Hold
}

// A block follows its length, in eight bytes, and its checksum.
const blockHeader = 12

var errDamaged = errors.New("the rows that waited in a temporary file are damaged")

func newSpool(ctx context.Context, dir string) (*spool, error) {
	file, err := vfs.Temp(ctx, dir)
	if err != nil {
		return nil, err
	}
	return &spool{file: file, hold: budget.HoldIn(ctx)}, nil
}

func (s *spool) Write(block []byte) (int, error) {
	header := binary.LittleEndian.AppendUint64(make([]byte, 0, blockHeader), uint64(len(block)))
	header = binary.LittleEndian.AppendUint32(header, crc32.ChecksumIEEE(block))
	for _, part := range [][]byte{header, block} {
		if _, err := s.file.WriteAt(part, s.written); err != nil {
			return 0, err
		}
		s.written += int64(len(part))
	}
	return len(block), nil
}

// next fills a row, which is good until the next call, and reports whether there was one.
func (s *spool) next(row []cell) (bool, error) {
	for len(s.unread) == 0 {
		if s.read == s.written {
			return false, nil
		}
		if err := s.readBlock(); err != nil {
			return false, err
		}
	}
	s.unread = cutRow(row, s.unread)
	return true, nil
}

func (s *spool) readBlock() error {
	var header [blockHeader]byte
	if err := s.fill(header[:]); err != nil {
		return err
	}
	size := binary.LittleEndian.Uint64(header[:])
	if size == 0 || size > uint64(s.written-s.read) {
		return errDamaged
	}
	if int(size) > cap(s.block) {
		s.hold.Force(budget.OnHeap(int64(size)))
	}
	s.block = slices.Grow(s.block[:0], int(size))[:size]
	if err := s.fill(s.block); err != nil {
		return err
	}
	if crc32.ChecksumIEEE(s.block) != binary.LittleEndian.Uint32(header[8:]) {
		return errDamaged
	}
	s.unread = s.block
	return nil
}

func (s *spool) fill(b []byte) error {
	n, err := s.file.ReadAt(b, s.read)
	s.read += int64(n)
	switch {
	case n == len(b):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return errDamaged
	}
	return err
}

func (s *spool) close() error {
	s.hold.Release()
	return s.file.Close()
}
