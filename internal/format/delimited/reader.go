package delimited

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/lines"
)

// headSize is how much of a file is searched for its header, unless its lines are longer.
const headSize = 64 << 10

// A reader gives a cut of a CSV or TSV file as blocks of whole records.
//
// It starts on the text's window. In a local plain file it then goes over to
// blocks of its own, which it can reuse, and whose lines it counts only on demand.
// Collecting and counting would be much of the work for short rows.
type reader struct {
	text    *lines.Text
	end     int64
	dialect Dialect
	decode  decodeFunc
	plain   *plainReader
	// mayBeTitle is the key of the first line of a file without a header, or else -1.
	mayBeTitle int64
	// inside is set while the reader is in a record that belongs to an earlier cut.
	inside bool
	// rest is the unused end of the last block, and restEnd the offset after it.
	rest    string
	restEnd int64
	ended   bool

	block Block
	// inBlock is set once the window is out of use. beforeBlock counts the lines before the block, or is -1.
	inBlock     bool
	beforeBlock int64
}

func newReader(file lines.File, start, end int64) (*reader, error) {
	// The window has room for the head on top of a record, so the limit is checked here.
	file.MaxRecord += headSize
	text, err := file.Text(start, end)
	file.MaxRecord -= headSize
	if err != nil {
		return nil, err
	}
	if text.Converted() {
		end = math.MaxInt64
	}
	return &reader{text: text, end: end, restEnd: text.Offset(), mayBeTitle: -1}, nil
}

// offset is where the rest starts.
func (r *reader) offset() int64 { return r.restEnd - int64(len(r.rest)) }

// line returns the line number of an offset in the last block.
func (r *reader) line(offset int64) (int64, error) {
	if !r.inBlock {
		return r.text.Line(offset)
	}
	if r.beforeBlock < 0 {
		before, err := r.text.File.BreaksBefore(r.block.Offset, false)
		if err != nil {
			return 0, err
		}
		r.beforeBlock = before
	}
	return r.beforeBlock + r.block.Breaks(offset) + 1, nil
}

// more adds to the rest, unless the text has ended.
func (r *reader) more() (err error) {
	file := r.text.File
	if !file.Seekable() || file.Remote() || r.text.Converted() {
		return r.moreFromWindow()
	}
	const blockSize, overrun = 128 << 10, 512
	start := r.offset()
	size := max(min(r.end-start+overrun, blockSize), min(2*int64(len(r.rest)), int64(file.MaxRecord+overrun)))
	size = min(size, file.Size()-start)
	if err := r.text.Room.Reserve(lines.Cost(int(size))); err != nil {
		return err
	}
	r.inBlock, r.beforeBlock = true, -1
	r.rest, err = r.block.Read(file, start, int(size))
	r.restEnd, r.ended = start+size, start+size == file.Size()
	return err
}

func (r *reader) moreFromWindow() error {
	block, err := r.text.Next(r.rest)
	r.rest, r.restEnd, r.ended = block, r.text.Offset()+int64(len(block)), errors.Is(err, io.EOF)
	switch {
	case r.ended:
		return nil
	case errors.Is(err, lines.ErrTooLong):
		return r.tooLong(r.offset(), r.rest)
	}
	return err
}

// head shows find the start of the file, in lengths that do not depend on how it arrives.
func (r *reader) head(find func(text string, whole bool) (Table, error)) (Table, error) {
	for size := headSize; ; size = min(2*size, r.text.File.MaxRecord+headSize) {
		for !r.ended && len(r.rest) <= size {
			if err := r.moreFromWindow(); err != nil {
				return Table{}, err
			}
		}
		text, whole := r.rest, len(r.rest) <= size
		if !whole {
			text = text[:r.dialect.WholeLines(text[:size])]
		}
		table, err := find(text, whole)
		if errors.Is(err, ErrShortHead) {
			if size < r.text.File.MaxRecord+headSize {
				continue
			}
			return table, r.tooLong(r.offset(), r.rest)
		}
		if located, ok := errors.AsType[*HeadError](err); ok {
			return table, r.errorAt(r.offset()+int64(located.Offset), located.Err)
		}
		r.rest = r.rest[table.Start:]
		return table, err
	}
}

// records returns the next whole records and their offset, or none at the end of the cut.
// The last of them may start after that end.
func (r *reader) records() (block string, offset int64, err error) {
	for r.offset() < r.end {
		block, offset = r.rest, r.offset()
		if !r.ended {
			block = block[:r.dialect.WholeLines(block)]
		}
		if r.inside {
			next, closed := r.dialect.RecordEnd(block, 0, true)
			r.rest, r.inside = r.rest[next:], !closed
			if closed {
				continue
			}
			block = ""
		} else if !r.ended {
			block = block[:r.dialect.WholeRecords(block)]
		}
		if block != "" || r.ended {
			r.rest = r.rest[len(block):]
			return block, offset, nil
		}
		if len(r.rest)-len("\r\n") > r.text.File.MaxRecord {
			if r.inside {
				break // the cut in which the record starts reports it
			}
			return "", 0, r.tooLong(offset, r.rest)
		}
		if err := r.more(); err != nil {
			return "", 0, err
		}
	}
	return "", 0, nil
}

