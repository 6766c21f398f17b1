package seqfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/thence/thence/internal/mem"
)

// syncInterval is Hadoop's distance between syncs.
const syncInterval = 100 << 10

// AppendRecord appends a framed record, as a [Writer] takes them.
func AppendRecord(dst []byte, keys Encoder, key mem.Address, values Encoder, value mem.Address) ([]byte, error) {
	start := len(dst)
	dst, err := keys.Append(binary.BigEndian.AppendUint64(dst, 0), key)
	if err != nil {
		return nil, fmt.Errorf("the key: %w", err)
	}
	keySize := len(dst) - start - 8
	dst, err = values.Append(dst, value)
	if err != nil {
		return nil, fmt.Errorf("the value: %w", err)
	}
	size := len(dst) - start - 8
	if size > math.MaxInt32 {
		return nil, fmt.Errorf("a record of %d bytes is past the format's limit of 2 GiB", size)
	}
	binary.BigEndian.PutUint32(dst[start:], uint32(size))
	binary.BigEndian.PutUint32(dst[start+4:], uint32(keySize))
	return dst, nil
}

// A Writer writes a plain file. Its bytes depend on the records alone, and not
// on how they were divided among calls.
//
// Hadoop picks each file's marker at random. A fixed one would be found inside
// a value that is itself such a file, so ours is a hash of the first record.
type Writer struct {
	out       io.Writer
	header    []byte
	sync      []byte // nil until the header is written
	sinceSync int
}

// NewWriter returns a writer of records from the given encoders.
func NewWriter(out io.Writer, keys, values Encoder) *Writer {
	return &Writer{out: out, header: appendHeader(nil, keys, values)}
}

// Write writes whole records that [AppendRecord] has framed.
func (w *Writer) Write(records []byte) (int, error) {
	if len(records) == 0 {
		return 0, nil
	}
	if w.sync == nil {
		if err := w.writeHeader(records[:recordSize(records)]); err != nil {
			return 0, err
		}
	}
	if bytes.Contains(records, w.sync[len(syncEscape):]) {
		return 0, errors.New("a record holds a SequenceFile that starts with the same record as this one, and so has its sync marker: write another record first")
	}
	for written := 0; written < len(records); {
		if w.sinceSync >= syncInterval {
			if _, err := w.out.Write(w.sync); err != nil {
				return written, err
			}
			w.sinceSync = 0
		}
		end := written
		for end < len(records) && w.sinceSync+end-written < syncInterval {
			end += recordSize(records[end:])
		}
		if _, err := w.out.Write(records[written:end]); err != nil {
			return written, err
		}
		w.sinceSync += end - written
		written = end
	}
	return len(records), nil
}

// Close completes the file. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.sync == nil {
		return w.writeHeader(nil)
	}
	return nil
}

func (w *Writer) writeHeader(firstRecord []byte) error {
	hash := sha256.New()
	hash.Write(w.header)
	hash.Write(firstRecord)
	marker := hash.Sum(nil)[:markerSize]
	w.sync = append([]byte(syncEscape), marker...)
	_, err := w.out.Write(append(w.header, marker...))
	return err
}

func recordSize(records []byte) int { return 8 + int(binary.BigEndian.Uint32(records)) }
