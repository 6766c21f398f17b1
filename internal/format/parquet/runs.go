package parquet

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/parquet-go/bitpack"
)

// runs decodes levels, indexes and booleans, which are stored as runs: of one
// number repeated, or of numbers packed in width bits each.
type runs struct {
	data  []byte // what follows the run in hand
	width int
	left  int // of the run in hand
	// packed is nil for a run that repeats value. Its first bit bits are behind.
	packed []byte
	bit    int
	value  int32
}

var errFewRuns = errors.New("a page has too few levels or indexes")

// packedBits is one run of booleans, with no header.
func packedBits(data []byte) runs { return runs{width: 1, left: 8 * len(data), packed: data} }

// overclaims reports, at a page's end, whether a run repeats past the 8 numbers to which writers may round it up.
func (r *runs) overclaims() bool { return r.packed == nil && r.width > 0 && r.left >= 8 }

func (r *runs) advance() error {
	for r.left == 0 {
		header, n := binary.Uvarint(r.data)
		count, size := int(min(header>>1, maxPageEntries)), (r.width+7)/8
		switch {
		case len(r.data) == 0 && r.width == 0: // some writers leave out what can only be zeros
			*r = runs{left: math.MaxInt32}
		case n <= 0 || r.width > 32:
			return errFewRuns
		case count == 0:
			r.data = r.data[n:]
		case header&1 == 1 && r.width == 0:
			*r = runs{data: r.data[n:], left: 8 * count}
		case header&1 == 1:
			if count > (len(r.data)-n)/r.width {
				return errFewRuns
			}
			r.packed, r.bit, r.left, r.data = r.data[n:], 0, 8*count, r.data[n+count*r.width:]
		case size > len(r.data)-n:
			return errFewRuns
		default:
			r.packed, r.value, r.left, r.data = nil, int32(word(r.data[n:])&(1<<(8*size)-1)), count, r.data[n+size:]
		}
	}
	return nil
}

// word returns the first 8 bytes of data, or as many as there are.
func word(data []byte) uint64 {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data)
	}
	var padded [8]byte
	copy(padded[:], data)
	return binary.LittleEndian.Uint64(padded[:])
}

// skipAll passes the next n numbers if they lie in one run that repeats value.
func (r *runs) skipAll(n int, value int32) bool {
	if r.advance() != nil || r.packed != nil || r.value != value || r.left < n {
		return false
	}
	r.left -= n
	return true
}

func (r *runs) read(dst []int32) error {
	for len(dst) > 0 {
		if err := r.advance(); err != nil {
			return err
		}
		run := dst[:min(len(dst), r.left)]
		dst, r.left = dst[len(run):], r.left-len(run)
		if r.packed != nil {
			r.unpack(run)
			continue
		}
		value := r.value
		for i := range run {
			run[i] = value
		}
	}
	return nil
}

// unpack leaves whole groups of 8 to vector code, which starts at a byte and reads past its last.
func (r *runs) unpack(dst []int32) {
	packed, width, bit := r.packed, uint(r.width), uint(r.bit)
	r.bit += len(dst) * r.width
	for i := 0; i < len(dst); {
		from, n := packed[bit/8:], (len(dst)-i)&^7
		if n >= 16 && bit%8 == 0 && n/8*int(width)+bitpack.PaddingInt32 <= cap(from) {
			bitpack.Unpack(dst[i:i+n], from, width)
			i, bit = i+n, bit+uint(n)*width
		} else {
			dst[i] = int32(word(from) >> (bit % 8) & (1<<(width&63) - 1))
			i, bit = i+1, bit+width
		}
	}
}
