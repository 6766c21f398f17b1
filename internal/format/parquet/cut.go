package parquet

import (
	"cmp"
	"encoding/binary"
	"io"

	"github.com/samber/lo"

	files "github.com/thence/thence/internal/files/source"
)

// A cutNote says which rows a cut has. Its row groups are those from FirstGroup to the one before EndGroup.
type cutNote struct {
	Footer                                 digest
	FirstGroup, EndGroup, FirstRow, EndRow int64
}

func (f *footer) noteOf(first, end int) cutNote {
	note := cutNote{Footer: f.digest, FirstGroup: int64(first), EndGroup: int64(end)}
	if first < end {
		note.FirstRow, note.EndRow = f.groups[first].first, f.groups[end-1].first+f.groups[end-1].rows
	}
	return note
}

// Cut puts neighbouring row groups together while they fit a size, divides those that would
// keep the other workers waiting, and calls add for each cut.
func (in Input) Cut(source Source, memory *files.Memory, splitSize int64, workers int, add func(start, end int64, note []byte)) error {
	parsed, err := in.wholeFooter(source, source.Size(), memory)
	if err != nil {
		return err
	}
	in.footers.offer(parsed)
	rows, err := in.open(source, source, source.Size(), parsed, 0, memory)
	if err != nil {
		return err
	}
	var start int64
	groups := parsed.groups
	for first, end := 0, 0; end < len(groups); first = end {
		size := groups[first].size
		for end++; end < len(groups) && groups[end].size <= splitSize-size; end++ {
			size += groups[end].size
		}
		size = min(size, source.Size()-start)
		whole, parts := parsed.noteOf(first, end), int64(1)
		if workers > 1 && !isRemote(source) && !groups[first].missed {
			parts = rows.parts(&groups[first], min(size/max(splitSize, 1), int64(partsPerWorker*workers)*size/source.Size()+1))
		}
		for part := range parts {
			note, each := whole, (whole.EndRow-whole.FirstRow)/parts
			note.FirstRow += part * each
			note.EndRow = lo.Ternary(part == parts-1, whole.EndRow, note.FirstRow+each)
			add(start+size*part/parts, start+size*(part+1)/parts, must(binary.Append(nil, binary.BigEndian, note)))
		}
		start += size
	}
	return nil
}

const (
	// partsPerWorker is how many parts of a file each worker should get.
	partsPerWorker = 3
	// Each part of a row group may read a dictionary again, and a page that the part before it
	// has read. So it has at least leastPartRows, and leastPartPages of each column.
	leastPartRows, leastPartPages = 256 << 10, 2
)

// parts returns how many a row group is worth dividing into, up to most.
func (r *rowReader) parts(group *rowGroup, most int64) int64 {
	parts := min(most, group.rows/leastPartRows)
	err := guarded(func() {
		for _, c := range r.cursors {
			if parts <= 1 || c.repeats > 0 { // where a row starts in a list's pages is known only by decoding them
				parts = 1
				return
			}
			c.open(r.file, c.column, group.chunks[c.index], 0)
			entries := 0
			for entries == 0 && c.pages.more() {
				entries = must(c.pages.readHeader())
				c.pages.skipBody()
			}
			parts = min(parts, group.rows/int64(leastPartPages*max(entries, 1)))
		}
	})
	// Damage is for the task that reads the group to report, after the rows before it.
	return lo.Ternary(err == nil, max(parts, 1), 1)
}

// footerOf returns a cut's footer, and which rows it has. A whole file has no note. The caller calls done, even after an error.
func (in Input) footerOf(content io.ReaderAt, size int64, encoded []byte, memory *files.Memory) (_ *footer, note cutNote, done func(), _ error) {
	if len(encoded) == 0 {
		parsed, err := in.wholeFooter(content, size, memory)
		if err == nil {
			note = parsed.noteOf(0, len(parsed.groups))
		}
		return parsed, note, func() {}, err
	}
	if _, err := binary.Decode(encoded, binary.BigEndian, &note); err != nil {
		return nil, note, func() {}, err
	}
	parsed, done, err := in.footers.use(note, memory, func() (*footer, error) { return readFooter(content, size, in.ranges...) })
	return parsed, note, done, err
}

// wholeFooter reads a footer that no other task shares.
func (in Input) wholeFooter(content io.ReaderAt, size int64, memory *files.Memory) (*footer, error) {
	length, err := footerLength(content, size)
	room := memory.For(files.Blocks)
	if err := cmp.Or(err, room.Reserve(parsingCost(length))); err != nil {
		return nil, err
	}
	parsed, err := parseFooter(content, size, length, in.ranges)
	if err == nil {
		room.Force(parsed.cost)
	}
	return parsed, err
}
