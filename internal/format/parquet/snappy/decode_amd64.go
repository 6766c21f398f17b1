package snappy

import "encoding/binary"

// A tag starts each element of a block. Its low two bits say whether that is a
// literal, or a copy whose offset has 1, 2 or 4 bytes.
type tagTable struct {
	// An offset is base plus the mask of the bytes after the tag.
	length, mask, base [256]uint32
	// literal masks the first 1 to 4 bytes of a word.
	literal [4]uint64
}

//nolint:unused // the assembly uses them
const (
	// margin is how far decodeShort may read or write from where an element starts.
	margin = 96
	// notShort stands for the length of the tags that the table cannot describe.
	notShort = 1 << 20
	// decodeShort looks for pairs while it has credit. Each earns 1, and any other element has a cost.
	credit, missCost = 256, 2
)

var tags = func() (t tagTable) {
	for tag := range uint32(256) {
		switch kind, high := tag&3, tag>>2; {
		case kind == 0 && high < 60:
			t.length[tag], t.base[tag] = high+1, high+1 // passes for a copy that does not overlap itself
		case kind == 1:
			t.length[tag], t.mask[tag], t.base[tag] = high&7+4, 0xff, high>>3<<8
		case kind == 2:
			t.length[tag], t.mask[tag] = high+1, 0xffff
		default:
			t.length[tag] = notShort
		}
	}
	t.literal = [4]uint64{1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1}
	return t
}()

// decodeShort goes on from dst[d] and src[s] until either is within margin of its end, or an
// element is long or bad. It does not branch on the kind of an element, which cannot be predicted.
//
//go:noescape
func decodeShort(dst, src []byte, d, s int, table *tagTable) (nextD, nextS int)

// decode reports whether the elements in src fill dst exactly.
func decode(dst, src []byte) bool {
	for d, s := 0, 0; ; {
		d, s = decodeShort(dst, src, d, s, &tags)
		if s == len(src) {
			return d == len(dst)
		}
		tag := src[s]
		kind, length := tag&3, int(tag>>2)+1
		size := [4]int{max(length-60, 0), 1, 2, 4}[kind]
		if size >= len(src)-s {
			return false
		}
		var field [4]byte
		copy(field[:], src[s+1:s+1+size])
		number := int(binary.LittleEndian.Uint32(field[:]))
		s += 1 + size
		switch {
		case kind == 1:
			length, number = int(tags.length[tag]), number+int(tags.base[tag])
		case kind == 0 && size > 0:
			length = number + 1
		}
		switch {
		case length > len(dst)-d, kind == 0 && length > len(src)-s, kind != 0 && (number == 0 || number > d):
			return false
		case kind == 0:
			s += copy(dst[d:], src[s:s+length])
		default:
			for i := d; i < d+length; i++ {
				dst[i] = dst[i-number]
			}
		}
		d += length
	}
}
