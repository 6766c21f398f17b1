package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// FileID is the creation time, since a file's index is known only once it is open.
func FileID(info fs.FileInfo) string {
	return strconv.FormatInt(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds(), 10)
}

func absolute(path string) (string, error) { return filepath.Abs(path) }

// syncDir has nothing to do, as Windows cannot sync a folder.
func syncDir(string) error { return nil }

func renameNoReplace(_, _ string) error { return errors.ErrUnsupported }

func exchange(_, _ string) error { return errors.ErrUnsupported }

func createNameless(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}

func startWriteBack(*os.File, int64, int64) {}

// IsMountPoint is false, since [FS.Resolve] sees through Windows' mount points.
func IsMountPoint(string) bool { return false }

func changed(fs.FileInfo) time.Time { return time.Time{} }

// IsOwn cannot tell here.
func IsOwn(fs.FileInfo) bool { return true }
