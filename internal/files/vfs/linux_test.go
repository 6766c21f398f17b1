//go:build linux

package vfs_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/thence/thence/internal/files/vfs"
)

func TestAScratchFileIsPrivateAndHasNoName(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	dir := t.TempDir()
	file := lo.Must(vfs.Temp(t.Context(), dir))
	assert.Empty(t, lo.Must(os.ReadDir(dir)))
	var modes []fs.FileMode
	for _, fd := range lo.Must(filepath.Glob("/proc/self/fd/*")) {
		if target, _ := os.Readlink(fd); strings.HasPrefix(target, dir) {
			modes = append(modes, lo.Must(os.Stat(fd)).Mode())
		}
	}
	assert.Equal(t, []fs.FileMode{0o600}, modes)
	require.NoError(t, file.Close())
}

func TestResolveFollowsLinksAsTheSystemWould(t *testing.T) {
	ctx, dir := t.Context(), lo.Must(filepath.EvalSymlinks(t.TempDir()))
	t.Chdir(dir)
	require.NoError(t, os.MkdirAll("a/b", 0o700))
	for link, target := range map[string]string{"link": "a/b", "dangling": "link/new", "loop": "loop", "detour": "missing/../detour"} {
		require.NoError(t, os.Symlink(target, link))
	}
	store := vfs.Local(ctx)
	for name, want := range map[string]string{"link": "a/b", "link/../x": "a/x", "dangling/y": "a/b/new/y", "missing/../link/z/": "a/b/z"} {
		assert.Equal(t, filepath.Join(dir, want), lo.Must(store.Resolve(ctx, name)), name)
	}
	require.Error(t, second(store.Resolve(ctx, "loop")))
	require.Error(t, second(store.Resolve(ctx, "detour")))
	types := lo.SliceToMap(lo.Must(store.List(ctx, ".")), func(info vfs.Info) (string, fs.FileMode) { return info.Name, info.Type })
	assert.Equal(t, map[string]fs.FileMode{"a": fs.ModeDir, "link": fs.ModeDir, "dangling": fs.ModeSymlink, "loop": fs.ModeSymlink, "detour": fs.ModeSymlink}, types)
}

// pipeAsStdout makes standard output a blocking pipe, as a shell does, and returns its other end.
func pipeAsStdout(t *testing.T) *os.File {
	var fds [2]int
	require.NoError(t, syscall.Pipe2(fds[:], syscall.O_CLOEXEC))
	reader, writer, stdout := os.NewFile(uintptr(fds[0]), "reader"), os.NewFile(uintptr(fds[1]), "writer"), os.Stdout
	os.Stdout = writer
	t.Cleanup(func() {
		os.Stdout = stdout
		_, _ = reader.Close(), writer.Close()
	})
	return reader
}

func TestAClosedPipeIsAnError(t *testing.T) {
	require.NoError(t, pipeAsStdout(t).Close())
	stream := lo.Must(vfs.OpenStream(t.Context(), "-"))
	require.ErrorIs(t, second(stream.Write([]byte("x"))), syscall.EPIPE)
	require.NoError(t, stream.Close())
}

func TestAFullPipeGivesWayToACancel(t *testing.T) {
	defer goleak.VerifyNone(t)
	reader := pipeAsStdout(t)
	ctx, cancel := context.WithCancel(t.Context())
	stream := lo.Must(vfs.OpenStream(ctx, "-"))
	go func() {
		_, _ = reader.Read(make([]byte, 1))
		cancel()
	}()
	require.ErrorIs(t, second(stream.Write(make([]byte, 8<<20))), context.Canceled)
	require.NoError(t, stream.Close())
}

func TestANamedPipeWaitsForItsReader(t *testing.T) {
	name := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(name, 0o600))
	require.True(t, vfs.IsStream(name))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, second(vfs.OpenStream(ctx, name)), context.DeadlineExceeded)

	read := make(chan []byte)
	go func() { read <- lo.Must(os.ReadFile(name)) }()
	stream, text := lo.Must(vfs.OpenStream(t.Context(), name)), strings.Repeat("0123456789", 100_000)
	require.NoError(t, second(io.WriteString(stream, text)))
	require.NoError(t, stream.Close())
	assert.Equal(t, text, string(<-read))
}

func TestADescriptorIsAStreamEvenIfItIsAPlainFile(t *testing.T) {
	dir := t.TempDir()
	file, link := lo.Must(os.Create(filepath.Join(dir, "log"))), filepath.Join(dir, "link")
	require.NoError(t, os.Symlink(fmt.Sprint("/dev/fd/", file.Fd()), link))
	assert.True(t, vfs.IsStream(link))
	assert.False(t, vfs.IsStream(file.Name()))
	lo.Must(file.WriteString("before "))
	stream := lo.Must(vfs.OpenStream(t.Context(), link))
	lo.Must(io.WriteString(stream, "during "))
	require.NoError(t, stream.Close())
	lo.Must(file.WriteString("after"))
	require.NoError(t, file.Close())
	assert.Equal(t, "before during after", string(lo.Must(os.ReadFile(file.Name()))))
}
