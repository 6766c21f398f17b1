package io

import (
	"reflect"

	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/mem"
)

// Between makes a Parquet input read only the rows whose column is from least to most, both included, as in SQL.
// Row groups whose statistics show that they have none are not read. Rows keep their numbers.
//
// T is a number, a writable.Decimal, a string, bytes, a bool, a time or a duration, or a pointer to one,
// for which nil leaves that end open. Numbers compare by their value, whatever the column's width or
// scale, and strings by their bytes. A null or a NaN is in no range.
//
// The struct needs no field for the column, which may be nested, as "address.zip", or be that of
// the file's folder. Give Between several times for the rows that are in all the ranges.
func Between[T any](column string, least, most T) Option {
	return rangeOption(format.Range{Column: column, Type: reflect.TypeFor[T](), Least: mem.AddressOf(&least), Most: mem.AddressOf(&most)})
}

//go:noinline
func rangeOption(r format.Range) Option {
	return Option{"Between", rangedInput, func(o *options) { o.ranges = append(o.ranges, r) }}
}
