package delimited

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// A Notation says how numbers and times are spelled. The zero value is Go's and ISO's.
type Notation struct {
	DecimalComma bool
	// Thousands is the mark between groups of digits. A space stands for any kind of space.
	Thousands string
	// Layout is for time fields that have none of their own.
	Layout string
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

func (f *field) isUnsigned() bool { return f.kind == uintKind || f.unsigned }

// largest is the greatest value of an integer field.
func (f *field) largest() uint64 {
	if !f.isUnsigned() {
		return math.MaxInt64 >> (64 - 8*f.size)
	}
	return math.MaxUint64 >> (64 - 8*f.size)
}

// parseInteger returns the bits of a whole number, which may be spelled 12.0 or 1.2e1.
func (n *Notation) parseInteger(text string, f *field) (uint64, error) {
	digits, negative := cutSign(text)
	if !allDigits(digits) {
		plain, err := n.plainNumber(text)
		if err != nil {
			return 0, err
		}
		if n.Thousands == "" && oneGroup.MatchString(text) {
			return 0, fmt.Errorf("is not a whole number, unless %q separates thousands; if it does, give %s",
				n.decimalMark(), thousandsAdvice(n.decimalMark()))
		}
		digits, negative = cutSign(plain)
		digits, err = wholeDigits(digits, 0)
		if err != nil {
			return 0, err
		}
	}
	value, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("is out of range for %s", f.typ)
	}
	return f.withSign(value, negative)
}

// withSign returns the bits of an integer, if the field can hold it.
func (f *field) withSign(value uint64, negative bool) (uint64, error) {
	limit := f.largest()
	if negative {
		limit++
		if f.isUnsigned() {
			limit = 0
		}
	}
	if value > limit {
		return 0, fmt.Errorf("is out of range for %s", f.typ)
	}
	if negative {
		value = -value
	}
	return value, nil
}

