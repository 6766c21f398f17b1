package io

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"reflect"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/seqfile"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// SequenceFileInput reads Hadoop SequenceFiles: plain, or compressed by record
// or by block. Text and BytesWritable are read into a string or a []byte, the
// number Writables into numbers, BooleanWritable into a bool, and NullWritable
// into struct{}. Text is also read into a time, a decimal or a type with UnmarshalText.
// A file of other classes than K and V can hold fails the job.
// A number that is out of its type's range is a bad record, and so is a string
// that is not UTF-8. SequenceFileInput takes the options of [FileInput].
func SequenceFileInput[K, V any](path string, options ...Option) chain.Chain[K, V] {
	return chainOf[K, V](sequenceInput(path, options, reflect.TypeFor[K](), reflect.TypeFor[V](), func(to format.Feed) (_, _ mem.Address, emit func() bool) {
		feed, key, value := to.(*chain.Feed[K, V]), new(K), new(V)
		return mem.AddressOf(key), mem.AddressOf(value), func() bool { return feed.Emit(*key, *value) }
	}))
}

func sequenceInput(path string, given []Option, keyType, valueType reflect.Type,
	newRecord func(format.Feed) (key, value mem.Address, emit func() bool),
) *fileInput {
	in := newFileInput("SequenceFileInput", path, anyInput, given)
	in.signature = "SEQ"
	keys, values := schema.Of(keyType, schema.SequenceFile), schema.Of(valueType, schema.SequenceFile)
	in.refuse(cmp.Or(seqfile.About("the keys", seqfile.CheckReadable(keys)), seqfile.About("the values", seqfile.CheckReadable(values))))
	in.cutFile = func(_ context.Context, settings chain.Settings, file *File) ([]Cut, error) {
		return evenCuts(0, file.Size(), settings.SplitSize), nil
	}
	in.readCut = func(_ context.Context, _ chain.Settings, file *File, cut Cut, feed format.Feed) (bool, error) {
		key, value, emit := newRecord(feed)
		return seqfile.Read(file.stored.File, cut.Start, cut.End, seqfile.Half{Type: keys, At: key}, seqfile.Half{Type: values, At: value}, feed, emit)
	}
	return in
}

// SequenceFileOutput writes plain Hadoop SequenceFiles. A string, a time, a decimal or a type with
// MarshalText is written as Text and must be UTF-8, a []byte as BytesWritable, a bool or a number as the
// smallest Writable that holds its type, and struct{} as NullWritable. The same
// records always give the same bytes. It takes the options [Parts] and [SingleFile].
func SequenceFileOutput[K, V any](path string, options ...Option) Output[K, V] {
	return outputOf[K, V](newFileOutput(path, sequenceFormat{}, options), chooseSequence)
}

type sequenceFormat struct {
	keys, values seqfile.Encoder
	err          error
}

func chooseSequence(r schema.Record) (fileFormat, recordEncoder) {
	keys, keyErr := seqfile.NewEncoder(schema.Of(r.Key, schema.SequenceFile))
	values, valueErr := seqfile.NewEncoder(schema.Of(r.Value, schema.SequenceFile))
	err := cmp.Or(seqfile.About("the keys", keyErr), seqfile.About("the values", valueErr))
	return sequenceFormat{keys, values, err}, func(key, value mem.Address) func([]byte) ([]byte, error) {
		return func(block []byte) ([]byte, error) { return seqfile.AppendRecord(block, keys, key, values, value) }
	}
}

func (s sequenceFormat) Describe() (FileType, error) {
	return FileType{Kind: "SequenceFileOutput", Uncompressible: true}, s.err
}

func (s sequenceFormat) Writer(_ chain.Settings, file io.Writer) (io.WriteCloser, error) {
	return seqfile.NewWriter(file, s.keys, s.values), nil
}

func (s sequenceFormat) HeadConflict(theirs, _ []byte, _ []string) error {
	header, err := seqfile.ReadHeader(bytes.NewReader(theirs))
	if err == nil && (header.KeyClass != s.keys.Class || header.ValueClass != s.values.Class) {
		return fmt.Errorf("it holds %s and %s, and the output %s and %s: write the same types", header.KeyClass, header.ValueClass, s.keys.Class, s.values.Class)
	}
	return nil
}
