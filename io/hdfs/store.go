// Package hdfs lets inputs and outputs take hdfs:// URLs. Import it for that effect:
//
//	import _ "github.com/thence/thence/io/hdfs"
//
// A URL names a NameNode (hdfs://host:8020/path), a name service
// (hdfs://service/path) or the default file system (hdfs:///path). The last two,
// the block size and the replication come from the files in HADOOP_CONF_DIR.
// No Java is needed. See docs/stores.md for the settings.
package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/colinmarc/hdfs/v2"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
)

const scheme = "hdfs"

func init() { vfs.Register(scheme, &store{}) }

// store serves every cluster. It reads the configuration when it is first used.
//
// A cancel ends reads, writes and look-ups at once. A call that changes a name
// is waited for, so that it cannot land after the caller has tidied up.
type store struct {
	config   remote.Pool[config]
	clusters remote.Pool[cluster]
}

var _ vfs.Pruner = (*store)(nil)

// file is a path on a connected cluster.
type file struct {
	*cluster
	url remote.URL
}

func (f file) fail(op string, err error) error { return f.url.Fail(op, explain(err)) }

// resolve returns name with the host that is its cluster's one name, and the way to connect to that.
func (s *store) resolve(ctx context.Context, op, name string) (remote.URL, func() (*cluster, error), error) {
	url, err := remote.Parse(op, name)
	if err != nil {
		return url, nil, err
	}
	conf, err := s.config.Get(ctx, "", loadConfig)
	if err != nil {
		return url, nil, url.Fail(op, err)
	}
	host, nameNodes, err := conf.cluster(url.Host)
	if err != nil {
		return url, nil, url.Fail(op, err)
	}
	url.Host = host
	return url, func() (*cluster, error) { return connect(ctx, conf, nameNodes) }, nil
}

func (s *store) locate(ctx context.Context, op, name string) (file, error) {
	url, connect, err := s.resolve(ctx, op, name)
	if err != nil {
		return file{}, err
	}
	c, err := s.clusters.Get(ctx, url.Host, connect)
	return file{c, url}, url.Fail(op, err)
}

func (c *cluster) stat(ctx context.Context, path string) (fs.FileInfo, error) {
	return ask(ctx, c, func() (fs.FileInfo, error) { return c.client.Stat(path) })
}

func status(info fs.FileInfo) *hdfs.FileStatus { return info.Sys().(*hdfs.FileStatus) }

func fileID(info fs.FileInfo) uint64 { return status(info).GetFileId() }

func describe(info fs.FileInfo) vfs.Info {
	return vfs.Info{
		Name: info.Name(), Size: info.Size(), ModTime: info.ModTime(), Type: info.Mode().Type(),
		ID: strconv.FormatUint(fileID(info), 10),
	}
}

func (s *store) Resolve(ctx context.Context, name string) (string, error) {
	url, _, err := s.resolve(ctx, "resolve", name)
	if err != nil {
		return "", err
	}
	return url.String(), nil
}

func (s *store) Stat(ctx context.Context, name string) (vfs.Info, error) {
	f, err := s.locate(ctx, "stat", name)
	if err != nil {
		return vfs.Info{}, err
	}
	info, err := f.stat(ctx, f.url.Path)
	if err != nil {
		return vfs.Info{}, f.fail("stat", err)
	}
	return describe(info), nil
}

func (s *store) List(ctx context.Context, dir string) ([]vfs.Info, error) {
	f, err := s.locate(ctx, "list", dir)
	if err != nil {
		return nil, err
	}
	switch info, err := f.stat(ctx, f.url.Path); {
	case err != nil:
		return nil, f.fail("list", err)
	case !info.IsDir():
		return nil, f.fail("list", errors.New("not a folder"))
	}
	infos, err := ask(ctx, f.cluster, func() ([]fs.FileInfo, error) { return f.client.ReadDir(f.url.Path) })
	return lo.Map(infos, func(info fs.FileInfo, _ int) vfs.Info { return describe(info) }), f.fail("list", err)
}

func (s *store) Open(ctx context.Context, name string) (vfs.Reader, error) {
	f, err := s.locate(ctx, "open", name)
	if err != nil {
		return nil, err
	}
	reader, err := f.open(ctx)
	return reader, f.fail("open", err)
}

func (s *store) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	f, err := s.locate(ctx, "create", name)
	if err != nil {
		return nil, err
	}
	writer, err := f.create(ctx)
	return writer, f.fail("create", err)
}

func (s *store) MkdirAll(ctx context.Context, dir string) error {
	return s.change(ctx, "mkdir", dir, func(f file) error { return f.client.MkdirAll(f.url.Path, 0o777&^f.layout.umask) })
}

func (s *store) RemoveAll(ctx context.Context, name string) error {
	return s.change(ctx, "remove", name, func(f file) error {
		if f.url.Path == "/" {
			return fs.ErrInvalid
		}
		return f.client.RemoveAll(f.url.Path)
	})
}

func (s *store) RemoveEmpty(ctx context.Context, dir string) error {
	return s.change(ctx, "remove", dir, func(f file) error {
		if info, err := f.client.Stat(f.url.Path); err != nil {
			return err
		} else if !info.IsDir() {
			return fs.ErrExist
		}
		return f.client.Remove(f.url.Path)
	})
}

// change makes a call that is safe to make twice.
func (s *store) change(ctx context.Context, op, name string, call func(file) error) error {
	f, err := s.locate(ctx, op, name)
	if err != nil {
		return err
	}
	_, err = repeat(ctx, f.cluster, func() (struct{}, error) { return struct{}{}, call(f) })
	return f.fail(op, err)
}

func (s *store) Rename(ctx context.Context, from, to string) error {
	source, err := s.locate(ctx, "rename", from)
	if err != nil {
		return err
	}
	target, _, err := s.resolve(ctx, "rename", to)
	if err != nil {
		return err
	}
	if target.Host != source.url.Host {
		err = errors.New("the two names are on different clusters")
	} else {
		err = source.rename(ctx, source.url.Path, target.Path)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: source.url.String(), New: target.String(), Err: explain(err)}
	}
	return nil
}
