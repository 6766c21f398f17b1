package io

import (
	"context"
	"io"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/mem"
)

// An Output is a step that writes records to files and passes them on unchanged.
//
// By default it makes a folder of parts and a _SUCCESS file, which appears only
// when the whole job has succeeded. [Parts], [SingleFile], [Compression] and
// [Output.PartitionBy] change that shape. The path "-" is standard output. That,
// a pipe or a device is written into as the job runs, and is never replaced.
type Output[K, V any] struct {
	files   *fileOutput
	encoder encoderMaker[K, V]
	// PartitionBy sets these two, so that their code is compiled only for the types that need it.
	newNamer  func() folderNamer[K, V]
	partition func(Output[K, V], chain.Chain[K, V]) chain.Chain[K, V]
}

type encoderMaker[K, V any] = func(chain.Settings) (func([]byte, K, V) ([]byte, error), error)

// An OutputFormat turns records into the bytes of a file, in two stages: workers
// encode records into blocks side by side, and each file's writer is given its
// blocks in order. Its methods may be called from several goroutines and processes.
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
	return Output[K, V]{files: newFileOutput(path, format, options), encoder: format.Encoder}
}

// An encoderBinder returns a function, for one goroutine, that appends to a
// block the record whose key and value are at two addresses.
type encoderBinder func(key, value mem.Address) func(block []byte) ([]byte, error)

// outputOf is [FileOutput] for a format that has no type parameters.
//
//go:noinline
func outputOf[K, V any](files *fileOutput, bind encoderBinder) Output[K, V] {
	return Output[K, V]{files: files, encoder: func(chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
		key, value := new(K), new(V)
		encode := bind(mem.AddressOf(key), mem.AddressOf(value))
		return func(block []byte, k K, v V) ([]byte, error) { *key, *value = k, v; return encode(block) }, nil
	}}
}

// Apply adds the output to a chain.
//
//go:noinline
func (o Output[K, V]) Apply(records chain.Chain[K, V]) chain.Chain[K, V] {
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
