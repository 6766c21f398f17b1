package compress

import (
	"io"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	files "github.com/thence/thence/internal/files/source"
)

// maxDictionary is the most history that an xz block may ask for: what the xz program can give it, or a 32-bit process has room for.
const maxDictionary = min(1536<<20, maxWindow)

func startXZ(stored source, _ io.Reader, room *files.Room) (io.Reader, error) {
	return xz.ReaderConfig{DictCap: maxDictionary}.NewReader(&xzSource{stored: stored, room: room})
}

// An xzSource ends only after a footer. The library takes a file that is cut between two blocks for a whole one.
// It also reserves the dictionary of each stream's first block, before the library has seen its size.
type xzSource struct {
	stored io.Reader
	room   *files.Room
	// recent holds the last bytes, and tail the two that it ended with at the last byte that was not padding.
	recent uint64
	tail   uint16
	// started is set from a stream's start to its first block's filter.
	started bool
}

func (s *xzSource) Read(p []byte) (int, error) {
	const header, lzma2, footer = 0xfd377a585a00, 0x2101, 'Y'<<8 | 'Z'
	n, err := s.stored.Read(p)
	for _, b := range p[:n] {
		s.recent = s.recent<<8 | uint64(b)
		if b != 0 {
			s.tail = uint16(s.recent)
		}
		s.started = s.started || s.recent&(1<<48-1) == header
		if s.started && uint16(s.recent>>8) == lzma2 {
			s.started = false
			size, _ := lzma.DecodeDictCap(b) // The library says what is wrong with a bad one.
			if err := s.room.Reserve(smallDecoder + min(size, maxDictionary)); err != nil {
				return 0, err
			}
		}
	}
	if s.tail != footer {
		err = unexpected(err)
	}
	return n, err
}
