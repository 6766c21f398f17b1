package part

import "github.com/thence/thence/internal/format/compress"

// memberSize is how many bytes are compressed together. It is fixed, so that a file's bytes depend on its text alone.
const memberSize = 1 << 20

// members is the [Recipe] of gzip members, or of zstd or LZ4 frames.
type members struct{ codec *compress.Codec }

func (m members) Memory(piece int) int64 { return compress.WriterMemory + int64(piece) }

func (m members) NewMaker() Maker { return m.codec.NewCompressor() }

// compress never sends a member while it might be the file's last, so that a file always has one.
func (f *File) compress(text []byte) (int, error) {
	for rest := text; len(rest) > 0; {
		if len(f.Piece) == memberSize {
			if err := f.sendMember(); err != nil {
				return len(text) - len(rest), err
			}
		}
		n := min(len(rest), memberSize-len(f.Piece))
		f.Piece, rest = append(f.Piece, rest[:n]...), rest[n:]
	}
	return len(text), nil
}

func (f *File) sendMember() error {
	return f.Send(members{f.part.Codec}, nil, func(_ Maker, member []byte) error {
		_, err := f.buffer.Write(member)
		return err
	})
}
