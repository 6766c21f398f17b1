package writable

import (
	"fmt"

	"github.com/thence/thence/internal/schema/decimal"
)

// A Decimal is an exact number of at most 38 digits, of which any may be places.
// The zero Decimal is 0. Equal numbers are equal with ==, and are one key: 1.50 is 1.5.
// A field's tag, such as `decimal:"12,2"`, says how many places outputs write.
//
// Nothing is rounded unless you ask. A result of more than 38 digits panics,
// which fails the job. task.Total and task.Mean add decimals exactly.
type Decimal struct{ number decimal.Number }

// NewDecimal returns a count of units of 10^-places: NewDecimal(1999, 2) is 19.99.
func NewDecimal(units int64, places uint8) Decimal {
	return decimalOf(decimal.Of(units, false, int(places)))
}

// ParseDecimal reads a number such as -19.99 or 1.5e20.
func ParseDecimal(text string) (d Decimal, err error) {
	amount, err := decimal.Parse(text)
	if err == nil {
		d.number, err = amount.Number()
	}
	if err != nil {
		return Decimal{}, fmt.Errorf("%.80q %w", text, err)
	}
	return d, nil
}

func decimalOf(amount decimal.Amount) Decimal {
	number, err := amount.Number()
	if err != nil {
		panic(fmt.Errorf("the decimal %v %w", amount, err))
	}
	return Decimal{number}
}

// Add returns d + e.
func (d Decimal) Add(e Decimal) Decimal { return decimalOf(d.number.Amount().Add(e.number.Amount())) }

// Sub returns d - e.
func (d Decimal) Sub(e Decimal) Decimal { return d.Add(e.Mul(NewDecimal(-1, 0))) }

// Mul returns d × e.
func (d Decimal) Mul(e Decimal) Decimal { return decimalOf(d.number.Amount().Mul(e.number.Amount())) }

// Div returns d / e to so many places, with halves rounded away from zero. It panics if e is 0.
func (d Decimal) Div(e Decimal, places uint8) Decimal {
	rounded, _ := decimal.Parse(d.number.Amount().Over(e.number.Amount()).FloatString(int(places)))
	return decimalOf(rounded)
}

// Round returns d to so many places, with halves rounded away from zero.
func (d Decimal) Round(places uint8) Decimal { return d.Div(NewDecimal(1, 0), places) }

// Cmp returns -1, 0 or +1 as d is less than, equal to or greater than e.
func (d Decimal) Cmp(e Decimal) int { return d.number.Amount().Cmp(e.number.Amount()) }

// Float64 returns the nearest float.
func (d Decimal) Float64() float64 {
	nearest, _ := d.number.Amount().Float(64)
	return nearest
}

// String returns the digits, with no exponent and no zeros at the end of a fraction.
func (d Decimal) String() string { return d.number.Amount().String() }

// MarshalText returns what String does.
func (d Decimal) MarshalText() ([]byte, error) { return d.number.Amount().Append(nil, '.'), nil }

// UnmarshalText reads as [ParseDecimal] does.
func (d *Decimal) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDecimal(string(text))
	return err
}
