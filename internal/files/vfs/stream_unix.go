//go:build unix

package vfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thence/thence/internal/files/wait"
)

// descriptor follows links until it finds the name of one of this process's descriptors.
func descriptor(path string) (int, bool) {
	const maxLinks = 40
	for range maxLinks {
		if fd, err := strconv.Atoi(Base(path)); err == nil && (SameFile(Dir(path), "/dev/fd") || SameFile(Dir(path), "/proc/self/fd")) {
			return fd, true
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = Join(Dir(path), target)
		}
		path = target
	}
	return 0, false
}

func openStream(ctx context.Context, path string) (file *os.File, err error) {
	if fd, ok := descriptor(path); ok {
		return duplicate(fd, path)
	}
	if path != "-" {
		return awaitReader(ctx, path)
	}
	stdout, err := os.Stdout.SyscallConn()
	if err != nil {
		return nil, err
	}
	if err := stdout.Control(func(fd uintptr) { file, err = duplicate(int(fd), "standard output") }); err != nil {
		return nil, err
	}
	return file, err
}

// duplicate returns a descriptor above 2, on which Go reports a broken pipe as an error.
func duplicate(fd int, name string) (*os.File, error) {
	var info unix.Stat_t
	if runtime.GOOS == "linux" && unix.Fstat(fd, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFIFO {
		// A pipe opened anew can have deadlines without affecting those who share it.
		if fresh, err := unix.Open("/proc/self/fd/"+strconv.Itoa(fd), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
			return os.NewFile(uintptr(fresh), name), nil
		}
	}
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(copied), name), nil
}

// awaitReader opens a device, or a named pipe once someone reads it.
func awaitReader(ctx context.Context, path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Mode()&fs.ModeNamedPipe == 0 {
		return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|unix.O_NOCTTY, 0)
	}
	for {
		fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if !errors.Is(err, syscall.ENXIO) && !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
		if err := wait.Sleep(ctx, 10*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func brokenPipe(err error) error { return err }
