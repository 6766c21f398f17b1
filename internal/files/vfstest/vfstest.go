// Package vfstest checks that a store keeps the contract of [vfs.FS].
package vfstest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

// Check tries store inside dir, which must not exist, and removes dir again. It
// returns every breach that it finds, or nil. A store whose Rename is
// unsupported is held to the rules of an object store.
func Check(ctx context.Context, store vfs.FS, dir string) error {
	checks := []struct {
		name string
		run  func(*trial)
	}{
		{"absent", checkAbsent}, {"describe", checkDescriptions}, {"names", checkNames},
		{"read", checkReads}, {"pinned", checkPinnedReads}, {"create", checkCreate},
		{"cancel", checkCancel}, {"rename", checkRename}, {"copy", checkCopy}, {"remove", checkRemove},
		{"race", checkRacingRenames}, {"prune", checkPrune},
	}
	var breaches []error
	for _, check := range checks {
		t := &trial{ctx: ctx, store: store, dir: vfs.Join(dir, check.name)}
		failure, finished := lo.TryWithErrorValue(func() error {
			lo.Must0(store.MkdirAll(ctx, t.dir))
			check.run(t)
			return nil
		})
		t.want(finished, "%v", failure)
		for _, breach := range t.breaches {
			breaches = append(breaches, fmt.Errorf("%s: %w", check.name, breach))
		}
	}
	return errors.Join(append(breaches, store.RemoveAll(ctx, dir))...)
}

// Write makes a file and the folders above it.
func Write(ctx context.Context, store vfs.FS, name string, data []byte) error {
	if err := store.MkdirAll(ctx, vfs.Dir(name)); err != nil {
		return err
	}
	file, err := store.Create(ctx, name)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Read returns all of a file.
func Read(ctx context.Context, store vfs.FS, name string) ([]byte, error) {
	file, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	return data, errors.Join(err, file.Close())
}

// Names lists a folder in order, with a slash after each folder in it.
func Names(ctx context.Context, store vfs.FS, dir string) ([]string, error) {
	infos, err := store.List(ctx, dir)
	names := lo.Map(infos, func(info vfs.Info, _ int) string { return info.Name + lo.Ternary(info.Type.IsDir(), "/", "") })
	slices.Sort(names)
	return names, err
}

// trial is one check, in a folder of its own. A step that others rest on panics if it fails, which ends the check.
type trial struct {
	ctx      context.Context
	store    vfs.FS
	dir      string
	breaches []error
}

func (t *trial) at(name string) string { return vfs.Join(t.dir, name) }

func (t *trial) want(holds bool, format string, args ...any) {
	if !holds {
		t.breaches = append(t.breaches, fmt.Errorf(format, args...))
	}
}

func (t *trial) fails(what string, err, kind error) {
	t.want(errors.Is(err, kind), "%s gave %v, want %v", what, err, kind)
}

func (t *trial) write(name, text string) { lo.Must0(Write(t.ctx, t.store, t.at(name), []byte(text))) }

func (t *trial) remove(name string) { lo.Must0(t.store.RemoveAll(t.ctx, t.at(name))) }

func (t *trial) stat(name string) vfs.Info { return lo.Must(t.store.Stat(t.ctx, t.at(name))) }

func (t *trial) holds(name, text string) {
	data := lo.Must(Read(t.ctx, t.store, t.at(name)))
	t.want(string(data) == text, "%q holds %d bytes %.40q, want %d bytes %.40q", name, len(data), data, len(text), text)
}

func (t *trial) lists(dir string, want ...string) {
	names := lo.Must(Names(t.ctx, t.store, t.at(dir)))
	t.want(slices.Equal(names, slices.Sorted(slices.Values(want))), "%q lists %q, want %q", dir, names, want)
}

func (t *trial) lacks(name string) {
	_, err := t.store.Stat(t.ctx, t.at(name))
	t.fails(fmt.Sprintf("Stat of the absent %q", name), err, fs.ErrNotExist)
}

func (t *trial) rename(from, to string) error { return t.store.Rename(t.ctx, t.at(from), t.at(to)) }

func (t *trial) renames() bool {
	return !errors.Is(t.rename("no-such", "no-other"), errors.ErrUnsupported)
}
