package parquet

import (
	"cmp"
	"fmt"
	stdio "io"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/parquet"
	"github.com/thence/thence/internal/format/part"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

// Output writes the records as rows. A value that is no
// struct is the column "value". The key's columns come first where [io.CSVOutput]
// writes them. Pointers, slices and maps make columns that may be null. A value that
// its column cannot hold exactly fails the job. Output has the shapes of any
// [io.Output], and takes its options. [io.Compression] names the codec of the pages:
// "snappy", which is the default, "zstd", "gzip" or "none".
func Output[K, V any](path string, options ...io.Option) io.Output[K, V] {
	return io.FileOutput[K, V](path, outputFormat[K, V]{}, options...)
}

type outputFormat[K, V any] struct{ files }

func (outputFormat[K, V]) ForRecord(record schema.Record, compression *string) io.OutputFormat[K, V] {
	return outputFormat[K, V]{filesOf(record, lo.FromPtrOr(compression, "snappy"))}
}

func (f outputFormat[K, V]) Encoder(chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
	// One record serves every call, for the address of an argument would cost an allocation each time.
	record := new(chain.Pair[K, V])
	row := mem.AddressOf(record).Plus(f.offset)
	return func(block []byte, key K, value V) ([]byte, error) {
		record.Key, record.Value = key, value
		block, err := f.layout.AppendRow(block, row)
		*record = chain.Pair[K, V]{}
		return block, err
	}, nil
}

// files is the part of the format that has no type parameters.
type files struct {
	layout *parquet.Layout
	// offset is where the row starts in a record.
	offset      uintptr
	compression parquet.Compression
	err         error
}

// layouts maps a schema.Record to its files, so that outputs of one type share their layout and their encoders.
var layouts sync.Map

func filesOf(record schema.Record, codec string) files {
	known, ok := layouts.Load(record)
	if !ok {
		var f files
		var row *schema.Type
		row, f.offset, f.err = record.Row(schema.Parquet)
		if f.err == nil {
			f.layout, f.err = parquet.NewLayout(schema.Value(row))
		}
		known, _ = layouts.LoadOrStore(record, f)
	}
	f := known.(files)
	compression, err := parquet.CompressionNamed(codec)
	if err != nil {
		f.err = cmp.Or(f.err, fmt.Errorf("io.Compression(%q): %w", codec, err))
	}
	f.compression = compression
	return f
}

func (f files) Describe() (io.FileType, error) {
	return io.FileType{Kind: "ParquetOutput", Ending: ".parquet", Uncompressible: true}, f.err
}

func (f files) PieceSize(memory int64) int { return f.layout.GroupSize(memory) }

func (f files) Writer(_ chain.Settings, file stdio.Writer) (stdio.WriteCloser, error) {
	return parquet.NewWriter(file.(*part.File), f.layout, f.compression), nil
}

// FooterConflict lets an output refuse a dataset with other columns.
func (f files) FooterConflict(theirs *stdio.SectionReader, partitionColumns []string) error {
	return f.layout.Conflict(theirs, partitionColumns)
}
