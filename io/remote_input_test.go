package io_test

import (
	"context"
	"errors"
	"fmt"
	stdio "io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

const farBucket = "far://bucket"

// farStore shows a local folder as a store that cannot rename.
type farStore struct {
	vfs.FS
	root string
}

func serveFar(t *testing.T, root string) { vfs.Register("far", farStore{vfs.Local(t.Context()), root}) }

func (s farStore) path(name string) string { return s.root + strings.TrimPrefix(name, farBucket) }

func (s farStore) Stat(ctx context.Context, name string) (vfs.Info, error) {
	return s.FS.Stat(ctx, s.path(name))
}

func (s farStore) List(ctx context.Context, name string) ([]vfs.Info, error) {
	return s.FS.List(ctx, s.path(name))
}

func (s farStore) Open(ctx context.Context, name string) (vfs.Reader, error) {
	return s.FS.Open(ctx, s.path(name))
}

func (s farStore) Create(ctx context.Context, name string) (stdio.WriteCloser, error) {
	if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o700); err != nil {
		return nil, err
	}
	return s.FS.Create(ctx, s.path(name))
}

func (s farStore) RemoveAll(ctx context.Context, name string) error {
	return s.FS.RemoveAll(ctx, s.path(name))
}

func (farStore) Resolve(_ context.Context, name string) (string, error) {
	return strings.TrimSuffix(name, "/"), nil
}
func (farStore) MkdirAll(context.Context, string) error       { return nil }
func (farStore) Rename(context.Context, string, string) error { return errors.ErrUnsupported }

func TestARemoteSplitIsOneRequest(t *testing.T) {
	const count = 400_000
	serveFar(t, inputFolder(t, "in/day=1/a", strings.Repeat("0123456789\n", count)))
	var reads atomic.Int64
	ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		if op.Kind == "read" {
			reads.Add(1)
		}
		return nil
	})
	got, err := io.TextInput(farBucket+"/in/*/a").Collect(ctx, chain.Workers(1), chain.Memory(256<<20))
	require.NoError(t, err)
	assert.Len(t, got, count)
	assert.EqualValues(t, 1+4, reads.Load(), "one for the byte order mark, and one a split")
}

func TestARemoteLineMayRunFarPastItsSplit(t *testing.T) {
	long := strings.Repeat("x", 3<<20)
	serveFar(t, inputFolder(t, "a", "a\n"+long+"\nb"))
	assert.Equal(t, []string{"a", long, "b"}, inputValues(t, io.TextInput(farBucket+"/a"), chain.SplitSize(100_000)))
}

func TestAHalfPublishedFolderIsRefused(t *testing.T) {
	serveFar(t, t.TempDir())
	const out = farBucket + "/all/out"
	var refusals []error
	ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		if op.Kind == "create" && op.Name == out+"/_SUCCESS" {
			for _, path := range []string{out, out + "/part-*", farBucket + "/all"} {
				_, err := io.TextInput(path).Collect(t.Context())
				refusals = append(refusals, err)
			}
		}
		return nil
	})
	_, err := chain.Of(lineAt(1, "a")).Then(io.TextOutput[int64, string](out)).Execute(ctx)
	require.NoError(t, err)
	require.Len(t, refusals, 3)
	for _, err := range refusals {
		require.ErrorContains(t, err, "is an unfinished output")
	}
	assert.Equal(t, []string{"1\ta"}, inputValues(t, io.TextInput(out)))
}

func TestCredentialsInAURLAreShownNowhere(t *testing.T) {
	serveFar(t, t.TempDir())
	for _, url := range []string{
		"far://me:hush@bucket/a", "far://bucket/a?X-Amz-Signature=hush", "far://me:hush@bucket/a.bz2", "far://me:hush@bucket/*/",
		"https://host/a?sv=1&sig=hush", "ftp://me:hush@host/a", "file://me:hush@host/a",
	} {
		for _, records := range []chain.Chain[int64, string]{
			io.TextInput(url),
			io.TextInput("in", io.And(url)),
			io.CSVInput[string](url),
			chain.Of(lineAt(1, "a")).Then(io.TextOutput[int64, string](url, io.SingleFile())),
			chain.Of(lineAt(1, "a")).Then(io.CSVOutput[int64, string](url)),
		} {
			report, err := records.Execute(t.Context())
			require.ErrorContains(t, err, "store's own settings", url)
			assert.NotContains(t, fmt.Sprintf("%v %+v %#v", err, report, report), "hush", url)
		}
		_, err := vfs.For(t.Context(), url)
		require.ErrorContains(t, err, "store's own settings", url)
		assert.NotContains(t, err.Error(), "hush")
	}
}

// hollowStore lists a folder that is not there.
type hollowStore struct{ farStore }

func (s hollowStore) List(ctx context.Context, name string) ([]vfs.Info, error) {
	infos, err := s.farStore.List(ctx, name)
	return append(infos, vfs.Info{Name: "gone", Type: fs.ModeDir}), err
}

func TestAListedFolderThatHasGoneFailsTheJob(t *testing.T) {
	vfs.Register("far", hollowStore{farStore{vfs.Local(t.Context()), inputFolder(t, "in/a", "x\n")}})
	for _, path := range []string{"/in", "/in/*", "/in/**/a"} {
		_, err := io.TextInput(farBucket + path).Collect(t.Context())
		require.ErrorContains(t, err, "gone: the folder was listed, and now cannot be found", path)
		assert.NotErrorIs(t, err, fs.ErrNotExist, "a program may skip an input that is absent")
	}
}
