package vfs

import (
	"context"
	"errors"
	"io/fs"
	"slices"
)

// Absent reports whether an error from Stat says that nothing has the name, or could have it.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(impossibleName, func(e error) bool { return errors.Is(err, e) })
}

// A Scout looks round a folder, where the user may have no right to. What is absent or
// forbidden is not there. Any other failure leaves that unknown, and ends the looking.
type Scout struct {
	Store FS
	// Err is that failure, which outranks whatever was concluded.
	Err error
}

// Stat returns the zero Info for what is not there.
func (s *Scout) Stat(ctx context.Context, name string) Info { return s.look(ctx, name, s.Store.Stat) }

// List returns nothing for what is not there.
func (s *Scout) List(ctx context.Context, dir string) []Info { return s.look(ctx, dir, s.Store.List) }

func (s *Scout) look[T any](ctx context.Context, name string, ask func(context.Context, string) (T, error)) (nothing T) {
	if s.Err != nil {
		return nothing
	}
	answer, err := ask(ctx, name)
	if err == nil {
		return answer
	}
	if !Absent(err) && !errors.Is(err, fs.ErrPermission) {
		s.Err = err
	}
	return nothing
}
