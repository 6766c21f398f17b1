package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/thence/thence/internal/schema/decimal"
)

// A cursor steps through the entries of one leaf column. An entry is a value, or
// the place of a null or an empty list. A cursor panics where the file is
// damaged, as the library does; [guarded] makes errors of both.
type cursor struct {
	*column
	*decoder
	stretch
	// counted marks a noted column that is read as the bare number.
	counted bool
	// field is nil for a column that is read a row at a time.
	field *flatField
}

// stretchEntries is how many entries a cursor decodes at a time, when rows are built one by one.
const stretchEntries = 512

var errUneven = errors.New("its values do not line up with the rows")

func (c *column) fail(err error) {
	panic(fmt.Errorf("the column %q: %w", c.path, err))
}

// more reports whether the row group has another entry.
func (c *cursor) more() bool { return c.entry < c.entries || c.takeMore() }

func (c *cursor) takeMore() bool {
	n := min(c.ready(), stretchEntries)
	c.take(n, &c.stretch)
	return n > 0
}

// definition returns the definition level of the next entry.
func (c *cursor) definition() byte {
	if !c.more() {
		c.fail(errUneven)
	}
	if c.definitions == nil {
		return c.defined
	}
	return byte(c.definitions[c.entry])
}

// repetition returns the repetition level of the next entry, or 0 if there is none.
func (c *cursor) repetition() byte {
	if !c.more() {
		return 0
	}
	return byte(c.repetitions[c.entry])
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
		i = int(c.indexes[i])
	}
	if uint(i) >= uint(c.count) {
		c.fail(errors.New("a value is not in its dictionary"))
	}
	return i
}

func (c *cursor) boolean() bool {
	i := c.next()
	return c.data[i] == 1
}

// integer returns the bits of a uint64 if the column is unsigned.
func (c *cursor) integer() int64 {
	i := c.next()
	if c.width == 8 {
		return int64(binary.NativeEndian.Uint64(c.data[8*i:]))
	}
	n := binary.NativeEndian.Uint32(c.data[4*i:])
	if c.unsigned {
		return int64(n)
	}
	return int64(int32(n))
}

func (c *cursor) float() float64 { return floatOf(c.bytes()) }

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
		return c.data[c.offsets[i]+c.gap : c.offsets[i+1]]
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
