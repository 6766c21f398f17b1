package vfs_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/vfs"
)

func TestDirAndBase(t *testing.T) {
	for name, want := range map[string][2]string{
		"a": {".", "a"}, "a/b": {"a", "b"}, "a//b//": {"a", "b"}, "/a": {"/", "a"}, "/": {"/", ""}, "a/../b": {"a/..", "b"},
		"s3://b/k/x?y": {"s3://b/k", "x?y"}, "s3://b/k/": {"s3://b/", "k"}, "s3://b/": {"s3://b/", ""}, "s3://b": {"s3://b", ""},
		"hdfs:///a": {"hdfs:///", "a"}, `s3://b/a\c`: {"s3://b/", `a\c`},
	} {
		assert.Equal(t, want, [2]string{vfs.Dir(name), vfs.Base(name)}, name)
	}
}

func TestJoin(t *testing.T) {
	assert.Equal(t, "s3://b/k/x", vfs.Join("s3://b", "k", "", "x"))
	assert.Equal(t, "hdfs:///x", vfs.Join("hdfs:///", "x"))
	assert.Equal(t, "x", vfs.Join(".", "x"))
	assert.Equal(t, filepath.FromSlash("link/../x"), vfs.Join("link", "..", "x"))
}

func TestWithin(t *testing.T) {
	for _, pair := range [][2]string{{"/a", "/a"}, {"/a/b", "/a"}, {"/a", "/"}, {"s3://b/k", "s3://b"}, {"s3://b/k", "s3://b/"}} {
		assert.True(t, vfs.Within(pair[0], pair[1]), pair)
	}
	for _, pair := range [][2]string{{"/ab", "/a"}, {"/a", "/a/b"}, {"s3://bb/k", "s3://b"}} {
		assert.False(t, vfs.Within(pair[0], pair[1]), pair)
	}
}

func TestFileURLsAreLocal(t *testing.T) {
	for _, name := range []string{"file:///a/b c%20", "file://localhost/a/b c%20"} {
		path, ok := vfs.LocalPath(name)
		assert.True(t, ok)
		assert.Equal(t, filepath.FromSlash("/a/b c%20"), path)
	}
}

func TestAnUnservedSchemeNamesTheImport(t *testing.T) {
	for name, want := range map[string]string{
		"hdfs://n/a":  `import _ "github.com/thence/thence/io/hdfs"`,
		"s3://b/k":    `import _ "github.com/thence/thence/io/blob"`,
		"gs://b/k":    `import _ "gocloud.dev/blob/gcsblob"`,
		"s3a://b/k":   `import _ "github.com/thence/thence/io/blob"`,
		"abfss://b/k": "no store serves abfss://",
		"file://data": "file:///",
	} {
		_, err := vfs.For(t.Context(), name)
		require.ErrorContains(t, err, want)
	}
}

func TestAFallbackServesTheSchemesThatItKnows(t *testing.T) {
	store := vfs.Local(t.Context())
	vfs.RegisterFallback(func(scheme string) (vfs.FS, bool) { return store, scheme == "known" })
	got, err := vfs.For(t.Context(), "known://b/k")
	require.NoError(t, err)
	assert.Equal(t, store, got)
	_, err = vfs.For(t.Context(), "unknown://b/k")
	require.Error(t, err)
}

func TestWithoutPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://me:p@s/s w@db/shop":        "postgres://me:...@db/shop",
		"postgres://db/shop?password=a&user=b": "postgres://db/shop?password=...",
		"host=db PASSWORD = 'a b' user=me":     "host=db PASSWORD =...",
		"Server=db;Pwd={a;b}":                  "Server=db;Pwd=...",
		"me:a@b:/c@tcp(db:3306)/shop":          "me:...@tcp(db:3306)/shop",
		"me:secret@/shop":                      "me:...@/shop",
		"hdfs://host:8020/in":                  "hdfs://host:8020/in",
		"mail/me@example.com/pass=2":           "mail/me@example.com/pass=2",
	} {
		assert.Equal(t, want, vfs.WithoutPasswords(text))
	}
}
