package part

import (
	"bytes"
	"cmp"
	"io"

	"github.com/thence/thence/internal/format/compress"
)

const (
	// memberSize is how many bytes are compressed together. It is fixed, so that a file's bytes depend on its text alone.
	memberSize = 1 << 20
	// memberMemory is about what a member takes, with its compressor.
	memberMemory = 4 * memberSize
)

// A memberWriter compresses a file as a run of gzip members, or of zstd or LZ4 frames.
type memberWriter struct {
	codec *compress.Codec
	queue *Queue
	room  int
	file  io.Writer
	// open is never sent while it might be the file's last, so that a file always has one.
	open *member
}

type member struct {
	codec      *compress.Codec
	compressor compress.Writer
	plain      []byte
	stored     bytes.Buffer
}

func (m *member) Make() (err error) {
	if m.compressor == nil {
		m.compressor, err = m.codec.NewWriter()
		if err != nil {
			return err
		}
	}
	m.stored.Reset()
	m.compressor.Reset(&m.stored)
	_, err = m.compressor.Write(m.plain)
	return cmp.Or(err, m.compressor.Close())
}

func (w *memberWriter) start() {
	w.open, _ = w.queue.Spare().(*member)
	if w.open == nil {
		w.open = &member{codec: w.codec}
	}
	w.open.plain = w.open.plain[:0]
}

func (w *memberWriter) Write(text []byte) (int, error) {
	for rest := text; len(rest) > 0; {
		if len(w.open.plain) == memberSize {
			err := w.send()
			w.start()
			if err != nil {
				return len(text) - len(rest), err
			}
		}
		n := min(len(rest), memberSize-len(w.open.plain))
		w.open.plain, rest = append(w.open.plain, rest[:n]...), rest[n:]
	}
	return len(text), nil
}

func (w *memberWriter) send() error {
	m := w.open
	return w.queue.Add(m, w.room, func() error {
		_, err := w.file.Write(m.stored.Bytes())
		return err
	})
}
