package vfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Local returns the file system of this machine, under the context's [Hook].
// It takes plain paths and file URLs. What it creates follows the umask.
func Local(ctx context.Context) FS { return withHook(ctx, local{}) }

type local struct{}

func osPath(name string) string {
	path, _ := LocalPath(name)
	return path
}

func describe(info fs.FileInfo, err error) (Info, error) {
	if err != nil {
		return Info{}, err
	}
	return Info{Name: info.Name(), Size: info.Size(), ModTime: info.ModTime(), Type: info.Mode().Type(), ID: FileID(info), Changed: changed(info)}, nil
}

func (local) Stat(_ context.Context, name string) (Info, error) {
	return describe(os.Stat(osPath(name)))
}

type bareKey struct{}

// WithBareFolders returns a context in which List may give only the Name and Type of a folder, where the rest costs a call for each.
func WithBareFolders(ctx context.Context) context.Context {
	return context.WithValue(ctx, bareKey{}, true)
}

func (l local) List(ctx context.Context, dir string) ([]Info, error) {
	entries, err := os.ReadDir(osPath(dir))
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(entries))
	for _, entry := range entries {
		if entry.IsDir() && ctx.Value(bareKey{}) != nil {
			infos = append(infos, Info{Name: entry.Name(), Type: fs.ModeDir})
			continue
		}
		info, err := l.Stat(ctx, Join(dir, entry.Name()))
		switch {
		case err == nil:
			infos = append(infos, info)
		case entry.Type()&fs.ModeSymlink != 0:
			infos = append(infos, Info{Name: entry.Name(), Type: fs.ModeSymlink})
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return infos, nil
}

func (local) Resolve(_ context.Context, name string) (string, error) {
	path, err := absolute(osPath(name))
	if err != nil {
		return "", err
	}
	const maxLinks = 255
	return resolve(path, maxLinks)
}

// resolve follows the links in an absolute path whose end may not exist.
func resolve(path string, linksLeft int) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || Base(path) == "" {
		return resolved, err
	}
	dir, err := resolve(Dir(path), linksLeft)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, Base(path))
	target, err := os.Readlink(path)
	switch {
	case err != nil:
		return path, nil // It is no link, so this is its name.
	case linksLeft == 0:
		return "", &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
	case !filepath.IsAbs(target):
		target = Join(dir, target)
	}
	return resolve(target, linksLeft-1)
}

func (local) Open(_ context.Context, name string) (Reader, error) {
	file, err := os.Open(osPath(name))
	if err != nil {
		return nil, err
	}
	return localReader{file}, nil
}

type localReader struct{ *os.File }

func (r localReader) Stat() (Info, error) { return describe(r.File.Stat()) }

func (local) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	file, err := os.OpenFile(osPath(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &localWriter{ctx: ctx, file: file}, nil
}

// writeBackEvery is how much a file gathers before the disk is told to start
// on it, which leaves little for the sync at the end.
const writeBackEvery = 8 << 20

type localWriter struct {
	ctx              context.Context
	file             *os.File
	written, started int64
}

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.written += int64(n)
	if w.written-w.started >= writeBackEvery {
		// A page that is still being filled would be written twice.
		end := w.written - w.written%writeBackEvery
		startWriteBack(w.file, w.started, end-w.started)
		w.started = end
	}
	return n, err
}

func (w *localWriter) Close() error {
	err := w.ctx.Err()
	if err == nil {
		err = w.file.Sync()
	}
	return errors.Join(err, w.file.Close())
}

func (local) MkdirAll(_ context.Context, dir string) error { return os.MkdirAll(osPath(dir), 0o777) }

func (local) Rename(_ context.Context, from, to string) error {
	from, to = osPath(from), osPath(to)
	err := renameNoReplace(from, to)
	if errors.Is(err, errors.ErrUnsupported) {
		return renameIfAbsent(from, to)
	}
	return linkError("rename", from, to, err)
}

// renameIfAbsent serves file systems that cannot check and rename in one step.
func renameIfAbsent(from, to string) error {
	_, err := os.Lstat(to)
	switch {
	case err == nil:
		return linkError("rename", from, to, fs.ErrExist)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return os.Rename(from, to)
}

func (local) Copy(context.Context, string, string, bool) error { return errors.ErrUnsupported }

func (local) RemoveAll(_ context.Context, name string) error { return os.RemoveAll(osPath(name)) }

func (local) RemoveEmpty(_ context.Context, dir string) error {
	if err := syscall.Rmdir(osPath(dir)); err != nil {
		return &fs.PathError{Op: "remove", Path: dir, Err: err}
	}
	return nil
}

func linkError(op, from, to string, err error) error {
	if err == nil {
		return nil
	}
	return &os.LinkError{Op: op, Old: from, New: to, Err: err}
}

// Exchange swaps two local files or folders in one step. It returns
// errors.ErrUnsupported where the system or the file system cannot.
func Exchange(ctx context.Context, a, b string) error {
	return hookOf(ctx).do(Op{Kind: "exchange", Name: a, To: b}, func() error { return linkError("exchange", a, b, exchange(a, b)) })
}

// SyncDir makes the entries of a local folder durable, where the file system can.
func SyncDir(ctx context.Context, dir string) error {
	return hookOf(ctx).do(Op{Kind: "sync", Name: dir}, func() error { return syncDir(dir) })
}

// SameFile reports whether two local names lead to one file or folder, as they
// may through a bind mount, or where case is ignored. A missing one is like no other.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
