package io

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/lines"
)

// WholeFileInput reads each file as one record: its name, starting as path does,
// and its text, with line endings as they are. With Encoding("raw") the value is
// the file's bytes. It takes the options [And], [Encoding] and [MaxRecord].
func WholeFileInput(path string, options ...Option) chain.Chain[string, string] {
	in := newFileInput("WholeFileInput", path, anyInput|textInput, options)
	in.cutFile = func(context.Context, chain.Settings, *File) ([]Cut, error) { return nil, nil }
	in.readCut = readWhole
	return chainOf[string, string](in)
}

func readWhole(_ context.Context, _ chain.Settings, file *File, cut Cut, feed anyFeed) (bool, error) {
	text, err := file.text(0, cut.End)
	if err != nil {
		return false, err
	}
	var content string
	for err == nil {
		content, err = text.Next(content)
	}
	switch {
	case errors.Is(err, lines.ErrTooLong), len(content) > file.maxRecord:
		return false, file.tooLong()
	case err != io.EOF: //nolint:errorlint // only a bare io.EOF is an end
		return false, err
	}
	decoded, err := text.Decode(content)
	if err != nil {
		feed.File(file.Name(), text.line)
		feed.At(text.Offset() + firstBadLine(text, content))
		return feed.Reject(content, err), nil
	}
	return feed.(*chain.Feed[string, string]).Emit(file.Name(), decoded), nil
}

// firstBadLine returns the offset in content of the first line that cannot be decoded.
func firstBadLine(text *textReader, content string) (offset int64) {
	for line := range strings.Lines(content) {
		if _, err := text.Decode(line); err != nil {
			break
		}
		offset += int64(len(line))
	}
	return offset
}
