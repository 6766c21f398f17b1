package memo

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/samber/lo"
)

// A Key is an entry's place on a shelf: two results of [Name].
type Key struct{ Group, Name string }

// A Shelf has the entries of a program's nth execution.
type Shelf struct {
	folder *Folder
	n      string
}

// spoiled is the entry that says that none on its shelf can be trusted.
var spoiled = Key{Name("spoiled"), Name()}

// Shelf returns the nth execution's shelf.
func (f *Folder) Shelf(n int) Shelf {
	s := Shelf{f, strconv.Itoa(n)}
	if slices.Contains(f.names[s.n], s.file(spoiled)) {
		s.Prune(func(Key) bool { return false })
	}
	return s
}

// Spoil has the next run drop all of the nth execution's entries. This one may still read them.
func (f *Folder) Spoil(n int) error {
	return os.WriteFile(Shelf{f, strconv.Itoa(n)}.path(spoiled), nil, 0o600)
}

func (s Shelf) file(key Key) string { return s.n + "-" + key.Group + "-" + key.Name }

func (s Shelf) path(key Key) string { return filepath.Join(s.folder.Dir, s.file(key)) }

// Prune removes what earlier runs left, but for the entries to keep. The mark of a spoiled shelf goes last.
func (s Shelf) Prune(keep func(Key) bool) {
	names := lo.Reject(s.folder.names[s.n], func(name string, _ int) bool {
		key := Key{name[len(s.n)+1:][:len(spoiled.Group)], name[len(s.n)+len(spoiled.Group)+2:]}
		return filepath.Ext(name) == "" && keep(key)
	})
	s.folder.remove(lo.Without(names, s.file(spoiled)))
	s.folder.remove(lo.Intersect(names, []string{s.file(spoiled)}))
	delete(s.folder.names, s.n)
}

// An entry is its data, a gob that describes those, the gob's length, and a CRC-32C of its name and all that.
const entryEnd = 8 + 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Draft is an entry that is being written, from its start on.
type Draft struct {
	*os.File
	path string
	size int64
	sum  uint32
}

// Create starts an entry, which must be committed or dropped.
func (s Shelf) Create(key Key) (*Draft, error) {
	file, err := os.OpenFile(s.path(key)+".part", os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	return &Draft{File: file, path: s.path(key), sum: crc32.Checksum([]byte(s.file(key)), castagnoli)}, err
}

// WriteAt appends. The offset must be the end.
func (d *Draft) WriteAt(p []byte, offset int64) (int, error) {
	d.size, d.sum = offset+int64(len(p)), crc32.Update(d.sum, castagnoli, p)
	return d.File.WriteAt(p, offset)
}

// Close leaves the draft open.
func (*Draft) Close() error { return nil }

// Commit ends the entry with its description, and returns its data.
func (d *Draft) Commit[T any](description T) (Data, error) {
	var end bytes.Buffer
	err := gob.NewEncoder(&end).Encode(description)
	if err == nil {
		_, err = d.WriteAt(binary.BigEndian.AppendUint64(end.Bytes(), uint64(end.Len())), d.size)
	}
	if err == nil {
		_, err = d.WriteAt(binary.BigEndian.AppendUint32(nil, d.sum), d.size)
	}
	err = cmp.Or(err, d.File.Close())
	if err == nil {
		err = os.Rename(d.Name(), d.path)
	}
	return Data(d.path), err
}

// Drop removes a draft, unless it has been committed.
func (d *Draft) Drop() {
	_ = d.File.Close()      // It is of no use,
	_ = os.Remove(d.Name()) // and the next run tries again.
}

// Find returns an entry's description and data, if it is there and all of it is sound.
func (s Shelf) Find[T any](key Key) (description T, _ Data, found bool) {
	file, err := os.Open(s.path(key))
	if err != nil {
		return description, "", false
	}
	defer file.Close() //nolint:errcheck // it is only read
	var end [entryEnd]byte
	size, _ := file.Seek(-entryEnd, io.SeekEnd)
	sum := crc32.New(castagnoli)
	_, _ = io.WriteString(sum, s.file(key)) // A hash takes all.
	_, endErr := file.ReadAt(end[:], size)
	_, err = io.CopyBuffer(sum, io.NewSectionReader(file, 0, size+8), make([]byte, min(size+8, 256<<10)))
	length := int64(binary.BigEndian.Uint64(end[:]))
	found = errors.Join(err, endErr) == nil && sum.Sum32() == binary.BigEndian.Uint32(end[8:]) &&
		gob.NewDecoder(io.NewSectionReader(file, size-length, length)).Decode(&description) == nil
	return description, Data(s.path(key)), found
}

// Put writes an entry that is only a description.
func (s Shelf) Put[T any](key Key, description T) error {
	draft, err := s.Create(key)
	if err != nil {
		return err
	}
	defer draft.Drop()
	_, err = draft.Commit(description)
	return err
}

// Data is the path of an entry. It is opened for each read, since there may be more entries than descriptors.
type Data string

// ReadAt implements io.ReaderAt.
func (d Data) ReadAt(p []byte, offset int64) (int, error) {
	file, err := os.Open(string(d))
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	return file.ReadAt(p, offset)
}

// WriteAt refuses.
func (d Data) WriteAt([]byte, int64) (int, error) { return 0, fmt.Errorf("%s is finished", string(d)) }

// Close does nothing.
func (Data) Close() error { return nil }
