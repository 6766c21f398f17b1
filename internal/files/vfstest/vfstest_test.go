package vfstest_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/vfstest"
)

func TestLocalFilesConform(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "check")
	require.NoError(t, vfstest.Check(t.Context(), vfs.Local(t.Context()), dir))
	assert.NoDirExists(t, dir)
}

// careless replaces whatever is in its way.
type careless struct{ vfs.FS }

func (careless) Rename(_ context.Context, from, to string) error { return os.Rename(from, to) }

func (careless) Create(_ context.Context, name string) (io.WriteCloser, error) {
	return os.Create(name)
}

func TestBreachesAreFound(t *testing.T) {
	err := vfstest.Check(t.Context(), careless{vfs.Local(t.Context())}, filepath.Join(t.TempDir(), "check"))
	for _, breach := range []string{"a second Create", "Close after a cancel", "Rename of file to other", "racing calls of Rename"} {
		assert.ErrorContains(t, err, breach)
	}
}
