package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema"
)

// A file is a Parquet file whose footer has been read.
type file struct {
	stored   io.ReaderAt
	size     int64
	readSize int
	metadata format.FileMetaData
	notes    map[string]string
	root     *column
}

const (
	magic, encryptedMagic = "PAR1", "PARE"
	// tailSize is of what follows the footer: its length, and the magic.
	tailSize = 8
)

// openFile returns a file whose columns are each read readSize bytes at a time.
func openFile(stored io.ReaderAt, size int64, readSize int) (*file, error) {
	f := &file{stored: storedFile{stored}, size: size, readSize: readSize}
	length, err := footerLength(stored, size)
	if err != nil {
		return nil, err
	}
	if err := guarded(func() { f.readFooter(length) }); err != nil {
		return nil, err
	}
	f.root, err = parseSchema(f.metadata.Schema)
	if err != nil {
		return nil, err
	}
	f.notes = lo.Associate(f.metadata.KeyValueMetadata, func(note format.KeyValue) (string, string) { return note.Key, note.Value })
	f.noteUnits()
	f.root.eachLeaf(func(c *column) { c.calendar = f.calendarOf(c) })
	return f, nil
}

// Metadata returns the footer.
func (f *file) Metadata() *format.FileMetaData { return &f.metadata }

func footerLength(stored io.ReaderAt, size int64) (int64, error) {
	var tail [tailSize]byte
	if _, err := stored.ReadAt(tail[:], max(size-tailSize, 0)); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if string(tail[4:]) == magic && size > tailSize {
		return int64(binary.LittleEndian.Uint32(tail[:])), nil
	}
	var start [len(magic)]byte
	n, err := stored.ReadAt(start[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return 0, wrongStart(start[:n])
}

// wrongStart explains a file that has no footer to read.
func wrongStart(start []byte) error {
	switch string(start) {
	case encryptedMagic:
		return errors.New("the file is encrypted, and cannot be read: decrypt it first")
	case magic:
		return errors.New("the file is cut short, or still being written: it has no Parquet footer")
	}
	return fmt.Errorf("not a Parquet file: it starts with %q, not %q", start, magic)
}

func (f *file) readFooter(length int64) {
	if length > f.size-tailSize {
		panic("its footer is longer than it is")
	}
	footer := make([]byte, length)
	must(f.stored.ReadAt(footer, f.size-tailSize-length))
	in := new(thrift.CompactProtocol).NewReaderFromBytes(footer)
	if err := thrift.NewDecoder(in).Decode(&f.metadata); err != nil {
		panic(fmt.Errorf("its footer: %w", err))
	}
	// A signature follows the footer of a file that has encrypted columns.
	if in.BytesRead() < len(footer) && f.metadata.EncryptionAlgorithm.Value == nil {
		panic("its footer ends too soon")
	}
	var rows int64
	leaves := lo.CountBy(f.metadata.Schema, isLeaf)
	for i, group := range f.metadata.RowGroups {
		if group.NumRows < 0 || len(group.Columns) != leaves {
			panic(fmt.Errorf("row group %d claims %d rows, and %d of the %d columns", i, group.NumRows, len(group.Columns), leaves))
		}
		rows += group.NumRows
	}
	// A few old writers leave the file's own count at 0.
	if claimed := f.metadata.NumRows; claimed != rows && claimed != 0 {
		panic(fmt.Errorf("it claims %d rows, and its row groups %d", claimed, rows))
	}
}

// hasRawStrings recognises the files of the first release; see [schema.TextMark].
func (f *file) hasRawStrings() bool {
	return !lo.HasKey(f.notes, schema.TextMark) && strings.HasPrefix(f.metadata.CreatedBy, "github.com/parquet-go/parquet-go") && f.metadata.Schema[0].Name == "schema"
}
