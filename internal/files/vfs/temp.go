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
	if err := hook.see(Op{Kind: "create", Name: name, Temp: true}); err != nil {
		return nil, inTempDir(dir, err)
	}
	file, err := createNameless(name)
	switch {
	case err != nil:
		return nil, inTempDir(dir, err)
	case hook != nil:
		return tempFile{hookedTemp{file, name, hook}, dir}, nil
	}
	return tempFile{file, dir}, nil
}

type tempFile struct {
	file TempFile
	dir  string
}

func (t tempFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := t.file.ReadAt(p, offset)
	return n, inTempDir(t.dir, err)
}

func (t tempFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := t.file.WriteAt(p, offset)
	return n, inTempDir(t.dir, err)
}

func (t tempFile) Close() error { return inTempDir(t.dir, t.file.Close()) }

func inTempDir(dir string, err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("temporary folder %s: %w", dir, err)
}
