package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
)

// A dictionary pays where each value comes this often on average. Otherwise Snappy does about as well.
const dictionaryRepeats = 5

var dictionarySeed = maphash.MakeSeed()

// A dictionaryBuilder numbers a chunk's values in the order in which they first come.
type dictionaryBuilder struct {
	// values are the distinct ones, in the plain encoding. indexes has a number for each of the chunk's.
	values  []byte
	indexes []int32
	// keys has each distinct value's bits if it is a number, or else its hash, and then ends has where it ends in values.
	keys []uint64
	ends []int
	// slots hold an index plus one.
	slots []int32
}

// build reports whether a dictionary pays, and gives up as soon as it cannot.
func (d *dictionaryBuilder) build(c *columnValues) bool {
	count, most := c.filled.values, c.filled.values/dictionaryRepeats
	if most == 0 || c.width == 1 {
		return false
	}
	slotBits := bits.Len(uint(2 * most))
	d.slots, d.indexes = slices.Grow(d.slots[:0], 1<<slotBits)[:1<<slotBits], slices.Grow(d.indexes[:0], count)[:count]
	d.values, d.keys, d.ends = d.values[:0], d.keys[:0], append(d.ends[:0], 0)
	clear(d.slots)
	slots, indexes, values, width, at := d.slots, d.indexes, c.values, c.width, 0
	isNumber := width == 4 || width == 8
	for i := range indexes {
		var key uint64
		size := width
		switch width {
		case 8:
			key = binary.LittleEndian.Uint64(values[at:])
		case 4:
			key = uint64(binary.LittleEndian.Uint32(values[at:]))
		default:
			size = c.sizeOf(values[at:])
			key = maphash.Bytes(dictionarySeed, values[at:at+size])
		}
		high, low := bits.Mul64(key, 0x9e3779b97f4a7c15)
		for slot := int((high ^ low) * 0x9e3779b97f4a7c15 >> (64 - slotBits)); ; slot = (slot + 1) & (len(slots) - 1) {
			index := slots[slot] - 1
			if index < 0 {
				if len(d.keys) == most {
					return false
				}
				indexes[i], slots[slot] = int32(len(d.keys)), int32(len(d.keys)+1)
				d.values, d.keys = append(d.values, values[at:at+size]...), append(d.keys, key)
				d.ends = append(d.ends, len(d.values))
				break
			}
			if d.keys[index] == key && (isNumber || bytes.Equal(d.values[d.ends[index]:d.ends[index+1]], values[at:at+size])) {
				indexes[i] = index
				break
			}
		}
		at += size
	}
	return true
}
