package lines

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/format/charset"
	"github.com/thence/thence/internal/format/compress"
	"github.com/thence/thence/internal/mem/budget"
)

// A File is an input file that holds text.
type File struct {
	*source.File
	// Charset is the one that was asked for, which a byte order mark may override.
	Charset charset.Charset
	// Indexes holds an *Index for each version of a file whose line numbers were asked for.
	Indexes *sync.Map
	// Reuse is set by a reader that keeps no part of the text, which later blocks may then overwrite.
	Reuse bool
}

// A Text gives part of a file as blocks of text, which may be kept.
//
// In the blocks, ASCII bytes stand for themselves, so records can be found in
// them. A record then goes through Decode, unless Ready holds for text around
// it. The first block starts after any byte order mark. Offsets count stored
// bytes, except where the file is compressed or Converted, which is never cut.
type Text struct {
	*Window
	charset.Charset
	File File
	// start is the offset at which reading began, and mark the length of the byte order mark skipped there.
	start, mark int64
	// before is the number of line breaks before the first record, or -1 until it is needed.
	before int64
	keepCR bool
}

// Text reads the file as text from start, for a caller that expects to stop near
// end and may read on. A stream can be read once, from 0.
func (f File) Text(start, end int64) (*Text, error) {
	t := &Text{File: f, start: start, before: -1}
	var stored io.Reader = f
	if f.Seekable() && (start > 0 || end < f.Size() || f.Started()) {
		stored = f.Section(start, end)
	}
	var err error
	switch {
	case start == 0:
		stored, t.Charset, t.mark, err = f.open(stored)
		t.before = 0
	case f.Charset.SingleByte() || f.Charset.Converted():
		t.Charset, err = f.actualCharset()
	default:
		t.Charset = f.Charset
	}
	if !f.Seekable() || t.Converted() {
		end = -1
	}
	t.Window = NewWindow(stored, start+t.mark, end, f.MaxRecord)
	t.Reuse, t.Room = f.Reuse, f.Room(source.Blocks)
	return t, err
}

// open is [charset.Charset.Open], but refuses what is not text. Decoding may not
// show it: a tar file can be valid UTF-8, and any file is valid Latin-1.
func (f File) open(stored io.Reader) (text io.Reader, actual charset.Charset, offset int64, err error) {
	if !f.Charset.Raw() {
		buffered := bufio.NewReaderSize(stored, source.HeadSize)
		stored, err = buffered, f.checkText(buffered)
	}
	if err != nil {
		return nil, f.Charset, 0, err
	}
	return f.Charset.Open(stored)
}

func (f File) checkText(content *bufio.Reader) error {
	if err := checkTextEnding(f.Name()); err != nil {
		return err
	}
	head, err := source.Peek(content)
	if err != nil {
		return err
	}
	if err := checkTextEnding(f.Member); err != nil {
		return fmt.Errorf("%q in the archive: %w", f.Member, err)
	}
	const tarMagicAt = 257
	if magic := string(lo.Slice(head, tarMagicAt, tarMagicAt+8)); magic == "ustar\x0000" || magic == "ustar  \x00" {
		return checkTextEnding(".tar")
	}
	return compress.CheckPlain(f.File, head)
}

func checkTextEnding(name string) error {
	if compress.ByEnding(name) != nil {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	switch ending := strings.ToLower(path.Ext(name)); ending {
	case ".tar", ".tgz", ".txz", ".tbz2", ".7z", ".rar":
		return fmt.Errorf("a %s file is an archive, not text: unpack it first", ending)
	case ".lzma", ".lzo":
		return fmt.Errorf("%s compression is not read: decompress the file first", ending)
	case ".xlsx", ".xlsm", ".xlsb", ".ods":
		return fmt.Errorf("a %s file is a workbook, not text: save the sheet as CSV", ending)
	case ".parquet":
		return errors.New("a .parquet file is not text: read it with the package io/parquet")
	}
	return nil
}

// actualCharset returns a seekable file's encoding, which its byte order mark may decide.
func (f File) actualCharset() (charset.Charset, error) {
	_, actual, _, err := f.open(io.NewSectionReader(f, 0, source.HeadSize))
	return actual, err
}

// Cuttable reports whether a seekable file can be read from its middle.
func (f File) Cuttable() (bool, error) {
	actual, err := f.actualCharset()
	return err == nil && !actual.Converted(), err
}

// Key returns the offset that a record is known by. The byte order mark is part of the first.
func (t *Text) Key(offset int64) int64 {
	if offset == t.mark {
		return 0
	}
	return offset
}

// Line returns the line number of an offset in the last block. It suits Feed.File.
func (t *Text) Line(offset int64) (int64, error) {
	before, err := t.breaksBefore(t.start)
	return before + t.Breaks(offset) + 1, err
}

// breaksBefore counts the line breaks before first, which is the same at every call.
func (t *Text) breaksBefore(first int64) (before int64, err error) {
	if t.before < 0 {
		before, err = t.File.BreaksBefore(first, t.keepCR)
		t.before = lo.Ternary(err == nil, before, -1)
	}
	return t.before, err
}

// BreaksBefore counts the line breaks before an offset. It opens the file
// afresh, since a failure may be explained after the file is closed.
func (f File) BreaksBefore(offset int64, keepCR bool) (int64, error) {
	type version struct {
		path string
		info vfs.Info
	}
	key := version{f.Found.Path, f.Found.Info}
	key.info.ModTime = key.info.ModTime.UTC()
	index, _ := f.Indexes.LoadOrStore(key, &Index{KeepCR: keepCR})
	// It may not wait for memory, since the index has a lock.
	hold := budget.HoldIn(f.Context)
	hold.Force(budget.OnHeap(blockSize + lo.Ternary(f.Remote(), f.Request, 0)))
	defer hold.Release()
	again := &source.File{Context: f.Context, Found: f.Found, Request: f.Request}
	before, err := index.(*Index).Breaks(offset, again.Section)
	return before, errors.Join(err, again.Close())
}
