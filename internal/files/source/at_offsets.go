package source

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/thence/thence/internal/files/vfs"
)

// ReadAt reads a seekable file, and may be called from several goroutines.
// On a remote store each call is a request, so ask for much at a time.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	switch {
	case f.Context.Err() != nil:
		return 0, context.Cause(f.Context)
	case !f.Seekable():
		return 0, fmt.Errorf("a pipe or a compressed file can only be read from its start: %w", errors.ErrUnsupported)
	case offset < 0:
		return 0, fmt.Errorf("reading at offset %d: %w", offset, fs.ErrInvalid)
	case offset >= f.Size():
		return 0, io.EOF
	}
	reader, err := f.borrow()
	if err != nil {
		return 0, err
	}
	defer f.giveBack(reader)
	want := int(min(int64(len(p)), f.Size()-offset))
	n, err := reader.ReadAt(p[:want], offset)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return n, err
	case n < want:
		return n, errShort
	case n < len(p):
		return n, io.EOF
	}
	return n, nil
}

// Section reads a seekable file from start to the file's end, for a caller that
// expects to stop near end. On a remote store it makes few, large requests.
func (f *File) Section(start, end int64) io.Reader {
	if !f.Remote() {
		return io.NewSectionReader(f, start, max(f.Size(), 1)-start)
	}
	const overrun = 64 << 10
	end = max(min(end, f.Size()-overrun)+overrun, start)
	return io.MultiReader(&requestReader{file: f, start: start, size: end - start}, &requestReader{file: f, start: end, size: f.Size() - end})
}

// A requestReader reads part of a file in large requests. It has no buffer until it is read.
type requestReader struct {
	file        *File
	start, size int64
	buffered    *bufio.Reader
}

func (r *requestReader) Read(p []byte) (int, error) {
	if r.buffered == nil {
		request, room := min(r.size, r.file.Request), r.file.Room(Requests)
		if err := room.Reserve(max(request, room.Size())); err != nil {
			return 0, err
		}
		r.buffered = bufio.NewReaderSize(io.NewSectionReader(r.file, r.start, r.size), int(request))
	}
	return r.buffered.Read(p)
}

func (f *File) borrow() (vfs.Reader, error) {
	f.mutex.Lock()
	if last := len(f.idle) - 1; last >= 0 {
		defer f.mutex.Unlock()
		reader := f.idle[last]
		f.idle = f.idle[:last]
		return reader, nil
	}
	f.mutex.Unlock()
	return f.open()
}

func (f *File) giveBack(reader vfs.Reader) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.idle = append(f.idle, reader)
}
