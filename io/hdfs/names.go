package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strconv"

	"github.com/colinmarc/hdfs/v2"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

func (c *cluster) stat(ctx context.Context, path string) (fs.FileInfo, error) {
	return c.query(ctx, func() (fs.FileInfo, error) { return c.client.Stat(path) })
}

func status(info fs.FileInfo) *hdfs.FileStatus { return info.Sys().(*hdfs.FileStatus) }

func fileID(info fs.FileInfo) uint64 { return status(info).GetFileId() }

func describe(info fs.FileInfo) vfs.Info {
	return vfs.Info{
		Name: info.Name(), Size: info.Size(), ModTime: info.ModTime(), Type: info.Mode().Type(),
		ID: strconv.FormatUint(fileID(info), 10),
	}
}

func (c *cluster) Stat(ctx context.Context, path string) (vfs.Info, error) {
	info, err := c.stat(ctx, path)
	if err != nil {
		return vfs.Info{}, err
	}
	return describe(info), nil
}

func (c *cluster) List(ctx context.Context, path string) ([]vfs.Info, error) {
	if info, err := c.stat(ctx, path); err != nil || !info.IsDir() {
		return nil, cmp.Or(err, errors.New("not a folder"))
	}
	infos, err := c.query(ctx, func() ([]fs.FileInfo, error) { return c.client.ReadDir(path) })
	return lo.Map(infos, func(info fs.FileInfo, _ int) vfs.Info { return describe(info) }), err
}

func (c *cluster) MkdirAll(ctx context.Context, path string) error {
	return c.change(ctx, func() error { return c.client.MkdirAll(path, 0o777&^c.layout.umask) })
}

func (c *cluster) RemoveAll(ctx context.Context, path string) error {
	if path == "/" {
		return fs.ErrInvalid
	}
	return c.change(ctx, func() error { return c.client.RemoveAll(path) })
}

func (c *cluster) RemoveEmpty(ctx context.Context, path string) error {
	return c.change(ctx, func() error {
		if info, err := c.client.Stat(path); err != nil || !info.IsDir() {
			return cmp.Or(err, fs.ErrExist)
		}
		return c.client.Remove(path)
	})
}

// rename moves from to a name that must be free. A lost answer does not fail
// it: the file's id tells whether the move took place.
func (c *cluster) rename(ctx context.Context, from, to string) error {
	moving, err := c.stat(ctx, from)
	if err != nil {
		return err
	}
	// From here on the caller must learn the outcome, cancelled or not.
	ctx = context.WithoutCancel(ctx)
	tries := 0
	err = c.change(ctx, func() error {
		tries++
		return renameIfAbsent(c.client, from, to)
	})
	if err != nil && (tries > 1 || !answered(err)) {
		if moved, statErr := c.stat(ctx, to); statErr == nil && fileID(moved) == fileID(moving) {
			return nil
		}
	}
	if err != nil && !errors.Is(explain(err), fs.ErrNotExist) && answered(err) {
		// A file in a folder's way, or the reverse, is reported as a plain IOException.
		if _, statErr := c.stat(ctx, to); statErr == nil {
			return fs.ErrExist
		}
	}
	return err
}
