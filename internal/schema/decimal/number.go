package decimal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"strconv"
)

// MaxDigits is the precision of a [Number], and of the widest decimal column.
const MaxDigits = 38

// A Number has at most [MaxDigits] digits and as many places. Its fraction ends
// in no zero, so equal numbers are equal as Go values, and it holds no pointer.
type Number struct {
	// high and low are the count, in two's complement.
	high, low int64
	scale     uint8
}

// ErrDigits reads on from the text of a number that is no [Number].
var ErrDigits = errors.New("has more than 38 digits or places")

// Number returns the same amount at rest.
func (a Amount) Number() (Number, error) {
	a = a.trimmed()
	if a.Scale > MaxDigits || !a.Fits(MaxDigits) {
		return Number{}, ErrDigits
	}
	high, low := a.words()
	return Number{high, low, uint8(a.Scale)}, nil
}

// NumberOf is the Number of n units, at a scale of at most [MaxDigits].
func NumberOf(n int64, scale int) Number {
	for scale > 0 && n%10 == 0 {
		n, scale = n/10, scale-1
	}
	return Number{n >> 63, n, uint8(scale)}
}

func (a Amount) words() (high, low int64) {
	if a.large == nil {
		return a.small >> 63, a.small
	}
	lowHalf := new(big.Int).SetUint64(math.MaxUint64)
	return new(big.Int).Rsh(a.large, 64).Int64(), int64(lowHalf.And(a.large, lowHalf).Uint64())
}

// AppendBytes appends a count of at most [MaxDigits] digits as 16 bytes of big-endian two's complement.
func (a Amount) AppendBytes(dst []byte) []byte {
	high, low := a.words()
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(high)), uint64(low))
}

// Amount returns the number, to work with.
func (n Number) Amount() Amount {
	if n.high == n.low>>63 {
		return Amount{small: n.low, Scale: int(n.scale)}
	}
	count := big.NewInt(n.high)
	return Amount{large: count.Lsh(count, 64).Add(count, new(big.Int).SetUint64(uint64(n.low))), Scale: int(n.scale)}
}

// zeroKey lies between the first bytes of negative and of positive keys.
const zeroKey = 0x80

// AppendKey appends bytes that sort as the numbers do: the place of the first
// digit, then the digits and a 0, all inverted for a negative number.
func (n Number) AppendKey(dst []byte) ([]byte, error) {
	if n == (Number{}) {
		return append(dst, zeroKey), nil
	}
	var buffer [1 + MaxDigits]byte
	count := n.Amount()
	count.Scale = 0
	digits, negative := bytes.CutPrefix(count.Append(buffer[:0], '.'), []byte("-"))
	start := len(dst)
	dst = append(dst, byte(zeroKey+MaxDigits+len(digits)-int(n.scale)))
	dst = append(append(dst, bytes.TrimRight(digits, "0")...), 0)
	if negative {
		invert(dst[start:])
	}
	return dst, nil
}

// DecodeKey reverses AppendKey. It changes src.
func (n *Number) DecodeKey(src []byte) error {
	if len(src) == 1 && src[0] == zeroKey {
		return nil
	}
	sign := "0."
	if src[0] < zeroKey {
		sign = "-0."
		invert(src)
	}
	amount, err := Parse(sign + string(src[1:len(src)-1]) + "e" + strconv.Itoa(int(src[0])-zeroKey-MaxDigits))
	if err == nil {
		*n, err = amount.Number()
	}
	return err
}

func invert(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}
