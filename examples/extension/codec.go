// Package extension adds an input, an output, a file format, a step and a codec to Thence, from a module of its own.
package extension

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A Version is text such as "1.10" that sorts by its numbers, and so after "1.9".
type Version string

// AppendKey adds the two numbers, high bytes first, so that byte order is their order.
func (v *Version) AppendKey(dst []byte) ([]byte, error) {
	var major, minor uint16
	if _, err := fmt.Sscanf(string(*v), "%d.%d", &major, &minor); err != nil {
		return dst, fmt.Errorf("version %q: %w", *v, err)
	}
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(dst, major), minor), nil
}

// DecodeKey reverses AppendKey.
func (v *Version) DecodeKey(src []byte) error {
	if len(src) != 4 {
		return errors.New("a version has four bytes")
	}
	*v = Version(fmt.Sprintf("%d.%d", binary.BigEndian.Uint16(src), binary.BigEndian.Uint16(src[2:])))
	return nil
}
