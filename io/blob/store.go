// Package blob lets inputs and outputs take the URLs of object stores. Import
// it for that effect:
//
//	import _ "github.com/thence/thence/io/blob"
//
// It serves s3://bucket/key, with the endpoint, region and credentials that the
// AWS command line would use. Importing another driver of gocloud.dev/blob as
// well, such as gcsblob, adds that driver's scheme.
//
// A folder is the prefix that some keys share, up to a slash. See
// docs/stores.md for the settings, and for what a reader may see of an output.
package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/samber/lo"
	"gocloud.dev/blob"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
)

var registered = &store{}

func init() {
	vfs.RegisterFallback(func(scheme string) (vfs.FS, bool) {
		return registered, blob.DefaultURLMux().ValidBucketScheme(scheme)
	})
}

// store presents the buckets of every driver as folders and files.
type store struct{ buckets remote.Pool[bucket] }

var _ vfs.Copier = (*store)(nil)

const (
	pageSize       = 1000
	removesAtATime = 16
)

var errFolder = errors.New("is a folder")

// object is a key in an open bucket. The bucket's root has the empty key.
type object struct {
	*bucket
	url remote.URL
	key string
}

func (s *store) locate(ctx context.Context, op, name string) (object, error) {
	url, err := remote.Parse(op, name)
	if err != nil {
		return object{}, err
	}
	b, err := s.buckets.Get(ctx, url.Scheme+"://"+url.Host, func() (*bucket, error) { return openBucket(ctx, url) })
	return object{b, url, url.Path[1:]}, url.Fail(op, err)
}

func (o object) fail(op string, err error) error { return o.url.Fail(op, o.explain(err)) }

// prefix starts the keys that lie inside o.
func (o object) prefix() string { return strings.TrimPrefix(o.key+"/", "/") }

func folder(key string) vfs.Info { return vfs.Info{Name: path.Base(key), Type: fs.ModeDir} }

func (s *store) Stat(ctx context.Context, name string) (vfs.Info, error) {
	o, err := s.locate(ctx, "stat", name)
	if err != nil {
		return vfs.Info{}, err
	}
	found, err := o.stat(ctx)
	return found.Info, o.fail("stat", err)
}

// stat takes an empty object that has keys inside it for the marker of a folder.
func (o object) stat(ctx context.Context) (entry, error) {
	if o.key == "" {
		return entry{Info: folder("/")}, nil
	}
	found, err := o.head(ctx, o.key)
	if found.Size > 0 || err != nil && !errors.Is(o.explain(err), fs.ErrNotExist) {
		return found, err
	}
	for _, listErr := range o.list(ctx, o.prefix(), "", 1) {
		if listErr != nil && err == nil && errors.Is(o.explain(listErr), fs.ErrPermission) {
			break
		}
		return entry{Info: folder(o.key)}, listErr
	}
	return found, err
}

func (s *store) List(ctx context.Context, dir string) ([]vfs.Info, error) {
	o, err := s.locate(ctx, "list", dir)
	if err != nil {
		return nil, err
	}
	var infos []vfs.Info
	exists, folders := o.key == "", map[string]bool{}
	for found, err := range o.list(ctx, o.prefix(), "/", pageSize) {
		if err != nil {
			return nil, o.fail("list", err)
		}
		exists = true
		switch rest := strings.TrimPrefix(found.key, o.prefix()); {
		case rest == "/":
			return nil, o.fail("list", errors.New("some keys in it have two slashes in a row, which no path can name"))
		case rest == "", found.Name == ".", found.Name == "..":
			// The folder's own marker, or a name as hidden as any that starts with a dot.
		default:
			infos = append(infos, found.Info)
			if found.Type.IsDir() {
				folders[found.Name] = true
			}
		}
	}
	if !exists {
		// A store with real folders behind its keys may still show an empty one in its parent.
		if _, err := o.head(ctx, o.prefix()); err == nil {
			return nil, nil
		}
		return nil, o.fail("list", fs.ErrNotExist)
	}
	return lo.Reject(infos, func(info vfs.Info, _ int) bool {
		return info.Type.IsRegular() && info.Size == 0 && folders[info.Name]
	}), nil
}

func (*store) Resolve(_ context.Context, name string) (string, error) {
	url, err := remote.Parse("resolve", name)
	if err != nil {
		return "", err
	}
	return url.String(), nil
}

