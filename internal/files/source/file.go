// Package source reads the content of an input file, and sees that the file has not changed since it was listed.
package source

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/files/stream"
	"github.com/thence/thence/internal/files/vfs"
)

// HeadSize is the most that [Peek] returns.
const HeadSize = 512

var (
	// ErrEmpty is for a format or codec whose files have bytes even when they hold no records.
	ErrEmpty = errors.New("the file is empty, which a whole one of its kind never is: write it again or leave it out; " +
		"it is skipped only as a part of a folder that has _SUCCESS, or that is read with the option io.PlainFiles")

	errChanged = errors.New("the file changed while the job was running")
	errShort   = errors.New("the file ends before the size that it reported")
)

// A File is seekable, or else a stream: a pipe, a compressed file, or a file that
// reports no size. io.File documents its methods.
type File struct {
	Context context.Context
	Found   find.File
	// Turn is the reader's turn at a stream.
	Turn int
	// MaxRecord is the length of the longest record, and Request how much to ask of a remote store at a time.
	MaxRecord int
	Request   int64
	// Memory is the task's, which every buffer of the file's readers is reserved from.
	Memory *Memory
	// Decompress is nil for a file that is not compressed. It is given the stored bytes in order, and
	// also whole unless they come from a pipe. It returns the name of the content, if that has one.
	Decompress func(stored io.Reader, whole *io.SectionReader, room *Room) (content io.ReadCloser, member string, err error)
	// Ahead asks for a file that has a size to be decompressed beside its reader.
	Ahead bool
	// Member is the content's name, once reading has started.
	Member string
	// Advance, if set, is told of the stored bytes that a stream has read.
	Advance func(int64)

	content io.Reader
	failure error // to start
	closers []io.Closer

	mutex  sync.Mutex
	opened bool
	idle   []vfs.Reader
}

// Name returns the file's name, starting as the user's path does.
func (f *File) Name() string { return f.Found.Name }

// Partition returns the column=value folders that the file lies in.
func (f *File) Partition() string { return f.Found.Partition }

type fileKey struct{}

// With returns a context for [In].
func With(ctx context.Context, f *File) context.Context { return context.WithValue(ctx, fileKey{}, f) }

// In gives a format outside package io the file behind the io.File that came with a context.
func In(ctx context.Context) *File { return ctx.Value(fileKey{}).(*File) }

// Seekable reports whether the file has a Size, and can be read with ReadAt and Section.
func (f *File) Seekable() bool { return f.Decompress == nil && HasSize(f.Found) }

// HasSize is false for a file that reports a size of 0, since those in /proc have content all the same.
func HasSize(file find.File) bool { return !file.Stream() && file.Info.Size > 0 }

// Size returns the length of a seekable file, and -1 for a stream.
func (f *File) Size() int64 {
	if !f.Seekable() {
		return -1
	}
	return f.Found.Info.Size
}

// CheckRecord returns an error if a record of this many bytes is past the limit, and otherwise reserves room for it.
func (f *File) CheckRecord(bytes int64) error {
	if bytes > int64(f.MaxRecord) {
		return f.TooLong()
	}
	if room := f.Room(Record); bytes > room.Size() {
		return room.Reserve(bytes + bytes/2)
	}
	return nil
}

// Room returns the task's room for a use.
func (f *File) Room(use Use) *Room { return f.Memory.For(use) }

// TooLong is the error for a record that is past the limit.
func (f *File) TooLong() error {
	return fmt.Errorf("a record is longer than the limit of %s, which the option io.MaxRecord sets", humanize.IBytes(uint64(f.MaxRecord)))
}

// Read reads any file from its start, decompressed. It does not buffer.
func (f *File) Read(p []byte) (int, error) {
	if f.Context.Err() != nil {
		return 0, context.Cause(f.Context)
	}
	if f.content == nil && f.failure == nil {
		f.failure = f.start()
	}
	if f.failure != nil {
		return 0, f.failure
	}
	return f.content.Read(p)
}

// Head returns the first bytes of the content, and leaves them to be read. For a stream it must come before Read.
func (f *File) Head() ([]byte, error) {
	if f.Seekable() {
		return Peek(bufio.NewReaderSize(io.NewSectionReader(f, 0, HeadSize), HeadSize))
	}
	head, err := Peek(bufio.NewReaderSize(f, HeadSize))
	if err == nil {
		f.content = io.MultiReader(bytes.NewReader(head), f.content)
	}
	return head, err
}

