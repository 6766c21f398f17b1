package vfs

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error {
	return unsupported(unix.RenamexNp(from, to, unix.RENAME_EXCL))
}

func exchange(a, b string) error { return unsupported(unix.RenamexNp(a, b, unix.RENAME_SWAP)) }

func createNameless(name string) (*os.File, error) { return createUnlinked(name) }

func startWriteBack(*os.File, int64, int64) {}

func changed(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}
