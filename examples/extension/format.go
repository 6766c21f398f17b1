package extension

import (
	"bufio"
	"context"
	"errors"
	stdio "io"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

// The files of the Sort Benchmark hold nothing but records of these sizes.
const keySize, valueSize, recordSize = 10, 90, keySize + valueSize

// SortInput is an io.Format for the Sort Benchmark's files, such as gensort writes.
type SortInput struct{}

// Describe implements io.Format.
func (SortInput) Describe() (kind string, err error) { return "SortInput", nil }

// Cut divides a file between records.
func (SortInput) Cut(_ context.Context, settings chain.Settings, file *io.File) (cuts []io.Cut, err error) {
	size := max(settings.SplitSize/recordSize, 1) * recordSize
	for start := int64(0); start < file.Size(); start += size {
		cuts = append(cuts, io.Cut{Start: start, End: min(start+size, file.Size())})
	}
	return cuts, nil
}

// Read rejects a last record that is cut short, so that a trap can take it.
func (SortInput) Read(_ context.Context, _ chain.Settings, file *io.File, cut io.Cut, feed *chain.Feed[[keySize]byte, [valueSize]byte]) (more bool, err error) {
	in := bufio.NewReader(file)
	if file.Seekable() {
		in.Reset(file.Section(cut.Start, cut.End))
	}
	for offset := cut.Start; offset < cut.End; offset += recordSize {
		feed.At(offset)
		record, err := in.Peek(recordSize)
		switch {
		case errors.Is(err, stdio.EOF):
			return len(record) == 0 || feed.Reject(string(record), stdio.ErrUnexpectedEOF), nil
		case err != nil || !feed.Emit([keySize]byte(record), [valueSize]byte(record[keySize:])):
			return false, err
		}
		_, _ = in.Discard(recordSize) // What has been peeked at is in the buffer.
	}
	return true, nil
}

// SortOutput is an io.OutputFormat for the same files.
type SortOutput struct{}

// Describe implements io.OutputFormat.
func (SortOutput) Describe() (io.FileType, error) { return io.FileType{Kind: "SortOutput"}, nil }

// Encoder writes the key, then the value.
func (SortOutput) Encoder(chain.Settings) (func([]byte, [keySize]byte, [valueSize]byte) ([]byte, error), error) {
	return func(block []byte, key [keySize]byte, value [valueSize]byte) ([]byte, error) {
		return append(append(block, key[:]...), value[:]...), nil
	}, nil
}

// Writer returns none, as a file has no header or footer.
func (SortOutput) Writer(chain.Settings, stdio.Writer) (stdio.WriteCloser, error) { return nil, nil }
