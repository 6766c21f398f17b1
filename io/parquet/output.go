package parquet

import (
	stdio "io"
	"reflect"

	"github.com/thence/thence/internal/format/parquet"
	"github.com/thence/thence/internal/format/part"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

// Output writes the records as rows, compressed with Snappy. A value that is no
// struct is the column "value". The key's columns come first where [io.CSVOutput]
// writes them. Pointers, slices and maps make columns that may be null. A value that
// its column cannot hold exactly fails the job. Output has the shapes of any
// [io.Output], and takes the options [io.Parts] and [io.SingleFile].
func Output[K, V any](path string, options ...io.Option) io.Output[K, V] {
	return io.FileOutput[K, V](path, outputFormat[K, V]{}, options...)
}

type outputFormat[K, V any] struct{ files }

func (outputFormat[K, V]) ForKeyRole(role chain.KeyRole) io.OutputFormat[K, V] {
	return outputFormat[K, V]{filesOf(role, reflect.TypeFor[K](), reflect.TypeFor[V]())}
}

func (f outputFormat[K, V]) Encoder(chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
	// One record serves every call, for the address of an argument would cost an allocation each time.
	record := new(chain.Pair[K, V])
	row := mem.AddressOf(record).Plus(f.offset)
	return func(block []byte, key K, value V) ([]byte, error) {
		record.Key, record.Value = key, value
		return f.layout.AppendRow(block, row)
	}, nil
}

// files is the part of the format that has no type parameters.
type files struct {
	layout *parquet.Layout
	// offset is where the row starts in a record.
	offset uintptr
	err    error
}

func filesOf(role chain.KeyRole, key, value reflect.Type) files {
	row, offset, err := schema.Record{Key: key, Value: value, Position: role == chain.KeyPosition, Grouped: role == chain.KeyGroup}.Row(schema.Parquet)
	if err != nil {
		return files{err: err}
	}
	layout, err := parquet.NewLayout(schema.Value(row))
	return files{layout, offset, err}
}

func (f files) Describe() (io.FileType, error) {
	return io.FileType{Kind: "ParquetOutput", Ending: ".parquet", Uncompressible: true}, f.err
}

func (f files) Writer(settings chain.Settings, file stdio.Writer) (stdio.WriteCloser, error) {
	return parquet.NewWriter(file, f.layout, part.Share(settings.Memory, settings.Workers)), nil
}

// FooterConflict lets an output refuse a dataset with other columns.
func (f files) FooterConflict(theirs *stdio.SectionReader, partitionColumns []string) error {
	return f.layout.Conflict(theirs, partitionColumns)
}
