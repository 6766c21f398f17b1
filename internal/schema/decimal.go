package schema

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema/decimal"
)

// SetInteger reports whether the integer field at an address holds n, which has the bits of a uint64 if it is unsigned.
func (t *Type) SetInteger(to mem.Address, n int64, unsigned bool) bool {
	to.SetBits(t.Size, uint64(n))
	if t.Kind == Uint {
		return (n >= 0 || unsigned) && uint64(n) <= t.Largest()
	}
	return (n >= 0 || !unsigned) && uint64(n^n>>63) <= t.Largest()
}

// Largest is the greatest value of an integer type.
func (t *Type) Largest() uint64 {
	if t.Kind == Uint {
		return math.MaxUint64 >> (64 - 8*t.Size)
	}
	return math.MaxInt64 >> (64 - 8*t.Size)
}

// ErrNotWhole is the error for a fraction that is read into a plain integer.
var ErrNotWhole = errors.New("is not a whole number")

// SetAmount stores an amount exactly in an integer or a decimal. Its error reads on from the amount.
func (t *Type) SetAmount(to mem.Address, amount decimal.Amount) (err error) {
	scaled, err := t.scaled(amount)
	switch {
	case err != nil:
	case t.Kind == String:
		*mem.At[string](to) = amount.String()
	case t.Kind == Decimal || t.Kind == Struct:
		*mem.At[decimal.Number](to), err = amount.Number()
	default:
		if n, unsigned, fits := scaled.Bits(); !fits || !t.SetInteger(to, n, unsigned) {
			return fmt.Errorf("%w for %s", decimal.ErrRange, t.Go)
		}
	}
	return err
}

// Amount returns the decimal at an address, with as many places as its tag gives.
func (t *Type) Amount(from mem.Address) (amount decimal.Amount, err error) {
	switch t.Kind {
	case Int:
		amount = decimal.Of(from.Signed(t.Size), false, t.Scale)
		if amount.Fits(t.Precision) {
			return amount, nil
		}
	case Uint:
		amount = decimal.Of(int64(from.Unsigned(t.Size)), true, t.Scale)
	case String:
		amount, err = decimal.Parse(*mem.At[string](from))
		if err != nil {
			return amount, fmt.Errorf("%s %w", Excerpt(*mem.At[string](from)), err)
		}
	default:
		amount = mem.At[decimal.Number](from).Amount()
	}
	scaled, err := t.scaled(amount)
	if err := cmp.Or(err, t.checkDigits(scaled)); err != nil {
		return amount, fmt.Errorf("%v %w", amount, err)
	}
	return scaled, nil
}

// scaled gives an amount the places of the tag. A Decimal without one takes any.
func (t *Type) scaled(amount decimal.Amount) (decimal.Amount, error) {
	if t.Precision == 0 && (t.Kind == Decimal || t.Kind == Struct) {
		return amount, nil
	}
	scaled, exact := amount.Rescale(t.Scale)
	switch {
	case exact:
		return scaled, nil
	case t.Precision == 0:
		return scaled, ErrNotWhole
	}
	return scaled, fmt.Errorf("has more decimal places than decimal(%d,%d) holds", t.Precision, t.Scale)
}

func (t *Type) checkDigits(amount decimal.Amount) error {
	if t.Precision == 0 || amount.Fits(t.Precision-t.Scale+amount.Scale) {
		return nil
	}
	return fmt.Errorf("has more digits than decimal(%d,%d) allows", t.Precision, t.Scale)
}

// parseAmount reads an integer or a decimal, which may be spelled 12.0 or 1.2e1.
func (n *Notation) parseAmount(t *Type, to mem.Address, text string) error {
	amount, short := decimal.ParseShort(text, n.decimalMark()[0])
	if !short {
		plain, err := n.plainNumber(text)
		if err == nil {
			amount, err = decimal.Parse(plain)
		}
		if err != nil {
			return err
		}
		if !n.plain && isShortened(plain, amount) {
			return errors.New("has lost its last digits to scientific notation; export the column in full, or read it as a float64")
		}
	}
	if t.Reads != Decimal && amount.Scale == 3 && n.Thousands == "" && !n.plain && oneGroup.MatchString(text) {
		return fmt.Errorf("is not a whole number, unless %q separates thousands; if it does, give %s", n.decimalMark(), thousandsAdvice(n.decimalMark()))
	}
	if err := t.checkDigits(amount); err != nil {
		return err
	}
	return t.SetAmount(to, amount)
}

// isShortened spots the way that spreadsheets show numbers of twelve digits or more: 1.23457E+15.
func isShortened(text string, amount decimal.Amount) bool {
	mantissa, power, _ := strings.Cut(strings.ToLower(text), "e")
	_, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.Atoi(power)
	return fraction != "" && exponent > len(fraction) && !amount.Fits(11)
}

// appendDecimal writes every place of the scale, but leaves a string the places that it has.
func (n *Notation) appendDecimal(dst []byte, t *Type, from mem.Address) ([]byte, error) {
	amount, err := t.Amount(from)
	if err == nil && t.Kind == String {
		amount, err = decimal.Parse(*mem.At[string](from))
	}
	return amount.Append(dst, n.decimalMark()[0]), err
}