// each decodes the records in turn, and calls emit with the key of each. Both report whether the feed wants more.
func (r *reader) each(feed format.Feed, emit Emit) (bool, error) {
	one := make([]int64, 1)
	for longest := r.text.File.MaxRecord; ; {
		block, start, err := r.records()
		if block == "" || err != nil {
			return err == nil, err
		}
		decode, plain := r.decode, r.plain
		if !r.text.Ready(block) {
			decode, plain = r.decodeStored, nil
		}
		// Where only LF starts a cut, a record after a lone CR belongs with the one before it.
		followsCR := func(at int) bool { return r.dialect.CR == CRIsFault && at < len(block) && block[at-1] == '\r' }
		for at, end := 0, int(min(int64(len(block)), r.end-start)); at < end || followsCR(at); {
			offset := r.text.Key(start + int64(at))
			feed.At(offset)
			next, found, err := decode(block, at)
			if err != nil || next-at > longest {
				if more, err := r.check(offset, block[at:next], err, feed); !more {
					return false, err
				}
			}
			one[0] = offset
			if found && !emit(one) {
				return false, nil
			}
			var more bool
			at, more = plain.run(block, next, end, longest, start, feed, emit)
			if !more {
				return false, nil
			}
		}
	}
}

// decodeStored reads a record that is not yet known to be UTF-8.
func (r *reader) decodeStored(block string, at int) (next int, found bool, err error) {
	if r.dialect.isComment(block, at) {
		return r.dialect.nextLine(block, at), false, nil
	}
	stored, _ := r.dialect.split(nil, 0, block, at)
	next = stored.next
	record, err := r.text.Decode(block[at:next])
	if err == nil {
		_, found, err = r.decode(record, 0)
	}
	return next, found, err
}

func (r *reader) tooLong(offset int64, record string) error {
	err := r.text.File.TooLong()
	if strings.Contains(record, `"`) && strings.ContainsAny(withoutLineEnd(record), "\r\n") {
		err = fmt.Errorf("%w; it runs over several lines, so a quote may be left open", err)
		if !r.dialect.Backslashes && strings.Contains(record, `\"`) {
			err = fmt.Errorf("%w; %s", err, backslashAdvice)
		}
	}
	return r.errorAt(offset, err)
}

func (r *reader) errorAt(offset int64, cause error) error {
	line, err := r.line(offset)
	if err != nil {
		return errors.Join(cause, err)
	}
	return source.LineError{Line: line, Err: cause}
}

const (
	commentAdvice   = `if a line that starts with # is a comment, give io.Comments("#")`
	backslashAdvice = "if a backslash escapes a quote, as in Spark's files, give io.BackslashEscapes"
)

// check ends reading at a record that is too long, and rejects one that has a fault.
func (r *reader) check(offset int64, record string, fault error, feed format.Feed) (more bool, _ error) {
	text := withoutLineEnd(record)
	if len(text) > r.text.File.MaxRecord {
		return false, r.tooLong(offset, record)
	}
	switch {
	case fault == nil:
	case r.dialect.Comment == "" && strings.HasPrefix(record, "#"):
		fault = fmt.Errorf("%w; %s", fault, commentAdvice)
	case r.dialect.Quotes && !r.dialect.Backslashes && strings.Contains(record, `\"`):
		fault = fmt.Errorf("%w; %s", fault, backslashAdvice)
	case !r.dialect.Quotes && !r.dialect.Verbatim && strings.Count(record, `"`)%2 == 1:
		fault = fmt.Errorf("%w; if quotes hold a cell of several lines, as pandas and spreadsheets write one, read the file with io.CSVInput", fault)
	case r.dialect.CR == CRIsFault && strings.HasSuffix(record, "\r") && !errors.Is(fault, errLoneCR):
		fault = fmt.Errorf("%w; if the CR after it is part of a cell, give io.KeepCR", fault)
	case offset == r.mayBeTitle && !strings.Contains(fault.Error(), "io.SkipLines"):
		fault = fmt.Errorf("%w; if this line is a title or a header, pass over it with io.SkipLines", fault)
	}
	return fault == nil || feed.Reject(strings.Clone(text), fault), nil
}

func withoutLineEnd(record string) string {
	return strings.TrimSuffix(strings.TrimSuffix(record, "\n"), "\r")
}

// stored returns a delimiter as the file's blocks hold it.
func (r *reader) stored(delimiter string) (string, error) {
	if !r.text.SingleByte() || r.text.Ready(delimiter) {
		return delimiter, nil
	}
	var stored []byte
	for _, char := range delimiter {
		b, found := lo.Find(lo.Range(256), func(b int) bool {
			decoded, _ := r.text.Decode(string([]byte{byte(b)}))
			return decoded == string(char)
		})
		if !found {
			return "", fmt.Errorf("the file's encoding has no %q, which is in the delimiter", char)
		}
		stored = append(stored, byte(b))
	}
	return string(stored), nil
}
