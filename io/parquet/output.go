package parquet

import (
	stdio "io"
	"reflect"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

// Output writes the values as rows, compressed with Snappy, and leaves out the
// keys. Pointers, slices and maps make columns that may be null. A value that
// its column cannot hold exactly fails the job. Output has the shapes of any
// [io.Output], and takes the options [io.Parts] and [io.SingleFile].
func Output[K, V any](path string, options ...io.Option) io.Output[K, V] {
	var format outputFormat[K, V]
	row, err := rowShape(reflect.TypeFor[V]())
	format.err = err
	if err == nil {
		format.layout, format.err = newLayout(row)
	}
	return io.FileOutput[K, V](path, format, options...)
}

type outputFormat[K, V any] struct {
	layout *layout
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
		return f.layout.appendRow(block, addressOf(row))
	}, nil
}

func (f outputFormat[K, V]) Writer(settings chain.Settings, file stdio.Writer) (stdio.WriteCloser, error) {
	return newFileWriter(file, f.layout, workerShare(settings)), nil
}
