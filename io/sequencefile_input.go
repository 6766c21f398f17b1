package io

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/seqfile"
)

// SequenceFileInput reads Hadoop SequenceFiles: plain, or compressed by record
// or by block. Text and BytesWritable are read into a string or a []byte, the
// number Writables into numbers, BooleanWritable into a bool, and NullWritable
// into struct{}. A file of other classes than K and V can hold fails the job.
// A number that is out of its type's range is a bad record, and so is a string
// that is not UTF-8. SequenceFileInput takes the options [And] and [MaxRecord].
func SequenceFileInput[K, V any](path string, options ...Option) chain.Chain[K, V] {
	return FileInput[K, V](path, sequenceInput[K, V]{}, options...)
}

type sequenceInput[K, V any] struct{}

func (sequenceInput[K, V]) Describe() (string, error) {
	_, _, err := sequenceEncoders[K, V]()
	return "SequenceFileInput", err
}

func sequenceEncoders[K, V any]() (seqfile.Encoder[K], seqfile.Encoder[V], error) {
	keys, keyErr := seqfile.NewEncoder[K]()
	values, valueErr := seqfile.NewEncoder[V]()
	return keys, values, cmp.Or(aboutHalf("the keys", keyErr), aboutHalf("the values", valueErr))
}

func sequenceDecoders[K, V any](header seqfile.Header) (seqfile.Decoder[K], seqfile.Decoder[V], error) {
	keys, keyErr := seqfile.NewDecoder[K](header.KeyClass)
	values, valueErr := seqfile.NewDecoder[V](header.ValueClass)
	return keys, values, errors.Join(aboutHalf("the keys", keyErr), aboutHalf("the values", valueErr))
}

// aboutHalf says which half of a record an error, if there is one, is about.
func aboutHalf(half string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", half, err)
}

// Cut cuts anywhere: a record belongs to the cut in which the sync marker before it starts.
func (sequenceInput[K, V]) Cut(_ context.Context, settings chain.Settings, file *File) ([]Cut, error) {
	return evenCuts(0, file.Size(), settings.SplitSize), nil
}

func (sequenceInput[K, V]) Read(_ context.Context, _ chain.Settings, file *File, cut Cut, feed *chain.Feed[K, V]) (bool, error) {
	records, err := openSequence(file, cut)
	if err != nil {
		return endOfSequence(file, err)
	}
	keys, values, err := sequenceDecoders[K, V](records.Header)
	if err != nil {
		return false, err
	}
	for more := true; more; {
		record, err := records.Next()
		if err != nil {
			return endOfSequence(file, err)
		}
		feed.At(record.Offset)
		key, keyErr := keys(record.Key)
		value, valueErr := values(record.Value)
		if keyErr == nil && valueErr == nil {
			more = feed.Emit(key, value)
			continue
		}
		err = errors.Join(aboutHalf("the key", keyErr), aboutHalf("the value", valueErr))
		if errors.Is(err, seqfile.ErrMalformed) {
			return false, fmt.Errorf("byte %d: %w", record.Offset, err)
		}
		more = feed.Reject(fmt.Sprintf("%x %x", record.Key, record.Value), err)
	}
	return false, nil
}

func openSequence(file *File, cut Cut) (*seqfile.Reader, error) {
	limit := int64(file.maxRecord)
	switch {
	case !file.Seekable():
		return seqfile.NewReader(file, cut.End, limit)
	case cut.Start == 0:
		return seqfile.NewReader(file.Section(0, cut.End), cut.End, limit)
	}
	header, err := seqfile.ReadHeader(io.NewSectionReader(file, 0, file.Size()))
	if err != nil {
		return nil, err
	}
	return seqfile.Resume(header, file.Section(cut.Start, cut.End), cut.Start, cut.End, limit)
}

// endOfSequence gives Read's results for the error that ended the records.
func endOfSequence(file *File, err error) (more bool, _ error) {
	switch {
	case err == io.EOF: //nolint:errorlint // only a bare io.EOF is an end
		return true, nil
	case errors.Is(err, seqfile.ErrTooLong):
		return false, fmt.Errorf("%w, so the file is damaged or %w", err, file.tooLong())
	}
	return false, err
}
