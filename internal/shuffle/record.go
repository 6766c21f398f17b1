package shuffle

import (
	"encoding/binary"
	"math/bits"
)

// Buffers and runs lay a record out as
//
//	head key [uvarint(group key's length)] uvarint(task) uvarint(len(value)) value
//
// with the group key's length only in a store that has secondary keys. In a run, a record with the
// key of the one before may be a repeat, which is a head and a value. No block starts with one.
// A head is one byte: a repeat's length, or one of these.
const (
	// longRepeat comes before a uvarint length. Up to mostStep more than it comes before a repeat whose task is that much later.
	longRepeat = 32
	mostStep   = shortKey - 1 - longRepeat
	// shortKey plus a key's length starts a whole record, as does longKey before a uvarint length.
	shortKey, longKey = 192, 255
)

// maxHeader is the most bytes that a record has beside its key and value.
const maxHeader = 1 + 4*binary.MaxVarintLen32

// A Record is one key and value. Its bytes belong to whoever returned it.
type Record struct {
	Key, Value []byte
	// GroupLen is the length of the group key, which starts Key.
	GroupLen int
	Task     int
}

func appendRecord(dst, key []byte, groupLen, task int, value []byte, secondary bool) []byte {
	if len(key) < longKey-shortKey {
		dst = append(dst, byte(shortKey+len(key)))
	} else {
		dst = appendUvarint(append(dst, longKey), len(key))
	}
	dst = appendBytes(dst, key)
	if secondary {
		dst = appendUvarint(dst, groupLen)
	}
	return appendBytes(appendUvarint(appendUvarint(dst, task), len(value)), value)
}

// keySize reads the head of a whole record, and returns the length of its key and where that starts.
func keySize(b []byte, at int) (n, start int) {
	if b[at] == longKey {
		return uvarint(b, at+1)
	}
	return int(b[at] - shortKey), at + 1
}

// headSize is how many bytes come before a key.
func headSize(keyLen int) int {
	if keyLen < longKey-shortKey {
		return 1
	}
	return 1 + uvarintLen(keyLen)
}

func appendRepeat(dst []byte, step int, value []byte) []byte {
	if step > 0 {
		dst = append(dst, byte(longRepeat+step))
	}
	if len(value) < longRepeat {
		return appendBytes(append(dst, byte(len(value))), value)
	}
	return append(appendUvarint(append(dst, longRepeat), len(value)), value...)
}

// repeatSize reads the head of a repeat, and returns the length of its value and where that starts.
func repeatSize(b []byte, at int) (n, start int) {
	if b[at] == longRepeat {
		return uvarint(b, at+1)
	}
	return int(b[at]), at + 1
}

func appendUvarint(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// appendBytes is append, but may overwrite 16 bytes of dst's spare capacity: a
// copy of fixed size needs neither a call nor a branch on the length.
func appendBytes(dst, src []byte) []byte {
	n := len(dst)
	if len(src) > 16 || cap(src) < 16 || cap(dst)-n < 16 {
		return append(dst, src...)
	}
	// Two words, as they were stored: one wider load would have to wait for both stores.
	from, to := src[:16], dst[n:n+16]
	binary.LittleEndian.PutUint64(to, binary.LittleEndian.Uint64(from))
	binary.LittleEndian.PutUint64(to[8:], binary.LittleEndian.Uint64(from[8:]))
	return dst[:n+len(src)]
}

// parseAfterKey fills in all but r.Key from b[at:], and returns where the record ends.
func (r *Record) parseAfterKey(b []byte, at int, secondary bool) int {
	r.GroupLen = len(r.Key)
	if secondary {
		r.GroupLen, at = uvarint(b, at)
	}
	r.Task, at = uvarint(b, at)
	n, at := uvarint(b, at)
	r.Value = b[at : at+n]
	return at + n
}

// uvarint reads trusted bytes at b[at:], and returns the number and where it ends.
func uvarint(b []byte, at int) (n, end int) {
	n, end = int(b[at]), at+1
	// The first byte's high bit is cancelled by taking one from the second byte, and so on.
	for shift := 7; b[end-1] >= 0x80; shift, end = shift+7, end+1 {
		n += (int(b[end]) - 1) << (shift & 63)
	}
	return n, end
}

// word returns the n bytes at b[at:], cut or padded to eight, as a number in the same order.
func word(b []byte, at, n int) uint64 {
	if n <= 0 {
		return 0
	}
	if at+8 > cap(b) {
		var padded [8]byte
		copy(padded[:], b[at:at+n])
		return binary.BigEndian.Uint64(padded[:])
	}
	return binary.BigEndian.Uint64(b[at:at+8]) &^ (^uint64(0) >> (uint(n) * 8))
}

// commonPrefix returns how many bytes a and b start with alike.
func commonPrefix(a, b []byte) int {
	n, i := min(len(a), len(b)), 0
	for ; i+8 <= n; i += 8 {
		if diff := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); diff != 0 {
			return i + bits.TrailingZeros64(diff)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}
