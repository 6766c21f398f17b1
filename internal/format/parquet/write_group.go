package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/compress"
	"github.com/thence/thence/internal/format/part"
)

// A tile is the rows that are dealt out together, so that they stay in the cache for every column.
const tileSize, tilePerLeaf = 32 << 10, 128

// A groupRecipe is the [part.Recipe] of row groups.
type groupRecipe struct {
	layout      *Layout
	compression Compression
	pageSize    int
}

// leafMemory is about what a column takes beside its values.
const leafMemory = 1 << 10

// Memory allows for the columns, and half as much again for a dictionary and a page.
func (r groupRecipe) Memory(piece int) int64 {
	return int64(piece)/2*3 + leafMemory*int64(len(r.layout.leaves)) + lo.Ternary[int64](r.compression.codec != nil, compress.WriterMemory, 0)
}

func (r groupRecipe) NewMaker() part.Maker {
	g := &groupEncoder{pageSize: r.pageSize, columns: make([]columnValues, len(r.layout.leaves)), chunks: chunkEncoder{codec: r.compression.id}}
	for i := range g.columns {
		g.columns[i].leaf = &r.layout.leaves[i]
	}
	if r.compression.codec != nil {
		g.chunks.compressor = r.compression.codec.NewCompressor()
	}
	return g
}

// A groupEncoder turns shredded rows into a row group.
type groupEncoder struct {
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

func (g *groupEncoder) Memory() int64 {
	size := g.chunks.memory() + 8*int64(cap(g.cursors))
	for i := range g.columns {
		c := &g.columns[i]
		size += int64(leafMemory + cap(c.values) + cap(c.repetitions) + cap(c.definitions))
	}
	return size
}

// Make encodes the rows, and writes the row group over them.
func (g *groupEncoder) Make(rows []byte) ([]byte, error) {
	g.described = writtenGroup{Columns: slices.Grow(g.described.Columns[:0], len(g.columns))[:len(g.columns)]}
	tile := max(tileSize, tilePerLeaf*len(g.columns))
	for start := 0; start < len(rows); {
		end := start
		for g.cursors = g.cursors[:0]; end < min(start+tile, len(rows)); end += rowSize(rows[end:]) {
			g.cursors = append(g.cursors, end+lengthSize)
		}
		g.dealTile(rows)
		for i := range g.columns {
			c := &g.columns[i]
			c.endPage(g.pageSize, end == len(rows))
			if start == 0 { // Growing step by step would leave several times the column as garbage.
				c.values = slices.Grow(c.values, len(c.values)*((len(rows)-end)/end))
			}
		}
		g.described.NumRows, start = g.described.NumRows+int64(len(g.cursors)), end
	}
	group := rows[:0]
	for i := range g.columns {
		chunk := &g.described.Columns[i].MetaData
		group = g.chunks.append(group, &g.columns[i], chunk)
		g.described.TotalByteSize += chunk.TotalUncompressedSize
	}
	g.described.TotalCompressedSize = int64(len(group))
	g.reset(cap(rows))
	return group, g.chunks.err
}

// reset drops the columns' buffers if together they are far larger than a group, or else each would keep the most that it ever needed.
func (g *groupEncoder) reset(groupSize int) {
	kept := lo.SumBy(g.columns, func(c columnValues) int { return cap(c.values) + cap(c.repetitions) + cap(c.definitions) })
	for i := range g.columns {
		c := &g.columns[i]
		if kept > groupSize/2*3 {
			c.values, c.repetitions, c.definitions = nil, nil, nil
		}
		*c = columnValues{leaf: c.leaf, values: c.values[:0], repetitions: c.repetitions[:0], definitions: c.definitions[:0], pages: c.pages[:0]}
	}
}

func (g *groupEncoder) dealTile(rows []byte) {
	for i := range g.columns {
		switch c := &g.columns[i]; {
		case c.repeats == 0:
			c.take(rows, g.cursors)
		case c.endsList:
			g.dealLists(rows)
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
func (g *groupEncoder) dealLists(rows []byte) {
	for i, at := range g.cursors {
		for rows[at] != listEnd {
			number, n := binary.Uvarint(rows[at:])
			c, definition := &g.columns[number-1], rows[at+n+1]
			c.repetitions, c.definitions = append(c.repetitions, rows[at+n]), append(c.definitions, definition)
			c.filled.entries, at = c.filled.entries+1, at+n+2
			if definition == c.defined {
				size := c.sizeOf(rows[at:])
				c.values, at = append(c.values, rows[at:at+size]...), at+size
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
