package io

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/files/memo"
	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/files/stream"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/charset"
	"github.com/thence/thence/internal/format/compress"
	"github.com/thence/thence/internal/format/lines"
	"github.com/thence/thence/internal/mem/budget"
)

const (
	// A small input is cut finer, so that each worker gets splitsPerWorker, down to smallestSplit.
	splitsPerWorker = 4
	smallestSplit   = 32 << 10
	// openCost is the number of bytes that take as long to read as a file takes to open.
	openCost = 4 << 10
	// expansion is roughly how many times its size a compressed file holds.
	expansion = 4
	// leastAhead is the least effort for which decompressing on another goroutine pays.
	leastAhead = 1 << 20
)

// A fileInput is an input without its types. It does nearly all the work,
// because generic code is compiled again for each type that a program reads.
type fileInput struct {
	kind      string
	paths     []string
	options   options
	maxRecord int
	// signature is empty for a format whose files may start in any way.
	signature format.Signature
	keyRole   chain.KeyRole
	cutFile   func(context.Context, chain.Settings, *File) ([]Cut, error)
	readCut   cutReader
	err       error
	// indexes holds a *lines.Index for each version of a file whose line numbers were asked for.
	indexes sync.Map
	// spare holds the buffers that one task leaves for the next.
	spare sync.Pool
}

// A cutReader is [Format.Read] without its types.
type cutReader func(context.Context, chain.Settings, *File, Cut, format.Feed) (more bool, err error)

// A typedInput is the chain.Input behind every format.
type typedInput[K, V any] struct {
	lister
	files *fileInput
}

type lister interface {
	KeyRole() chain.KeyRole
	Describe() (kind, location string, err error)
	List(context.Context, chain.Settings) (chain.Listing, error)
}

func (in *typedInput[K, V]) Read(ctx context.Context, settings chain.Settings, split chain.Split, feed *chain.Feed[K, V]) error {
	return in.files.readSplit(ctx, settings, split, feed)
}

//go:noinline
func chainOf[K, V any](in *fileInput) chain.Chain[K, V] {
	return chain.From[K, V](&typedInput[K, V]{in, in})
}

// newFileInput gathers the options. The caller sets cutFile and readCut.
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

func (in *fileInput) KeyRole() chain.KeyRole { return in.keyRole }

func (in *fileInput) Describe() (kind, location string, err error) {
	return in.kind, abridged(in.paths), in.err
}

func abridged(paths []string) string {
	const shown = 3
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", abridged(paths[:shown]), len(paths)-shown)
	}
	return strings.Join(paths, ", ")
}

// A piece is a cut of a file. A split's Spec is a run of them, compressed since their names are much alike.
type piece struct {
	File  *find.File
	Cut   Cut
	Turn  int    // at a stream
	Codec string // empty if the file is not compressed
	// Ahead is set for a compressed file that may leave a worker idle, whose core can then decompress it.
	Ahead bool
}

func (p piece) stored() int64 { return max(min(p.Cut.End, p.File.Info.Size)-p.Cut.Start, 0) }

// effort is the piece's share of the work, in bytes.
func (p piece) effort() int64 {
	if p.Codec != "" {
		return p.stored()*expansion + openCost
	}
	return p.stored() + openCost
}

func (p piece) seekable() bool { return source.HasSize(*p.File) && p.Codec == "" }

func whole(file *find.File, codec string) piece {
	p := piece{File: file, Cut: Cut{End: math.MaxInt64}, Codec: codec}
	switch {
	case file.Stream():
		p.File.Info.Size, p.Turn = 0, stream.Turn(*file)
	case p.seekable():
		p.Cut.End = file.Info.Size
	}
	return p
}

func (in *fileInput) List(ctx context.Context, settings chain.Settings) (chain.Listing, error) {
	in.indexes.Clear()
	encoding, err := in.charset(settings)
	if err != nil {
		return chain.Listing{}, err
	}
	found, err := in.find(ctx)
	if err != nil {
		return chain.Listing{}, err
	}
	hold := budget.HoldIn(ctx)
	hold.Force(budget.OnHeap(find.FileCost * int64(len(found.Files))))
	defer hold.Release()
	listing := chain.Listing{Paths: slices.Grow(found.Folders, len(found.Files)), Check: censusOf(found.Files)}
	for _, file := range found.Files {
		if file.Stream() && settings.Cluster {
			return chain.Listing{}, fmt.Errorf("%s: a cluster cannot read a stream of this process: save it to a file that all workers see", file.Name)
		}
		if !file.Stream() {
			listing.Paths = append(listing.Paths, file.Path)
		}
	}
	files, err := in.wholeFiles(ctx, settings, found.Files)
	if err != nil {
		return chain.Listing{}, err
	}
	share := max(lo.SumBy(files, piece.effort)/int64(splitsPerWorker*max(settings.Workers, 1))+1, smallestSplit)
	for i, p := range files {
		files[i].Ahead = p.Codec != "" && settings.Workers > 1 && p.effort() > max(share, leastAhead)
	}
	settings.SplitSize = min(cmp.Or(max(settings.SplitSize, 0), share), share)
	pieces, err := in.cut(ctx, settings, encoding, files)
	if err != nil {
		return chain.Listing{}, err
	}
	listing.Splits, err = pack(ctx, pieces, settings)
	return listing, err
}

