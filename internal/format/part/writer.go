// Package part writes the files of one part of an output.
package part

import (
	"bufio"
	"cmp"
	"io"

	"github.com/thence/thence/internal/format/compress"
)

// A Format returns the writer of a file, or nil if blocks go there as they are.
type Format func(file io.Writer) (io.WriteCloser, error)

// A Writer takes blocks through the format and the compressor to one file after another.
type Writer struct {
	format Format
	queue  Queue
	// members is nil for plain files.
	members *memberWriter

	// head takes the blocks, and is nil between files. formatted is nil for a format without a writer.
	head      io.Writer
	formatted io.WriteCloser

	// file is the one that the queue has reached, which may be earlier than head's.
	file   io.WriteCloser
	buffer *bufio.Writer
}

// Share is the part of a job's budget that a [Writer] may fill with pieces.
func Share(memory int64, workers int) int64 { return memory / int64(4*min(max(workers, 1), 4)) }

// NewWriter returns a writer for a job with so much memory and so many workers. The codec is nil for plain files.
func NewWriter(format Format, codec *compress.Codec, memory int64, workers int) *Writer {
	p := &Writer{format: format, queue: Queue{Workers: workers}, buffer: bufio.NewWriterSize(nil, 64<<10)}
	if codec != nil {
		p.members = &memberWriter{codec: codec, queue: &p.queue, room: int(Share(memory, workers) / memberMemory), file: p.buffer}
	}
	return p
}

// Start ends the file in hand, if any, and begins the one that create makes. If it fails, it closes the writer.
func (p *Writer) Start(create func() (io.WriteCloser, error)) (err error) {
	ready := false
	defer func() {
		if !ready { // The format may have panicked.
			_ = p.Close()
		}
	}()
	if err := p.endFile(); err != nil {
		return err
	}
	err = p.queue.Then(func() error {
		file, err := create()
		if err == nil {
			p.file = file
			p.buffer.Reset(file)
		}
		return err
	})
	if err != nil {
		return err
	}
	p.head = p.buffer
	if p.members != nil {
		p.members.start()
		p.head = p.members
	}
	formatted, err := p.format(queuedFile{p.head, &p.queue})
	if err != nil {
		return err
	}
	if formatted != nil {
		p.formatted, p.head = formatted, formatted
	}
	ready = true
	return nil
}

func (p *Writer) Write(block []byte) (int, error) { return p.head.Write(block) }

func (p *Writer) endFile() (err error) {
	if p.head == nil {
		return nil
	}
	formatted := p.formatted
	p.head, p.formatted = nil, nil
	if formatted != nil {
		err = formatted.Close()
	}
	if err == nil && p.members != nil {
		err = p.members.send()
	}
	if err != nil {
		return err
	}
	return p.queue.Then(func() error { return cmp.Or(p.buffer.Flush(), p.closeFile()) })
}

func (p *Writer) closeFile() error {
	file := p.file
	if file == nil {
		return nil
	}
	p.file = nil
	return file.Close()
}

// Close finishes the files. It releases them even if the format panics.
func (p *Writer) Close() (err error) {
	defer func() {
		p.queue.shorten(0)
		err = cmp.Or(err, p.queue.err, p.closeFile())
	}()
	return p.endFile()
}
