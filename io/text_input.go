package io

import (
	"context"
	"strings"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format"
)

// TextInput reads lines, each keyed by its byte offset in its file. A line ends
// with LF, CRLF or CR, which is left out. The path is a file, a folder, a glob,
// a pipe, or "-" for standard input. A line that is not valid in its encoding is
// a bad record. TextInput takes the options of [FileInput], [Encoding], [KeepCR] and [Comments].
func TextInput(path string, options ...Option) chain.Chain[int64, string] {
	return chainOf[int64, string](lineInput("TextInput", path, chain.KeyPosition, options, parseLine))
}

func parseLine(to format.Feed) lineParser {
	feed := to.(*chain.Feed[int64, string])
	return func(offset int64, line string) bool {
		feed.At(offset)
		return feed.Emit(offset, line)
	}
}

// KeyValueInput reads lines as [TextInput] does, and divides each at its first tab,
// as Hadoop's KeyValueTextInputFormat does. A line with no tab is a key with an empty value.
func KeyValueInput(path string, options ...Option) chain.Chain[string, string] {
	return chainOf[string, string](lineInput("KeyValueInput", path, chain.KeyOther, options, parseKeyValue))
}

func parseKeyValue(to format.Feed) lineParser {
	feed := to.(*chain.Feed[string, string])
	return func(offset int64, line string) bool {
		feed.At(offset)
		key, value, _ := strings.Cut(line, "\t")
		return feed.Emit(key, value)
	}
}

// A lineParser passes a line's offset and record to a feed, and reports whether the feed wants more.
type lineParser func(offset int64, line string) bool

func lineInput(kind, path string, role chain.KeyRole, given []Option, newParser func(format.Feed) lineParser) *fileInput {
	in := newFileInput(kind, path, anyInput|textInput|commented|plainLines, given)
	in.keyRole = role
	in.cutFile = cutLines
	in.readCut = func(_ context.Context, _ chain.Settings, file *File, cut Cut, feed format.Feed) (bool, error) {
		return file.stored.Each(cut.Start, cut.End, in.options.keepCR, in.options.comment, feed, newParser(feed))
	}
	return in
}

// cutLines cuts anywhere: a line belongs to the cut that holds its first byte.
func cutLines(_ context.Context, settings chain.Settings, file *File) ([]Cut, error) {
	if cuttable, err := file.stored.Cuttable(); !cuttable {
		return nil, err
	}
	return evenCuts(0, file.Size(), settings.SplitSize), nil
}

// WholeFileInput reads each file as one record: its name, starting as path does,
// and its text, with line endings as they are. With Encoding("raw") the value is
// the file's bytes. It takes the options of [FileInput], and [Encoding].
func WholeFileInput(path string, options ...Option) chain.Chain[string, string] {
	in := newFileInput("WholeFileInput", path, anyInput|textInput, options)
	in.readCut = func(_ context.Context, _ chain.Settings, file *File, _ Cut, feed format.Feed) (bool, error) {
		return file.stored.Whole(feed, func(text string) bool { return feed.(*chain.Feed[string, string]).Emit(file.Name(), text) })
	}
	return chainOf[string, string](in)
}
