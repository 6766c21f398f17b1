package io

import (
	"context"
	"errors"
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
			if value, err := p.valueOf(column); err != nil || !p.keep(value) {
				return false, err
			}
		}
	}
	return true, nil
}

// check refuses a file that the filter has not been asked about, or has been asked about twice.
func (p partitionFilter) check(folders hive.Columns) error {
	names := lo.Map(folders, func(c hive.Column, _ int) string { return c.Name })
	switch own := lo.Filter(folders, func(c hive.Column, _ int) bool { return schema.Distance(p.column, c.Name) > 0 }); len(own) {
	case 0:
		return fmt.Errorf("that is not a partition column; the columns of the file's folders are %s: mend the name, or use Filter", schema.Names(names))
	case 1:
		return lo.T2(p.valueOf(own[0])).B // Whose file it is can matter to the value.
	}
	return errors.New("two of the file's folders give that column: rename one")
}

func (p partitionFilter) valueOf(folder hive.Column) (mem.Address, error) {
	return folder.As(schema.Of(p.typ, schema.CSV), "the function of io.Partitions")
}

// find lists the files that the input's paths and filters stand for.
func (in *fileInput) find(ctx context.Context) (find.Found, error) {
	found, err := find.Files(ctx, in.paths, in.options.plainFiles, in.options.partitions.keep)
	for _, p := range in.options.partitions {
		for _, file := range found.Files {
			if misfit := p.check(hive.Around(file.Name, file.Partition)); misfit != nil && err == nil {
				return found, fmt.Errorf("%s: io.Partitions(%q): %w", file.Name, p.column, misfit)
			}
		}
	}
	return found, err
}
