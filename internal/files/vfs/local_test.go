package vfs_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/vfs"
)

// tour does every kind of operation once, and stops at the first error.
func tour(ctx context.Context, dir string) error {
	store, folder := vfs.Local(ctx), filepath.Join(dir, "folder")
	name, moved := filepath.Join(folder, "a"), filepath.Join(folder, "b")
	steps := []func() error{
		func() error { return store.MkdirAll(ctx, folder) },
		func() error {
			file, err := store.Create(ctx, name)
			if err != nil {
				return err
			}
			return errors.Join(second(file.Write([]byte("abc"))), file.Close())
		},
		func() error { return second(store.Stat(ctx, name)) },
		func() error { return second(store.List(ctx, folder)) },
		func() error { return second(store.Resolve(ctx, name)) },
		func() error {
			file, err := store.Open(ctx, name)
			if err != nil {
				return err
			}
			return errors.Join(second(file.Read(make([]byte, 1))), second(file.ReadAt(make([]byte, 1), 2)), second(file.Stat()), file.Close())
		},
		func() error { return store.Rename(ctx, name, moved) },
		func() error { return vfs.SyncDir(ctx, folder) },
		func() error {
			lock, err := vfs.TryLock(ctx, name)
			if err == nil {
				lock.Unlock()
			}
			return err
		},
		func() error {
			file, err := vfs.Temp(ctx, dir)
			if err != nil {
				return err
			}
			return errors.Join(second(file.WriteAt([]byte("abc"), 0)), second(file.ReadAt(make([]byte, 3), 0)), file.Close())
		},
		func() error { return store.RemoveAll(ctx, folder) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func second[T any](_ T, err error) error { return err }

func TestAHookSeesAndCanFailEveryOperation(t *testing.T) {
	var kinds []string
	require.NoError(t, tour(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		kinds = append(kinds, op.Kind)
		return nil
	}), t.TempDir()))
	assert.Equal(t, "mkdir create write sync close stat list resolve open read read stat close rename sync lock create write read close remove",
		strings.Join(kinds, " "))
	injected := errors.New("injected")
	for n := range kinds {
		count := -1
		require.ErrorIs(t, tour(vfs.WithHook(t.Context(), func(*vfs.Op) error {
			count++
			return lo.Ternary(count == n, injected, nil)
		}), t.TempDir()), injected, "operation %d", n)
	}
}

func TestAHookCanDamageBytes(t *testing.T) {
	flip, cut := func(op *vfs.Op) { op.Data[1] ^= 0x20 }, func(op *vfs.Op) { op.Data = op.Data[:1] }
	for _, kind := range []string{"read", "write"} {
		for want, damage := range map[string]func(*vfs.Op){"aBc": flip, "a": cut} {
			file, err := vfs.Temp(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
				if op.Kind == kind && op.Temp {
					damage(op)
				}
				return nil
			}), t.TempDir())
			require.NoError(t, err)
			data := []byte("abc")
			assert.Equal(t, 3, lo.Must(file.WriteAt(data, 0)))
			assert.Equal(t, "abc", string(data), "the writer's own bytes")
			assert.Equal(t, want, string(lo.Must(io.ReadAll(io.NewSectionReader(file, 0, 3)))), kind)
			require.NoError(t, file.Close())
		}
	}
}

func TestScratchErrorsNameTheFolder(t *testing.T) {
	dir := t.TempDir()
	_, err := vfs.Temp(t.Context(), filepath.Join(dir, "missing"))
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, "temporary folder "+filepath.Join(dir, "missing"))

	file, err := vfs.Temp(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		return lo.Ternary[error](op.Kind == "write", syscall.ENOSPC, nil)
	}), dir)
	require.NoError(t, err)
	_, err = file.WriteAt([]byte("x"), 0)
	require.ErrorIs(t, err, syscall.ENOSPC)
	require.ErrorContains(t, err, "temporary folder "+dir)
	require.NoError(t, file.Close())
	assert.Empty(t, lo.Must(os.ReadDir(dir)))
}

func TestRenameReplacesNothing(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	t.Chdir(dir)
	require.NoError(t, errors.Join(os.Mkdir("a", 0o700), os.Mkdir("b", 0o700), os.WriteFile("c", nil, 0o600), os.WriteFile("d", nil, 0o600)))
	require.ErrorIs(t, vfs.Local(ctx).Rename(ctx, "a", "b"), fs.ErrExist)
	require.ErrorIs(t, vfs.Local(ctx).Rename(ctx, "c", "d"), fs.ErrExist)
	assert.Len(t, lo.Must(os.ReadDir(dir)), 4)
}

func TestALockHasOneHolder(t *testing.T) {
	ctx, name := t.Context(), filepath.Join(t.TempDir(), "lock")
	first := lo.Must(vfs.TryLock(ctx, name))
	require.ErrorIs(t, second(vfs.TryLock(ctx, name)), vfs.ErrLocked)
	first.Unlock()
	require.NoError(t, lo.Must(vfs.TryLock(ctx, name)).Remove(ctx))
	assert.NoFileExists(t, name)
}
