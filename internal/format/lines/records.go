package lines

import (
	"errors"
	"io"
	"math"
	"strings"

	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format"
)

// Each passes to parse the lines that start between two offsets, as UTF-8, and
// rejects those that are not text. It skips those that start with a comment's mark. Both report whether the feed wants more.
func (f File) Each(start, end int64, keepCR bool, comment string, feed format.Feed, parse func(offset int64, line string) bool) (bool, error) {
	text, scanner, err := f.scan(start, end, keepCR)
	if err != nil {
		return false, err
	}
	number := func(int64) (int64, error) {
		first, n := scanner.Place()
		before, err := text.breaksBefore(first)
		return before + n, err
	}
	feed.File(f.Name(), number)
	for {
		line, offset, ok := scanner.Next()
		if !ok {
			break
		}
		if comment != "" && strings.HasPrefix(line, comment) {
			continue
		}
		offset = text.Key(offset)
		if !scanner.Checked() {
			decoded, err := text.Decode(line)
			if err != nil {
				feed.At(offset)
				if !feed.Reject(strings.Clone(line), err) {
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
	if errors.Is(scanner.Err(), ErrTooLong) {
		line, err := number(0)
		return false, errors.Join(source.LineError{Line: line, Err: f.TooLong()}, err)
	}
	return true, scanner.Err()
}

// scan returns a scanner of the lines that start in a cut.
func (f File) scan(start, end int64, keepCR bool) (*Text, *Scanner, error) {
	// The byte before the cut shows whether a line starts at its first.
	text, err := f.Text(max(start-1, 0), end)
	if err != nil {
		return nil, nil, err
	}
	switch {
	case text.Converted():
		end = math.MaxInt64
	case start == 0:
		end = max(end, text.mark+1)
	}
	scanner := NewScanner(text.Window, end, text.Ready)
	scanner.KeepCR, text.keepCR = keepCR, keepCR
	if start > 0 {
		scanner.SkipLine()
		text.before = -1
	}
	return text, scanner, nil
}

// Whole is [File.Each] for all of the text as one record.
func (f File) Whole(feed format.Feed, emit func(text string) bool) (bool, error) {
	text, err := f.Text(0, f.Size())
	if err != nil {
		return false, err
	}
	var content string
	for err == nil {
		content, err = text.Next(content)
	}
	switch {
	case errors.Is(err, ErrTooLong), len(content) > f.MaxRecord:
		return false, f.TooLong()
	case err != io.EOF: //nolint:errorlint // only a bare io.EOF is an end
		return false, err
	}
	decoded, err := text.Decode(content)
	if err != nil {
		feed.File(f.Name(), text.Line)
		feed.At(text.Offset() + firstBadLine(text, content))
		return feed.Reject(content, err), nil
	}
	return emit(decoded), nil
}

// firstBadLine returns the offset in content of the first line that cannot be decoded.
func firstBadLine(text *Text, content string) (offset int64) {
	for line := range strings.Lines(content) {
		if _, err := text.Decode(line); err != nil {
			break
		}
		offset += int64(len(line))
	}
	return offset
}
