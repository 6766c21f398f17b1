package stream

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/thence/thence/internal/files/find"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func namedPipe(t *testing.T) find.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	found, err := find.Files(t.Context(), []string{path}, false)
	require.NoError(t, err)
	return found.Files[0]
}

// blockingStdin makes standard input a pipe that blocks, as a shell's does.
func blockingStdin(t *testing.T) (stdin find.File, writer *os.File) {
	t.Helper()
	var ends [2]int
	require.NoError(t, syscall.Pipe(ends[:]))
	old := os.Stdin
	os.Stdin, writer = os.NewFile(uintptr(ends[0]), "in"), os.NewFile(uintptr(ends[1]), "out")
	t.Cleanup(func() {
		_, _ = writer.Close(), os.Stdin.Close()
		os.Stdin = old
	})
	return find.File{Path: find.Stdin}, writer
}

func readAll(ctx context.Context, file find.File, turn int) (string, error) {
	reader, err := Open(ctx, file, turn)
	if err != nil {
		return "", err
	}
	defer func() { _ = reader.Close() }()
	text, err := io.ReadAll(reader)
	return string(text), err
}

func soonCancelled(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestWaitsGiveWay(t *testing.T) {
	pipe := namedPipe(t)
	_, err := readAll(soonCancelled(t), pipe, Turn(pipe))
	require.ErrorIs(t, err, context.DeadlineExceeded, "no writer")

	silent, err := os.OpenFile(pipe.Path, os.O_RDWR, 0)
	require.NoError(t, err)
	defer func() { _ = silent.Close() }()
	_, err = readAll(soonCancelled(t), pipe, Turn(pipe))
	require.ErrorIs(t, err, context.DeadlineExceeded, "a silent writer")

	stdin, _ := blockingStdin(t)
	_, err = readAll(soonCancelled(t), stdin, Turn(stdin))
	require.ErrorIs(t, err, context.DeadlineExceeded, "standard input")
	goleak.VerifyNone(t)
}

func TestDetachedReadGivesWay(t *testing.T) {
	reader, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	go func() { _, _ = writer.Write([]byte("abc")) }()
	ctx, cancel := context.WithCancel(t.Context())
	source, text := &detached{ctx: ctx, source: reader}, make([]byte, 3)
	_, err := io.ReadFull(source, text)
	require.NoError(t, err)
	assert.Equal(t, "abc", string(text))
	time.AfterFunc(10*time.Millisecond, cancel)
	_, err = source.Read(text)
	require.ErrorIs(t, err, context.Canceled)
}

func TestStandardInputIsReadOnce(t *testing.T) {
	stdin, writer := blockingStdin(t)
	_, err := writer.WriteString("abc")
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	text, err := readAll(t.Context(), stdin, Turn(stdin))
	require.NoError(t, err)
	assert.Equal(t, "abc", text)
	_, err = readAll(t.Context(), stdin, Turn(stdin))
	require.ErrorIs(t, err, ErrSpent)
}

func TestANamedPipeIsReadOnceATurn(t *testing.T) {
	pipe := namedPipe(t)
	for _, want := range []string{"first", "second"} {
		go func() { assert.NoError(t, os.WriteFile(pipe.Path, []byte(want), 0o600)) }()
		turn := Turn(pipe)
		text, err := readAll(t.Context(), pipe, turn)
		require.NoError(t, err)
		assert.Equal(t, want, text)
		_, err = readAll(t.Context(), pipe, turn)
		require.ErrorIs(t, err, ErrSpent)
	}
}
