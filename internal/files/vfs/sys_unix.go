//go:build unix

package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// FileID is the same for all names of a file, and seldom for two files.
func FileID(info fs.FileInfo) string {
	return strconv.FormatUint(info.Sys().(*syscall.Stat_t).Ino, 10)
}

// absolute differs from filepath.Abs in keeping "..", which may follow a link.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := os.Getwd()
	return Join(dir, path), err
}

func syncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	err = file.Sync()
	if errors.Is(unsupported(err), errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, file.Close())
}

// unsupported translates the EINVAL with which a file system declines a call.
func unsupported(err error) error {
	if errors.Is(err, syscall.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}

func createUnlinked(name string) (*os.File, error) {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// IsMountPoint reports whether a local folder is on another device than its parent.
func IsMountPoint(name string) bool {
	var self, parent syscall.Stat_t
	return syscall.Stat(name, &self) == nil && syscall.Stat(Dir(name), &parent) == nil &&
		self.Mode&syscall.S_IFMT == syscall.S_IFDIR && self.Dev != parent.Dev
}

// IsOwn reports whether a file belongs to the process's user.
func IsOwn(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }
