package io

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/files/stream"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/format/charset"
	"github.com/thence/thence/internal/format/compress"
)

var (
	errChanged = errors.New("the file changed while the job was running")
	errShort   = errors.New("the file ends before the size that it reported")
)

// A File is an input file's content, as a [Format] sees it. It is seekable, or
// else a stream: a pipe, a compressed file, or a file that reports no size.
// It is valid until the method that was given it returns.
type File struct {
	ctx       context.Context //nolint:containedctx // io.Reader has no place for it
	found     find.File
	turn      int
	charset   charset.Charset
	maxRecord int
	request   int64
	indexes   *sync.Map
	advance   func(int64)

	content io.Reader
	closers []io.Closer

	mutex  sync.Mutex
	opened bool
	idle   []vfs.Reader
}

// Name returns the file's name, starting as the user's path does.
func (f *File) Name() string { return f.found.Name }

// Seekable reports whether the file has a Size, and can be read with ReadAt and Section.
func (f *File) Seekable() bool { return seekable(f.found) }

// Size returns the length of a seekable file, and -1 for a stream.
func (f *File) Size() int64 {
	if !f.Seekable() {
		return -1
	}
	return f.found.Info.Size
}

// CheckRecord returns an error if a record of this many bytes is past the limit
// that [MaxRecord] sets. A format calls it before it makes room for a record.
func (f *File) CheckRecord(bytes int64) error {
	if bytes > int64(f.maxRecord) {
		return f.tooLong()
	}
	return nil
}

func (f *File) tooLong() error {
	return fmt.Errorf("a record is longer than the limit of %s, which the option io.MaxRecord sets", humanize.IBytes(uint64(f.maxRecord))) //nolint:gosec // positive
}

// Read reads any file from its start, decompressed. It does not buffer.
func (f *File) Read(p []byte) (int, error) {
	if f.ctx.Err() != nil {
		return 0, context.Cause(f.ctx)
	}
	if f.content == nil {
		if err := f.start(); err != nil {
			return 0, err
		}
	}
	return f.content.Read(p)
}

func (f *File) start() error {
	var source io.ReadCloser
	var err error
	if f.found.Stream() {
		source, err = stream.Open(f.ctx, f.found, f.turn)
	} else {
		source, err = f.open()
	}
	if err != nil {
		return err
	}
	f.content = &storedReader{file: f, source: source}
	f.closers = append(f.closers, source)
	if name := compressedName(f.found); name != "" {
		plain := compress.Open(name, f.content)
		f.content, f.closers = plain, append(f.closers, plain)
	}
	return nil
}

// A storedReader reads a file's stored bytes, which must be as many as were listed.
type storedReader struct {
	file   *File
	source io.Reader
	offset int64
}

func (r *storedReader) Read(p []byte) (int, error) {
	if r.file.ctx.Err() != nil {
		return 0, context.Cause(r.file.ctx)
	}
	size := r.file.found.Info.Size
	if size > 0 {
		if r.offset == size {
			return 0, io.EOF
		}
		p = p[:min(int64(len(p)), size-r.offset)]
	}
	n, err := r.source.Read(p)
	r.offset += int64(n)
	if r.file.advance != nil && !r.file.Seekable() {
		r.file.advance(int64(n))
	}
	if r.offset < size && errors.Is(err, io.EOF) {
		err = errShort
	}
	return n, err
}

// ReadAt reads a seekable file, and may be called from several goroutines.
// On a remote store each call is a request, so ask for much at a time.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	switch {
	case f.ctx.Err() != nil:
		return 0, context.Cause(f.ctx)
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
	if !f.remote() {
		return io.NewSectionReader(f, start, max(f.Size(), 1)-start)
	}
	const overrun = 64 << 10
	end = max(min(end, f.Size()-overrun)+overrun, start)
	return io.MultiReader(
		bufio.NewReaderSize(io.NewSectionReader(f, start, end-start), int(min(end-start, f.request))),
		&lateReader{open: func() io.Reader {
			return bufio.NewReaderSize(io.NewSectionReader(f, end, f.Size()-end), int(min(f.Size()-end, f.request)))
		}},
	)
}

// A lateReader puts off making a buffer that is seldom needed.
type lateReader struct {
	open   func() io.Reader
	reader io.Reader
}

func (r *lateReader) Read(p []byte) (int, error) {
	if r.reader == nil {
		r.reader = r.open()
	}
	return r.reader.Read(p)
}

// requestSize is how much a worker asks of a remote store at a time.
func requestSize(settings chain.Settings) int64 {
	const least, most, shareOfBudget = 1 << 20, 16 << 20, 8
	return min(max(settings.Memory/int64(max(settings.Workers, 1))/shareOfBudget, least), most)
}

func (f *File) remote() bool { return vfs.Scheme(f.found.Path) != "" }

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

func (f *File) open() (vfs.Reader, error) {
	store, err := vfs.For(f.ctx, f.found.Path)
	if err != nil {
		return nil, err
	}
	reader, err := store.Open(f.ctx, f.found.Path)
	if err != nil {
		return nil, f.compare(vfs.Info{}, err)
	}
	if err := f.compare(reader.Stat()); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.opened = true
	return reader, nil
}

// compare checks that the file is now as it was listed.
func (f *File) compare(now vfs.Info, err error) error {
	listed := f.found.Info
	// An object store gives a time to the millisecond in a listing, and to the second elsewhere.
	sameTime := now.ModTime.Equal(listed.ModTime) || f.remote() && now.ModTime.Sub(listed.ModTime).Abs() < time.Second
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: %w", errChanged, err)
	case err != nil:
		return err
	case now.Size != listed.Size:
		return fmt.Errorf("%w: it had %d bytes, and now has %d", errChanged, listed.Size, now.Size)
	case listed.Size == 0:
		return nil
	case now.ID != listed.ID && now.ID != "" && listed.ID != "":
		return fmt.Errorf("%w: it was replaced", errChanged)
	case !sameTime:
		return fmt.Errorf("%w: it was written to", errChanged)
	}
	return nil
}

// finish closes the file and names it in the format's error. A change to the
// file comes before that error, which it may well have caused.
func (f *File) finish(err error) error {
	if f.opened && !f.remote() && f.ctx.Err() == nil {
		if changed := f.compare(vfs.Local(f.ctx).Stat(f.ctx, f.found.Path)); err == nil || errors.Is(changed, errChanged) {
			err = changed
		}
	}
	err = cmp.Or(err, f.close())
	if err == nil {
		return nil
	}
	if located, ok := errors.AsType[lineError](err); ok {
		return fmt.Errorf("%s:%d: %w", f.Name(), located.line, located.error)
	}
	return find.Blame(f.Name(), err)
}

func (f *File) close() (err error) {
	for _, closer := range f.closers {
		err = errors.Join(err, closer.Close())
	}
	for _, reader := range f.idle {
		err = errors.Join(err, reader.Close())
	}
	f.closers, f.idle = nil, nil
	return err
}
