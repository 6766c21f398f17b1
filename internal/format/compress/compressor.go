package compress

import (
	"bytes"
	"cmp"
)

// WriterMemory is about the most that a codec's [Writer] keeps.
const WriterMemory = 3 << 20

// A Compressor makes one whole member or frame after another.
type Compressor struct {
	writer Writer
	stored bytes.Buffer
}

// NewCompressor is for a codec that can write.
func (c *Codec) NewCompressor() (*Compressor, error) {
	writer, err := c.NewWriter()
	return &Compressor{writer: writer}, err
}

// Compress returns bytes that last until the next call.
func (c *Compressor) Compress(plain []byte) ([]byte, error) {
	c.stored.Reset()
	c.writer.Reset(&c.stored)
	_, err := c.writer.Write(plain)
	err = cmp.Or(err, c.writer.Close())
	return c.stored.Bytes(), err
}

// Memory is about what it keeps.
func (c *Compressor) Memory() int64 { return WriterMemory + int64(c.stored.Cap()) }
