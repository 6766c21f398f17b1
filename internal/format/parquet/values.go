package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sys/cpu"
)

// values are those of a page or a dictionary, or some of them. Numbers are in the machine's byte order.
type values struct {
	count int
	data  []byte
	// A value of no fixed width starts gap bytes after its offset, and ends at the next.
	offsets []uint32
	gap     uint32
}

var errFewValues = errors.New("a page's values are cut short")

// cut takes the first n.
func (v *values) cut(n, width int) values {
	first := values{n, v.data, v.offsets, v.gap}
	v.count -= n
	if v.offsets != nil {
		first.offsets, v.offsets = v.offsets[:n+1], v.offsets[n:]
	} else {
		first.data, v.data = v.data[:n*width], v.data[n*width:]
	}
	return first
}

// plainValues leaves the values where they lie. It finds at most most of no fixed width.
func (d *decoder) plainValues(data []byte, most int, room *valueBuffers) (values, error) {
	c := d.leaf
	if c.physical != format.ByteArray {
		// fastparquet ends each page with 8 zeros.
		if c.width <= 0 || len(data)%c.width != 0 && !bytes.HasSuffix(data, make([]byte, 8)) {
			return values{}, errFewValues
		}
		if cpu.IsBigEndian && c.physical != format.FixedLenByteArray && c.physical != format.Int96 {
			for number := range slices.Chunk(data, c.width) {
				slices.Reverse(number)
			}
		}
		return values{count: len(data) / c.width, data: data}, nil
	}
	offsets := d.pages.file.resize(&room.offsets, min(most, len(data)/4)+1)
	offsets[0] = 0
	count, at := 0, uint64(0)
	for ; count+1 < len(offsets) && at+4 <= uint64(len(data)); count++ {
		at += 4 + uint64(binary.LittleEndian.Uint32(data[at:at+4]))
		offsets[count+1] = uint32(at)
	}
	if at > uint64(len(data)) || at < uint64(len(data)) && !bytes.HasSuffix(data, make([]byte, 8)) {
		return values{}, errFewValues
	}
	return values{count, data, offsets[:count+1], 4}, nil
}

var libraryTypes = map[format.Type]parquet.Type{
	format.Int32: parquet.Int32Type, format.Int64: parquet.Int64Type, format.Int96: parquet.Int96Type,
	format.Float: parquet.FloatType, format.Double: parquet.DoubleType, format.ByteArray: parquet.ByteArrayType,
}

// decodedValues has the library decode a page of at most most values, in one of the rarer encodings.
func (d *decoder) decodedValues(data []byte, used format.Encoding, most int, room *valueBuffers) (values, error) {
	c, w := d.leaf, d.pages.file
	switch used {
	case format.RLE, format.BitPacked:
		return values{}, fmt.Errorf("its values are encoded as %v, which is for levels", used)
	case format.DeltaBinaryPacked, format.DeltaLengthByteArray, format.DeltaByteArray:
		if claimed := deltaCount(data); claimed > uint64(most) {
			return values{}, fmt.Errorf("a page of %d values claims %d", most, claimed)
		}
	}
	decode := func(t parquet.Type) (values, error) {
		// Only the library knows what shared prefixes come to, so the rest is reserved afterwards.
		before := cap(room.decoded) + 4*cap(room.offsets)
		w.need(w.kept + w.passing + max(int64(len(data))+int64(most)*int64(max(c.width, 8))-int64(before), 0))
		decoded, err := t.Decode(t.NewValues(room.decoded[:0], room.offsets[:0]), data, parquet.LookupEncoding(used))
		room.decoded, room.offsets = decoded.Data()
		w.keep(cap(room.decoded) + 4*cap(room.offsets) - before)
		if c.physical == format.ByteArray {
			return values{count: max(len(room.offsets)-1, 0), data: room.decoded, offsets: room.offsets}, err
		}
		return values{count: len(room.decoded) / c.width, data: room.decoded}, err
	}
	if c.physical == format.FixedLenByteArray {
		return decode(parquet.FixedLenByteArrayType(c.width))
	}
	if c.physical != format.Int32 || used != format.DeltaBinaryPacked {
		return decode(libraryTypes[c.physical])
	}
	// DuckDB works out the deltas of a 32-bit column in more bits than that, which the library
	// gets wrong. Deltas are stored alike at either width, so the low halves of 64-bit ones serve.
	v, err := decode(parquet.Int64Type)
	v.count /= 2
	for i := range v.count {
		binary.NativeEndian.PutUint32(v.data[4*i:], uint32(binary.NativeEndian.Uint64(v.data[8*i:])))
	}
	return v, err
}

// deltaCount returns the third number of a header of deltas, for which the library would make room.
func deltaCount(data []byte) (count uint64) {
	for range 3 {
		var n int
		count, n = binary.Uvarint(data)
		data = data[max(n, 0):]
	}
	return count
}
