package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/colinmarc/hdfs/v2"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
)

// chunk is how much a reader or a writer moves in one call that can be cancelled.
const chunk = 256 << 10

var (
	errErasureCoded = errors.New("erasure-coded files are not supported; use a folder whose files are replicated")
	errUnfinished   = errors.New("the file is still being written, or its writer died; " +
		"`hdfs debug recoverLease` closes such a file")
)

// open returns a reader of the file as it is now. The client's reader has one
// position, even for ReadAt, so each run of reads gets one of its own.
func (f file) open(ctx context.Context) (vfs.Reader, error) {
	opened, err := f.stat(ctx, f.url.Path)
	switch {
	case err != nil:
		return nil, err
	case opened.IsDir():
		return nil, errors.New("is a folder")
	case status(opened).GetEcPolicy() != nil:
		return nil, errErasureCoded
	}
	// The length of an unfinished file leaves out its last block, and so may end in mid-record.
	switch closed, err := ask(ctx, f.cluster, func() (bool, error) { return isClosed(f.client, f.url.Path) }); {
	case err != nil:
		return nil, err
	case !closed:
		return nil, errUnfinished
	}
	return remote.NewReader(ctx, f.url, describe(opened), func(offset, _ int64) (io.ReadCloser, error) {
		source, err := ask(ctx, f.cluster, func() (*hdfs.FileReader, error) { return f.seek(opened, offset) })
		if err != nil {
			return nil, explain(err)
		}
		return &stream{ctx: ctx, source: source, buffer: make([]byte, min(chunk, opened.Size()-offset))}, nil
	}), nil
}

// seek returns a reader that knows the blocks of the opened file. It holds no connection until it is read.
func (f file) seek(opened fs.FileInfo, offset int64) (*hdfs.FileReader, error) {
	source, err := f.client.Open(f.url.Path)
	if err == nil {
		// An empty read fetches the blocks. They are the opened file's if it has the name afterwards.
		_, err = source.Read(nil)
		if errors.Is(err, io.EOF) {
			err = nil
		}
	}
	var now fs.FileInfo
	if err == nil {
		now, err = f.client.Stat(f.url.Path)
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
	calls  line
	source *hdfs.FileReader
	buffer []byte
	unread []byte
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		var n int
		err := s.calls.await(s.ctx, func() (err error) {
			n, err = io.ReadFull(s.source, s.buffer)
			if n > 0 {
				return nil // A lasting error comes again.
			}
			return err
		})
		if err != nil {
			return 0, explain(err)
		}
		s.unread = s.buffer[:n]
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) Close() error {
	s.calls.finally(func() { _ = s.source.Close() })
	return nil
}
