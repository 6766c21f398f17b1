package seqfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	files "github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format/compress"
)

// largest is the size of a record or a section that fits Java's arrays, and leaves room to add to it.
const largest = math.MaxInt32 - 1<<20

// A Record is a key and a value as their Writables serialise them.
type Record struct {
	// Offset is where the record starts in the file, or its compressed block does.
	Offset     int64
	Key, Value []byte
}

// A Reader reads the records of a range of a file. The range that holds the
// first byte of a sync has the records from there to the next sync, and the
// range that starts at 0 has those before any. So ranges that tile a file
// have each record once.
type Reader struct {
	Header

	in      *source
	end     int64
	limit   int
	inflate compress.Inflater
	done    bool
	at      int64 // the offset of the record or block being read
	value   []byte
	block   block
}

// block holds what is left of a block's four sections, and their buffers.
type block struct {
	records                                int64
	keyLengths, keys, valueLengths, values []byte
	buffers                                [4][]byte
}

// NewReader returns a reader of the range from 0 to end, given the file from
// its start. It refuses records of more than limit bytes. The error is io.EOF
// if the file is empty.
func NewReader(file io.Reader, end, limit int64, memory *files.Memory) (*Reader, error) {
	in := newSource(file, 0, end, memory)
	header, err := readHeader(in)
	if err != nil {
		return nil, err
	}
	return newReader(header, in, end, limit, memory)
}

// Resume is like NewReader for the range from start to end, where start is
// above 0, given the rest of the file from start.
func Resume(header Header, rest io.Reader, start, end, limit int64, memory *files.Memory) (*Reader, error) {
	r, err := newReader(header, newSource(rest, start, end, memory), end, limit, memory)
	if err != nil {
		return nil, err
	}
	if _, err := r.in.take(int(max(0, header.Size-start))); err != nil {
		return nil, err
	}
	found, err := r.in.seek(header.sync, end)
	r.done = !found
	return r, err
}

func newSource(r io.Reader, start, end int64, memory *files.Memory) *source {
	room := memory.For(files.Blocks)
	room.Force(0) // The last file's buffers are gone.
	return &source{reader: r, room: room, offset: start, chunk: int(min(max(end-start, 4<<10), 256<<10))}
}

func newReader(header Header, in *source, end, limit int64, memory *files.Memory) (r *Reader, err error) {
	r = &Reader{Header: header, in: in, end: end, limit: int(min(limit, largest))}
	if header.codec != "" {
		r.inflate, err = compress.NewInflater(header.codec, memory)
	}
	return r, err
}

// Next returns the next record, whose bytes are valid until the next call, or
// io.EOF after the last. Any other error is final.
func (r *Reader) Next() (record Record, err error) {
	switch {
	case r.done:
		return Record{}, io.EOF
	case r.blocks:
		record, err = r.nextOfBlock()
	default:
		record, err = r.nextRecord()
	}
	if err == nil {
		return record, nil
	}
	if r.done {
		return Record{}, io.EOF
	}
	return Record{}, fmt.Errorf("byte %d: %w", r.at, err)
}

// advance passes any syncs, and reports whether there were some. It returns
// io.EOF, and sets r.done, where the range ends.
func (r *Reader) advance() (synced bool, err error) {
	for {
		r.at = r.in.offset
		next := r.in.peek(len(syncEscape))
		if len(next) == 0 && !r.in.failed() && (!synced || !r.blocks) {
			r.done = true
			return false, io.EOF
		}
		if len(next) < len(syncEscape) {
			return false, r.in.shortage()
		}
		if string(next) != syncEscape {
			return synced, nil
		}
		// The sync that ends a range is checked too: if it is damaged, the next range misses it.
		sync, err := r.in.take(syncSize)
		if err != nil {
			return false, err
		}
		if !bytes.Equal(sync, r.sync) {
			return false, damaged("a sync marker differs from the header's")
		}
		if r.at >= r.end {
			r.done = true
			return false, io.EOF
		}
		synced = true
	}
}

