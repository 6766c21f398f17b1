package io

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/lines"
)

// TextInput reads lines, each keyed by its byte offset in its file. A line ends
// with LF, CRLF or CR, which is left out. The path is a file, a folder, a glob,
// a pipe, or "-" for standard input. A line that is not valid in its encoding is
// a bad record. TextInput takes the options [And], [Encoding], [MaxRecord] and [KeepCR].
func TextInput(path string, options ...Option) chain.Chain[int64, string] {
	return chainOf[int64, string](lineInput("TextInput", path, plainLines, options, parseLine))
}

func parseLine(to anyFeed) lineParser {
	feed := to.(*chain.Feed[int64, string])
	return func(offset int64, line string) bool {
		feed.At(offset)
		return feed.Emit(offset, line)
	}
}

// KeyValueInput reads lines as [TextInput] does, and divides each at its first tab,
// as Hadoop's KeyValueTextInputFormat does. A line with no tab is a key with an empty value.
func KeyValueInput(path string, options ...Option) chain.Chain[string, string] {
	return chainOf[string, string](lineInput("KeyValueInput", path, plainLines, options, parseKeyValue))
}

func parseKeyValue(to anyFeed) lineParser {
	feed := to.(*chain.Feed[string, string])
	return func(offset int64, line string) bool {
		feed.At(offset)
		key, value, _ := strings.Cut(line, "\t")
		return feed.Emit(key, value)
	}
}

// A lineParser passes a line's offset and record to a feed, and reports whether the feed wants more.
type lineParser func(offset int64, line string) bool

// A lineFormat is a format with one record a line.
type lineFormat func(anyFeed) lineParser

func lineInput(kind, path string, uses use, given []Option, format lineFormat) *fileInput {
	in := newFileInput(kind, path, anyInput|textInput|uses, given)
	in.cutFile = cutLines
	in.readCut = func(_ context.Context, _ chain.Settings, file *File, cut Cut, feed anyFeed) (bool, error) {
		return format.read(file, cut, feed, in.options.keepCR)
	}
	return in
}

// cutLines cuts anywhere: a line belongs to the cut that holds its first byte.
func cutLines(_ context.Context, settings chain.Settings, file *File) ([]Cut, error) {
	if actual, err := file.actualCharset(); err != nil || actual.Converted() {
		return nil, err
	}
	return evenCuts(0, file.Size(), settings.SplitSize), nil
}

func (newParser lineFormat) read(file *File, cut Cut, feed anyFeed, keepCR bool) (bool, error) {
	text, scanner, err := scanLines(file, cut, keepCR)
	if err != nil {
		return false, err
	}
	number := func(int64) (int64, error) {
		first, n := scanner.Place()
		before, err := text.breaksBefore(first)
		return before + n, err
	}
	feed.File(file.Name(), number)
	parse := newParser(feed)
	for {
		line, offset, ok := scanner.Next()
		if !ok {
			break
		}
		offset = text.key(offset)
		if !scanner.Checked() {
			decoded, err := text.Decode(line)
			if err != nil {
				feed.At(offset)
				if !feed.Reject(line, err) {
					return false, nil
				}
				continue
			}
			line = decoded
		}
		if !parse(offset, line) {
			return false, nil
		}
	}
	if errors.Is(scanner.Err(), lines.ErrTooLong) {
		line, err := number(0)
		return false, errors.Join(lineError{file.tooLong(), line}, err)
	}
	return true, scanner.Err()
}

// scanLines returns a scanner of the lines that start in a cut.
func scanLines(file *File, cut Cut, keepCR bool) (*textReader, *lines.Scanner, error) {
	// The byte before the cut shows whether a line starts at its first.
	text, err := file.text(max(cut.Start-1, 0), cut.End)
	if err != nil {
		return nil, nil, err
	}
	end := cut.End
	switch {
	case text.Converted():
		end = math.MaxInt64
	case cut.Start == 0:
		end = max(end, text.mark+1)
	}
	scanner := lines.NewScanner(text.Window, end, text.Ready)
	scanner.KeepCR, text.keepCR = keepCR, keepCR
	if cut.Start > 0 {
		scanner.SkipLine()
		text.before = -1
	}
	return text, scanner, nil
}
