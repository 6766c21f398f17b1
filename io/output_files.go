package io

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/commit"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/format/compress"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/format/part"
	"github.com/thence/thence/internal/schema"
)

// A fileOutput is an [Output] without its types. It does nearly all the work,
// because generic code is compiled again for each type that a program writes.
type fileOutput struct {
	path    string
	format  fileFormat
	options outputOptions
	// owned choose the partitions that are replaced, written or not.
	owned partitionFilters
	// columns name the levels of folders.
	columns []string
	layout  []*hive.Level
	stream  bool
	// foreign marks a format of the user's.
	foreign bool
	// named is set if the files name their columns, and so leave out those of their folders.
	named schema.Format
	// chosenColumns are those of io.Columns.
	chosenColumns []string
	// record is set when the output is applied to a chain.
	record schema.Record
	// err is what is wrong with the declaration.
	err error
}

// A fileFormat is the part of an [OutputFormat] that has no types.
type fileFormat interface {
	Describe() (FileType, error)
	Writer(settings chain.Settings, file io.Writer) (io.WriteCloser, error)
}

// A pagedFormat, which Parquet is, compresses its own pages and sends its files in pieces. It has the
// method ForRecord, which [FileOutput] looks for, in place of ForKeyRole.
type pagedFormat interface {
	PieceSize(memory int64) int
}

// A bareFormat has files that hold nothing but their blocks.
type bareFormat struct {
	fileType FileType
	err      error
}

func (b bareFormat) Describe() (FileType, error)                            { return b.fileType, b.err }
func (bareFormat) Writer(chain.Settings, io.Writer) (io.WriteCloser, error) { return nil, nil }

func newFileOutput(path string, format fileFormat, given []Option) *fileOutput {
	fileType, _ := format.Describe()
	gathered, err := gather(fileType.Kind, anyOutput, given)
	return declareOutput(path, format, gathered, err)
}

// declareOutput is newFileOutput for a format with options of its own. It takes what gather returned.
func declareOutput(path string, format fileFormat, gathered options, err error) *fileOutput {
	path, refusal := vfs.Screen(path)
	return &fileOutput{path: path, format: format, options: gathered.outputOptions, owned: gathered.partitions, err: errors.Join(err, refusal)}
}

// applied returns the output as the engine sees it. That of the zero Output is nil.
//
//go:noinline
func (f *fileOutput) applied() destination {
	applied := lo.FromPtr(f)
	applied.stream = vfs.IsStream(applied.path)
	return &applied
}

func (f *fileOutput) Describe() (chain.Target, error) {
	if f.format == nil {
		return chain.Target{Kind: "Output"}, errors.New("the zero io.Output writes nowhere")
	}
	fileType, err := f.format.Describe()
	target := chain.Target{Kind: fileType.Kind, Location: f.path, Parts: lo.FromPtr(f.options.parts), Local: f.stream}
	if f.options.singleFile || f.stream {
		target.Parts = 1
	}
	if err := errors.Join(f.err, err, f.checkShape()); err != nil {
		return target, err
	}
	_, err = f.compressor(fileType)
	return target, err
}

func (f *fileOutput) checkShape() error {
	parts := lo.FromPtrOr(f.options.parts, 1)
	stray, strays := lo.Find(f.owned, func(filter partitionFilter) bool { return !slices.Contains(f.columns, filter.column) })
	switch {
	case f.path == "":
		return errors.New("the output's path is empty")
	case parts < 1:
		return fmt.Errorf("io.Parts(%d): an output has at least one part", parts)
	case f.stream && (parts > 1 || len(f.columns) > 0):
		return fmt.Errorf("%s is a stream, which cannot be divided into parts or folders", f.path)
	case f.options.singleFile && (parts > 1 || len(f.columns) > 0):
		return errors.New("an io.SingleFile cannot be divided into parts or folders")
	case f.options.singleFile && os.IsPathSeparator(f.path[len(f.path)-1]):
		return fmt.Errorf("%s names a folder, and an io.SingleFile is a file", f.path)
	case f.options.replacePartitions && f.options.replaceDataset:
		return errors.New("io.ReplacePartitions keeps the partitions that io.ReplaceDataset removes: give one of the two")
	case f.options.append && (f.options.replacePartitions || f.options.replaceDataset):
		return errors.New("io.Append keeps the files that io.ReplacePartitions and io.ReplaceDataset remove: give one of them")
	case f.options.append && (f.stream || f.options.singleFile):
		return errors.New("io.Append adds files to a folder, not bytes to a stream or an io.SingleFile")
	case f.owned != nil && !f.options.replacePartitions:
		return errors.New("io.Partitions tells an output which partitions to replace, and so needs io.ReplacePartitions")
	case strays:
		return fmt.Errorf("io.Partitions(%q): that is not a partition column; those of the output are %s", stray.column, schema.Names(f.columns))
	case f.options.replacePartitions && len(f.columns) == 0:
		return errors.New("io.ReplacePartitions needs an output with PartitionBy")
	case f.options.replaceDataset && (f.stream || f.options.singleFile):
		return errors.New("io.ReplaceDataset is for a folder, not a stream or an io.SingleFile")
	}
	return nil
}

