package io

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/thence/thence/internal/format/delimited"
	"github.com/thence/thence/internal/format/lines"
)

// headSize is how much of a file is searched for its header, unless its lines are longer.
const headSize = 64 << 10

// A tableReader gives a cut of a CSV or TSV file as blocks of whole records.
//
// It starts on the text's window. In a local plain file it then goes over to
// blocks of its own, which it can reuse, and whose lines it counts only on demand.
// Collecting and counting would be much of the work for short rows.
type tableReader struct {
	text    *textReader
	end     int64
	dialect delimited.Dialect
	decode  decodeFunc
	// mayBeTitle is the key of the first line of a file without a header, or else -1.
	mayBeTitle int64
	// inside is set while the reader is in a record that belongs to an earlier cut.
	inside bool
	// rest is the unused end of the last block, and restEnd the offset after it.
	rest    string
	restEnd int64
	ended   bool

	block delimited.Block
	// beforeBlock counts the lines before the block. It is nil while the window is in use.
	beforeBlock *textReader
}

func newTableReader(file *File, cut Cut) (*tableReader, error) {
	// The window has room for the head on top of a record, so the limit is checked here.
	file.maxRecord += headSize
	text, err := file.text(cut.Start, cut.End)
	file.maxRecord -= headSize
	if err != nil {
		return nil, err
	}
	if text.Converted() {
		cut.End = math.MaxInt64
	}
	return &tableReader{text: text, end: cut.End, restEnd: text.Offset(), mayBeTitle: -1}, nil
}

// offset is where the rest starts.
func (r *tableReader) offset() int64 { return r.restEnd - int64(len(r.rest)) }

// line returns the line number of an offset in the last block.
func (r *tableReader) line(offset int64) (int64, error) {
	if r.beforeBlock == nil {
		return r.text.line(offset)
	}
	before, err := r.beforeBlock.breaksBefore(r.block.Offset)
	return before + r.block.Breaks(offset) + 1, err
}

// more adds to the rest, unless the text has ended.
func (r *tableReader) more() (err error) {
	file := r.text.file
	if !file.Seekable() || file.remote() || r.text.Converted() {
		return r.moreFromWindow()
	}
	const blockSize, overrun = 128 << 10, 512
	start := r.offset()
	size := max(min(r.end-start+overrun, blockSize), min(2*int64(len(r.rest)), int64(file.maxRecord+overrun)))
	size = min(size, file.Size()-start)
	r.beforeBlock = &textReader{file: file, before: -1}
	r.rest, err = r.block.Read(file, start, int(size))
	r.restEnd, r.ended = start+size, start+size == file.Size()
	return err
}

func (r *tableReader) moreFromWindow() error {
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
func (r *tableReader) head(find func(text string, whole bool) (delimited.Table, error)) (delimited.Table, error) {
	for size := headSize; ; size = min(2*size, r.text.file.maxRecord+headSize) {
		for !r.ended && len(r.rest) <= size {
			if err := r.moreFromWindow(); err != nil {
				return delimited.Table{}, err
			}
		}
		text, whole := r.rest, len(r.rest) <= size
		if !whole {
			text = text[:delimited.WholeLines(text[:size])]
		}
		table, err := find(text, whole)
		if errors.Is(err, delimited.ErrShortHead) {
			if size < r.text.file.maxRecord+headSize {
				continue
			}
			return table, r.tooLong(r.offset(), r.rest)
		}
		if located, ok := errors.AsType[*delimited.HeadError](err); ok {
			return table, r.errorAt(r.offset()+int64(located.Offset), located.Err)
		}
		r.rest = r.rest[table.Start:]
		return table, err
	}
}

// records returns the next whole records and their offset, or none at the end of the cut.
// The last of them may start after that end.
func (r *tableReader) records() (block string, offset int64, err error) {
	for r.offset() < r.end {
		block, offset = r.rest, r.offset()
		if !r.ended {
			block = block[:delimited.WholeLines(block)]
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
		if len(r.rest)-len("\r\n") > r.text.file.maxRecord {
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

// decoderOf returns the function that reads a block's records.
func (r *tableReader) decoderOf(block string) decodeFunc {
	if r.text.Ready(block) {
		return r.decode
	}
	return r.decodeStored
}

// decodeStored reads a record that is not yet known to be UTF-8.
func (r *tableReader) decodeStored(block string, at int) (next int, found bool, err error) {
	next, _ = r.dialect.RecordEnd(block, at, false)
	record, err := r.text.Decode(block[at:next])
	if err == nil {
		_, found, err = r.decode(record, 0)
	}
	return next, found, err
}

func (r *tableReader) tooLong(offset int64, record string) error {
	err := r.text.file.tooLong()
	if strings.Contains(record, `"`) && strings.ContainsAny(withoutLineEnd(record), "\r\n") {
		err = fmt.Errorf("%w; it runs over several lines, so a quote may be left open", err)
	}
	return r.errorAt(offset, err)
}

func (r *tableReader) errorAt(offset int64, cause error) error {
	line, err := r.line(offset)
	if err != nil {
		return errors.Join(cause, err)
	}
	return lineError{cause, line}
}
