package io

import (
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

// An outputCodec is a way to compress a file. The zero one does not compress.
type outputCodec struct {
	name, ending string
	open         func() (resettableWriter, error)
}

type resettableWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

// The windows and blocks are small, so that a writer takes a few megabytes at most.
var outputCodecs = []outputCodec{
	{"gzip", ".gz", func() (resettableWriter, error) { return gzip.NewWriter(nil), nil }},
	{"zstd", ".zst", func() (resettableWriter, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	}},
	{"lz4", ".lz4", func() (resettableWriter, error) {
		writer := lz4.NewWriter(nil)
		return writer, writer.Apply(lz4.BlockSizeOption(lz4.Block256Kb))
	}},
}

// compressor returns the codec that the path's ending and the options ask for.
func (f *fileOutput) compressor(fileType FileType) (outputCodec, error) {
	ending := strings.ToLower(path.Ext(vfs.Base(f.path)))
	if ending == ".bz2" {
		return outputCodec{}, fmt.Errorf("%s: bzip2 is read but not written: use .gz, .zst or .lz4", f.path)
	}
	codec, byEnding := lo.Find(outputCodecs, func(codec outputCodec) bool { return codec.ending == ending })
	if name := f.options.compression; name != nil {
		named, ok := lo.Find(outputCodecs, func(codec outputCodec) bool { return codec.name == *name })
		if !ok {
			return codec, fmt.Errorf(`io.Compression(%q): the codecs are "gzip", "zstd" and "lz4"`, *name)
		}
		if named.name != codec.name && (byEnding || f.options.singleFile && !f.stream) {
			return codec, fmt.Errorf("io.Compression(%q) needs %s to end in %s", *name, f.path, named.ending)
		}
		codec = named
	}
	if codec.open != nil && fileType.Uncompressible {
		return codec, fmt.Errorf("the files of %s cannot be compressed with %s as a whole", fileType.Kind, codec.name)
	}
	return codec, nil
}
