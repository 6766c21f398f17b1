package io

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/mem"
)

// PartitionBy returns an output that sorts records into Hive's column=value
// folders, which Spark and DuckDB read as a column. A second call adds a level
// inside the first. There may be thousands of folders, in any order.
// Within each, and for the steps that follow, records keep their order.
//
// S is not a struct of columns, and has the text that [writable.Text] gives it,
// escaped as Hive does. Nil is __HIVE_DEFAULT_PARTITION__. So is an empty text,
// unless S can also be nil: then it fails the job, since the two would be confused.
// So does a value that is not UTF-8, or that makes a folder's name longer than
// 255 bytes. The function may be called more than once for a record.
//
// CSV and TSV with a header, JSON Lines and Parquet leave a column of the same name
// out of their files, unless it is the only one, and inputs take it from the folder.
// If that would not give the record's own value back, the job fails.
func (o Output[K, V]) PartitionBy[S any](column string, value func(K, V) S) Output[K, V] {
	o.files, o.partition = o.files.withColumn(column, reflect.TypeFor[S]()), writePartitioned[K, V]
	o.values = append(slices.Clip(o.values), func() (mem.Address, func(K, V)) {
		held := new(S)
		return mem.AddressOf(held), func(k K, v V) { *held = value(k, v) }
	})
	return o
}

// withColumn returns a copy with one more level of folders.
func (f *fileOutput) withColumn(column string, t reflect.Type) *fileOutput {
	with := lo.FromPtr(f)
	refuse := func(err error) { with.err = errors.Join(with.err, fmt.Errorf("PartitionBy(%q): %w", column, err)) }
	level, err := hive.NewLevel(column, t)
	if err != nil {
		refuse(err)
	}
	if hive.Among(column, with.columns) {
		refuse(errors.New("the output has that column already"))
	}
	with.columns = append(slices.Clip(with.columns), column)
	with.layout = append(slices.Clip(with.layout), level)
	return &with
}
