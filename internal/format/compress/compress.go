// Package compress reads compressed files, whose codec it knows by their ending.
package compress

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is the most history that a zstd frame may ask for, as in the zstd program.
const maxWindow = 128 << 20

// A codec keeps its decoders for reuse, since one is far bigger than a small file.
type codec struct {
	name string
	// start returns a decoder of source. It may reuse old, which is nil or a decoder that it returned before.
	start func(source *bufio.Reader, old io.Reader) (io.Reader, error)
	idle  sync.Pool
}

var (
	gzipCodec = &codec{name: "gzip", start: startGzip}
	zstdCodec = &codec{name: "zstd", start: startZstd}
	codecs    = map[string]*codec{
		".gz": gzipCodec, ".gzip": gzipCodec, ".zst": zstdCodec, ".zstd": zstdCodec,
		".lz4": {name: "lz4", start: startLZ4},
		".bz2": {name: "bzip2", start: startBzip2},
	}
)

func codecOf(name string) *codec { return codecs[strings.ToLower(path.Ext(name))] }

// Applies reports whether the name is that of a compressed file.
func Applies(name string) bool { return codecOf(name) != nil }

// Open returns the content of the compressed file called name: all its members,
// one after another. Close does not close stored.
func Open(name string, stored io.Reader) io.ReadCloser {
	return &reader{codec: codecOf(name), stored: watched{Reader: stored}}
}

type reader struct {
	codec  *codec
	stored watched
	state  *state
	err    error
}

type state struct {
	source  *bufio.Reader
	decoder io.Reader
}

// watched remembers a failure to read, so that it is not blamed on the data.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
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
	r.state, _ = r.codec.idle.Get().(*state)
	if r.state == nil {
		r.state = &state{source: bufio.NewReaderSize(nil, 64<<10)}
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
		return fmt.Errorf("the %s data is truncated: %w", r.codec.name, io.ErrUnexpectedEOF)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("the zstd data needs a window of more than %d MiB: %w", maxWindow>>20, err)
	}
	return fmt.Errorf("the file is damaged, or is not the %s that its name says: %w", r.codec.name, err)
}

func (r *reader) Close() error {
	if r.state != nil && errors.Is(r.err, io.EOF) {
		r.state.source.Reset(nil)
		r.codec.idle.Put(r.state)
	}
	r.state, r.err = nil, io.ErrClosedPipe
	return nil
}

func startGzip(source *bufio.Reader, old io.Reader) (io.Reader, error) {
	if decoder, ok := old.(*gzip.Reader); ok {
		return decoder, decoder.Reset(source)
	}
	return gzip.NewReader(source)
}

func startZstd(source *bufio.Reader, old io.Reader) (io.Reader, error) {
	if decoder, ok := old.(*zstd.Decoder); ok {
		return decoder, decoder.Reset(source)
	}
	// With a concurrency of 1 the decoder starts no goroutine, and needs no Close.
	return zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

func startBzip2(source *bufio.Reader, old io.Reader) (io.Reader, error) {
	decoder, ok := old.(*Bzip2)
	if !ok {
		decoder = new(Bzip2)
	}
	decoder.Reset(source)
	return decoder, nil
}
