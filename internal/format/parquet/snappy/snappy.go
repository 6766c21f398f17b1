// Package snappy decodes Snappy's blocks. It is quick on the short elements that columns of numbers compress to.
package snappy

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/klauspost/compress/snappy"
)

// Decode puts a block's content at the start of dst, and goes no further than its end.
// The library decodes it on other processors, and says what is wrong with a bad one.
func Decode(dst, src []byte) (n int, _ error) {
	length, header := binary.Uvarint(src)
	if length > uint64(len(dst)) {
		return 0, errors.New("it holds more than its header says")
	}
	if header > 0 && decode(dst[:length], src[header:]) {
		return int(length), nil
	}
	out, err := snappy.Decode(slices.Clip(dst), src)
	return len(out), err
}
