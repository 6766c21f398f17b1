//go:build unix && !linux && !darwin

package vfs

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

func renameNoReplace(_, _ string) error { return errors.ErrUnsupported }

func exchange(_, _ string) error { return errors.ErrUnsupported }

func createNameless(name string) (*os.File, error) { return createUnlinked(name) }

func startWriteBack(*os.File, int64, int64) {}

func changed(fs.FileInfo) time.Time { return time.Time{} }
