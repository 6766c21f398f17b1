package io

import (
	"context"
	"fmt"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// Partitions makes any file input read only the column=value folders whose value keep accepts.
// The others are neither listed nor opened, and if it accepts none the input is empty.
// Give it once for each column. A file that lies in no folder of the column is an error.
//
// The value is read as a field of type T would be: a string, a number, a bool, a time or a type
// with UnmarshalText. A null is nil for a pointer, "" for a string, and an error for a number.
// The function is called while the input is listed, from one goroutine.
//
// For an output with [ReplacePartitions] it chooses the partitions that the job owns.
func Partitions[T any](column string, keep func(T) bool) Option {
	return partitionFilter{column, reflect.TypeFor[T](), func(value mem.Address) bool { return keep(*mem.At[T](value)) }}.option()
}

type partitionFilter struct {
	column string
	typ    reflect.Type
	keep   func(value mem.Address) bool
}

//go:noinline
func (p partitionFilter) option() Option {
	return Option{"Partitions", anyInput | anyOutput, func(o *options) { o.partitions = append(o.partitions, p) }}
}

type partitionFilters []partitionFilter

// keep reports whether no filter rejects some folders, such as "year=2026/city=Oslo".
func (filters partitionFilters) keep(folders string) (bool, error) {
	for _, p := range filters {
		if column, found := hive.Parse(folders).Find(p.column); found {
			value, err := column.As(schema.Of(p.typ, schema.CSV), "the function of io.Partitions")
			if err != nil || !p.keep(value) {
				return false, err
			}
		}
	}
	return true, nil
}

// check refuses a file that the filter has not been asked about, or has been asked about twice.
func (p partitionFilter) check(file find.File) error {
	columns := hive.Around(file.Name, file.Partition)
	names := lo.Map(columns, func(c hive.Column, _ int) string { return c.Name })
	switch lo.CountBy(names, func(name string) bool { return schema.Distance(p.column, name) > 0 }) {
	case 0:
		return fmt.Errorf("%s: io.Partitions(%q): that is not a partition column; the columns of the file's folders are %s: mend the name, or use Filter",
			file.Name, p.column, schema.Names(names))
	case 1:
		if _, err := lo.T2(columns.Find(p.column)).A.As(schema.Of(p.typ, schema.CSV), "the function of io.Partitions"); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err) // Whose file it is can matter to the value.
		}
		return nil
	}
	return fmt.Errorf("%s: io.Partitions(%q): two of the file's folders give that column: rename one", file.Name, p.column)
}

// find lists the files that the input's paths and filters stand for.
func (in *fileInput) find(ctx context.Context) (find.Found, error) {
	found, err := find.Files(ctx, in.paths, in.options.plainFiles, in.options.partitions.keep)
	for _, p := range in.options.partitions {
		for i := 0; i < len(found.Files) && err == nil; i++ {
			err = p.check(found.Files[i])
		}
	}
	return found, err
}
