package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/samber/lo"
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
func (in Input) Cut(source Source, splitSize int64, workers int, add func(start, end int64, note []byte)) error {
	parsed, err := readFooter(source, source.Size())
	if err != nil {
		return err
	}
	_, _ = in.footers.get(parsed.digest, func() (*footer, error) { return parsed, nil }) // it only keeps the footer
	rows, release, err := in.open(source, source, source.Size(), parsed, 0)
	defer release()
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
		if workers > 1 && !isRemote(source) {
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

// A footerCache holds the footers that cuts have needed last. Cuts are read in order, so few are enough.
// A footer is known by its bytes, so none is ever stale.
type footerCache struct {
	mutex   sync.Mutex
	entries map[digest]*cachedFooter
	// order has the oldest first, and bytes is their stored length.
	order []digest
	bytes int64
}

type cachedFooter struct {
	// The mutex has one worker read the footer while the others wait.
	mutex  sync.Mutex
	parsed *footer
}

// More than leastFooters are kept only while they fit footerBytes.
const leastFooters, footerBytes = 8, 2 << 20

func (c *footerCache) entry(key digest) *cachedFooter {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries[key] == nil {
		c.entries[key], c.order, c.bytes = new(cachedFooter), append(c.order, key), c.bytes+key.Length
	}
	for len(c.order) > leastFooters && c.bytes > footerBytes {
		delete(c.entries, c.order[0])
		c.order, c.bytes = c.order[1:], c.bytes-c.order[0].Length
	}
	return c.entries[key]
}

// get calls read if the footer is not at hand.
func (c *footerCache) get(key digest, read func() (*footer, error)) (*footer, error) {
	entry := c.entry(key)
	entry.mutex.Lock()
	defer entry.mutex.Unlock()
	if entry.parsed == nil {
		parsed, err := read()
		if err != nil {
			return nil, err
		}
		if parsed.digest != key {
			return nil, errors.New("the file changed while the job was running")
		}
		entry.parsed = parsed
	}
	return entry.parsed, nil
}

// footerOf returns a cut's footer, and which rows it has. A whole file has no note.
func (in Input) footerOf(content io.ReaderAt, size int64, encoded []byte) (_ *footer, note cutNote, _ error) {
	read := func() (*footer, error) { return readFooter(content, size) }
	if len(encoded) == 0 {
		parsed, err := read()
		if err != nil {
			return nil, note, err
		}
		return parsed, parsed.noteOf(0, len(parsed.groups)), nil
	}
	if _, err := binary.Decode(encoded, binary.BigEndian, &note); err != nil {
		return nil, note, err
	}
	parsed, err := in.footers.get(note.Footer, read)
	return parsed, note, err
}