func (s *store) Open(ctx context.Context, name string) (vfs.Reader, error) {
	o, err := s.locate(ctx, "open", name)
	if err != nil {
		return nil, err
	}
	opened, err := o.stat(ctx)
	if err == nil && opened.Type.IsDir() {
		err = errFolder
	}
	if err != nil {
		return nil, o.fail("open", err)
	}
	return remote.NewReader(ctx, o.url, opened.Info, func(offset, length int64) (io.ReadCloser, error) {
		stream, err := o.read(ctx, opened, offset, length)
		err = o.explain(err)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
			return nil, remote.ErrChanged
		}
		return stream, err
	}), nil
}

// Create needs no folder. The object appears, whole, at Close, which fails with
// fs.ErrExist if another writer has taken the name meanwhile.
func (s *store) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	o, err := s.locate(ctx, "create", name)
	if err != nil {
		return nil, err
	}
	if o.key == "" {
		return nil, o.fail("create", fs.ErrExist)
	}
	// Looking first spares a long upload, and guards a store that ignores the condition.
	switch _, err := o.head(ctx, o.key); {
	case err == nil:
		return nil, o.fail("create", fs.ErrExist)
	case !errors.Is(o.explain(err), fs.ErrNotExist):
		return nil, o.fail("create", err)
	}
	upload, err := o.create(ctx, o.key)
	if err != nil {
		return nil, o.fail("create", err)
	}
	return &writer{ctx: ctx, object: o, upload: upload}, nil
}

// writer names the object in an upload's errors, and closes it only once.
type writer struct {
	ctx    context.Context
	object object
	upload io.WriteCloser
	closed bool
}

func (w *writer) Write(p []byte) (int, error) {
	if w.closed {
		return 0, w.object.fail("write", fs.ErrClosed)
	}
	if err := w.ctx.Err(); err != nil {
		return 0, w.object.fail("write", err)
	}
	n, err := w.upload.Write(p)
	return n, w.object.fail("write", err)
}

func (w *writer) Close() error {
	if w.closed {
		return w.object.fail("close", fs.ErrClosed)
	}
	w.closed = true
	return w.object.fail("close", w.upload.Close())
}

// MkdirAll only checks the bucket: a folder exists while there is an object in it.
func (s *store) MkdirAll(ctx context.Context, dir string) error {
	_, err := s.locate(ctx, "mkdir", dir)
	return err
}

func (*store) Rename(_ context.Context, from, _ string) error {
	url, err := remote.Parse("rename", from)
	if err != nil {
		return err
	}
	return url.Fail("rename", errors.ErrUnsupported)
}

func (s *store) Copy(ctx context.Context, from, to string) error {
	source, err := s.locate(ctx, "copy", from)
	if err != nil {
		return err
	}
	target, err := s.locate(ctx, "copy", to)
	if err != nil {
		return err
	}
	if source.bucket != target.bucket {
		return source.fail("copy", errors.ErrUnsupported)
	}
	return source.fail("copy", source.copy(ctx, source.key, target.key))
}

func (s *store) RemoveAll(ctx context.Context, name string) error {
	o, err := s.locate(ctx, "remove", name)
	if err != nil {
		return err
	}
	if o.key == "" {
		return o.fail("remove", errors.New("a whole bucket is never removed"))
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(removesAtATime)
	for found, err := range o.list(groupCtx, o.prefix(), "", pageSize) {
		group.Go(func() error {
			if err != nil {
				return err
			}
			return o.remove(groupCtx, found.key)
		})
	}
	if err := group.Wait(); err != nil {
		return o.fail("remove", err)
	}
	if err := o.removeHollow(ctx, o.prefix()); err != nil {
		return o.fail("remove", err)
	}
	return o.fail("remove", o.remove(ctx, o.key))
}

// removeHollow removes the empty folders below prefix, which a store with real
// folders behind its keys, such as SeaweedFS, goes on listing.
func (b *bucket) removeHollow(ctx context.Context, prefix string) error {
	for found, err := range b.list(ctx, prefix, "/", pageSize) {
		if err == nil && found.Type.IsDir() {
			err = b.removeHollow(ctx, found.key)
			if err == nil {
				err = b.remove(ctx, found.key)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
