package io

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/mem"
)

// A folderNamer appends the name of a record's folder, as in "year=2026/city=Oslo".
// It is for one goroutine.
type folderNamer[K, V any] func(dst []byte, key K, value V) ([]byte, error)

// PartitionBy returns an output that sorts records into Hive's column=value
// folders, which Spark and DuckDB read as a column. A second call adds a level
// inside the first. It costs a shuffle, and so there may be thousands of folders.
// Within each, and for the steps that follow, records keep their order.
//
// S is not a struct of columns, and has the text that [writable.Text] gives it,
// escaped as Hive does. Nil is __HIVE_DEFAULT_PARTITION__. So is an empty text,
// unless S can also be nil: then it fails the job, since the two would be confused.
// So does a value that is not UTF-8, or that makes a folder's name longer than
// 255 bytes. The function may be called more than once for a record.
func (o Output[K, V]) PartitionBy[S any](column string, value func(K, V) S) Output[K, V] {
	o.files, o.partition = o.files.withColumn(column, reflect.TypeFor[S]()), writePartitioned[K, V]
	newOuter := o.newNamer
	o.newNamer = func() folderNamer[K, V] {
		held := new(S)
		level, _ := hive.NewLevel(column, reflect.TypeFor[S]())
		var outer folderNamer[K, V]
		if newOuter != nil {
			outer = newOuter()
		}
		return func(dst []byte, k K, v V) (_ []byte, err error) {
			if outer != nil {
				dst, err = outer(dst, k, v)
				if err != nil {
					return dst, err
				}
				dst = append(dst, '/')
			}
			*held = value(k, v)
			return level.AppendName(dst, mem.AddressOf(held))
		}
	}
	return o
}

func writePartitioned[K, V any](o Output[K, V], records chain.Chain[K, V]) chain.Chain[K, V] {
	return records.Also(records.SortBy(folderKey(o.newNamer)).Write(&typedOutput[K, V]{o.files.applied(),
		func(settings chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
			encode, err := o.encoder(settings)
			return segmentEncoder(o.newNamer(), encode), err
		}}))
}

// withColumn returns a copy with one more level of folders.
func (f *fileOutput) withColumn(column string, t reflect.Type) *fileOutput {
	with := lo.FromPtr(f)
	refuse := func(err error) { with.err = errors.Join(with.err, fmt.Errorf("PartitionBy(%q): %w", column, err)) }
	level, err := hive.NewLevel(column, t)
	if err != nil {
		refuse(err)
	}
	if slices.ContainsFunc(with.columns, func(name string) bool { return strings.EqualFold(name, column) }) {
		refuse(errors.New("the output has that column already"))
	}
	with.columns = append(slices.Clip(with.columns), column)
	with.layout = append(slices.Clip(with.layout), level)
	return &with
}

// folderKey returns the sort key that brings a folder's records together.
// A record without a folder sorts first, where the encoder soon reports it.
func folderKey[K, V any](newNamer func() folderNamer[K, V]) func(K, V) string {
	type worker struct {
		name   folderNamer[K, V]
		folder []byte
	}
	workers := sync.Pool{New: func() any { return &worker{name: newNamer()} }}
	return func(key K, value V) string {
		w := workers.Get().(*worker)
		defer workers.Put(w)
		var err error
		w.folder, err = w.name(w.folder[:0], key, value)
		if err != nil {
			return ""
		}
		return string(w.folder)
	}
}
