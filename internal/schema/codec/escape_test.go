package codec

import (
	"bytes"
	"testing"
)

func TestSpecialBytesAreFoundAtEveryPlace(t *testing.T) {
	for n := range 100 {
		for at := range n + 1 {
			for _, special := range []byte{terminator, escape, '\t', '\n', '\r'} {
				text := bytes.Repeat([]byte{14, 0xff, 'a'}, 40)
				text[at] = special
				wantPlain := n
				if special <= escape {
					wantPlain = at
				}
				if plainPrefix(text[:n]) != wantPlain || hasSeparator(text[:n], false, false) != (at < n && special > escape) {
					t.Fatalf("byte %d at %d of %d", special, at, n)
				}
			}
		}
	}
}
