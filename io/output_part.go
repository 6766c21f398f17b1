package io

import (
	"bufio"
	"cmp"
	"io"
)

// A partWriter takes blocks through the format and the compressor to a file.
// Once closed it can start another file, with the same buffers.
type partWriter struct {
	codec  outputCodec
	format func(file io.Writer) (io.WriteCloser, error)

	buffer     *bufio.Writer
	compressor resettableWriter
	// file is nil between files, and formatted for a format without a writer.
	file, formatted io.WriteCloser
	head            io.Writer
}

// started takes a new file, or the error that came in its place.
func (p *partWriter) started(file io.WriteCloser, err error) (io.WriteCloser, error) {
	if err != nil {
		return nil, err
	}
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
	if p.codec.open != nil {
		if p.compressor == nil {
			p.compressor, err = p.codec.open()
			if err != nil {
				return nil, err
			}
		}
		p.compressor.Reset(p.buffer)
		p.head = p.compressor
	}
	// The format sees nothing but Write, so that it cannot close the compressor.
	formatted, err := p.format(struct{ io.Writer }{p.head})
	if err != nil {
		return nil, err
	}
	if formatted != nil {
		p.formatted, p.head = formatted, formatted
	}
	ready = true
	return p, nil
}

func (p *partWriter) Write(block []byte) (int, error) { return p.head.Write(block) }

// Close finishes the file. It releases it even if the format panics.
func (p *partWriter) Close() (err error) {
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
