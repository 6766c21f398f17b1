// Package part writes the files of one part of an output.
package part

import (
	"bufio"
	"cmp"
	"io"

	"github.com/thence/thence/internal/format/compress"
)

// A Writer takes blocks through the format and the compressor to a file.
// Once closed it can start another file, with the same buffers.
type Writer struct {
	// Codec is nil for plain files.
	Codec *compress.Codec
	// Format returns the format's writer of a file, or nil if blocks go there as they are.
	Format func(file io.Writer) (io.WriteCloser, error)

	buffer     *bufio.Writer
	compressor compress.Writer
	// file is nil between files, and formatted for a format without a writer.
	file, formatted io.WriteCloser
	head            io.Writer
}

// Start takes a new file, and closes it if it fails.
func (p *Writer) Start(file io.WriteCloser) (err error) {
	p.file = file
	ready := false
	defer func() {
		if !ready { // The format has failed or panicked.
			_ = p.Close()
		}
	}()
	if p.buffer == nil {
		p.buffer = bufio.NewWriterSize(nil, 64<<10)
	}
	p.buffer.Reset(file)
	p.head = p.buffer
	if p.Codec != nil {
		if p.compressor == nil {
			p.compressor, err = p.Codec.NewWriter()
			if err != nil {
				return err
			}
		}
		p.compressor.Reset(p.buffer)
		p.head = p.compressor
	}
	// The format sees nothing but Write, so that it cannot close the compressor.
	formatted, err := p.Format(struct{ io.Writer }{p.head})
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

// Close finishes the file. It releases it even if the format panics.
func (p *Writer) Close() (err error) {
	file, formatted := p.file, p.formatted
	if file == nil {
		return nil
	}
	p.file, p.formatted = nil, nil
	defer func() {
		if p.compressor != nil {
			err = cmp.Or(err, p.compressor.Close())
		}
		if err == nil {
			err = p.buffer.Flush()
		}
		err = cmp.Or(err, file.Close())
	}()
	if formatted != nil {
		return formatted.Close()
	}
	return nil
}
