package parquet

import (
	"errors"
	"fmt"
	"io"
)

// The library panics at some kinds of damage, and so does the code that reads a file here. This file makes errors of that.

// A rowLimit returns an error if a row of so many bytes is too long.
type rowLimit func(bytes int64) error

// A refusal is an error that is not a sign of damage: a limit, or a failed read.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func damaged(cause error) error {
	if _, ok := errors.AsType[refusal](cause); ok {
		return cause
	}
	return fmt.Errorf("the file is damaged: %w", cause)
}

// guarded runs code that reads a file, and reports its panic as damage.
func guarded(read func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = damaged(cause)
		default:
			err = damaged(fmt.Errorf("%v", cause))
		}
	}()
	read()
	return nil
}

// must is for code that [guarded] runs.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// storedFile marks the errors of the store, so that they are not taken for damage.
type storedFile struct{ io.ReaderAt }

func (f storedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = refusal{err}
	}
	return n, err
}
