package io

import (
	"io"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/seqfile"
)

// SequenceFileOutput writes plain Hadoop SequenceFiles. A string is written as
// Text and must be UTF-8, a []byte as BytesWritable, a bool or a number as the
// smallest Writable that holds its type, and struct{} as NullWritable. The same
// records always give the same bytes. It takes the options [Parts] and [SingleFile].
func SequenceFileOutput[K, V any](path string, options ...Option) Output[K, V] {
	var format sequenceOutput[K, V]
	format.keys, format.values, format.err = sequenceEncoders[K, V]()
	return FileOutput[K, V](path, format, options...)
}

type sequenceOutput[K, V any] struct {
	keys   seqfile.Encoder[K]
	values seqfile.Encoder[V]
	err    error
}

func (s sequenceOutput[K, V]) Describe() (FileType, error) {
	return FileType{Kind: "SequenceFileOutput", Uncompressible: true}, s.err
}

func (s sequenceOutput[K, V]) Encoder(chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
	return func(block []byte, key K, value V) ([]byte, error) {
		return seqfile.AppendRecord(block, s.keys, key, s.values, value)
	}, nil
}

func (s sequenceOutput[K, V]) Writer(_ chain.Settings, file io.Writer) (io.WriteCloser, error) {
	return seqfile.NewWriter(file, s.keys.Class, s.values.Class), nil
}
