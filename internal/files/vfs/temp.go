package vfs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// TempFile is a private scratch file, which is gone once it is closed or its process dies.
type TempFile interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// Temp makes a scratch file in dir, or in the system's temporary folder if dir
// is empty. Its errors, and the file's, name the folder.
func Temp(ctx context.Context, dir string) (TempFile, error) {
	dir = cmp.Or(dir, os.TempDir())
	name, hook := filepath.Join(dir, "thence-"+rand.Text()), hookOf(ctx)
	file, err := hook.get(Op{Kind: "create", Name: name, Temp: true}, func() (*os.File, error) { return createNameless(name) })
	if err != nil {
		return nil, inTempDir(dir, err)
	}
	return tempFile{file, dir, name, hook}, nil
}

type tempFile struct {
	file      *os.File
	dir, name string
	hook      Hook
}

func (t tempFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := t.file.ReadAt(p, offset)
	n, err = t.hook.read(Op{Name: t.name, Temp: true}, p[:n], offset, err)
	return n, inTempDir(t.dir, err)
}

func (t tempFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := t.hook.write(Op{Name: t.name, Temp: true}, p, offset, func(p []byte) (int, error) { return t.file.WriteAt(p, offset) })
	return n, inTempDir(t.dir, err)
}

func (t tempFile) Close() error {
	return inTempDir(t.dir, errors.Join(t.hook.see(&Op{Kind: "close", Name: t.name, Temp: true}), t.file.Close()))
}

func inTempDir(dir string, err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("temporary folder %s: %w", dir, err)
}
