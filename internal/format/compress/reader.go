package compress

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// Open returns the content of the compressed file called name: all its members,
// one after another. Close does not close stored.
func Open(name string, stored io.Reader) io.ReadCloser {
	codec, _ := byEnding(name)
	return &reader{codec: codec, stored: stickyReader{Reader: stored}}
}

type reader struct {
	codec  *Codec
	stored stickyReader
	state  *decoding
	err    error
}

// A decoding is what a codec keeps for the next file.
type decoding struct {
	source  *bufio.Reader
	decoder io.Reader
}

// A stickyReader remembers a failure to read, so that it is not blamed on the data.
type stickyReader struct {
	io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && err != io.EOF {
		s.err = err
	}
	return n, err
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.state == nil && r.err == nil {
		r.err = r.explain(r.start())
	}
	if r.err == nil {
		n, err = r.state.decoder.Read(p)
		r.err = r.explain(err)
	}
	return n, r.err
}

func (r *reader) start() error {
	r.state, _ = r.codec.idle.Get().(*decoding)
	if r.state == nil {
		r.state = &decoding{source: bufio.NewReaderSize(nil, 64<<10)}
	}
	r.state.source.Reset(&r.stored)
	if _, err := r.state.source.Peek(1); err != nil {
		return err
	}
	var err error
	r.state.decoder, err = r.codec.start(r.state.source, r.state.decoder)
	return err
}

func (r *reader) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case r.stored.err != nil:
		return r.stored.err
	case err == io.EOF: //nolint:errorlint // only a bare io.EOF is an end
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the %s data is truncated: %w", r.codec.Name, io.ErrUnexpectedEOF)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("the zstd data needs a window of more than %d MiB: %w", maxWindow>>20, err)
	}
	return fmt.Errorf("the file is damaged, or is not the %s that its name says: %w", r.codec.Name, err)
}

func (r *reader) Close() error {
	if r.state != nil && errors.Is(r.err, io.EOF) {
		r.state.source.Reset(nil)
		r.codec.idle.Put(r.state)
	}
	r.state, r.err = nil, io.ErrClosedPipe
	return nil
}

func unexpected(err error) error {
	if err == io.EOF { //nolint:errorlint // only a bare io.EOF is an end
		return io.ErrUnexpectedEOF
	}
	return err
}
