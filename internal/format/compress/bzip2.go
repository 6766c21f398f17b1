package compress

import (
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
)

const (
	bzip2Magic      = 0x425a68 // BZh
	bzip2BlockMagic = 0x314159265359
	bzip2EndMagic   = 0x177245385090
)

var errBzip2 = errors.New("the bzip2 data is invalid")

// A Bzip2 reads bzip2 streams, one after another. Reset gives it its source.
//
// Hadoop's BZip2Codec "randomises" a block that is too repetitive to sort
// quickly, such as the values of a count. The bzip2 program gave that up long
// ago and compress/bzip2 refuses it, which is why this decoder exists.
type Bzip2 struct {
	block bzip2Block
	bzip2Progress
}

type bzip2Progress struct {
	started bool
	// most is the largest block that the stream may have. It is 0 between streams.
	most int
	// sum is the checksum of what the block has given, stated what it should come to, and total the stream's.
	sum, stated, total uint32
	err                error
}

// Reset starts to read source, and keeps the buffers.
func (d *Bzip2) Reset(source io.ByteReader) {
	d.block.bitReader, d.block.walk, d.bzip2Progress = bitReader{source: source}, walk{}, bzip2Progress{}
}

// Read holds one block at a time, in its compact form, however much it expands to.
func (d *Bzip2) Read(p []byte) (int, error) {
	for d.err == nil && len(p) > 0 {
		if n := d.block.unsort(p); n > 0 {
			d.sum = bzip2Checksum(d.sum, p[:n])
			return n, nil
		}
		d.err = d.advance()
		if d.block.err != nil && !errors.Is(d.err, io.EOF) {
			d.err = unexpected(d.block.err)
		}
	}
	return 0, d.err
}

// advance checks the block that has ended, and reads the next, or the start or end of a stream.
func (d *Bzip2) advance() error {
	if d.sum != d.stated {
		return errors.New("a bzip2 block fails its checksum")
	}
	if d.most == 0 {
		return d.startStream()
	}
	b := &d.block
	magic, checksum := b.read(48), uint32(b.read(32))
	if magic == bzip2EndMagic && checksum == d.total && b.err == nil {
		d.most, d.total, b.count = 0, 0, 0
		return nil
	}
	if magic != bzip2BlockMagic || !b.load(d.most) {
		return errBzip2
	}
	d.sum, d.stated, d.total = 0, checksum, bits.RotateLeft32(d.total, 1)^checksum
	return nil
}

func (d *Bzip2) startStream() error {
	b := &d.block
	first := b.read(8)
	if d.started && b.err == io.EOF { //nolint:errorlint // only a bare io.EOF is an end
		return io.EOF
	}
	magic, level := first<<16|b.read(16), int(b.read(8)-'0')
	if magic != bzip2Magic || level < 1 || level > 9 {
		return errBzip2
	}
	d.started, d.most = true, level*100_000
	return nil
}

// bzip2Table is that of the usual CRC-32, with all bits in the other order.
var bzip2Table = func() (table [256]uint32) {
	for b := range table {
		table[b] = bits.Reverse32(crc32.IEEETable[bits.Reverse8(byte(b))])
	}
	return table
}()

func bzip2Checksum(sum uint32, data []byte) uint32 {
	sum = ^sum
	for _, b := range data {
		sum = bzip2Table[byte(sum>>24)^b] ^ sum<<8
	}
	return ^sum
}
