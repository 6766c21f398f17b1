package compress

import (
	"io"

	"github.com/ulikunitz/xz"
)

// maxDictionary is the most history that an xz block may ask for: that of xz -9.
const maxDictionary = 64 << 20

func startXZ(stored source, _ io.Reader) (io.Reader, error) {
	return xz.ReaderConfig{DictCap: maxDictionary}.NewReader(&xzSource{stored: stored})
}

// An xzSource ends only after a footer. The library takes a file that is cut between two blocks for a whole one.
type xzSource struct {
	stored io.Reader
	// recent holds the last two bytes, and tail what it held at the last byte that was not padding.
	recent, tail uint16
}

func (s *xzSource) Read(p []byte) (int, error) {
	const footer = 'Y'<<8 | 'Z'
	n, err := s.stored.Read(p)
	for _, b := range p[:n] {
		s.recent = s.recent<<8 | uint16(b)
		if b != 0 {
			s.tail = s.recent
		}
	}
	if s.tail != footer {
		err = unexpected(err)
	}
	return n, err
}
