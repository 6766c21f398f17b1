package io

import "github.com/thence/thence/internal/format/part"

// segmentEncoder returns an encoder that labels the records of a block with their folders.
func segmentEncoder[K, V any](name folderNamer[K, V], encode func([]byte, K, V) ([]byte, error)) func([]byte, K, V) ([]byte, error) {
	var folder []byte
	return func(block []byte, key K, value V) (_ []byte, err error) {
		folder, err = name(folder[:0], key, value)
		if err != nil {
			return block, err
		}
		earlier, records := part.OpenSegment(block, folder)
		grown, err := encode(records, key, value)
		if err != nil {
			if len(earlier) == len(block) {
				return block, err
			}
			grown = records // The encoder may have written over what follows them.
		}
		return part.CloseSegment(earlier, records, grown, folder), err
	}
}
