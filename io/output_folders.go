package io

import (
	"sync"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/format/part"
	"github.com/thence/thence/internal/mem"
)

// A partitionValue returns a variable, and a function, for one goroutine, that sets it to a record's value for a column.
type partitionValue[K, V any] = func() (mem.Address, func(K, V))

// A folder names that of one record after another, as in "year=2026/city=Oslo". It is for one goroutine.
type folder struct {
	levels []*hive.Level
	values []mem.Address
	name   []byte
}

// newFolder also returns the function that makes it a record's.
func newFolder[K, V any](o Output[K, V]) (*folder, func(K, V) error) {
	f, setters := &folder{}, make([]func(K, V), len(o.values))
	for i, value := range o.values {
		address, set := value()
		f.levels, f.values, setters[i] = append(f.levels, o.files.layout[i].Clone()), append(f.values, address), set
	}
	return f, func(key K, value V) error {
		for _, set := range setters {
			set(key, value)
		}
		return f.rename()
	}
}

// rename sets the name from the values.
func (f *folder) rename() (err error) {
	f.name = f.name[:0]
	for i := 0; i < len(f.levels) && err == nil; i++ {
		if i > 0 {
			f.name = append(f.name, '/')
		}
		f.name, err = f.levels[i].AppendName(f.name, f.values[i])
	}
	return err
}

// writePartitioned sorts the records by folder, which the planner leaves out where one process writes them all as one part.
func writePartitioned[K, V any](o Output[K, V], records chain.Chain[K, V]) chain.Chain[K, V] {
	output := typedOutput[K, V]{o.files.applied(), func(settings chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
		encode, err := o.encoder(settings)
		return segmentEncoder(o, encode), err
	}}
	return records.Also(records.SortBy(folderKey(o)).Write(&gatheredOutput[K, V]{output}))
}

type gatheredOutput[K, V any] struct{ typedOutput[K, V] }

func (*gatheredOutput[K, V]) SortedOnlyToGather() {}

// folderKey returns the sort key that brings a folder's records together.
// A record without a folder sorts first, where the encoder soon reports it.
func folderKey[K, V any](o Output[K, V]) func(K, V) string {
	workers := sync.Pool{New: func() any {
		f, enter := newFolder(o)
		return func(key K, value V) string {
			if enter(key, value) != nil {
				return ""
			}
			return string(f.name)
		}
	}}
	return func(key K, value V) string {
		name := workers.Get()
		defer workers.Put(name)
		return name.(func(K, V) string)(key, value)
	}
}

// segmentEncoder returns an encoder that labels the records of a block with their folders.
func segmentEncoder[K, V any](o Output[K, V], encode func([]byte, K, V) ([]byte, error)) func([]byte, K, V) ([]byte, error) {
	f, enter := newFolder(o)
	record := new(chain.Pair[K, V])
	omissions := o.files.omissions(f.levels, mem.AddressOf(record), mem.AddressOf(&record.Value))
	return func(block []byte, key K, value V) ([]byte, error) {
		if err := enter(key, value); err != nil {
			return block, err
		}
		if omissions != nil {
			record.Key, record.Value = key, value
			for _, omit := range omissions {
				if err := omit(); err != nil {
					return block, err
				}
			}
			value, *record = record.Value, chain.Pair[K, V]{}
		}
		earlier, records := part.OpenSegment(block, f.name)
		grown, err := encode(records, key, value)
		if err != nil {
			if len(earlier) == len(block) {
				return block, err
			}
			grown = records // The encoder may have written over what follows them.
		}
		return part.CloseSegment(earlier, records, grown, f.name), err
	}
}