// censusOf returns the check of what all the files hold together, which names them.
func censusOf(files []find.File) func(notes []string) error {
	names := abridged(lo.Map(files, func(file find.File, _ int) string { return file.Name }))
	return func(notes []string) error {
		if err := format.CheckCensus(notes); err != nil {
			return fmt.Errorf("%s: %w", names, err)
		}
		return nil
	}
}

func (in *fileInput) charset(settings chain.Settings) (charset.Charset, error) {
	return charset.Lookup(cmp.Or(in.options.encoding, settings.Encoding))
}

// cut has the format cut the big files, several at a time.
func (in *fileInput) cut(ctx context.Context, settings chain.Settings, encoding charset.Charset, files []piece) ([]piece, error) {
	pieces := make([][]piece, len(files))
	var sizes []int64
	if settings.Resume {
		versions := lo.Map(files, func(p piece, _ int) string { return memo.Version(p.File.Path, p.File.Info) })
		sizes = memo.CutSizes(ctx, versions, lo.Map(files, func(p piece, _ int) int64 { return p.stored() }), settings.SplitSize, max(settings.Workers, 1))
	}
	var turn sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(settings.Workers, 1))
	for i, whole := range files {
		pieces[i] = files[i : i+1]
		settings := settings
		settings.SplitSize = lo.NthOr(sizes, i, settings.SplitSize)
		if !whole.seekable() || whole.File.Info.Size <= settings.SplitSize {
			continue
		}
		group.Go(func() error {
			memory := source.NewListingMemory(ctx, &turn)
			defer memory.Release()
			file := in.file(ctx, settings, encoding, memory, whole)
			var cuts []Cut
			err := contain(func() (err error) {
				cuts, err = in.cutFile(ctx, settings, file)
				return err
			})
			if len(cuts) > 0 {
				pieces[i] = lo.Map(cuts, func(cut Cut, _ int) piece { return piece{File: whole.File, Cut: cut} })
			}
			return file.stored.Finish(in.explain(file, err))
		})
	}
	err := group.Wait()
	return lo.Flatten(pieces), err
}

// contain turns a format's panic or runtime.Goexit into an error.
func contain(call func() error) error {
	done := make(chan error, 1)
	go func() {
		returned := false
		defer func() {
			switch cause := recover().(type) {
			case error:
				done <- fmt.Errorf("panic: %w\n%s", cause, debug.Stack())
			case nil:
				if !returned {
					done <- fmt.Errorf("runtime.Goexit was called\n%s", debug.Stack())
				}
			default:
				done <- fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		done <- call()
		returned = true
	}()
	return <-done
}

// pack puts neighbouring pieces into one split while they fit, unless each is to be kept by itself.
func pack(ctx context.Context, pieces []piece, settings chain.Settings) ([]chain.Split, error) {
	var splits []chain.Split
	var spec bytes.Buffer
	for len(pieces) > 0 {
		n, effort := 1, pieces[0].effort()
		for n < len(pieces) && !settings.Resume && !pieces[0].File.Stream() && !pieces[n].File.Stream() && effort+pieces[n].effort() <= settings.SplitSize {
			n, effort = n+1, effort+pieces[n].effort()
		}
		spec.Reset()
		encoder := gob.NewEncoder(&spec)
		for i := range n {
			if err := encoder.Encode(&pieces[i]); err != nil {
				return nil, err
			}
		}
		split := chain.Split{Spec: bytes.Clone(snappy.Encode(nil, spec.Bytes())), Size: lo.SumBy(pieces[:n], piece.stored)}
		if p, file := pieces[0], pieces[0].File; settings.Resume && !file.Stream() && !memo.IsMadeUp(file.Path) {
			memo.Settle(ctx, file.Info)
			split.Version = memo.Name(memo.Version(file.Path, file.Info), file.Name, file.Partition, file.Blank, file.Named, p.Cut, p.Codec, settings.Encoding)
		}
		splits = append(splits, split)
		pieces = pieces[n:]
	}
	return splits, nil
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