// Peek returns the first bytes of a reader. It waits for two, since a pipe's writer may be waiting for an answer.
func Peek(r *bufio.Reader) ([]byte, error) {
	if _, err := r.Peek(2); err != nil && err != io.EOF {
		return nil, err
	}
	return r.Peek(min(r.Buffered(), HeadSize))
}

func (f *File) start() error {
	var source io.ReadCloser
	var err error
	if f.Found.Stream() {
		source, err = stream.Open(f.Context, f.Found, f.Turn)
	} else {
		source, err = f.open()
	}
	if err != nil {
		return err
	}
	inOrder := &storedReader{file: f, source: source, advance: func(int64) {}}
	if f.Advance != nil && !f.Seekable() {
		inOrder.advance = f.Advance
	}
	f.content = inOrder
	f.closers = append(f.closers, source)
	if f.Decompress == nil {
		return nil
	}
	var whole *io.SectionReader
	if HasSize(f.Found) {
		stored := &File{Context: f.Context, Found: f.Found}
		whole, f.closers = io.NewSectionReader(stored, 0, stored.Size()), append(f.closers, stored)
	}
	plain, member, err := f.Decompress(f.content, whole, f.Room(Decoder))
	if err != nil {
		return err
	}
	f.content, f.Member, f.closers = plain, member, append(f.closers, plain)
	if f.Ahead && whole != nil && f.Room(Ahead).Try(chunksAhead*chunkSize) {
		ahead := readAhead(plain, inOrder)
		f.content, f.closers = ahead, append([]io.Closer{ahead}, f.closers...)
	}
	return nil
}

// A storedReader reads a file's stored bytes, which must be as many as were listed.
type storedReader struct {
	file    *File
	source  io.Reader
	offset  int64
	advance func(int64)
}

func (r *storedReader) Read(p []byte) (int, error) {
	if r.file.Context.Err() != nil {
		return 0, context.Cause(r.file.Context)
	}
	size := r.file.Found.Info.Size
	if size > 0 {
		if r.offset == size {
			return 0, io.EOF
		}
		p = p[:min(int64(len(p)), size-r.offset)]
	}
	n, err := r.source.Read(p)
	r.offset += int64(n)
	r.advance(int64(n))
	if r.offset < size && errors.Is(err, io.EOF) {
		err = errShort
	}
	return n, err
}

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

// Remote reports whether the file is on a store other than the local one.
func (f *File) Remote() bool { return vfs.Scheme(f.Found.Path) != "" }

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
	store, err := vfs.For(f.Context, f.Found.Path)
	if err != nil {
		return nil, err
	}
	reader, err := store.Open(f.Context, f.Found.Path)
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
	listed := f.Found.Info
	// An object store gives a time to the millisecond in a listing, and to the second elsewhere.
	sameTime := now.ModTime.Equal(listed.ModTime) || f.Remote() && now.ModTime.Sub(listed.ModTime).Abs() < time.Second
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

// Finish closes the file and names it in the format's error. A change to the
// file comes before that error, which it may well have caused.
func (f *File) Finish(err error) error {
	if f.opened && !f.Remote() && f.Context.Err() == nil {
		if changed := f.compare(vfs.Local(f.Context).Stat(f.Context, f.Found.Path)); err == nil || errors.Is(changed, errChanged) {
			err = changed
		}
	}
	if err != nil && f.Memory != nil && f.Memory.stopped.Load() {
		err = context.Cause(f.Context) // which a decoder may have taken for damage
	}
	err = cmp.Or(err, f.Close())
	if err == nil {
		return nil
	}
	if located, ok := errors.AsType[LineError](err); ok {
		return fmt.Errorf("%s:%d: %w", f.Name(), located.Line, located.Err)
	}
	return find.Blame(f.Name(), err)
}

// Close may be called again.
func (f *File) Close() (err error) {
	for _, closer := range f.closers {
		err = errors.Join(err, closer.Close())
	}
	for _, reader := range f.idle {
		err = errors.Join(err, reader.Close())
	}
	f.closers, f.idle = nil, nil
	return err
}

// Started reports whether Read has been called.
func (f *File) Started() bool { return f.content != nil }

// A LineError ends reading at a line. [File.Finish] puts the place before the cause.
type LineError struct {
	Line int64
	Err  error
}

func (e LineError) Error() string { return e.Err.Error() }
func (e LineError) Unwrap() error { return e.Err }
