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

// At returns the table whose root is dir, or nil, given a way to tell which folders dir holds.
func At(ctx context.Context, scout *vfs.Scout, dir string, holdsFolder func(name string) bool) *Table {
	for _, k := range kinds {
		proves := func(file vfs.Info) bool { return k.proof.MatchString(file.Name) }
		if holdsFolder(k.log) && (k.proof == nil || slices.ContainsFunc(scout.List(ctx, vfs.Join(dir, k.log)), proves)) {
			return &Table{dir, k}
		}
	}
	return nil
}
