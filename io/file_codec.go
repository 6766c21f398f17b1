package io

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format/compress"
)

// codecOf names the codec that the option gives a file, or else its ending, which for a link may be its target's.
func (in *fileInput) codecOf(file find.File) string {
	if name := in.options.compression; name != nil {
		return lo.Ternary(*name == compress.None, "", *name)
	}
	if codec := cmp.Or(compress.ByEnding(file.Name), compress.ByEnding(file.Path)); codec != nil {
		return codec.Name
	}
	return ""
}

// wholeFiles makes a piece of each file. One that starts with its format's signature is
// read as it is, since its ending then names the codec inside, as in t.parquet.gzip.
func (in *fileInput) wholeFiles(ctx context.Context, settings chain.Settings, files []find.File) ([]piece, error) {
	files = slices.DeleteFunc(files, func(file find.File) bool { return file.Blank && (in.signature != "" || in.codecOf(file) != "") })
	pieces := make([]piece, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(settings.Workers, 1))
	for i, file := range files {
		pieces[i] = whole(&files[i], in.codecOf(file))
		if in.signature == "" || pieces[i].Codec == "" || !source.HasSize(file) {
			continue
		}
		group.Go(func() error {
			stored := &source.File{Context: ctx, Found: file}
			head, err := stored.Head()
			if bytes.HasPrefix(head, []byte(in.signature)) {
				pieces[i] = whole(&files[i], "")
			}
			return stored.Finish(err)
		})
	}
	return pieces, group.Wait()
}

// explain puts a likelier cause in place of the error of a format that has a signature.
func (in *fileInput) explain(file *File, err error) error {
	if err == nil || in.signature == "" || !file.Seekable() {
		return err
	}
	head, _ := file.stored.Head() // err is the better account of a file that cannot be read
	return cmp.Or(compress.CheckPlain(file.stored.File, head), err)
}

// checkStart refuses an empty or compressed stream for a format that has a signature.
func checkStart(file *File) error {
	head, err := file.stored.Head()
	if len(head) == 0 {
		return cmp.Or(err, source.ErrEmpty)
	}
	return compress.CheckPlain(file.stored.File, head)
}
