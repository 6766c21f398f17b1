package io

import (
	"io"

	"github.com/thence/thence/internal/format/lines"
)

// A File is an input file's content, as a [Format] sees it. It is seekable, or
// else a stream: a pipe, a compressed file, or a file that reports no size.
// It is valid until the method that was given it returns.
type File struct{ stored lines.File }

// Name returns the file's name, starting as the user's path does.
func (f *File) Name() string { return f.stored.Name() }

// Seekable reports whether the file has a Size, and can be read with ReadAt and Section.
func (f *File) Seekable() bool { return f.stored.Seekable() }

// Size returns the length of a seekable file, and -1 for a stream.
func (f *File) Size() int64 { return f.stored.Size() }

// CheckRecord returns an error if a record of this many bytes is past the limit
// that [MaxRecord] sets. A format calls it before it makes room for a record,
// which then counts against the budget: if memory is short, it waits for earlier tasks.
func (f *File) CheckRecord(bytes int64) error { return f.stored.CheckRecord(bytes) }

// Read reads any file from its start, decompressed. It does not buffer.
func (f *File) Read(p []byte) (int, error) { return f.stored.Read(p) }

// ReadAt reads a seekable file, and may be called from several goroutines.
// On a remote store each call is a request, so ask for much at a time.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.stored.ReadAt(p, offset) }

// Section reads a seekable file from start to the file's end, for a caller that
// expects to stop near end. On a remote store it makes few, large requests.
func (f *File) Section(start, end int64) io.Reader { return f.stored.Section(start, end) }
