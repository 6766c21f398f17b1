package part

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/internal/files/commit"
)

// A partitioned output's block is a run of segments: one of the format's blocks,
// its folder, and the lengths of the two. With the lengths last, the encoder can
// reopen the last segment and needs to remember nothing.
const segmentLengths = 8 + 4

func lastSegment(block []byte) (earlier, records, folder []byte) {
	folderEnd := len(block) - segmentLengths
	folderStart := folderEnd - int(binary.LittleEndian.Uint32(block[folderEnd+8:]))
	start := folderStart - int(binary.LittleEndian.Uint64(block[folderEnd:]))
	return block[:start], block[start:folderStart], block[folderStart:folderEnd]
}

// OpenSegment divides a block at the records to which a folder's next one is added.
func OpenSegment(block, folder []byte) (earlier, records []byte) {
	if len(block) > 0 {
		if before, last, lastFolder := lastSegment(block); bytes.Equal(lastFolder, folder) {
			return before, last
		}
	}
	return block, block[len(block):]
}

// CloseSegment returns the block in which the opened records have grown.
func CloseSegment(earlier, records, grown, folder []byte) (block []byte) {
	if len(grown) > 0 && cap(records) > 0 && &grown[0] == &records[:1][0] {
		block = earlier[:len(earlier)+len(grown)]
	} else {
		block = append(earlier, grown...)
	}
	block = binary.LittleEndian.AppendUint64(append(block, folder...), uint64(len(grown)))
	return binary.LittleEndian.AppendUint32(block, uint32(len(folder)))
}

// closingAtOnce is how many finished files a part may be syncing or uploading.
// That wait, and not the writing, is most of what a small file costs.
const closingAtOnce = 8

// A folderWriter writes one file at a time, since folders come one after another.
type folderWriter struct {
	ctx      context.Context
	part     *Writer
	attempt  *commit.Attempt
	name     string
	closing  *errgroup.Group
	folder   string
	segments []segment
}

type segment struct{ records, folder []byte }

// InFolders returns a writer of blocks of segments, which gives each folder of the attempt a file of one name.
func (p *Writer) InFolders(ctx context.Context, attempt *commit.Attempt, name string) io.WriteCloser {
	closing, ctx := errgroup.WithContext(ctx)
	closing.SetLimit(closingAtOnce)
	return &folderWriter{ctx: ctx, part: p, attempt: attempt, name: name, closing: closing}
}

func (w *folderWriter) Write(block []byte) (int, error) {
	w.segments = w.segments[:0]
	for rest := block; len(rest) > 0; {
		earlier, records, folder := lastSegment(rest)
		w.segments, rest = append(w.segments, segment{records, folder}), earlier
	}
	for _, next := range slices.Backward(w.segments) {
		if err := w.write(next); err != nil {
			return 0, cmp.Or(context.Cause(w.ctx), err)
		}
	}
	return len(block), nil
}

func (w *folderWriter) write(next segment) error {
	if string(next.folder) != w.folder {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		folder := string(next.folder)
		w.folder = folder
		err := w.part.Start(func() (io.WriteCloser, error) {
			file, err := w.attempt.Create(w.ctx, folder, w.name)
			return closedLater{file, w.closing}, err
		})
		if err != nil {
			return err
		}
	}
	_, err := w.part.Write(next.records)
	return err
}

func (w *folderWriter) Close() (err error) {
	defer func() { err = cmp.Or(w.closing.Wait(), err) }()
	return w.part.Close()
}

// A closedLater file leaves its closing, and the error from that, to a group.
type closedLater struct {
	io.WriteCloser
	group *errgroup.Group
}

func (c closedLater) Close() error {
	c.group.Go(c.WriteCloser.Close)
	return nil
}
