package io

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/files/memo"
	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/files/stream"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/charset"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/plan"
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

func (in *fileInput) list(ctx context.Context, settings chain.Settings) (chain.Listing, error) {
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
		if in.cutFile == nil || !whole.seekable() || whole.File.Info.Size <= settings.SplitSize {
			continue
		}
		group.Go(func() error {
			memory := source.NewListingMemory(ctx, &turn)
			defer memory.Release()
			file := in.file(ctx, settings, encoding, memory, whole)
			var cuts []Cut
			var err error
			panicked := exec.Guard(plan.Label{Operator: "Cut"}, func() error {
				cuts, err = in.cutFile(ctx, settings, file)
				return nil
			})
			if len(cuts) > 0 {
				pieces[i] = lo.Map(cuts, func(cut Cut, _ int) piece { return piece{File: whole.File, Cut: cut} })
			}
			return file.stored.Finish(cmp.Or(panicked, in.explain(file, err)))
		})
	}
	err := group.Wait()
	return lo.Flatten(pieces), err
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
