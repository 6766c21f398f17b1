// Package source reads the content of an input file, and sees that the file has not changed since it was listed.
package source

import (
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

// Remote reports whether the file is on a store other than the local one.
func (f *File) Remote() bool { return vfs.Scheme(f.Found.Path) != "" }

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

// A LineError ends reading at a line. [File.Finish] puts the place before the cause.
type LineError struct {
	Line int64
	Err  error
}

func (e LineError) Error() string { return e.Err.Error() }
func (e LineError) Unwrap() error { return e.Err }
