// Package table recognises the folders whose rows are decided by a log, and not by the files that they hold.
package table

import (
	"context"
	"regexp"
	"slices"

	"github.com/thence/thence/internal/files/vfs"
)

// A Table is a Delta, Iceberg or Hudi table, or the output of a Spark streaming query.
type Table struct {
	// Root is the folder that holds the log.
	Root string
	kind kind
}

// String reads as "a Delta table (/data/t/_delta_log)".
func (t Table) String() string { return t.kind.name + " (" + t.Log() + ")" }

// Log returns the path of the folder that holds the log.
func (t Table) Log() string { return vfs.Join(t.Root, t.kind.log) }

type kind struct {
	name, log string
	// proof matches a file of the log, where the folder's name is too common to tell.
	proof *regexp.Regexp
}

var kinds = []kind{
	{name: "a Delta table", log: "_delta_log"},
	{name: "a Hudi table", log: ".hoodie"},
	{name: "the output of a Spark stream", log: "_spark_metadata"},
	{name: "an Iceberg table", log: "metadata", proof: regexp.MustCompile(
		`^(version-hint\.text|(v?\d+(-[\w-]+)?|[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?)$`)},
}

// Enclosing returns the table that a resolved path is, or lies in. The path need not exist.
// It lists no ancestor, and one that cannot be looked into is no table.
func Enclosing(ctx context.Context, store vfs.FS, path string) (Table, bool) {
	for ; ; path = vfs.Dir(path) {
		found, ok := At(ctx, store, path, func(name string) bool {
			info, err := store.Stat(ctx, vfs.Join(path, name))
			return err == nil && info.Type.IsDir()
		})
		if ok || vfs.Dir(path) == path {
			return found, ok
		}
	}
}

// At returns the table whose root is dir, given a way to tell which folders dir holds.
func At(ctx context.Context, store vfs.FS, dir string, holdsFolder func(name string) bool) (Table, bool) {
	for _, k := range kinds {
		if holdsFolder(k.log) && k.proven(ctx, store, dir) {
			return Table{dir, k}, true
		}
	}
	return Table{}, false
}

func (k kind) proven(ctx context.Context, store vfs.FS, dir string) bool {
	if k.proof == nil {
		return true
	}
	files, _ := store.List(ctx, vfs.Join(dir, k.log))
	return slices.ContainsFunc(files, func(file vfs.Info) bool { return k.proof.MatchString(file.Name) })
}
