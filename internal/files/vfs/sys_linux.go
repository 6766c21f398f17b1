package vfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error {
	return unsupported(unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE))
}

func exchange(a, b string) error {
	return unsupported(unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE))
}

func createNameless(name string) (*os.File, error) {
	if file, err := os.OpenFile(filepath.Dir(name), os.O_RDWR|os.O_EXCL|unix.O_TMPFILE, 0o600); err == nil {
		return file, nil
	}
	return createUnlinked(name)
}

// startWriteBack is only a hint: a failed write shows in the final sync.
// Past its first GiB, a file's written pages leave the cache, where they would push out spills that are yet to be read.
func startWriteBack(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
	const kept, inFlight = 1 << 30, 64 << 20
	if done := offset - inFlight; done > kept {
		start := max(kept, done-4*inFlight)
		_ = unix.Fadvise(int(file.Fd()), start, done-start, unix.FADV_DONTNEED)
	}
}

func changed(info fs.FileInfo) time.Time { return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix()) }
