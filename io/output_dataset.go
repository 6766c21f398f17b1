package io

import (
	"io"

	"github.com/thence/thence/internal/files/commit"
	"github.com/thence/thence/internal/format/compress"
)

// These formats can tell why their files could not be read together with one of a dataset's, whether or not that
// holds the partition columns. A file that they cannot make out is no conflict, so that a broken day can be redone.
type (
	footedFormat interface {
		FooterConflict(theirs *io.SectionReader, partitionColumns []string) error
	}
	// A headedFormat is given the starts of the two files. Ours is empty until one is written.
	headedFormat interface {
		HeadConflict(theirs, ours []byte, partitionColumns []string) error
	}
)

// conflict returns nil for a format whose files do not show their columns.
func (f *fileOutput) conflict() func(theirs, ours commit.Sample) error {
	switch format := f.format.(type) {
	case footedFormat:
		return func(theirs, _ commit.Sample) error { return format.FooterConflict(theirs.SectionReader, f.columns) }
	case headedFormat:
		return func(theirs, ours commit.Sample) error {
			return format.HeadConflict(headOf(theirs), headOf(ours), f.columns)
		}
	}
	return nil
}

// headOf returns as much of the start of a part's content as can be read.
func headOf(part commit.Sample) []byte {
	if part.SectionReader == nil {
		return nil
	}
	var content io.Reader = part
	if codec := compress.ByEnding(part.Name); codec != nil {
		plain, _, err := codec.Open(part, part.SectionReader, nil)
		if plain != nil {
			defer plain.Close() //nolint:errcheck // It is only read.
		}
		if err != nil {
			return nil
		}
		content = plain
	}
	head := make([]byte, 256<<10)
	n, _ := io.ReadFull(content, head)
	return head[:n]
}
