// Package parquet reads and writes Parquet files, with a struct for a row.
//
// Each exported field is a column, named by its tag or else as the field is.
// The fields of an embedded struct count as the outer one's.
//
//	type Order struct {
//		ID     int64     `parquet:"order_id"`
//		Note   *string   // may be null
//		Cents  int64     `parquet:"total,decimal(12,2)"` // 12.34 is 1234
//		Day    time.Time `parquet:",date"`
//		Placed time.Time // written in microseconds; the options millis and nanos change that
//		Items  []Item
//		Cache  []byte    `parquet:"-"`
//	}
//
// A value is converted exactly or not at all: nothing is rounded, cut short or
// replaced by a zero.
package parquet

import (
	"context"
	"reflect"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/parquet"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
	"github.com/thence/thence/io"
)

// Input reads rows, each keyed by its number in its file, from 0. It reads only
// the columns that T has fields for, and matches their names in any case. A
// column of a type that its field cannot take fails the job. So does a missing one, unless its
// field is tagged omitempty or omitzero, or can be nil and another file has the column.
// A row with a value that its field cannot hold exactly is a bad record,
// as is one with a null for a field that has no nil. A column=value folder fills the field
// of a column that its files lack. Input takes the options of [io.FileInput], and [io.Between].
func Input[T any](path string, options ...io.Option) chain.Chain[int64, T] {
	return io.FileInput[int64, T](path, &inputFormat[T]{cutterOf(reflect.TypeFor[T]())}, options...)
}

// Embedding the cutter would have twice as many methods compiled for each record type.
type inputFormat[T any] struct{ cutter *cutter }

func (f *inputFormat[T]) Describe() (string, error) { return "ParquetInput", f.cutter.err }

func (f *inputFormat[T]) Narrow(ranges []format.Range) (signature string, err error) {
	return "PAR1", f.cutter.input.Narrow(ranges)
}

func (f *inputFormat[T]) Cut(ctx context.Context, settings chain.Settings, _ *io.File) ([]io.Cut, error) {
	return f.cutter.cut(ctx, &settings)
}

func (f *inputFormat[T]) Read(ctx context.Context, settings chain.Settings, _ *io.File, cut io.Cut, feed *chain.Feed[int64, T]) (bool, error) {
	emit := func(number int64, rows mem.Slice) bool {
		return chain.EmitRows(feed, number, *mem.At[[]T](mem.AddressOf(&rows)))
	}
	return f.cutter.read(ctx, &settings, cut.Note, feed, emit)
}

// A cutter is the part of the format that has no type parameter.
type cutter struct {
	input parquet.Input
	err   error
}

func cutterOf(row reflect.Type) *cutter {
	input, err := parquet.NewInput(schema.Value(schema.Of(row, schema.Parquet)))
	return &cutter{input, err}
}

//go:noinline
func (c *cutter) read(ctx context.Context, settings *chain.Settings, note []byte, feed format.Feed, emit func(int64, mem.Slice) bool) (bool, error) {
	file := source.In(ctx)
	return c.input.Read(ctx, file, file.Memory, note, workerShare(*settings), settings.TempDir, feed, emit)
}

//go:noinline
func (c *cutter) cut(ctx context.Context, settings *chain.Settings) (cuts []io.Cut, _ error) {
	file := source.In(ctx)
	err := c.input.Cut(file, file.Memory, settings.SplitSize, settings.Workers, func(start, end int64, note []byte) {
		cuts = append(cuts, io.Cut{Start: start, End: end, Note: note})
	})
	return cuts, err
}

// workerShare is a quarter of a worker's budget.
func workerShare(settings chain.Settings) int64 {
	return settings.Memory / int64(4*max(settings.Workers, 1))
}
