package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// tileSize is how many bytes of rows are dealt out together, so that they stay in the cache for every column.
const tileSize = 32 << 10

// A groupEncoder turns shredded rows into a row group.
type groupEncoder struct {
	// data holds the rows, and after Make the row group.
	data []byte
	// described counts its offsets from the group's start. A chunk with no dictionary has the same for both.
	described writtenGroup

	pageSize int
	columns  []columnValues
	// cursors say how far each row of a tile has been read.
	cursors []int
	chunks  chunkEncoder
}

// columnValues are one leaf's entries in a row group.
type columnValues struct {
	*leaf
	// values are in the plain encoding, but for a boolean, which takes a byte.
	values, repetitions, definitions []byte
	filled                           pageEnd
	pages                            []pageEnd
}

// A pageEnd counts what a column has up to some row.
type pageEnd struct{ entries, values, bytes int }

func newGroupEncoder(leaves []leaf, pageSize int) *groupEncoder {
	g := &groupEncoder{pageSize: pageSize, columns: make([]columnValues, len(leaves))}
	for i := range leaves {
		g.columns[i].leaf = &leaves[i]
	}
	return g
}

// add grows the buffer in few steps, and not much past a full group.
func (g *groupEncoder) add(rows []byte, groupSize int) {
	if need := len(g.data) + len(rows); need > cap(g.data) {
		g.data = append(make([]byte, 0, max(need, min(8*need, groupSize+tileSize))), g.data...)
	}
	g.data = append(g.data, rows...)
}

// Make encodes the rows.
func (g *groupEncoder) Make() error {
	g.described = writtenGroup{Columns: make([]format.ColumnChunk, len(g.columns))}
	for start := 0; start < len(g.data); {
		end := start
		for g.cursors = g.cursors[:0]; end < min(start+tileSize, len(g.data)); {
			g.cursors = append(g.cursors, end+lengthSize)
			end += lengthSize + int(binary.LittleEndian.Uint32(g.data[end:]))
		}
		g.dealTile()
		for i := range g.columns {
			c := &g.columns[i]
			c.endPage(g.pageSize, end == len(g.data))
			if start == 0 { // Growing step by step would leave several times the column as garbage.
				c.values = slices.Grow(c.values, len(c.values)*((len(g.data)-end)/end))
			}
		}
		g.described.NumRows, start = g.described.NumRows+int64(len(g.cursors)), end
	}
	g.data = g.data[:0]
	for i := range g.columns {
		chunk := &g.described.Columns[i].MetaData
		g.data = g.chunks.append(g.data, &g.columns[i], chunk)
		g.described.TotalByteSize += chunk.TotalUncompressedSize
		g.columns[i].reset()
	}
	g.described.TotalCompressedSize = int64(len(g.data))
	return nil
}

func (g *groupEncoder) dealTile() {
	for i := range g.columns {
		switch c := &g.columns[i]; {
		case c.repeats == 0:
			c.take(g.data, g.cursors)
		case c.endsList:
			g.dealLists()
		}
	}
}

// take moves each row's entry of a leaf that is in no list.
func (c *columnValues) take(rows []byte, cursors []int) {
	values, definitions, defined, width, nulls := c.values, c.definitions, c.defined, c.width, 0
	for i, at := range cursors {
		if defined > 0 {
			definitions, at = append(definitions, rows[at]), at+1
			if rows[at-1] < defined {
				cursors[i], nulls = at, nulls+1
				continue
			}
		}
		size := width
		if width == 0 {
			size = lengthSize + int(binary.LittleEndian.Uint32(rows[at:]))
		}
		// One move of a fixed length is quicker than a call.
		if n := len(values); size <= 16 && n+16 <= cap(values) && at+16 <= len(rows) {
			*(*[16]byte)(values[n : n+16]) = [16]byte(rows[at : at+16])
			values = values[:n+size]
		} else {
			values = append(values, rows[at:at+size]...)
		}
		cursors[i] = at + size
	}
	c.values, c.definitions = values, definitions
	c.filled = pageEnd{c.filled.entries + len(cursors), c.filled.values + len(cursors) - nulls, len(values)}
}

// dealLists moves the entries of each row's next list.
func (g *groupEncoder) dealLists() {
	for i, at := range g.cursors {
		for g.data[at] != listEnd {
			number, n := binary.Uvarint(g.data[at:])
			c, definition := &g.columns[number-1], g.data[at+n+1]
			c.repetitions, c.definitions = append(c.repetitions, g.data[at+n]), append(c.definitions, definition)
			c.filled.entries, at = c.filled.entries+1, at+n+2
			if definition == c.defined {
				size := c.sizeOf(g.data[at:])
				c.values, at = append(c.values, g.data[at:at+size]...), at+size
				c.filled.values, c.filled.bytes = c.filled.values+1, len(c.values)
			}
		}
		g.cursors[i] = at + 1
	}
}

// endPage ends the open page if it is full, or the last.
func (c *columnValues) endPage(pageSize int, last bool) {
	var start pageEnd
	if len(c.pages) > 0 {
		start = c.pages[len(c.pages)-1]
	}
	if last || max(c.filled.bytes-start.bytes, c.filled.entries-start.entries) >= pageSize {
		c.pages = append(c.pages, c.filled)
	}
}

func (c *columnValues) reset() {
	*c = columnValues{leaf: c.leaf, values: emptied(c.values), repetitions: emptied(c.repetitions), definitions: emptied(c.definitions), pages: c.pages[:0]}
}

// emptied drops a buffer that was mostly unused, or else each column would keep the most that it ever needed.
func emptied(buffer []byte) []byte {
	if cap(buffer) > 2*len(buffer)+tileSize {
		return nil
	}
	return buffer[:0]
}
