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

// see shows an operation to a hook that may be nil.
func (h Hook) see(op Op) error {
	if h == nil {
		return nil
	}
	return h.call(&op)
}

func (h Hook) call(op *Op) error {
	if err := h(op); err != nil {
		return &fs.PathError{Op: op.Kind, Path: op.Name, Err: err}
	}
	return nil
}

// read shows the hook a read that gave data and err.
func (h Hook) read(file Op, data []byte, offset int64, err error) (int, error) {
	file.Kind, file.Data, file.Offset = "read", data, offset
	if err := h.call(&file); err != nil {
		return 0, err
	}
	if len(file.Data) < len(data) {
		err = io.EOF
	}
	return copy(data, file.Data), err
}

// write returns what the hook would have written in place of data.
func (h Hook) write(file Op, data []byte, offset int64) ([]byte, error) {
	file.Kind, file.Data, file.Offset = "write", bytes.Clone(data), offset
	err := h.call(&file)
	return file.Data, err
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
	if err := h.hook.see(Op{Kind: "stat", Name: name}); err != nil {
		return Info{}, err
	}
	return h.store.Stat(ctx, name)
}

func (h hookedFS) List(ctx context.Context, dir string) ([]Info, error) {
	if err := h.hook.see(Op{Kind: "list", Name: dir}); err != nil {
		return nil, err
	}
	return h.store.List(ctx, dir)
}

func (h hookedFS) Resolve(ctx context.Context, name string) (string, error) {
	if err := h.hook.see(Op{Kind: "resolve", Name: name}); err != nil {
		return "", err
	}
	return h.store.Resolve(ctx, name)
}

func (h hookedFS) Open(ctx context.Context, name string) (Reader, error) {
	if err := h.hook.see(Op{Kind: "open", Name: name}); err != nil {
		return nil, err
	}
	file, err := h.store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return &hookedReader{file: file, name: name, hook: h.hook}, nil
}

func (h hookedFS) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	if err := h.hook.see(Op{Kind: "create", Name: name}); err != nil {
		return nil, err
	}
	ctx, abandon := context.WithCancel(ctx)
	file, err := h.store.Create(ctx, name)
	if err != nil {
		abandon()
		return nil, err
	}
	return &hookedWriter{file: file, name: name, hook: h.hook, abandon: abandon}, nil
}

func (h hookedFS) MkdirAll(ctx context.Context, dir string) error {
	if err := h.hook.see(Op{Kind: "mkdir", Name: dir}); err != nil {
		return err
	}
	return h.store.MkdirAll(ctx, dir)
}

func (h hookedFS) Rename(ctx context.Context, from, to string) error {
	if err := h.hook.see(Op{Kind: "rename", Name: from, To: to}); err != nil {
		return err
	}
	return h.store.Rename(ctx, from, to)
}

func (h hookedFS) RemoveAll(ctx context.Context, name string) error {
	if err := h.hook.see(Op{Kind: "remove", Name: name}); err != nil {
		return err
	}
	return h.store.RemoveAll(ctx, name)
}

func (h hookedFS) Copy(ctx context.Context, from, to string) error {
	copier, ok := h.store.(Copier)
	if !ok {
		return errors.ErrUnsupported
	}
	if err := h.hook.see(Op{Kind: "copy", Name: from, To: to}); err != nil {
		return err
	}
	return copier.Copy(ctx, from, to)
}

func (h hookedFS) RemoveEmpty(ctx context.Context, dir string) error {
	pruner, ok := h.store.(Pruner)
	if !ok {
		return errors.ErrUnsupported
	}
	if err := h.hook.see(Op{Kind: "remove", Name: dir}); err != nil {
		return err
	}
	return pruner.RemoveEmpty(ctx, dir)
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
	if err := r.hook.see(Op{Kind: "stat", Name: r.name}); err != nil {
		return Info{}, err
	}
	return r.file.Stat()
}

func (r *hookedReader) Close() error {
	return errors.Join(r.hook.see(Op{Kind: "close", Name: r.name}), r.file.Close())
}

type hookedWriter struct {
	file    io.WriteCloser
	name    string
	hook    Hook
	offset  int64
	abandon context.CancelFunc
}

func (w *hookedWriter) Write(p []byte) (int, error) {
	data, err := w.hook.write(Op{Name: w.name}, p, w.offset)
	if err != nil {
		return 0, err
	}
	if n, err := w.file.Write(data); err != nil {
		return n, err
	}
	w.offset += int64(len(p))
	return len(p), nil
}

func (w *hookedWriter) Close() error {
	defer w.abandon()
	for _, kind := range []string{"sync", "close"} {
		if err := w.hook.see(Op{Kind: kind, Name: w.name}); err != nil {
			w.abandon()
			return errors.Join(err, w.file.Close())
		}
	}
	return w.file.Close()
}

type hookedTemp struct {
	file TempFile
	name string
	hook Hook
}

func (t hookedTemp) ReadAt(p []byte, offset int64) (int, error) {
	n, err := t.file.ReadAt(p, offset)
	return t.hook.read(Op{Name: t.name, Temp: true}, p[:n], offset, err)
}

func (t hookedTemp) WriteAt(p []byte, offset int64) (int, error) {
	data, err := t.hook.write(Op{Name: t.name, Temp: true}, p, offset)
	if err != nil {
		return 0, err
	}
	if n, err := t.file.WriteAt(data, offset); err != nil {
		return n, err
	}
	return len(p), nil
}

func (t hookedTemp) Close() error {
	return errors.Join(t.hook.see(Op{Kind: "close", Name: t.name, Temp: true}), t.file.Close())
}
