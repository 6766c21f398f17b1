package compress

import (
	"io"

	files "github.com/thence/thence/internal/files/source"
)

// joined reads one member after another, for a decoder that stops at the end of the first.
type joined struct {
	stored source
	member io.Reader
	start  func(stored source, old io.Reader) (io.Reader, error)
	// padded lets zero bytes follow a member, as they do on tapes and in files made of whole blocks.
	padded bool
}

func startMembers(stored source, old io.Reader, room *files.Room, padded bool, start func(source, io.Reader) (io.Reader, error)) (_ io.Reader, err error) {
	if err := room.Reserve(smallDecoder); err != nil {
		return nil, err
	}
	j := reuse[joined](old)
	j.stored, j.padded, j.start = stored, padded, start
	j.member, err = start(stored, j.member)
	return j, err
}

func (j *joined) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		n, err = j.member.Read(p)
		switch {
		case err != io.EOF: //nolint:errorlint // only a bare io.EOF is an end
		case n > 0:
			err = nil // A pipe's next member may be long in coming.
		default:
			err = j.next()
		}
	}
	return n, err
}

// next starts another member, or returns io.EOF.
func (j *joined) next() error {
	first, err := j.stored.ReadByte()
	for err == nil && first == 0 && j.padded {
		first, err = j.stored.ReadByte()
	}
	if err != nil {
		return err
	}
	if err := j.stored.UnreadByte(); err != nil {
		return err
	}
	j.member, err = j.start(j.stored, j.member)
	return unexpected(err)
}