func (r *Reader) nextRecord() (Record, error) {
	if _, err := r.advance(); err != nil {
		return Record{}, err
	}
	lengths, err := r.in.take(8)
	if err != nil {
		return Record{}, err
	}
	size, keySize := int(int32(binary.BigEndian.Uint32(lengths))), int(int32(binary.BigEndian.Uint32(lengths[4:])))
	if keySize < 0 || keySize > size {
		return Record{}, damaged("a record of %d bytes has a key of %d", size, keySize)
	}
	if size > r.limit {
		return Record{}, ErrTooLong
	}
	data, err := r.takeStored(size)
	if err != nil {
		return Record{}, err
	}
	record := Record{Offset: r.at, Key: data[:keySize], Value: data[keySize:]}
	if r.inflate != nil {
		r.value, err = r.inflate(r.value, record.Value, r.limit-keySize)
		if err != nil {
			return Record{}, inflateError(err)
		}
		record.Value = r.value
	}
	return record, nil
}

// takeStored takes the bytes of a record or section. Past the range's end they
// must not look like a sync, for another range would start there.
func (r *Reader) takeStored(n int) ([]byte, error) {
	data, err := r.in.take(n)
	if past := min(r.in.offset-r.end, int64(len(data))); past > 0 && bytes.Contains(data[len(data)-int(past):], r.sync) {
		return nil, errors.New("a record holds the file's own sync marker, so the file is damaged or cannot be split")
	}
	return data, err
}

func (r *Reader) nextOfBlock() (Record, error) {
	b := &r.block
	for b.records == 0 {
		if err := r.readBlock(); err != nil {
			return Record{}, err
		}
	}
	b.records--
	key, hasKey := cutField(&b.keyLengths, &b.keys)
	value, hasValue := cutField(&b.valueLengths, &b.values)
	if !hasKey || !hasValue {
		return Record{}, damaged("a block holds less than it says")
	}
	if len(key)+len(value) > r.limit {
		return Record{}, ErrTooLong
	}
	return Record{Offset: r.at, Key: key, Value: value}, nil
}

func (r *Reader) readBlock() error {
	b := &r.block
	if len(b.keyLengths)+len(b.keys)+len(b.valueLengths)+len(b.values) > 0 {
		return damaged("a block holds more than it says")
	}
	synced, err := r.advance()
	if err != nil {
		return err
	}
	b.records, err = r.in.varint()
	if err != nil {
		return err
	}
	if !synced || b.records < 0 {
		return damaged("no block starts here")
	}
	// Each section bounds the next, so a block may have any size, and a false claim costs nothing.
	var room int
	for i, section := range []*[]byte{&b.keyLengths, &b.keys, &b.valueLengths, &b.values} {
		size, err := r.in.varint()
		if err != nil {
			return err
		}
		if i%2 == 0 {
			room = int(min(b.records, largest/maxVarint) * maxVarint)
		}
		if mostStored := int64(room) + int64(room/4) + 64<<10; size < 0 || size > min(mostStored, largest) {
			return damaged("a block has a section of %d bytes", size)
		}
		stored, err := r.takeStored(int(size))
		if err != nil {
			return err
		}
		b.buffers[i], err = r.inflate(b.buffers[i], stored, room)
		if errors.Is(err, compress.ErrTooLong) {
			return damaged("a block holds more than it says")
		} else if err != nil {
			return inflateError(err)
		}
		*section = b.buffers[i]
		if i%2 == 0 {
			room, err = r.total(*section)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// total adds up a section of lengths.
func (r *Reader) total(lengths []byte) (int, error) {
	var sum int64
	for len(lengths) > 0 {
		n, size := varint(lengths)
		switch {
		case size == 0 || n < 0:
			return 0, damaged("a block holds less than it says")
		case n > int64(r.limit) || sum+n > largest:
			return 0, ErrTooLong
		}
		sum, lengths = sum+n, lengths[size:]
	}
	return int(sum), nil
}

// cutField removes the next length from lengths, and that many bytes from data.
func cutField(lengths, data *[]byte) (field []byte, ok bool) {
	n, size := varint(*lengths)
	if size == 0 || n < 0 || n > int64(len(*data)) {
		return nil, false
	}
	field, *data, *lengths = (*data)[:n], (*data)[n:], (*lengths)[size:]
	return field, true
}

func inflateError(err error) error {
	if errors.Is(err, compress.ErrTooLong) {
		return ErrTooLong
	}
	// The cause is not wrapped: an io.EOF here is not the end of the records.
	return damaged("decompressing: %s", err.Error())
}
