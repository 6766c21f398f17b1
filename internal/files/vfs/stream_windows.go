package vfs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

func descriptor(string) (int, bool) { return 0, false }

func openStream(_ context.Context, path string) (*os.File, error) {
	if path != "-" {
		return os.OpenFile(path, os.O_WRONLY, 0)
	}
	var copied windows.Handle
	self := windows.CurrentProcess()
	if err := windows.DuplicateHandle(self, windows.Handle(os.Stdout.Fd()), self, &copied, 0, false, windows.DUPLICATE_SAME_ACCESS); err != nil {
		return nil, fmt.Errorf("standard output: %w", err)
	}
	return os.NewFile(uintptr(copied), "standard output"), nil
}

func brokenPipe(err error) error {
	if errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA) {
		return fmt.Errorf("%w: %w", syscall.EPIPE, err)
	}
	return err
}
