// Package decimal does exact decimal arithmetic. An [Amount] is a number on its
// way between a file and a field, and a [Number] is one at rest in a record.
package decimal

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// An Amount is a count of units of 10^-Scale, of any size. It never changes.
type Amount struct {
	small int64
	large *big.Int // nil wherever small can hold the count
	Scale int
}

const (
	// SmallDigits is how many digits an int64 always holds.
	SmallDigits = 18
	// MaxScale is far past any writer's, and keeps bad input from costing time.
	MaxScale = 1000
)

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// Of returns n units, where n has the bits of a uint64 if it is unsigned.
func Of(n int64, unsigned bool, scale int) Amount {
	if unsigned && n < 0 {
		return Amount{large: new(big.Int).SetUint64(uint64(n)), Scale: scale}
	}
	return Amount{small: n, Scale: scale}
}

func ofBig(count *big.Int, scale int) Amount {
	if count.IsInt64() {
		return Amount{small: count.Int64(), Scale: scale}
	}
	return Amount{large: count, Scale: scale}
}

func (a Amount) big() *big.Int {
	if a.large == nil {
		return big.NewInt(a.small)
	}
	return a.large
}

func tenTo(n int) *big.Int {
	if n <= SmallDigits {
		return big.NewInt(powersOfTen[n])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// ParseShort reads a sign and at most [SmallDigits] digits round a mark, and nothing else.
func ParseShort(text string, mark byte) (a Amount, ok bool) {
	digits := strings.TrimPrefix(text, "-")
	point := -1
	for i := range len(digits) {
		switch digit := digits[i] - '0'; {
		case digit <= 9:
			a.small = a.small*10 + int64(digit)
		case digits[i] == mark && point < 0 && len(digits) > 1:
			point, a.Scale = i, len(digits)-1-i
		default:
			return a, false
		}
	}
	if len(digits) < len(text) {
		a.small = -a.small
	}
	return a, digits != "" && len(digits) <= SmallDigits
}

// The errors read on from the number's text.
var (
	ErrSyntax = errors.New("is not a number")
	ErrRange  = errors.New("is out of range")
)

// Parse reads a number such as -12.50 or 1.25e3.
func Parse(text string) (Amount, error) {
	if a, ok := ParseShort(text, '.'); ok {
		return a, nil
	}
	mantissa, power, hasPower := strings.Cut(strings.ToLower(text), "e")
	exponent, err := strconv.ParseInt(power, 10, 16) // saturates, and is then out of range
	whole, fraction, _ := strings.Cut(mantissa, ".")
	scale := len(fraction) - int(exponent)
	if len(mantissa) > MaxScale || max(scale, -scale) > MaxScale {
		return Amount{}, ErrRange
	}
	count, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok || hasPower && err != nil || strings.ContainsAny(fraction, "+-") {
		return Amount{}, ErrSyntax
	}
	a, _ := ofBig(count, scale).Rescale(max(scale, 0))
	return a, nil
}

// FromBytes reads a count in big-endian two's complement, of at least one byte.
func FromBytes(data []byte, scale int) Amount {
	n := int64(int8(data[0])) >> 8
	for _, b := range data {
		if n<<8>>8 != n {
			large := new(big.Int).SetBytes(data)
			if n < 0 {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
			}
			return Amount{large: large, Scale: scale}
		}
		n = n<<8 | int64(b)
	}
	return Amount{small: n, Scale: scale}
}

// Rescale cuts towards zero, and reports whether that lost nothing.
func (a Amount) Rescale(scale int) (_ Amount, exact bool) {
	shift := max(scale-a.Scale, a.Scale-scale)
	if shift == 0 {
		return a, true
	}
	if a.large == nil && shift <= SmallDigits {
		factor := powersOfTen[shift]
		if scale < a.Scale {
			return Amount{small: a.small / factor, Scale: scale}, a.small%factor == 0
		}
		if math.MinInt64/factor <= a.small && a.small <= math.MaxInt64/factor {
			return Amount{small: a.small * factor, Scale: scale}, true
		}
	}
	if scale > a.Scale {
		return ofBig(new(big.Int).Mul(a.big(), tenTo(shift)), scale), true
	}
	quotient, remainder := new(big.Int).QuoRem(a.big(), tenTo(shift), new(big.Int))
	return ofBig(quotient, scale), remainder.Sign() == 0
}

// Fits reports whether the count has at most so many digits.
func (a Amount) Fits(digits int) bool {
	if a.large != nil {
		return a.large.CmpAbs(tenTo(digits)) < 0
	}
	return digits > SmallDigits || -powersOfTen[digits] < a.small && a.small < powersOfTen[digits]
}

// Bits returns the count as an int64, or as the bits of a uint64.
func (a Amount) Bits() (n int64, unsigned, fits bool) {
	if a.large == nil {
		return a.small, false, true
	}
	return int64(a.large.Uint64()), true, a.large.IsUint64()
}

// Float returns the nearest float, and whether that prints as the same number.
func (a Amount) Float(bitSize int) (f float64, exact bool) {
	// Fifteen digits survive a float64, and a quotient of two exact floats is correctly rounded.
	if bitSize == 64 && a.Scale <= SmallDigits && a.Fits(15) {
		return float64(a.small) / float64(powersOfTen[a.Scale]), true
	}
	text := a.trimmed().String()
	f, err := strconv.ParseFloat(text, bitSize)
	return f, err == nil && strconv.FormatFloat(f, 'f', -1, bitSize) == text
}

// trimmed drops the zeros that end the fraction, many at a time.
func (a Amount) trimmed() Amount {
	if a.large == nil && a.small%10 != 0 {
		return a
	}
	for _, zeros := range [...]int{16, 4, 1} {
		for a.Scale >= zeros {
			shorter, exact := a.Rescale(a.Scale - zeros)
			if !exact {
				break
			}
			a = shorter
		}
	}
	return a
}

func (a Amount) String() string { return string(a.Append(nil, '.')) }

// Append writes every place of the scale, as in 0.50.
func (a Amount) Append(dst []byte, mark byte) []byte {
	digits := len(dst)
	if a.large != nil {
		dst = a.large.Append(dst, 10)
	} else {
		dst = strconv.AppendInt(dst, a.small, 10)
	}
	if a.Scale == 0 {
		return dst
	}
	if dst[digits] == '-' {
		digits++
	}
	for len(dst)-digits <= a.Scale {
		dst = slices.Insert(dst, digits, '0')
	}
	return slices.Insert(dst, len(dst)-a.Scale, mark)
}
