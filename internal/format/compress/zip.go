package compress

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// maxDirectory bounds what is read of a zip's list of files, all of which is held in memory.
const maxDirectory = 1 << 20

var zipCodec = &Codec{Name: "zip", Endings: []string{".zip"}, magic: []string{"PK\x03\x04"}}

// An archiveError is about a sound zip that cannot be read.
type archiveError struct{ error }

func refuseArchive(format string, args ...any) error {
	return archiveError{fmt.Errorf(format+": unpack it first", args...)}
}

// openZip returns the one file of an archive, and its name. It reads the directory from whole, and the file from stored.
func openZip(stored *bufio.Reader, whole *io.SectionReader) (io.Reader, string, error) {
	if whole == nil {
		return nil, "", refuseArchive("a zip archive is read from its end, which a pipe does not allow")
	}
	source := &zipSource{whole: whole}
	archive, err := zip.NewReader(source, whole.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, "", err
	}
	files := lo.Reject(archive.File, func(file *zip.File, _ int) bool {
		name := strings.ReplaceAll(file.Name, `\`, "/")
		return strings.HasSuffix(name, "/") || strings.HasPrefix(name, "__MACOSX/") || path.Base(name) == ".DS_Store"
	})
	if len(files) != 1 {
		return nil, "", refuseArchive("the zip archive holds %d files %s, and only one of a single file is read", len(files), listNames(files))
	}
	const encrypted = 1
	switch file := files[0]; {
	case file.Flags&encrypted != 0:
		return nil, "", refuseArchive("%q is encrypted in the zip archive", file.Name)
	case file.Mode()&fs.ModeSymlink != 0:
		return nil, "", refuseArchive("%q is a link in the zip archive", file.Name)
	case file.Method != zip.Store && file.Method != zip.Deflate:
		return nil, "", refuseArchive("%q has the method %d in the zip archive, and only deflate is read", file.Name, file.Method)
	}
	source.stored = stored
	content, err := files[0].Open()
	return content, files[0].Name, unexpected(err)
}

func listNames(files []*zip.File) string {
	const shown = 10
	names := lo.Map(lo.Slice(files, 0, shown), func(file *zip.File, _ int) string { return strconv.Quote(file.Name) })
	return "(" + strings.Join(names, ", ") + lo.Ternary(len(files) > shown, ", ...)", ")")
}

// A zipSource reads from whole until it is given stored, and then only forwards, so that a remote store gets few requests.
type zipSource struct {
	whole  io.ReaderAt
	listed int
	stored *bufio.Reader
	offset int64
}

func (s *zipSource) ReadAt(p []byte, offset int64) (int, error) {
	if s.stored == nil {
		s.listed += len(p)
		if s.listed > maxDirectory {
			return 0, refuseArchive("the zip archive's list of files is longer than %d MiB", maxDirectory>>20)
		}
	}
	if s.stored == nil || offset < s.offset {
		return s.whole.ReadAt(p, offset)
	}
	if _, err := io.CopyN(io.Discard, s.stored, offset-s.offset); err != nil {
		return 0, unexpected(err)
	}
	n, err := io.ReadFull(s.stored, p)
	s.offset = offset + int64(n)
	return n, unexpected(err)
}
