package parquet

import (
	"crypto/sha256"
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

// A footer is what reading needs of a file's metadata. It never changes, so workers share it.
type footer struct {
	digest digest
	// cost is about what it takes in memory.
	cost   int64
	root   *column
	groups []rowGroup
	// sieves has one for each of the input's ranges.
	sieves []sieve
	// rawStrings is set for a file that holds a string type's string where it would now have its text.
	rawStrings bool
}

// A digest tells footers apart by their bytes.
type digest struct {
	Sum    [sha256.Size]byte
	Length int64
}

type rowGroup struct {
	// first is the number of its first row in the file, and size its stored bytes.
	first, rows, size int64
	chunks            []chunk
	// missed is set if statistics show that no row is in the input's ranges.
	missed bool
}

// metadata is a footer as it is stored, less what reading does not need: statistics are most of one.
type metadata struct {
	Schema              []format.SchemaElement     `thrift:"2,required"`
	NumRows             int64                      `thrift:"3,required"`
	RowGroups           []storedGroup              `thrift:"4,required"`
	KeyValueMetadata    []format.KeyValue          `thrift:"5,optional"`
	CreatedBy           string                     `thrift:"6,optional"`
	EncryptionAlgorithm format.EncryptionAlgorithm `thrift:"8,optional"`
	notes               map[string]string
	stored              []byte
}

type storedGroup struct {
	Columns []storedChunk `thrift:"1,required"`
	NumRows int64         `thrift:"3,required"`
}

type storedChunk struct {
	FilePath string `thrift:"1,optional"`
	MetaData struct {
		Type                  format.Type             `thrift:"1,required"`
		Codec                 format.CompressionCodec `thrift:"4,required"`
		NumValues             int64                   `thrift:"5,required"`
		TotalUncompressedSize int64                   `thrift:"6,optional"`
		TotalCompressedSize   int64                   `thrift:"7,required"`
		DataPageOffset        int64                   `thrift:"9,required"`
		DictionaryPageOffset  int64                   `thrift:"11,optional"`
	} `thrift:"3,optional"`
	CryptoMetadata format.ColumnCryptoMetaData `thrift:"8,optional"`
}

const (
	magic, encryptedMagic = "PAR1", "PARE"
	// tailSize is of what follows the footer: its length, and the magic.
	tailSize = 8
)

func readFooter(stored io.ReaderAt, size int64, ranges ...valueRange) (*footer, error) {
	length, err := footerLength(stored, size)
	if err != nil {
		return nil, err
	}
	return parseFooter(stored, size, length, ranges)
}

// parsingCost is about the most memory that parsing a footer of some length takes.
func parsingCost(length int64) int64 { return 12 * length }

func parseFooter(stored io.ReaderAt, size, length int64, ranges []valueRange) (_ *footer, err error) {
	var f footer
	var m *metadata
	if err := guarded(func() { m, f.digest = readMetadata(storedFile{stored}, size, length) }); err != nil {
		return nil, err
	}
	f.root, err = parseSchema(m.Schema)
	if err != nil {
		return nil, err
	}
	m.noteUnits(f.root)
	f.root.eachLeaf(func(c *column) { c.calendar = m.calendarOf(c) })
	f.rawStrings = m.hasRawStrings()
	var first int64
	for _, described := range m.RowGroups {
		group := rowGroup{first: first, rows: described.NumRows, chunks: make([]chunk, len(described.Columns))}
		for i := range group.chunks {
			group.chunks[i] = chunkOf(&described.Columns[i])
			group.size += min(max(group.chunks[i].length, 0), size)
		}
		f.groups, first = append(f.groups, group), first+group.rows
	}
	const columnSize, chunkSize = 256, 64
	f.cost = int64(len(m.Schema)) * (columnSize + chunkSize*int64(len(f.groups)))
	if ranges != nil {
		err = f.narrow(ranges, m)
	}
	return &f, err
}

func footerLength(stored io.ReaderAt, size int64) (int64, error) {
	var tail [tailSize]byte
	if _, err := stored.ReadAt(tail[:], max(size-tailSize, 0)); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if string(tail[4:]) == magic && size > tailSize {
		length := int64(binary.LittleEndian.Uint32(tail[:]))
		return length, checkLength(stored, size, length)
	}
	var start [len(magic)]byte
	n, err := stored.ReadAt(start[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return 0, wrongStart(start[:n])
}

// checkLength spares the reading of gigabytes for a damaged length. A footer starts with its version, in field 1.
func checkLength(stored io.ReaderAt, size, length int64) error {
	const usual, versionField = 1 << 20, 0x15
	first := []byte{versionField}
	if length > size-tailSize {
		return damaged(errors.New("its footer is longer than it is"))
	}
	if length > usual {
		if _, err := stored.ReadAt(first, size-tailSize-length); err != nil {
			return err
		}
	}
	if first[0] != versionField {
		return damaged(fmt.Errorf("it claims a footer of %d bytes, and none starts there", length))
	}
	return nil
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

func readMetadata(stored io.ReaderAt, size, length int64) (*metadata, digest) {
	footer := make([]byte, length)
	m := new(metadata)
	must(stored.ReadAt(footer, size-tailSize-length))
	in := new(thrift.CompactProtocol).NewReaderFromBytes(footer)
	if err := thrift.NewDecoder(in).Decode(m); err != nil {
		panic(fmt.Errorf("its footer: %w", err))
	}
	// A signature follows the footer of a file that has encrypted columns.
	if in.BytesRead() < len(footer) && m.EncryptionAlgorithm.Value == nil {
		panic("its footer ends too soon")
	}
	var rows int64
	leaves := lo.CountBy(m.Schema, isLeaf)
	for i, group := range m.RowGroups {
		if group.NumRows < 0 || rows+group.NumRows < 0 || len(group.Columns) != leaves {
			panic(fmt.Errorf("row group %d claims %d rows, and %d of the %d columns", i, group.NumRows, len(group.Columns), leaves))
		}
		rows += group.NumRows
	}
	// A few old writers leave the file's own count at 0.
	if claimed := m.NumRows; claimed != rows && claimed != 0 {
		panic(fmt.Errorf("it claims %d rows, and its row groups %d", claimed, rows))
	}
	m.stored = footer
	m.notes = lo.Associate(m.KeyValueMetadata, func(note format.KeyValue) (string, string) { return note.Key, note.Value })
	return m, digest{sha256.Sum256(footer), length}
}

// hasRawStrings recognises the files of the first release; see [schema.TextMark].
func (m *metadata) hasRawStrings() bool {
	return !lo.HasKey(m.notes, schema.TextMark) && strings.HasPrefix(m.CreatedBy, "github.com/parquet-go/parquet-go") && m.Schema[0].Name == "schema"
}
