// Package remote holds what the stores behind a network share: their URLs and
// connections, and reading a file through few, long requests.
package remote

import (
	"context"
	"io"
	"io/fs"

	"github.com/thence/thence/internal/files/vfs"
)

// A Host is an open bucket or cluster. Its methods are those of [vfs.FS], on the Path of a [URL].
type Host interface {
	Stat(ctx context.Context, path string) (vfs.Info, error)
	List(ctx context.Context, path string) ([]vfs.Info, error)
	// Open describes a file as it is now, and returns the way to its bytes.
	Open(ctx context.Context, path string) (vfs.Info, Fetch, error)
	// Create returns a writer that is closed only once, and not written to afterwards.
	Create(ctx context.Context, path string) (io.WriteCloser, error)
	MkdirAll(ctx context.Context, path string) error
	RemoveAll(ctx context.Context, path string) error
	RemoveEmpty(ctx context.Context, path string) error
	// Explain gives an error of the others its standard meaning, and a text that is safe to show.
	Explain(error) error
}

// A Store is a [vfs.FS] but for Rename and Copy, which the type that embeds it adds.
// It connects to each host once, and puts the operation and the URL in every error.
type Store[H Host] struct {
	// Route returns the one name of a URL's host, and the way to connect to it.
	Route func(context.Context, URL) (host string, connect func() (H, error), err error)

	hosts Pool[H]
}

// Canonical parses a name for the operation op, and gives its host that one name.
func (s *Store[H]) Canonical(ctx context.Context, op, name string) (_ URL, connect func() (H, error), err error) {
	url, err := Parse(op, name)
	if err != nil {
		return url, nil, err
	}
	host, connect, err := s.Route(ctx, url)
	if err == nil {
		url.Host = host
	}
	return url, connect, url.Fail(op, err)
}

// Locate connects to the host of a name.
func (s *Store[H]) Locate(ctx context.Context, op, name string) (host H, url URL, err error) {
	url, connect, err := s.Canonical(ctx, op, name)
	if err != nil {
		return host, url, err
	}
	host, err = s.hosts.Get(ctx, url.Scheme+"://"+url.Host, connect)
	return host, url, url.Fail(op, err)
}

// call runs the operation op on the host of a name.
func (s *Store[H]) call[T any](ctx context.Context, op, name string, act func(H, URL) (T, error)) (none T, err error) {
	host, url, err := s.Locate(ctx, op, name)
	if err != nil {
		return none, err
	}
	result, err := act(host, url)
	if err != nil {
		return none, url.Fail(op, host.Explain(err))
	}
	return result, nil
}

// change is call for an operation with no result.
func (s *Store[H]) change(ctx context.Context, op, name string, act func(H, context.Context, string) error) error {
	_, err := s.call(ctx, op, name, func(host H, url URL) (struct{}, error) { return struct{}{}, act(host, ctx, url.Path) })
	return err
}

// Resolve needs no connection.
func (s *Store[H]) Resolve(ctx context.Context, name string) (string, error) {
	url, _, err := s.Canonical(ctx, "resolve", name)
	if err != nil {
		return "", err
	}
	return url.String(), nil
}

// Stat implements [vfs.FS].
func (s *Store[H]) Stat(ctx context.Context, name string) (vfs.Info, error) {
	return s.call(ctx, "stat", name, func(host H, url URL) (vfs.Info, error) { return host.Stat(ctx, url.Path) })
}

// List implements [vfs.FS].
func (s *Store[H]) List(ctx context.Context, dir string) ([]vfs.Info, error) {
	return s.call(ctx, "list", dir, func(host H, url URL) ([]vfs.Info, error) { return host.List(ctx, url.Path) })
}

// Open implements [vfs.FS].
func (s *Store[H]) Open(ctx context.Context, name string) (vfs.Reader, error) {
	return s.call(ctx, "open", name, func(host H, url URL) (vfs.Reader, error) {
		info, fetch, err := host.Open(ctx, url.Path)
		return NewReader(ctx, url, info, fetch), err
	})
}

// Create implements [vfs.FS].
func (s *Store[H]) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	return s.call(ctx, "create", name, func(host H, url URL) (io.WriteCloser, error) {
		file, err := host.Create(ctx, url.Path)
		return &writer{ctx: ctx, host: host, url: url, file: file}, err
	})
}

// MkdirAll implements [vfs.FS].
func (s *Store[H]) MkdirAll(ctx context.Context, dir string) error {
	return s.change(ctx, "mkdir", dir, H.MkdirAll)
}

// RemoveAll implements [vfs.FS].
func (s *Store[H]) RemoveAll(ctx context.Context, name string) error {
	return s.change(ctx, "remove", name, H.RemoveAll)
}

// RemoveEmpty implements [vfs.FS].
func (s *Store[H]) RemoveEmpty(ctx context.Context, dir string) error {
	return s.change(ctx, "remove", dir, H.RemoveEmpty)
}

// writer names the file in a host's errors, and closes it only once.
type writer struct {
	ctx    context.Context
	host   Host
	url    URL
	file   io.WriteCloser
	closed bool
}

func (w *writer) Write(p []byte) (int, error) {
	if w.closed {
		return 0, w.url.Fail("write", fs.ErrClosed)
	}
	if err := w.ctx.Err(); err != nil {
		return 0, w.url.Fail("write", err)
	}
	n, err := w.file.Write(p)
	return n, w.url.Fail("write", w.host.Explain(err))
}

func (w *writer) Close() error {
	if w.closed {
		return w.url.Fail("close", fs.ErrClosed)
	}
	w.closed = true
	return w.url.Fail("close", w.host.Explain(w.file.Close()))
}
