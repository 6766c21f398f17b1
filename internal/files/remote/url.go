package remote

import (
	"io/fs"
	"path"
	"strings"

	"github.com/thence/thence/internal/files/vfs"
)

// URL names a file in a store.
type URL struct {
	Scheme string
	// Host is a bucket, a name service, or a server with an optional port.
	Host string
	// Path is clean and starts with a slash.
	Path string
}

// Parse splits a URL, whose path is taken literally, with no percent-escapes.
// It refuses a user, a password or a query, and its error, which is for the
// operation op, repeats nothing of such a URL but the scheme.
func Parse(op, name string) (URL, error) {
	if shown, err := vfs.Screen(name); err != nil {
		return URL{}, &fs.PathError{Op: op, Path: shown, Err: err}
	}
	_, rest, _ := strings.Cut(name, "://")
	host, file, _ := strings.Cut(rest, "/")
	return URL{Scheme: vfs.StoreScheme(name), Host: host, Path: path.Clean("/" + file)}, nil
}

// String returns the URL in the form that Parse takes.
func (u URL) String() string { return u.Scheme + "://" + u.Host + u.Path }

// Fail returns err, unless it is nil, as the failure of op on u.
func (u URL) Fail(op string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: u.String(), Err: err}
}
