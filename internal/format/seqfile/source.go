package seqfile

import (
	"bytes"
	"io"

	files "github.com/thence/thence/internal/files/source"
)

// A source lends out the bytes of a stream. Its buffer grows only as bytes
// arrive, so a false length costs no more memory than the stream really has.
type source struct {
	reader io.Reader
	room   *files.Room
	chunk  int   // the buffer's first size
	offset int64 // of unread[0], in the file
	buffer []byte
	unread []byte
	err    error
}

// peek returns the next n bytes, or fewer if the stream ends or fails.
// They are valid until the next peek or take.
func (s *source) peek(n int) []byte {
	if len(s.unread) < n {
		s.fill(n)
	}
	return s.unread[:min(n, len(s.unread))]
}

func (s *source) fill(n int) {
	have := copy(s.buffer, s.unread)
	for have < n && s.err == nil {
		if have == len(s.buffer) {
			s.buffer, s.err = s.room.Grow(s.buffer, max(s.chunk, min(2*have, n+s.chunk))-have)
			s.buffer = s.buffer[:cap(s.buffer)]
			continue
		}
		var read int
		read, s.err = s.reader.Read(s.buffer[have:])
		have += read
	}
	s.unread = s.buffer[:have]
}

// skip passes over n bytes that peek has returned.
func (s *source) skip(n int) {
	s.unread = s.unread[n:]
	s.offset += int64(n)
}

func (s *source) failed() bool { return s.err != nil && s.err != io.EOF } //nolint:errorlint // only a bare io.EOF is an end

// shortage says why a peek returned too little.
func (s *source) shortage() error {
	if s.failed() {
		return s.err
	}
	return errTruncated
}

func (s *source) take(n int) ([]byte, error) {
	data := s.peek(n)
	if len(data) < n {
		return nil, s.shortage()
	}
	s.skip(n)
	return data, nil
}

func (s *source) varint() (int64, error) {
	value, size := varint(s.peek(maxVarint))
	if size == 0 {
		return 0, s.shortage()
	}
	s.skip(size)
	return value, nil
}

// seek moves to the first sync that starts before end, and reports whether there is one.
func (s *source) seek(sync []byte, end int64) (bool, error) {
	for s.offset < end {
		if len(s.peek(len(sync))) < len(sync) {
			if s.failed() {
				return false, s.err
			}
			break
		}
		if i := bytes.Index(s.unread, sync); i >= 0 {
			s.skip(i)
			return s.offset < end, nil
		}
		s.skip(len(s.unread) - len(sync) + 1)
	}
	return false, nil
}
