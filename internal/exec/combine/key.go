package combine

import (
	"encoding/binary"
	"math/bits"

	"github.com/thence/thence/internal/mem/shorttext"
)

// A key is two words. One of up to 15 bytes is those bytes, zeros, and its
// length plus one in the last byte. A longer one is its hash, then longTag and
// where its bytes are. A free slot's second word is zero.
type key struct{ first, second uint64 }

const longTag = 0xff << 56

// inline packs the first n bytes of b.
func inline(b *[16]byte, n int) key {
	first, second := shorttext.Words(b, n)
	return key{first, second | uint64(n+1)<<56}
}

func (k key) isLong() bool { return k.second >= longTag }

// number is a key of eight bytes as a big-endian integer. That of any other key is huge.
func (k key) number() uint64 { return bits.ReverseBytes64(k.first) | (k.second ^ (8+1)<<56) }

// below is 1 if a short key's bytes are less than another's, and otherwise 0.
func (k key) below(other key) uint64 {
	_, less := bits.Sub64(bits.ReverseBytes64(k.second), bits.ReverseBytes64(other.second), 0)
	_, less = bits.Sub64(bits.ReverseBytes64(k.first), bits.ReverseBytes64(other.first), less)
	return less
}

// bytes returns the key's bytes, from long if it is a long one, and otherwise in buffer.
func (k key) bytes(long []byte, buffer *[16]byte) []byte {
	if k.isLong() {
		at := k.second &^ longTag
		return long[at+4:][:binary.LittleEndian.Uint32(long[at:])]
	}
	binary.LittleEndian.PutUint64(buffer[:8], k.first)
	binary.LittleEndian.PutUint64(buffer[8:], k.second)
	return buffer[:buffer[15]-1]
}

// appendLong adds a long key's bytes to long, and returns the second word that finds them.
func appendLong[S string | []byte](long []byte, s S) ([]byte, uint64) {
	return append(binary.LittleEndian.AppendUint32(long, uint32(len(s))), s...), longTag | uint64(len(long))
}
