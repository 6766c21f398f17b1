package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema/decimal"
)

// A cursor steps through the entries of one leaf column, a page at a time. An
// entry is a value, or the place of a null or an empty list. A cursor panics
// where the file is damaged, as the library does; [guarded] makes errors of both.
type cursor struct {
	*column
	decoder *parquet.FileColumnChunk
	stream  *pageStream
	pages   parquet.Pages
	page    parquet.Page
	// widened marks 32-bit integers that were decoded as 64-bit ones.
	widened bool
	// counted marks a noted column that is read as the bare number.
	counted bool

	definitions, repetitions []byte
	entry, entries           int
	value                    int // the count of the page's values that are behind

	// data and offsets hold the page's values, or the dictionary's if indexes is not nil.
	indexes []int32
	data    []byte
	offsets []uint32
}

var errUneven = errors.New("its values do not line up with the rows")

func (c *cursor) fail(err error) {
	panic(fmt.Errorf("the column %q: %w", c.path, err))
}

func (c *cursor) open(stream *pageStream, chunk *format.ColumnMetaData) {
	if chunk.Type != c.physical {
		c.fail(fmt.Errorf("it is %v in the schema, and %v in a row group", c.physical, chunk.Type))
	}
	if widened := hasOnlyDeltas32(chunk); c.decoder == nil || widened != c.widened {
		c.decoder, c.widened = newDecoder(c.column, lo.Ternary(widened, format.Int64, c.physical)), widened
	}
	c.stream, c.pages = stream, c.decoder.PagesFrom(stream)
}

func (c *cursor) close() {
	if c.pages != nil {
		parquet.Release(c.page)
		_ = c.pages.Close() // it only returns buffers
		c.stream.close()
	}
	*c = cursor{column: c.column, counted: c.counted, decoder: c.decoder, widened: c.widened}
}

// more reports whether the row group has another entry.
func (c *cursor) more() bool { return c.entry < c.entries || c.turnPage() }

func (c *cursor) turnPage() bool {
	for c.entry == c.entries {
		page, err := c.pages.ReadPage()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a page that was cut short
			return false
		}
		if err != nil {
			c.fail(err)
		}
		parquet.Release(c.page)
		c.page, c.definitions, c.repetitions = page, page.DefinitionLevels(), page.RepetitionLevels()
		c.entry, c.entries, c.value, c.indexes = 0, int(page.NumValues()), 0, nil
		values := page.Data()
		if dictionary := page.Dictionary(); dictionary != nil {
			c.indexes, values = values.Int32(), dictionary.Page().Data()
		}
		c.data, c.offsets = values.Data()
		// Nothing past the lengths, in a pooled buffer, may pass for a value.
		c.data = c.data[:len(c.data):len(c.data)]
	}
	return true
}

// definition returns the definition level of the next entry.
func (c *cursor) definition() byte {
	if !c.more() {
		c.fail(errUneven)
	}
	if c.defined == 0 {
		return 0
	}
	return c.definitions[c.entry]
}

// repetition returns the repetition level of the next entry, or 0 if there is none.
func (c *cursor) repetition() byte {
	if !c.more() {
		return 0
	}
	return c.repetitions[c.entry]
}

// skip passes an entry that is absent at the given definition level.
func (c *cursor) skip(level byte) {
	if c.definition() >= level {
		c.fail(errUneven)
	}
	c.entry++
}

// next passes a value, and returns its index in data.
func (c *cursor) next() int {
	if c.definition() != c.defined {
		c.fail(errUneven)
	}
	i := c.value
	c.entry++
	c.value++
	if c.indexes != nil {
		return int(c.indexes[i])
	}
	return i
}

func (c *cursor) boolean() bool {
	i := c.next()
	return c.data[i/8]>>(i%8)&1 == 1
}

// integer returns the bits of a uint64 if the column is unsigned.
func (c *cursor) integer() int64 {
	i := c.next()
	if c.width == 8 {
		return int64(binary.NativeEndian.Uint64(c.data[8*i:]))
	}
	var n uint32
	if c.widened {
		n = uint32(binary.NativeEndian.Uint64(c.data[8*i:]))
	} else {
		n = binary.NativeEndian.Uint32(c.data[4*i:])
	}
	if c.unsigned {
		return int64(n)
	}
	return int64(int32(n))
}

func (c *cursor) float() float64 {
	switch c.width {
	case 8:
		return math.Float64frombits(uint64(c.integer()))
	case 4:
		return float64(math.Float32frombits(uint32(c.integer())))
	}
	return halfFloat(binary.LittleEndian.Uint16(c.bytes()))
}

// halfFloat decodes a sign, 5 bits of exponent and 10 of fraction.
func halfFloat(bits uint16) float64 {
	sign, rest := uint32(bits>>15)<<31, uint32(bits&0x7fff)<<13
	if bits&0x7c00 == 0x7c00 { // an infinity or NaN
		return float64(math.Float32frombits(sign | 0xff<<23 | rest))
	}
	return float64(math.Float32frombits(sign|rest)) * 0x1p112 // the exponents' biases are 15 and 127
}

// bytes returns a value that is valid until the cursor next moves.
func (c *cursor) bytes() []byte {
	i := c.next()
	if c.physical == format.ByteArray {
		return c.data[c.offsets[i]:c.offsets[i+1]]
	}
	return c.data[i*c.width : (i+1)*c.width]
}

// amount returns the next value of a column of decimals or integers.
func (c *cursor) amount() decimal.Amount {
	if c.physical == format.Int32 || c.physical == format.Int64 {
		return decimal.Of(c.integer(), c.unsigned, c.scale)
	}
	data := c.bytes()
	if len(data) == 0 {
		c.fail(errors.New("a decimal has no digits"))
	}
	return decimal.FromBytes(data, c.scale)
}
