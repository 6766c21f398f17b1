package vfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
)

// A Hook sees every file operation, and makes it fail by returning an error.
// It runs before the operation, except that it runs after a read; a file whose
// closing it fails is still released. It is called from many goroutines.
type Hook func(*Op) error

// An Op is a file operation, as a [Hook] sees it.
type Op struct {
	// Kind is stat, list, resolve, open, read, create, write, sync, close,
	// mkdir, rename, exchange, copy, remove or lock.
	Kind string
	// Name is the file, and To the second name of a rename, exchange or copy.
	Name, To string
	// Temp marks a file from [Temp]. Its Name is unique, and inside its folder.
	Temp bool
	// Data is what was read, or is about to be written, at Offset. A hook may
	// change its bytes, or shorten it: then a read ends early, and a write
	// loses the rest without saying so.
	Data   []byte
	Offset int64
}

type hookKey struct{}

// WithHook returns a context in which [For], [Local], [Temp] and this package's
// other functions show each operation to hook. It is for tests.
func WithHook(ctx context.Context, hook Hook) context.Context {
	return context.WithValue(ctx, hookKey{}, hook)
}

func hookOf(ctx context.Context) Hook {
	hook, _ := ctx.Value(hookKey{}).(Hook)
	return hook
}

// see shows an operation to a hook that may be nil, as the methods below do too.
func (h Hook) see(op *Op) error {
	if h == nil {
		return nil
	}
	if err := h(op); err != nil {
		return &fs.PathError{Op: op.Kind, Path: op.Name, Err: err}
	}
	return nil
}

// get runs an operation unless the hook fails it.
func (h Hook) get[T any](op Op, run func() (T, error)) (none T, err error) {
	if err := h.see(&op); err != nil {
		return none, err
	}
	return run()
}

// do is get for an operation with no result.
func (h Hook) do(op Op, run func() error) error {
	if err := h.see(&op); err != nil {
		return err
	}
	return run()
}

// read shows the hook a read that gave data and err.
func (h Hook) read(file Op, data []byte, offset int64, err error) (int, error) {
	if h == nil {
		return len(data), err
	}
	op := &Op{Kind: "read", Name: file.Name, Temp: file.Temp, Data: data, Offset: offset}
	if err := h.see(op); err != nil {
		return 0, err
	}
	if len(op.Data) < len(data) {
		err = io.EOF
	}
	return copy(data, op.Data), err
}

// write gives to run what the hook would have written in place of data.
func (h Hook) write(file Op, data []byte, offset int64, run func([]byte) (int, error)) (int, error) {
	if h == nil {
		return run(data)
	}
	op := &Op{Kind: "write", Name: file.Name, Temp: file.Temp, Data: bytes.Clone(data), Offset: offset}
	if err := h.see(op); err != nil {
		return 0, err
	}
	if n, err := run(op.Data); err != nil {
		return n, err
	}
	return len(data), nil
}

// create returns the file that open makes, whose context ends if the hook fails its closing.
func (h Hook) create(ctx context.Context, name string, open func(context.Context, string) (io.WriteCloser, error)) (io.WriteCloser, error) {
	if h == nil {
		return open(ctx, name)
	}
	ctx, abandon := context.WithCancel(ctx)
	file, err := h.get(Op{Kind: "create", Name: name}, func() (io.WriteCloser, error) { return open(ctx, name) })
	if err != nil {
		abandon()
		return nil, err
	}
	return &hookedWriter{file: file, name: name, hook: h, abandon: abandon}, nil
}

func withHook(ctx context.Context, store FS) FS {
	if hook := hookOf(ctx); hook != nil {
		return hookedFS{store, hook}
	}
	return store
}

type hookedFS struct {
	store FS
	hook  Hook
}

func (h hookedFS) Stat(ctx context.Context, name string) (Info, error) {
	return h.hook.get(Op{Kind: "stat", Name: name}, func() (Info, error) { return h.store.Stat(ctx, name) })
}

func (h hookedFS) List(ctx context.Context, dir string) ([]Info, error) {
	return h.hook.get(Op{Kind: "list", Name: dir}, func() ([]Info, error) { return h.store.List(ctx, dir) })
}

func (h hookedFS) Resolve(ctx context.Context, name string) (string, error) {
	return h.hook.get(Op{Kind: "resolve", Name: name}, func() (string, error) { return h.store.Resolve(ctx, name) })
}

func (h hookedFS) Open(ctx context.Context, name string) (Reader, error) {
	file, err := h.hook.get(Op{Kind: "open", Name: name}, func() (Reader, error) { return h.store.Open(ctx, name) })
	if err != nil {
		return nil, err
	}
	return &hookedReader{file: file, name: name, hook: h.hook}, nil
}

func (h hookedFS) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	return h.hook.create(ctx, name, h.store.Create)
}

func (h hookedFS) MkdirAll(ctx context.Context, dir string) error {
	return h.hook.do(Op{Kind: "mkdir", Name: dir}, func() error { return h.store.MkdirAll(ctx, dir) })
}

func (h hookedFS) Rename(ctx context.Context, from, to string) error {
	return h.hook.do(Op{Kind: "rename", Name: from, To: to}, func() error { return h.store.Rename(ctx, from, to) })
}

func (h hookedFS) Copy(ctx context.Context, from, to string, replace bool) error {
	return h.hook.do(Op{Kind: "copy", Name: from, To: to}, func() error { return h.store.Copy(ctx, from, to, replace) })
}

func (h hookedFS) RemoveAll(ctx context.Context, name string) error {
	return h.hook.do(Op{Kind: "remove", Name: name}, func() error { return h.store.RemoveAll(ctx, name) })
}

func (h hookedFS) RemoveEmpty(ctx context.Context, dir string) error {
	return h.hook.do(Op{Kind: "remove", Name: dir}, func() error { return h.store.RemoveEmpty(ctx, dir) })
}

type hookedReader struct {
	file   Reader
	name   string
	hook   Hook
	offset int64
}

func (r *hookedReader) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	r.offset += int64(n)
	return r.hook.read(Op{Name: r.name}, p[:n], r.offset-int64(n), err)
}

func (r *hookedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.file.ReadAt(p, offset)
	return r.hook.read(Op{Name: r.name}, p[:n], offset, err)
}

func (r *hookedReader) Stat() (Info, error) {
	return r.hook.get(Op{Kind: "stat", Name: r.name}, r.file.Stat)
}

func (r *hookedReader) Close() error {
	return errors.Join(r.hook.see(&Op{Kind: "close", Name: r.name}), r.file.Close())
}

type hookedWriter struct {
	file    io.WriteCloser
	name    string
	hook    Hook
	offset  int64
	abandon context.CancelFunc
}

func (w *hookedWriter) Write(p []byte) (int, error) {
	n, err := w.hook.write(Op{Name: w.name}, p, w.offset, w.file.Write)
	w.offset += int64(n)
	return n, err
}

func (w *hookedWriter) Close() error {
	defer w.abandon()
	for _, kind := range []string{"sync", "close"} {
		if err := w.hook.see(&Op{Kind: kind, Name: w.name}); err != nil {
			w.abandon()
			return errors.Join(err, w.file.Close())
		}
	}
	return w.file.Close()
}