// wholeDigits writes out an unsigned decimal number times 10^scale, if that is exactly a whole one.
func wholeDigits(number string, scale int) (string, error) {
	mantissa, power, hasPower := strings.Cut(strings.ToLower(number), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, shift := whole+fraction, -len(fraction)
	if hasPower {
		exponent, _ := strconv.ParseInt(power, 10, 16) // saturates, which serves as well
		shift += int(exponent)
	}
	significant := strings.TrimRight(digits, "0")
	zeros := len(digits) - len(significant) + shift + scale
	switch {
	case significant == "":
		return "0", nil
	case zeros < 0:
		return "", errNotWhole
	case shift > 0 && fraction != "" && len(digits)+shift > 11:
		// Spreadsheets shorten numbers of twelve digits or more in this way.
		return "", errors.New("has lost its last digits to scientific notation; export the column in full, or read it as a float64")
	}
	return significant + strings.Repeat("0", min(zeros, 21)), nil
}

func (n *Notation) parseFloat(text string, f *field) (float64, error) {
	if !n.DecimalComma && n.Thousands != "." {
		if value, ok := shortDecimal(text); ok && f.size == 8 {
			return value, nil
		}
		if value, err := strconv.ParseFloat(text, 8*int(f.size)); err == nil && !hasGoSyntax(text) {
			return value, nil
		}
	}
	plain, err := n.plainNumber(text)
	if err != nil {
		if value, special := strconv.ParseFloat(text, 64); special == nil && (math.IsNaN(value) || math.IsInf(value, 0)) {
			return value, nil
		}
		return 0, err
	}
	value, err := strconv.ParseFloat(plain, 8*int(f.size))
	if err != nil {
		return 0, fmt.Errorf("is out of range for %s", f.typ)
	}
	return value, nil
}

// hasGoSyntax finds the forms, such as 0x1p4 and 1_0, that are numbers only in source code.
func hasGoSyntax(text string) bool {
	for i := range len(text) {
		if text[i] == '_' || text[i]|0x20 == 'x' {
			return true
		}
	}
	return false
}

// shortDecimal reads at most 15 digits round a point. Both the digits and the
// power of ten are then exact, so their quotient is correctly rounded.
func shortDecimal(text string) (float64, bool) {
	text, negative := cutSign(text)
	if len(text) > 15 || text == "" || text == "." {
		return 0, false
	}
	var digits int64
	point := -1
	for i := range len(text) {
		switch digit := text[i] - '0'; {
		case digit <= 9:
			digits = digits*10 + int64(digit)
		case text[i] == '.' && point < 0:
			point = i
		default:
			return 0, false
		}
	}
	value := float64(digits)
	if point >= 0 {
		value /= float64(int64(powersOfTen[len(text)-1-point]))
	}
	if negative {
		value = -value
	}
	return value, true
}

var (
	decimalNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	oneGroup      = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2}[.,]\d{3}$`)
	typography    = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")
	errNotWhole   = errors.New("is not a whole number")
	errNotNumber  = errors.New("is not a number")
)

func (n *Notation) decimalMark() string {
	if n.DecimalComma {
		return ","
	}
	return "."
}

// plainNumber respells a number as strconv reads it, or says which notation would read it.
func (n *Notation) plainNumber(text string) (string, error) {
	text = typography.Replace(width.Fold.String(text))
	if plain, ok := respell(text, n.decimalMark(), typography.Replace(n.Thousands)); ok {
		return plain, nil
	}
	var advice []string
	for _, decimal := range []string{",", "."} {
		for _, thousands := range []string{"", ",", ".", " ", "'"} {
			if plain, ok := respell(text, decimal, thousands); ok && decimal != thousands {
				if decimal == "," && thousands != "." && !strings.Contains(text, ",") {
					break // nothing speaks for a decimal comma
				}
				advice = append(advice, fmt.Sprintf("for %s give %s", plain, notationAdvice(decimal, thousands)))
				break
			}
		}
	}
	switch {
	case advice == nil && strings.ContainsAny(text, "0123456789"):
		return "", errors.New("is not a number as it stands: units, currency signs, brackets and a trailing minus are not read")
	case advice == nil:
		return "", errNotNumber
	}
	return "", fmt.Errorf("depends on which marks stand for decimals and thousands: %s", strings.Join(advice, "; "))
}

func notationAdvice(decimal, thousands string) string {
	switch {
	case decimal == "," && thousands != "":
		return fmt.Sprintf("io.DecimalComma() and io.Thousands(%q)", thousands)
	case decimal == ",":
		return "io.DecimalComma()"
	case thousands != "":
		return fmt.Sprintf("io.Thousands(%q)", thousands)
	default:
		return "neither io.DecimalComma nor io.Thousands"
	}
}

func thousandsAdvice(mark string) string {
	if mark == "." {
		return notationAdvice(",", ".")
	}
	return notationAdvice(".", ",") + " without io.DecimalComma"
}

// respell reads a number in one notation.
func respell(text, decimal, thousands string) (string, bool) {
	whole, fraction, hasFraction := strings.Cut(text, decimal)
	if thousands != "" && strings.Contains(whole, thousands) {
		if digits, _ := cutSign(whole); !wellGrouped(strings.Split(digits, thousands)) {
			return "", false
		}
		whole = strings.ReplaceAll(whole, thousands, "")
	}
	if strings.Contains(whole, ".") {
		return "", false
	}
	if hasFraction {
		whole += "." + fraction
	}
	return whole, decimalNumber.MatchString(whole)
}

// wellGrouped accepts groups of three, and India's of two before the last three.
func wellGrouped(groups []string) bool {
	first, middle, last := groups[0], groups[1:len(groups)-1], groups[len(groups)-1]
	for _, group := range middle {
		if len(group) != len(middle[0]) || len(group) < 2 || len(group) > 3 || len(first) > len(group) {
			return false
		}
	}
	return len(first) >= 1 && len(first) <= 3 && first[0] != '0' && len(last) == 3
}

func cutSign(text string) (_ string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func allDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

func parseBool(text string) (bool, error) {
	for i, word := range [...]string{"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"} {
		if len(text) == len(word) && strings.EqualFold(text, word) {
			return i%2 == 1, nil
		}
	}
	return false, errors.New("is not true or false")
}
