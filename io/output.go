package io

import (
	"context"
	"io"
	"reflect"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// An Output is a step that writes records to files and passes them on unchanged.
//
// By default it makes a folder of parts and a _SUCCESS file, which appears only
// when the whole job has succeeded. [Parts], [SingleFile], [Compression] and
// [Output.PartitionBy] change that shape. The path "-" is standard output. That,
// a pipe or a device is written into as the job runs, and is never replaced.
type Output[K, V any] struct {
	files *fileOutput
	// choose returns the format for a chain, and its encoder, which Apply keeps.
	choose  func(*fileOutput, chain.KeyRole) (fileFormat, encoderMaker[K, V])
	encoder encoderMaker[K, V]
	// PartitionBy sets these two, so that their code is compiled only for the types that need it.
	values    []partitionValue[K, V]
	partition func(Output[K, V], chain.Chain[K, V]) chain.Chain[K, V]
}

type encoderMaker[K, V any] = func(chain.Settings) (func([]byte, K, V) ([]byte, error), error)

// An OutputFormat turns records into the bytes of a file, in two stages: workers
// encode records into blocks side by side, and each file's writer is given its
// blocks in order. Its methods may be called from several goroutines and processes.
//
// A format that writes keys only where they are needed also has the method
// ForKeyRole(chain.KeyRole) OutputFormat[K, V], which returns the format for one chain.
type OutputFormat[K, V any] interface {
	// Describe touches no data. An error, such as one for a type that the format
	// cannot hold, stops the job before it starts. The Kind is wanted even then.
	Describe() (FileType, error)
	// Encoder returns a function, for one goroutine, that appends a record to a
	// block. The block is empty at its first record, and goes whole to one file.
	Encoder(chain.Settings) (func(block []byte, key K, value V) ([]byte, error), error)
	// Writer starts a file, which may get no records. Each Write is given one
	// block, which it may not keep. Close is always called, to write any footer.
	// With a nil writer, the blocks go to the file as they are.
	Writer(settings chain.Settings, file io.Writer) (io.WriteCloser, error)
}

// A FileType describes the files of an [OutputFormat].
type FileType struct {
	// Kind, such as "TextOutput", appears in plans and messages.
	Kind string
	// Ending, such as ".csv", ends the name of each part. It may be empty.
	Ending string
	// Uncompressible marks a format that other tools could not read if it were
	// compressed as a whole, such as Parquet. Asking for that is then an error.
	Uncompressible bool
}

// FileOutput writes files of any format, with all that [Output] describes.
func FileOutput[K, V any](path string, format OutputFormat[K, V], options ...Option) Output[K, V] {
	files := newFileOutput(path, format, options)
	_, paged := format.(pagedFormat)
	files.foreign, files.named = !paged, lo.Ternary(paged, schema.Parquet, "")
	return Output[K, V]{files: files, choose: func(files *fileOutput, role chain.KeyRole) (fileFormat, encoderMaker[K, V]) {
		chosen := format
		switch format := format.(type) {
		case interface {
			ForKeyRole(chain.KeyRole) OutputFormat[K, V]
		}:
			chosen = format.ForKeyRole(role)
		case interface {
			ForRecord(_ schema.Record, compression *string) OutputFormat[K, V]
		}:
			chosen = format.ForRecord(files.record, files.options.compression)
		}
		return chosen, chosen.Encoder
	}}
}

// A recordEncoder returns a function, for one goroutine, that appends to a block the
// chain.Pair at an address, whose value is at the other.
type recordEncoder func(record, value mem.Address) func(block []byte) ([]byte, error)

// A formatChooser returns a format that has no type parameters, for some records.
type formatChooser func(schema.Record) (fileFormat, recordEncoder)

// outputOf is [FileOutput] for such a format.
//
//go:noinline
func outputOf[K, V any](files *fileOutput, choose formatChooser) Output[K, V] {
	return Output[K, V]{files: files, choose: func(files *fileOutput, _ chain.KeyRole) (fileFormat, encoderMaker[K, V]) {
		format, newEncoder := choose(files.record)
		return format, func(chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
			record := new(chain.Pair[K, V])
			encode := newEncoder(mem.AddressOf(record), mem.AddressOf(&record.Value))
			return func(block []byte, k K, v V) ([]byte, error) {
				record.Key, record.Value = k, v
				block, err := encode(block)
				*record = chain.Pair[K, V]{} // Or else every output would pin a record for each worker.
				return block, err
			}, nil
		}
	}}
}

// of returns a copy that knows its records.
func (f *fileOutput) of(key, value reflect.Type, role chain.KeyRole) *fileOutput {
	known := *f
	known.record = schema.Record{Key: key, Value: value, Position: role == chain.KeyPosition, Grouped: role == chain.KeyGroup, Open: value == rowType && f.named != schema.Parquet}
	if f.named != "" {
		known.record.Partitions = strings.Join(f.columns, "/")
	}
	return &known
}

// Apply adds the output to a chain.
//
//go:noinline
func (o Output[K, V]) Apply(records chain.Chain[K, V]) chain.Chain[K, V] {
	if o.choose != nil {
		role := chain.KeyRoleOf(records)
		o.files = o.files.of(reflect.TypeFor[K](), reflect.TypeFor[V](), role)
		o.files.format, o.encoder = o.choose(o.files, role)
	}
	if o.partition != nil {
		return o.partition(o, records)
	}
	return records.Write(&typedOutput[K, V]{o.files.applied(), o.encoder})
}

// A typedOutput is the chain.Output behind every format.
type typedOutput[K, V any] struct {
	destination
	encoder encoderMaker[K, V]
}

type destination interface {
	Describe() (chain.Target, error)
	Begin(context.Context, chain.Settings, []string) (chain.Commit, error)
	Create(context.Context, chain.Settings, chain.Attempt) (io.WriteCloser, error)
}

func (t *typedOutput[K, V]) Encoder(settings chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
	return t.encoder(settings)
}
