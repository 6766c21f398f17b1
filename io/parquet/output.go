package parquet

import (
	stdio "io"
	"reflect"

	"github.com/thence/thence/internal/format/parquet"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

// Output writes the values as rows, compressed with Snappy, and leaves out the
// keys. Pointers, slices and maps make columns that may be null. A value that
// its column cannot hold exactly fails the job. Output has the shapes of any
// [io.Output], and takes the options [io.Parts] and [io.SingleFile].
func Output[K, V any](path string, options ...io.Option) io.Output[K, V] {
	layout, err := parquet.NewLayout(schema.Of(reflect.TypeFor[V](), schema.Parquet))
	return io.FileOutput[K, V](path, outputFormat[K, V]{layout, err}, options...)
}

type outputFormat[K, V any] struct {
	layout *parquet.Layout
	err    error
}

func (f outputFormat[K, V]) Describe() (io.FileType, error) {
	return io.FileType{Kind: "ParquetOutput", Ending: ".parquet", Uncompressible: true}, f.err
}

func (f outputFormat[K, V]) Encoder(chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
	// One row serves every call, for the address of an argument would cost an allocation each time.
	row := new(V)
	return func(block []byte, _ K, value V) ([]byte, error) {
		*row = value
		return f.layout.AppendRow(block, mem.AddressOf(row))
	}, nil
}

func (f outputFormat[K, V]) Writer(settings chain.Settings, file stdio.Writer) (stdio.WriteCloser, error) {
	return parquet.NewWriter(file, f.layout, workerShare(settings)), nil
}
