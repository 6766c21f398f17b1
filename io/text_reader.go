package io

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/format/charset"
	"github.com/thence/thence/internal/format/compress"
	"github.com/thence/thence/internal/format/lines"
)

// A textReader gives part of a file as blocks of text, which may be kept.
//
// In the blocks, ASCII bytes stand for themselves, so records can be found in
// them. A record then goes through Decode, unless Ready holds for text around
// it. The first block starts after any byte order mark. Offsets count stored
// bytes, except where the file is compressed or Converted, which is never cut.
type textReader struct {
	*lines.Window
	charset.Charset
	file *File
	// start is the offset at which reading began, and mark the length of the byte order mark skipped there.
	start, mark int64
	// before is the number of line breaks before the first record, or -1 until it is needed.
	before int64
	keepCR bool
}

// text reads the file as text from start, for a caller that expects to stop near
// end and may read on. A stream can be read once, from 0.
func (f *File) text(start, end int64) (*textReader, error) {
	if err := checkTextEnding(f.Name()); err != nil && !f.charset.Raw() {
		return nil, err
	}
	t := &textReader{file: f, start: start, before: -1}
	var source io.Reader = f
	if f.Seekable() && (start > 0 || end < f.Size() || f.content != nil) {
		source = f.Section(start, end)
	}
	var err error
	switch {
	case start == 0:
		source, t.Charset, t.mark, err = f.charset.Open(source)
		t.before = 0
	case f.charset.SingleByte() || f.charset.Converted():
		t.Charset, err = f.actualCharset()
	default:
		t.Charset = f.charset
	}
	if !f.Seekable() || t.Converted() {
		end = -1
	}
	t.Window = lines.NewWindow(source, start+t.mark, end, f.maxRecord)
	return t, err
}

// checkTextEnding refuses what is not text by its name. Its bytes may not show
// it: a tar file can be valid UTF-8, and any file is valid Latin-1.
func checkTextEnding(name string) error {
	if compress.Applies(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	switch ending := strings.ToLower(path.Ext(name)); ending {
	case ".tar", ".tgz", ".zip", ".7z", ".rar":
		return fmt.Errorf("a %s file is an archive, not text: unpack it first", ending)
	case ".xz", ".lzma", ".lzo", ".snappy", ".deflate":
		return fmt.Errorf("%s compression is not read: decompress the file first, or use .gz, .zst, .lz4 or .bz2", ending)
	case ".xlsx", ".ods":
		return fmt.Errorf("a %s file is a workbook, not text: save the sheet as CSV", ending)
	case ".parquet":
		return errors.New("a .parquet file is not text: read it with the package io/parquet")
	}
	return nil
}

// actualCharset returns a seekable file's encoding, which its byte order mark may decide.
func (f *File) actualCharset() (charset.Charset, error) {
	const longestMark = 4
	_, actual, _, err := f.charset.Open(io.NewSectionReader(f, 0, longestMark))
	return actual, err
}

// key returns the offset that a record is known by. The byte order mark is part of the first.
func (t *textReader) key(offset int64) int64 {
	if offset == t.mark {
		return 0
	}
	return offset
}

// line returns the line number of an offset in the last block. It suits Feed.File.
func (t *textReader) line(offset int64) (int64, error) {
	before, err := t.breaksBefore(t.start)
	return before + t.Breaks(offset) + 1, err
}

// breaksBefore counts the line breaks before first, which is the same at every call.
// It opens the file afresh, since a failure may be explained after the file is closed.
func (t *textReader) breaksBefore(first int64) (int64, error) {
	if t.before >= 0 {
		return t.before, nil
	}
	type version struct {
		path string
		info vfs.Info
	}
	f := t.file
	key := version{f.found.Path, f.found.Info}
	key.info.ModTime = key.info.ModTime.UTC()
	index, _ := f.indexes.LoadOrStore(key, &lines.Index{KeepCR: t.keepCR})
	again := &File{ctx: f.ctx, found: f.found, request: f.request}
	before, err := index.(*lines.Index).Breaks(first, again.Section)
	err = errors.Join(err, again.close())
	if err != nil {
		return 0, err
	}
	t.before = before
	return before, nil
}

// A lineError ends reading at a line. File.finish puts the place before the cause.
type lineError struct {
	error
	line int64
}

func (e lineError) Unwrap() error { return e.error }
