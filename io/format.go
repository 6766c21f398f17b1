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

// A formatReader is its Read. Pointers keep what is compiled for each record type short.
type formatReader func(context.Context, *chain.Settings, *File, *Cut, format.Feed) (bool, error)

// A columnarFormat, which Parquet is, numbers its rows, and can keep to those within some ranges.
type columnarFormat interface {
	Narrow([]format.Range) (signature string, err error)
}

func formatInput(path string, files cutter, read formatReader, options []Option) *fileInput {
	kind, err := files.Describe()
	columnar, isColumnar := files.(columnarFormat)
	in := newFileInput(kind, path, anyInput|lo.Ternary(isColumnar, rangedInput, 0), options)
	in.refuse(err)
	if isColumnar {
		in.keyRole = chain.KeyPosition
		in.signature, err = columnar.Narrow(in.options.ranges)
		in.refuse(err)
	}
	in.cutFile = func(ctx context.Context, settings chain.Settings, file *File) ([]Cut, error) {
		return files.Cut(source.With(ctx, file.stored.File), settings, file)
	}
	in.readCut = func(ctx context.Context, settings chain.Settings, file *File, cut Cut, feed format.Feed) (bool, error) {
		return read(source.With(ctx, file.stored.File), &settings, file, &cut, feed)
	}
	if keyed, ok := files.(interface{ KeyRole() chain.KeyRole }); ok {
		in.keyRole = keyed.KeyRole()
	}
	return in
}

//go:noinline
func untypedReader[K, V any](typed Format[K, V]) formatReader {
	return func(ctx context.Context, settings *chain.Settings, file *File, cut *Cut, feed format.Feed) (bool, error) {
		return typed.Read(ctx, *settings, file, *cut, feed.(*chain.Feed[K, V]))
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
