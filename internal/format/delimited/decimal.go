package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// parseDecimal returns the bits of the count of a number's last places: 3702 for 37.02.
func (n *Notation) parseDecimal(text string, f *field) (uint64, error) {
	digits, negative := cutSign(text)
	count, ok := plainCount(digits, n.decimalMark()[0], f.option.Scale)
	if !ok {
		plain, err := n.plainNumber(text)
		if err != nil {
			return 0, err
		}
		digits, negative = cutSign(plain)
		digits, err = wholeDigits(digits, f.option.Scale)
		if errors.Is(err, errNotWhole) {
			return 0, fmt.Errorf("has more decimal places than %s holds", f.decimalName())
		} else if err != nil {
			return 0, err
		}
		count, _ = strconv.ParseUint(digits, 10, 64) // saturates, and is then refused
	}
	if count >= powersOfTen[f.option.Precision] {
		return 0, fmt.Errorf("has more digits than %s allows", f.decimalName())
	}
	return f.withSign(count, negative)
}

// plainCount reads digits round a mark, if they have no more places than the scale and cannot overflow.
func plainCount(text string, mark byte, scale int) (count uint64, ok bool) {
	whole, places := len(text), 0
	for i := range len(text) {
		switch digit := text[i] - '0'; {
		case digit <= 9:
			count = count*10 + uint64(digit)
		case text[i] == mark && whole == len(text):
			whole, places = i, len(text)-1-i
		default:
			return 0, false
		}
	}
	if whole == 0 || places > scale || whole+scale > MaxPrecision {
		return 0, false
	}
	return count * powersOfTen[scale-places], true
}

// appendDecimal writes every place of the scale, as in 0.50.
func (n *Notation) appendDecimal(b []byte, f *field, from address) ([]byte, error) {
	count := from.unsigned(f.size)
	if signed := from.signed(f.size); signed < 0 && !f.unsigned {
		b, count = append(b, '-'), uint64(-signed)
	}
	if count >= powersOfTen[f.option.Precision] {
		return b, fmt.Errorf("%d has more digits than %s allows", count, f.decimalName())
	}
	start, scale := len(b), f.option.Scale
	b = strconv.AppendUint(b, count, 10)
	if scale == 0 {
		return b, nil
	}
	for len(b)-start <= scale {
		b = slices.Insert(b, start, '0')
	}
	return slices.Insert(b, len(b)-scale, n.decimalMark()[0]), nil
}

func (f *field) decimalName() string {
	return fmt.Sprintf("decimal(%d,%d)", f.option.Precision, f.option.Scale)
}
