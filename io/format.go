package io

import (
	"context"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format"
)

// A Format reads the records of one kind of file. [FileInput] makes an input of it.
// Its methods may be called from several goroutines, and in several processes.
// Their errors get the file's name put before them. If its keys are offsets or row
// numbers, give it the method KeyRole() chain.KeyRole, which returns [chain.KeyPosition].
type Format[K, V any] interface {
	// Describe returns the input's kind, such as "ParquetInput". An error means
	// that the format is wrongly declared, and stops the job before it starts.
	Describe() (kind string, err error)
	// Cut divides a file into pieces that can be read alone, in order, each of
	// about settings.SplitSize bytes. It is called while the input is listed, and
	// only for a seekable file that is bigger than that. No cuts leave the file whole.
	Cut(ctx context.Context, settings chain.Settings, file *File) ([]Cut, error)
	// Read passes the records of one cut to the feed, which has been told the
	// file's name. A whole file's cut has Start 0, End [File.Size] and no Note;
	// End is math.MaxInt64 for a stream. Read reports whether the feed wants
	// more, which it does unless Emit or Reject has returned false.
	Read(ctx context.Context, settings chain.Settings, file *File, cut Cut, feed *chain.Feed[K, V]) (more bool, err error)
}

// A Cut is a piece of a file.
type Cut struct {
	// Start and End are the offsets of its first byte and of the byte after its last.
	Start, End int64
	// Note is whatever else the format needs to read the piece, such as a header.
	Note []byte
}

// FileInput reads the files at path in a format. It finds the files, packs
// small ones together, decompresses by file ending, and fails if a file changes
// during the job. It takes the options [And], [Compression], [MaxRecord], [Partitions] and [PlainFiles].
func FileInput[K, V any](path string, format Format[K, V], options ...Option) chain.Chain[K, V] {
	return chainOf[K, V](formatInput(path, format, untypedReader(format), options))
}

// A cutter is the part of a Format that has no types.
type cutter interface {
	Describe() (kind string, err error)
	Cut(context.Context, chain.Settings, *File) ([]Cut, error)
}

// A columnarFormat, which Parquet is, can keep to the rows within some ranges.
type columnarFormat interface {
	Signature() string
	Narrow([]format.Range) error
}

func formatInput(path string, format cutter, read cutReader, options []Option) *fileInput {
	kind, err := format.Describe()
	columnar, isColumnar := format.(columnarFormat)
	in := newFileInput(kind, path, anyInput|lo.Ternary(isColumnar, rangedInput, 0), options)
	in.refuse(err)
	if isColumnar {
		in.signature = columnar.Signature()
		in.refuse(columnar.Narrow(in.options.ranges))
	}
	in.cutFile = func(ctx context.Context, settings chain.Settings, file *File) ([]Cut, error) {
		return format.Cut(source.With(ctx, file.stored.File), settings, file)
	}
	in.readCut = read
	if keyed, ok := format.(interface{ KeyRole() chain.KeyRole }); ok {
		in.keyRole = keyed.KeyRole()
	}
	return in
}

func untypedReader[K, V any](typed Format[K, V]) cutReader {
	return func(ctx context.Context, settings chain.Settings, file *File, cut Cut, feed format.Feed) (bool, error) {
		return typed.Read(source.With(ctx, file.stored.File), settings, file, cut, feed.(*chain.Feed[K, V]))
	}
}

// evenCuts cuts the bytes from start to end every size bytes.
func evenCuts(start, end, size int64) []Cut {
	var cuts []Cut
	for start < end {
		next := start + min(size, end-start)
		cuts = append(cuts, Cut{Start: start, End: next})
		start = next
	}
	return cuts
}
