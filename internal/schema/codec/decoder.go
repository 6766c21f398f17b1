package codec

import (
	"math/bits"
	"time"
)

// Short strings are cut from a slab, which saves an allocation each. The slab
// is small because one string that is kept keeps all of it.
const (
	slabSize      = 2048
	maxSlabString = 128
)

// decoder is the state of one codec's Decode.
type decoder struct {
	slab []byte
	used int
	// invert is 0xFF inside a descending key and 0 elsewhere; input is XORed with it.
	invert byte
	// unclaimed is how many bytes of input have not yet justified an allocation.
	unclaimed int
	zones     map[string]*time.Location
}

// fresh returns n zero bytes, never nil, that nothing else refers to.
func (d *decoder) fresh(n int) []byte {
	if n == 0 || n > maxSlabString {
		return make([]byte, n)
	}
	if n > len(d.slab)-d.used {
		d.slab, d.used = make([]byte, slabSize), 0
	}
	d.used += n
	return d.slab[d.used-n : d.used : d.used]
}

func (d *decoder) clone(b []byte) []byte {
	out := d.fresh(len(b))
	copy(out, b)
	return out
}

// claim reports whether the input is long enough for count more elements of
// minBytes each. Claims add up, so nested lengths that lie cannot multiply.
func (d *decoder) claim(count uint64, minBytes int) bool {
	overflow, needed := bits.Mul64(count, uint64(minBytes))
	if overflow != 0 || needed > uint64(d.unclaimed) {
		return false
	}
	d.unclaimed -= int(needed)
	return true
}

func (d *decoder) startsWith(src []byte, mark byte) bool {
	return len(src) > 0 && src[0]^d.invert == mark
}

// read fills dst from src, and returns the rest of src.
func (d *decoder) read(dst, src []byte) ([]byte, error) {
	if len(src) < len(dst) {
		return nil, errDamaged
	}
	copy(dst, src)
	if d.invert != 0 {
		invertBytes(dst)
	}
	return src[len(dst):], nil
}

// invertWord is invert in each byte of a word.
func (d *decoder) invertWord() uint64 { return uint64(int8(d.invert)) }
