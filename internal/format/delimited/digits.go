package delimited

import (
	"math/bits"

	"github.com/thence/thence/internal/mem"
)

// readIntegers reads cells of up to 16 bare digits from the next 32 bytes, for as
// long as the steps want integers. It returns how many it stored and the index of
// the delimiter or line end after the last.
//
// All the cells' ends are found first, so that no cell waits for the one before.
func readIntegers(steps []step, record mem.Address, text string, at int, delimiter byte) (read, end int) {
	if at > len(text)-40 {
		return 0, 0
	}
	window := text[at : at+40]
	stops := nonDigits(wordAt(window, 0)) | nonDigits(wordAt(window, 8))<<8 | nonDigits(wordAt(window, 16))<<16 | nonDigits(wordAt(window, 24))<<24
	start := 0
	for ; read < len(steps) && stops != 0; stops &= stops - 1 {
		s, stop := &steps[read], bits.TrailingZeros64(stops)&31
		count, word := stop-start, wordAt(window, start&31)
		var value uint64
		switch {
		case uint(count-1) < 8:
			value = eightDigits(word << (-8 * count & 63))
		case uint(count-1) < 16:
			value = eightDigits(word<<(-8*count&63))*1e8 + eightDigits(wordAt(window, (stop-8)&31))
		default:
			return read, at + start - 1
		}
		if value >= s.bound {
			break
		}
		record.Plus(s.offset).SetBits(s.size, value)
		if after := window[stop]; after != delimiter {
			if after == '\n' || after == '\r' {
				return read + 1, at + stop
			}
			break
		}
		read, start = read+1, stop+1
	}
	return read, at + start - 1
}

// nonDigits has a bit for each byte that is no digit. It is exact up to the first byte outside ASCII.
func nonDigits(word uint64) uint64 {
	word ^= '0' * lowBits
	return (word + (0x80-10)*lowBits | word) & highBits * 0x0002040810204081 >> 56
}

// eightDigits joins digits, of which the lowest byte is the most significant. Zero bytes count as 0.
func eightDigits(word uint64) uint64 {
	word = word & (0x0F * lowBits) * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	word = word * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return word * (10000<<32 + 1) >> 32
}
