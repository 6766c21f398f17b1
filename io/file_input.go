package io

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/charset"
	"github.com/thence/thence/internal/format/compress"
	"github.com/thence/thence/internal/format/lines"
)

// A fileInput is an input without its types. It does nearly all the work,
// because generic code is compiled again for each type that a program reads.
type fileInput struct {
	kind      string
	paths     []string
	options   options
	maxRecord int
	// signature is how every file of a binary format starts, even one with no records. Such
	// formats compress inside the file, and tools name that codec in the file's ending.
	signature string
	keyRole   chain.KeyRole
	// cutFile is nil for a format that is read whole.
	cutFile func(context.Context, chain.Settings, *File) ([]Cut, error)
	readCut cutReader
	err     error
	// indexes holds a *lines.Index for each version of a file whose line numbers were asked for.
	indexes sync.Map
	// spare holds the buffers that one task leaves for the next.
	spare sync.Pool
}

// A cutReader is [Format.Read] without its types.
type cutReader func(context.Context, chain.Settings, *File, Cut, format.Feed) (more bool, err error)

// A typedInput is the chain.Input behind every format. Embedding would have twice as many methods compiled for each record type.
type typedInput[K, V any] struct{ files *fileInput }

func (in *typedInput[K, V]) KeyRole() chain.KeyRole { return in.files.keyRole }

func (in *typedInput[K, V]) Describe() (kind, location string, err error) { return in.files.describe() }

func (in *typedInput[K, V]) List(ctx context.Context, settings chain.Settings) (chain.Listing, error) {
	return in.files.list(ctx, settings)
}

func (in *typedInput[K, V]) Read(ctx context.Context, settings chain.Settings, split chain.Split, feed *chain.Feed[K, V]) error {
	return in.files.readSplit(ctx, settings, split, feed)
}

//go:noinline
func chainOf[K, V any](in *fileInput) chain.Chain[K, V] {
	return chain.From[K, V](&typedInput[K, V]{in})
}

// newFileInput gathers the options. The caller sets readCut.
func newFileInput(kind, path string, uses use, given []Option) *fileInput {
	in := &fileInput{kind: kind}
	in.options, in.err = gather(kind, uses, given)
	in.paths = append([]string{path}, in.options.morePaths...)
	if slices.Contains(in.paths, "") {
		in.refuse(errors.New("the path is empty"))
	}
	for i, path := range in.paths {
		var err error
		in.paths[i], err = vfs.Screen(path)
		in.refuse(err)
	}
	_, err := charset.Lookup(in.options.encoding)
	in.refuse(err)
	if name := in.options.compression; name != nil {
		if _, err := compress.ForInput(*name); err != nil {
			in.refuse(fmt.Errorf("io.Compression(%q): %w", *name, err))
		}
	}
	in.maxRecord, err = in.options.recordLimit()
	in.refuse(err)
	return in
}

// refuse marks the input as wrongly declared, unless err is nil.
func (in *fileInput) refuse(err error) { in.err = cmp.Or(in.err, err) }

//go:noinline
func (in *fileInput) describe() (kind, location string, err error) {
	return in.kind, abridged(in.paths), in.err
}

func abridged(paths []string) string {
	const shown = 3
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", abridged(paths[:shown]), len(paths)-shown)
	}
	return strings.Join(paths, ", ")
}

func (in *fileInput) charset(settings chain.Settings) (charset.Charset, error) {
	return charset.Lookup(cmp.Or(in.options.encoding, settings.Encoding))
}

func (in *fileInput) readSplit(ctx context.Context, settings chain.Settings, split chain.Split, feed format.Feed) error {
	spec, err := snappy.Decode(nil, split.Spec)
	if err != nil {
		return fmt.Errorf("decoding a split: %w", err)
	}
	encoding, err := in.charset(settings)
	if err != nil {
		return err
	}
	memory := source.NewMemory(ctx, &in.spare)
	defer memory.Release()
	rest := bytes.NewReader(spec)
	for decoder := gob.NewDecoder(rest); rest.Len() > 0; {
		var p piece
		if err := decoder.Decode(&p); err != nil {
			return fmt.Errorf("decoding a split: %w", err)
		}
		if more, err := in.read(ctx, settings, in.file(ctx, settings, encoding, memory, p), p.Cut, feed); !more || err != nil {
			return err
		}
	}
	return nil
}

func (in *fileInput) read(ctx context.Context, settings chain.Settings, file *File, cut Cut, feed format.Feed) (more bool, err error) {
	defer file.stored.Close() //nolint:errcheck // for a panic; finish reports the error otherwise
	file.stored.Advance = feed.Advance
	feed.File(file.Name(), nil)
	feed.At(cut.Start)
	// A stream's start is gone by the time that the format fails.
	if in.signature != "" && !file.Seekable() {
		if err := checkStart(file); err != nil {
			return false, file.stored.Finish(err)
		}
	}
	more, err = in.readCut(ctx, settings, file, cut, feed)
	return more, file.stored.Finish(in.explain(file, err))
}

func (in *fileInput) file(ctx context.Context, settings chain.Settings, encoding charset.Charset, memory *source.Memory, p piece) *File {
	const leastRequest, mostRequest, shareOfBudget = 1 << 20, 16 << 20, 8
	request := min(max(settings.Memory/int64(max(settings.Workers, 1))/shareOfBudget, leastRequest), mostRequest)
	stored := &source.File{Context: ctx, Found: *p.File, Turn: p.Turn, Ahead: p.Ahead, MaxRecord: in.maxRecord, Request: request, Memory: memory}
	if p.Codec != "" {
		stored.Decompress = lo.Must(compress.ForInput(p.Codec)).Open
	}
	return &File{lines.File{File: stored, Charset: encoding, Indexes: &in.indexes}}
}
