//go:build unix && !linux && !darwin

package vfs

import (
	"errors"
	"os"
)

func renameNoReplace(_, _ string) error { return errors.ErrUnsupported }

func exchange(_, _ string) error { return errors.ErrUnsupported }

func createNameless(name string) (*os.File, error) { return createUnlinked(name) }

func startWriteBack(*os.File, int64, int64) {}
