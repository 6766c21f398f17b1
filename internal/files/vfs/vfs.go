// Package vfs is the one way to files: local ones, and those of any store that
// has registered a URL scheme.
package vfs

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"
)

// FS is a store of files. Names are whole: a local path, or a URL with its
// scheme and no percent-escaping. Errors match fs.ErrNotExist and fs.ErrExist
// where those apply.
type FS interface {
	// Stat follows links.
	Stat(ctx context.Context, name string) (Info, error)
	// List returns a folder's entries in any order, with links followed.
	List(ctx context.Context, dir string) ([]Info, error)
	// Resolve returns the absolute name, free of links, that name has or would have.
	Resolve(ctx context.Context, name string) (string, error)
	// Open returns a reader for one goroutine.
	Open(ctx context.Context, name string) (Reader, error)
	// Create makes a file that must not exist yet, in a folder that does.
	// Close makes it durable, unless ctx is cancelled.
	Create(ctx context.Context, name string) (io.WriteCloser, error)
	// MkdirAll makes a folder and its parents.
	MkdirAll(ctx context.Context, dir string) error
	// Rename moves a file or folder in one step, and fails with fs.ErrExist if
	// to exists. An object store returns errors.ErrUnsupported.
	Rename(ctx context.Context, from, to string) error
	// Copy makes to, in one step, a copy of from, which is in the same bucket
	// and holds at most [MaxCopy] bytes. Unless it may replace an object called to, it fails with fs.ErrExist.
	// On errors.ErrUnsupported the caller reads and writes the bytes instead.
	Copy(ctx context.Context, from, to string, replace bool) error
	// RemoveAll removes a file or a tree. That it is absent is no error.
	RemoveAll(ctx context.Context, name string) error
	// RemoveEmpty removes an empty folder. One that holds something stays, and
	// gives an error that matches fs.ErrExist, as syscall.ENOTEMPTY does.
	// A store without real folders returns errors.ErrUnsupported.
	RemoveEmpty(ctx context.Context, dir string) error
}

// Error returns an error with a text of its own that matches kind, which may be nil.
func Error(kind error, text string) error { return &kindError{kind, text} }

type kindError struct {
	kind error
	text string
}

func (e *kindError) Error() string { return e.text }
func (e *kindError) Unwrap() error { return e.kind }

// Info describes a file or folder.
type Info struct {
	// Name is the last element of the path.
	Name    string
	Size    int64
	ModTime time.Time
	// Type is 0 for a plain file, or bits of fs.ModeType. fs.ModeSymlink marks
	// a listed link that leads nowhere.
	Type fs.FileMode
	// ID changes when another file takes the name: an inode number or an ETag.
	ID string
	// Changed is when a local file last changed in any way, which no program can set back. It is zero where that is unknown.
	Changed time.Time
}

// Reader is an open file. A pipe supports only Read.
type Reader interface {
	io.ReadCloser
	io.ReaderAt
	// Stat describes the file that was opened.
	Stat() (Info, error)
}

// MaxCopy is the most that one S3 copy takes.
const MaxCopy = 5_000_000_000

var (
	stores   sync.Map
	fallback atomic.Pointer[func(scheme string) (FS, bool)]
)

// Register makes store serve the URLs that start with scheme.
func Register(scheme string, store FS) { stores.Store(scheme, store) }

// RegisterFallback makes find choose the store for a scheme that has none registered.
func RegisterFallback(find func(scheme string) (FS, bool)) { fallback.Store(&find) }

// For returns the store that holds name, under the context's [Hook].
// It refuses the URLs that [Screen] does.
func For(ctx context.Context, name string) (FS, error) {
	if shown, err := Screen(name); err != nil {
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	if _, ok := LocalPath(name); ok {
		return Local(ctx), nil
	}
	scheme := StoreScheme(name)
	if store, ok := stores.Load(scheme); ok {
		return withHook(ctx, store.(FS)), nil
	}
	if find := fallback.Load(); find != nil && scheme != "file" {
		if store, ok := (*find)(scheme); ok {
			return withHook(ctx, store), nil
		}
	}
	return nil, fmt.Errorf("%s: %s", name, remedy(Scheme(name)))
}

type tempDirKey struct{}

// WithTempDir returns a context that tells a store where to put what it cannot hold in memory.
func WithTempDir(ctx context.Context, dir string) context.Context {
	return context.WithValue(ctx, tempDirKey{}, dir)
}

// TempDirIn returns that folder, for [Temp].
func TempDirIn(ctx context.Context) string {
	dir, _ := ctx.Value(tempDirKey{}).(string)
	return dir
}

// remedy says how to reach the files of a scheme that no store serves.
func remedy(scheme string) string {
	const needs = `:// needs import _ "github.com/thence/thence/io/`
	switch scheme {
	case "file":
		return "a file URL takes an absolute path, as in file:///data/in"
	case "hdfs":
		return scheme + needs + `hdfs"`
	case "s3", "s3a":
		return scheme + needs + `blob"`
	}
	if driver, ok := map[string]string{"gs": "gcsblob", "azblob": "azureblob", "mem": "memblob"}[scheme]; ok {
		return scheme + needs + `blob" and import _ "gocloud.dev/blob/` + driver + `"`
	}
	return "no store serves " + scheme + "://: name a local path, or a URL of hdfs://, s3://, gs:// or azblob://"
}
