package seqfile

import "math/bits"

// Hadoop's variable-length integers: -112 to 127 take one byte. For any other,
// the first byte gives the sign and the count of the big-endian bytes that
// follow, which are complemented if the number is negative.
const (
	maxVarint      = 9
	positiveVarint = -112
	negativeVarint = -120
)

// varint returns the number that data starts with and its size, which is 0 if data ends too soon.
func varint(data []byte) (value int64, size int) {
	if len(data) == 0 {
		return 0, 0
	}
	first := int(int8(data[0]))
	if first >= positiveVarint {
		return int64(first), 1
	}
	size = 1 + positiveVarint - first
	if first < negativeVarint {
		size = 1 + negativeVarint - first
	}
	if len(data) < size {
		return 0, 0
	}
	for _, b := range data[1:size] {
		value = value<<8 | int64(b)
	}
	if first < negativeVarint {
		value = ^value
	}
	return value, size
}

func appendVarint(dst []byte, value int64) []byte {
	if positiveVarint <= value && value <= 127 {
		return append(dst, byte(value))
	}
	first := positiveVarint
	if value < 0 {
		first, value = negativeVarint, ^value
	}
	size := (bits.Len64(uint64(value)) + 7) / 8
	dst = append(dst, byte(first-size))
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(value>>shift))
	}
	return dst
}

func appendText(dst []byte, text string) []byte {
	return append(appendVarint(dst, int64(len(text))), text...)
}
