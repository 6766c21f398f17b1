package compress

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"

	files "github.com/thence/thence/internal/files/source"
)

// Open returns the content of a compressed file: all its members, one after another. An archive needs
// whole, which is nil for a pipe, and gives the name of the file in it. Close does not close stored.
func (c *Codec) Open(stored io.Reader, whole *io.SectionReader, room *files.Room) (content io.ReadCloser, member string, err error) {
	r := &reader{codec: c, stored: stickyReader{Reader: stored}, state: room.Kept[decoding]()}
	if err := room.Reserve(max(room.Size(), smallDecoder)); err != nil {
		return nil, "", err
	}
	if r.state.codec != c {
		*r.state = decoding{source: bufio.NewReaderSize(nil, 64<<10)}
	}
	r.state.codec = nil
	r.state.source.Reset(&r.stored)
	head, err := files.Peek(r.state.source)
	if err != nil || len(head) == 0 {
		return nil, "", cmp.Or(err, files.ErrEmpty)
	}
	if looks := recognise(head); looks != c.Name {
		r.advice = "; " + advise(looks)
	}
	if c == zipCodec {
		r.state.decoder, member, err = openZip(r.state.source, whole)
	} else {
		r.state.decoder, err = c.start(r.state.source, r.state.decoder, room)
	}
	return r, member, r.explain(unexpected(err))
}

type reader struct {
	codec  *Codec
	stored stickyReader
	state  *decoding
	// advice ends the error of a file that does not start as its codec's do, and has given nothing.
	advice string
	err    error
}

// A decoding is what a task keeps for its next file, since a decoder is far bigger than a small file.
type decoding struct {
	// codec is set once a file has been read to its end.
	codec   *Codec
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
	if r.err == nil {
		n, err = r.state.decoder.Read(p)
		if n > 0 {
			r.advice = ""
		}
		r.err = r.explain(err)
	}
	return n, r.err
}

func (r *reader) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case r.stored.err != nil:
		return r.stored.err
	case err == io.EOF, errors.As(err, new(archiveError)): //nolint:errorlint // only a bare io.EOF is an end
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the %s data is truncated: %w%s", r.codec.Name, io.ErrUnexpectedEOF, r.advice)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("the file is damaged, or its zstd data needs a window of more than %d MiB: %w", maxWindow>>20, err)
	case errors.As(err, new(*lzma.ErrDictSize)):
		return fmt.Errorf("the file is damaged, or its xz data needs a dictionary of more than %d MiB", maxDictionary>>20)
	}
	return fmt.Errorf("the file is damaged, or is not the %s that it was said to be: %w%s", r.codec.Name, err, r.advice)
}

func (r *reader) Close() error {
	if r.state != nil && errors.Is(r.err, io.EOF) {
		r.state.codec = r.codec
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
