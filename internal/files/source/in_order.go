package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/thence/thence/internal/files/stream"
)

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

// Started reports whether Read has been called.
func (f *File) Started() bool { return f.content != nil }
