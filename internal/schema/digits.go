package schema

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"
)

// These spell the commonest numbers and times as the standard library does, but eight digits at a
// time, and with no branch on their length. They may write a little past what they append.

const asciiZeros = 0x3030303030303030

// digitsOf returns the eight digits of a number below 1e8, a byte each, with the first lowest.
func digitsOf(n uint64) uint64 {
	halves := n/1e4 | n%1e4<<32
	hundreds := halves * 10486 >> 20 & 0x7f0000007f
	return splitPairs((halves-100*hundreds)<<16 | hundreds)
}

// splitPairs turns four numbers below 100, of 16 bits each, into their digits.
func splitPairs(pairs uint64) uint64 {
	tens := pairs * 103 >> 10 & 0x000f000f000f000f
	return (pairs-10*tens)<<8 | tens
}

func appendUint(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendUint(dst, n/1e8), digitsOf(n%1e8)|asciiZeros)
	}
	digits := digitsOf(n)
	leading := bits.TrailingZeros64(digits|1<<56) / 8
	return binary.LittleEndian.AppendUint64(dst, (digits|asciiZeros)>>(8*leading))[:len(dst)+8-leading]
}

func appendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return appendUint(append(dst, '-'), -uint64(n))
	}
	return appendUint(dst, uint64(n))
}

// appendShortFloat spells a float that is a whole number of millionths, with at most 15 digits.
// No other number of so few digits reads back as the same float, so this one is the shortest.
func appendShortFloat(dst []byte, f float64) (_ []byte, ok bool) {
	magnitude := math.Abs(f)
	millionths := int64(magnitude*1e6 + 0.5)
	if isShort := magnitude < 1e9 && float64(millionths)/1e6 == magnitude; !isShort {
		return dst, false
	}
	if math.Signbit(f) {
		dst = append(dst, '-')
	}
	dst = appendUint(dst, uint64(millionths)/1e6)
	places := digitsOf(uint64(millionths)%1e6) >> 16
	return binary.LittleEndian.AppendUint64(dst, (places|asciiZeros)<<8|'.')[:len(dst)+1+(bits.Len64(places|1)+7)/8], true
}

// appendISODate needs a year of four digits.
func appendISODate(dst []byte, year int, month time.Month, day int) []byte {
	digits := splitPairs(uint64(year)/100|uint64(year)%100<<16|uint64(month)<<32|uint64(day)<<48) | asciiZeros
	dst = binary.LittleEndian.AppendUint64(dst, digits&0xffffffff|'-'<<32|digits>>32&0xffff<<40|'-'<<56)
	return binary.LittleEndian.AppendUint16(dst, uint16(digits>>48))
}

// appendUTCClock appends what follows the date in RFC 3339.
func appendUTCClock(dst []byte, t time.Time) []byte {
	hour, minute, second := t.Clock()
	digits := splitPairs(uint64(hour)|uint64(minute)<<16|uint64(second)<<32) | asciiZeros
	dst = binary.LittleEndian.AppendUint64(append(dst, 'T'), digits&0xffff|':'<<16|digits>>16&0xffff<<24|':'<<40|digits>>32<<48)
	if nanos := uint64(t.Nanosecond()); nanos > 0 {
		rest := digitsOf(nanos % 1e8)
		dst = binary.LittleEndian.AppendUint64(append(dst, '.', '0'+byte(nanos/1e8)), rest|asciiZeros)[:len(dst)+2+(bits.Len64(rest)+7)/8]
	}
	return append(dst, 'Z')
}