// compressor returns the codec that the path's ending and the options ask for, or nil.
func (f *fileOutput) compressor(fileType FileType) (*compress.Codec, error) {
	codec, err := compress.ForOutput(vfs.Base(f.path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	_, paged := f.format.(pagedFormat)
	if name := f.options.compression; name != nil && !paged {
		named, err := compress.Named(*name)
		if err != nil {
			return nil, fmt.Errorf("io.Compression(%q): %w", *name, err)
		}
		if (codec != nil || f.options.singleFile && !f.stream) && (codec == nil || codec.Endings[0] != named.Endings[0]) {
			return nil, fmt.Errorf("io.Compression(%q) needs %s to end in %s", *name, f.path, named.Endings[0])
		}
		codec = named
	}
	if codec != nil && fileType.Uncompressible {
		return nil, fmt.Errorf("the files of %s cannot be compressed with %s as a whole", fileType.Kind, codec.Name)
	}
	return codec, nil
}

func (f *fileOutput) Begin(ctx context.Context, settings chain.Settings, inUse []string) (chain.Commit, error) {
	if f.stream {
		return streamCommit{}, nil
	}
	fileType, _ := f.format.Describe()
	to := commit.Destination{Path: f.path, File: f.options.singleFile, Format: fileType.Ending, Conflict: f.conflict(), InUse: inUse}
	if fileType.Kind == "SequenceFileOutput" {
		to.Format = commit.SequenceFile
	}
	for _, level := range f.layout {
		to.Levels = append(to.Levels, level)
	}
	if f.owned != nil {
		to.Owns = f.owned.keep
	}
	switch {
	case f.options.append:
		to.Replaces = commit.Append
	case f.options.replacePartitions:
		to.Replaces = commit.Partitions
	case f.options.replaceDataset:
		to.Replaces = commit.Dataset
	case settings.Overwrite:
		to.Replaces = commit.Output
	}
	staged, err := commit.Begin(ctx, to)
	if err != nil {
		return nil, err
	}
	return fileCommit{staged, settings.TempDir}, nil
}

func (f *fileOutput) Create(ctx context.Context, settings chain.Settings, attempt chain.Attempt) (io.WriteCloser, error) {
	fileType, err := f.format.Describe()
	if err != nil {
		return nil, err
	}
	codec, err := f.compressor(fileType)
	if err != nil {
		return nil, err
	}
	job := part.Job{Memory: settings.Memory, Workers: settings.Workers, TempDir: settings.TempDir}
	files := part.Files{Codec: codec, Foreign: f.foreign, Format: func(file io.Writer) (io.WriteCloser, error) { return f.format.Writer(settings, file) }}
	if paged, ok := f.format.(pagedFormat); ok {
		files.PieceSize = paged.PieceSize(settings.Memory)
	}
	if f.stream {
		files.Layout, files.Create = part.Stream, func(ctx context.Context, _ string) (io.WriteCloser, error) { return vfs.OpenStream(ctx, f.path) }
		return part.NewWriter(ctx, job, files)
	}
	ctx = vfs.WithTempDir(ctx, settings.TempDir)
	staged, err := commit.OpenAttempt(ctx, attempt.Staging, attemptName(attempt))
	if err != nil {
		return nil, err
	}
	if len(f.columns) > 0 {
		attempt.Shuffled = true // A folder's parts have one name, whether or not the planner kept the sort.
		files.Layout = lo.Ternary(settings.Cluster || attempt.Parts > 1, part.FoldersInTurn, part.MixedFolders)
	}
	name := partName(attempt) + fileType.Ending
	if codec != nil {
		name += codec.Endings[0]
	}
	name = lo.Ternary(f.options.singleFile, commit.OnlyFile, name)
	_, local := vfs.LocalPath(attempt.Staging)
	files.Remote, files.Create = !local, func(ctx context.Context, folder string) (io.WriteCloser, error) {
		return staged.Create(ctx, folder, name)
	}
	return part.NewWriter(ctx, job, files)
}

func attemptName(attempt chain.Attempt) string { return fmt.Sprintf("%d-%s", attempt.Part, attempt.ID) }

// partName is Hadoop's name for a part, with as many digits as keep the names in order.
func partName(attempt chain.Attempt) string {
	digits := max(5, len(fmt.Sprint(attempt.Parts-1)))
	return fmt.Sprintf("part-%s-%0*d", lo.Ternary(attempt.Shuffled, "r", "m"), digits, attempt.Part)
}

type fileCommit struct {
	*commit.Commit
	tempDir string
}

func (c fileCommit) Publish(ctx context.Context) error {
	return c.Commit.Publish(vfs.WithTempDir(ctx, c.tempDir))
}

func (c fileCommit) Prepare(ctx context.Context, attempts []chain.Attempt) error {
	return c.Commit.Prepare(ctx, lo.Map(attempts, func(attempt chain.Attempt, _ int) string { return attemptName(attempt) }))
}

// A streamCommit has nothing to do: what is written to a stream is already out.
type streamCommit struct{}

func (streamCommit) Staging() string                                { return "" }
func (streamCommit) Prepare(context.Context, []chain.Attempt) error { return nil }
func (streamCommit) Publish(context.Context) error                  { return nil }
func (streamCommit) Undo(context.Context) error                     { return nil }
func (streamCommit) Close(context.Context) error                    { return nil }
