package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
)

// The methods here make a bucket a [remote.Host]: they present its keys as folders and files.

const (
	pageSize       = 1000
	removesAtATime = 16
)

// keyOf is empty for the bucket's root.
func keyOf(name string) string { return name[1:] }

// inside starts the keys that lie in a folder.
func inside(dir string) string { return strings.TrimLeft(dir+"/", "/") }

func folder(key string) vfs.Info { return vfs.Info{Name: path.Base(key), Type: fs.ModeDir} }

func (b *bucket) absent(err error) bool { return errors.Is(b.Explain(err), fs.ErrNotExist) }

func (b *bucket) denied(err error) bool { return errors.Is(b.Explain(err), fs.ErrPermission) }

func (b *bucket) Stat(ctx context.Context, name string) (vfs.Info, error) {
	found, err := b.lookUp(ctx, name)
	return found.Info, err
}

// lookUp takes an empty object that has keys inside it for the marker of a folder.
func (b *bucket) lookUp(ctx context.Context, name string) (entry, error) {
	if name == "/" {
		return entry{Info: folder(name)}, nil
	}
	found, err := b.head(ctx, keyOf(name))
	if _, unseen := errors.AsType[outOfSight](err); unseen {
		// Rights on "out/*" do not reach the key "out". To their holder, only a folder can have that name.
		err = vfs.Error(fs.ErrNotExist, "there is no such folder, and access to a file of that name is denied")
	}
	if found.Size > 0 || err != nil && !b.absent(err) {
		return found, err
	}
	for _, listErr := range b.scan(ctx, inside(name), "", 1) {
		if err == nil && b.denied(listErr) {
			break
		}
		return entry{Info: folder(name)}, listErr
	}
	return found, err
}

func (b *bucket) List(ctx context.Context, dir string) ([]vfs.Info, error) {
	var infos []vfs.Info
	prefix, exists, folders := inside(dir), dir == "/", map[string]bool{}
	for found, err := range b.scan(ctx, prefix, "/", pageSize) {
		if err != nil {
			return nil, err
		}
		exists = true
		switch rest := strings.TrimPrefix(found.key, prefix); {
		case rest == "/":
			return nil, errors.New("some keys in it have two slashes in a row, which no path can name")
		case rest == "", found.Name == ".", found.Name == "..":
			// The folder's own marker, or a name as hidden as any that starts with a dot.
		case found.Type.IsDir() && folders[found.Name]: // Azure may have it in two spellings.
		default:
			infos = append(infos, found.Info)
			if found.Type.IsDir() {
				folders[found.Name] = true
			}
		}
	}
	if !exists {
		// A store with real folders behind its keys may still show an empty one in its parent.
		if _, err := b.head(ctx, prefix); err != nil {
			return nil, fs.ErrNotExist
		}
	}
	return lo.Reject(infos, func(info vfs.Info, _ int) bool {
		return info.Type.IsRegular() && info.Size == 0 && folders[info.Name]
	}), nil
}

func (b *bucket) Open(ctx context.Context, name string) (vfs.Info, remote.Fetch, error) {
	opened, err := b.lookUp(ctx, name)
	if err == nil && opened.Type.IsDir() {
		err = errors.New("is a folder")
	}
	return opened.Info, func(offset, length int64) (io.ReadCloser, error) {
		stream, err := b.read(ctx, opened, offset, length)
		err = b.Explain(err)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
			return nil, remote.ErrChanged
		}
		return stream, err
	}, err
}

// Create needs no folder. The object appears, whole, at Close, which fails with
// fs.ErrExist if another writer has taken the name meanwhile.
func (b *bucket) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	if name == "/" {
		return nil, fs.ErrExist
	}
	if err := b.checkFree(ctx, keyOf(name)); err != nil {
		return nil, err
	}
	return b.startUpload(ctx, keyOf(name)), nil
}

// MkdirAll has nothing to do: a folder exists while there is an object in it.
func (*bucket) MkdirAll(context.Context, string) error { return nil }

func (*bucket) RemoveEmpty(context.Context, string) error { return errors.ErrUnsupported }

func (b *bucket) RemoveAll(ctx context.Context, name string) error {
	if name == "/" {
		return errors.New("a whole bucket is never removed")
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(removesAtATime)
	for found, err := range b.scan(groupCtx, inside(name), "", pageSize) {
		group.Go(func() error {
			if err != nil {
				return err
			}
			return b.delete(groupCtx, found.key)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return b.deleteWithFolders(ctx, keyOf(name), inside(name))
}

// deleteWithFolders deletes a key after the empty folders below prefix, which a store
// with real folders behind its keys, such as SeaweedFS, goes on listing.
func (b *bucket) deleteWithFolders(ctx context.Context, key, prefix string) error {
	for found, err := range b.scan(ctx, prefix, "/", pageSize) {
		if err == nil && found.Type.IsDir() {
			err = b.deleteWithFolders(ctx, found.key, found.key)
		}
		if err != nil {
			return err
		}
	}
	return b.delete(ctx, key)
}
