package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error {
	return unsupported(unix.RenamexNp(from, to, unix.RENAME_EXCL))
}

func exchange(a, b string) error { return unsupported(unix.RenamexNp(a, b, unix.RENAME_SWAP)) }

func createNameless(name string) (*os.File, error) { return createUnlinked(name) }

func startWriteBack(*os.File, int64, int64) {}
