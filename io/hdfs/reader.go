package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/colinmarc/hdfs/v2"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/wait"
)

// chunk is how much a reader moves in one call that can be cancelled.
const chunk = 256 << 10

var (
	errErasureCoded = errors.New("erasure-coded files are not supported; use a folder whose files are replicated")
	errUnfinished   = errors.New("the file is still being written, or its writer died; " +
		"`hdfs debug recoverLease` closes such a file")
)

// Open gives each run of reads a reader of its own, since the client's has one position, even for ReadAt.
func (c *cluster) Open(ctx context.Context, path string) (none vfs.Info, _ remote.Fetch, err error) {
	opened, err := c.stat(ctx, path)
	switch {
	case err != nil:
		return none, nil, err
	case opened.IsDir():
		return none, nil, errors.New("is a folder")
	case status(opened).GetEcPolicy() != nil:
		return none, nil, errErasureCoded
	}
	// The length of an unfinished file leaves out its last block, and so may end in mid-record.
	if closed, err := c.query(ctx, func() (bool, error) { return isClosed(c.client, path) }); !closed {
		return none, nil, cmp.Or(err, errUnfinished)
	}
	return describe(opened), func(offset, _ int64) (io.ReadCloser, error) {
		source, err := c.query(ctx, func() (*hdfs.FileReader, error) { return c.seek(path, opened, offset) })
		if err != nil {
			return nil, explain(err)
		}
		return &stream{ctx: ctx, source: source, buffer: make([]byte, min(chunk, opened.Size()-offset))}, nil
	}, nil
}

// seek returns a reader that knows the blocks of the opened file. It holds no connection until it is read.
func (c *cluster) seek(path string, opened fs.FileInfo, offset int64) (*hdfs.FileReader, error) {
	source, err := c.client.Open(path)
	if err == nil {
		// An empty read fetches the blocks. They are the opened file's if it has the name afterwards.
		_, err = source.Read(nil)
		if errors.Is(err, io.EOF) {
			err = nil
		}
	}
	var now fs.FileInfo
	if err == nil {
		now, err = c.client.Stat(path)
	}
	switch {
	case errors.Is(explain(err), fs.ErrNotExist), err == nil && (fileID(now) != fileID(opened) || now.Size() < opened.Size()):
		return nil, remote.ErrChanged
	case err != nil:
		return nil, err
	}
	_, err = source.Seek(offset, io.SeekStart)
	return source, err
}

// stream reads a file to its end.
type stream struct {
	ctx    context.Context
	calls  wait.Calls
	source *hdfs.FileReader
	buffer []byte
	unread []byte
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		n, err := s.calls.Await(s.ctx, func() (int, error) { return io.ReadFull(s.source, s.buffer) })
		if n == 0 { // After some bytes, a lasting error comes again.
			return 0, explain(err)
		}
		s.unread = s.buffer[:n]
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) Close() error {
	s.calls.Finally(func() { _ = s.source.Close() })
	return nil
}
