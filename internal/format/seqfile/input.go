package seqfile

import (
	"errors"
	"fmt"
	"io"

	files "github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A Half is where the keys, or the values, are decoded to.
type Half struct {
	Type *schema.Type
	At   mem.Address
}

// Read decodes each record of a cut and calls emit, and reports whether the feed wants more.
// A record belongs to the cut in which the sync marker before it starts.
func Read(file *files.File, start, end int64, key, value Half, feed format.Feed, emit func() bool) (bool, error) {
	records, err := open(file, start, end)
	if err != nil {
		return ended(file, err)
	}
	keys, keyErr := records.NewDecoder(records.KeyClass, key.Type)
	values, valueErr := records.NewDecoder(records.ValueClass, value.Type)
	if err := errors.Join(About("the keys", keyErr), About("the values", valueErr)); err != nil {
		return false, err
	}
	for more := true; more; {
		record, err := records.Next()
		if err != nil {
			return ended(file, err)
		}
		feed.At(record.Offset)
		if err := file.CheckRecord(int64(len(record.Key) + len(record.Value))); err != nil {
			return false, err
		}
		keyErr, valueErr := keys(record.Key, key.At), values(record.Value, value.At)
		if keyErr == nil && valueErr == nil {
			more = emit()
			continue
		}
		err = errors.Join(About("the key", keyErr), About("the value", valueErr))
		if errors.Is(err, ErrMalformed) {
			return false, fmt.Errorf("byte %d: %w", record.Offset, err)
		}
		more = feed.Reject(fmt.Sprintf("%x %x", record.Key, record.Value), err)
	}
	return false, nil
}

func open(file *files.File, start, end int64) (*Reader, error) {
	limit := int64(file.MaxRecord)
	switch {
	case !file.Seekable():
		return NewReader(file, end, limit, file.Memory)
	case start == 0:
		return NewReader(file.Section(0, end), end, limit, file.Memory)
	}
	header, err := ReadHeader(io.NewSectionReader(file, 0, file.Size()))
	if err != nil {
		return nil, err
	}
	return Resume(header, file.Section(start, end), start, end, limit, file.Memory)
}

// ended gives Read's results for the error that ended the records.
func ended(file *files.File, err error) (more bool, _ error) {
	switch {
	case err == io.EOF: //nolint:errorlint // only a bare io.EOF is an end
		return true, nil
	case errors.Is(err, ErrTooLong):
		return false, fmt.Errorf("%w, so the file is damaged or %w", err, file.TooLong())
	}
	return false, err
}

// About says which half of a record an error, if there is one, is about.
func About(half string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", half, err)
}
