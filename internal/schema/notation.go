package schema

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
)

// A Notation says how scalars are spelled. The zero value is Go's and ISO's.
type Notation struct {
	DecimalComma bool
	// Thousands is the mark between groups of digits. A space stands for any kind of space.
	Thousands string
	// Layout is for time fields that have none of their own.
	Layout string
	plain  bool
}

// Plain is the notation of files that only programs write. A duration is its
// nanoseconds, a time keeps to RFC 3339, and no number is taken for a spreadsheet's.
var Plain = Notation{plain: true}

// Check refuses options that make no notation.
func (n *Notation) Check() error {
	switch {
	case !slices.Contains([]string{"", ",", ".", " ", "'"}, n.Thousands):
		return fmt.Errorf("io.Thousands(%q): the mark is a comma, a point, a space or an apostrophe", n.Thousands)
	case n.Thousands == n.decimalMark():
		return fmt.Errorf("io.Thousands(%q): that is the decimal mark, which is a comma with io.DecimalComma and a point without", n.Thousands)
	}
	return CheckLayout(n.Layout)
}

// Append appends the text of a scalar.
func (n *Notation) Append(dst []byte, t *Type, from mem.Address) ([]byte, error) {
	switch t.Writes {
	case Int:
		return appendInt(dst, from.Signed(t.Size)), nil
	case Uint:
		return appendUint(dst, from.Unsigned(t.Size)), nil
	case String:
		return append(dst, *mem.At[string](from)...), nil
	case Bytes:
		return append(dst, *mem.At[[]byte](from)...), nil
	case Bool:
		return strconv.AppendBool(dst, *mem.At[bool](from)), nil
	case Decimal:
		return n.appendDecimal(dst, t, from)
	case Float:
		out := appendFloat(dst, t.Float(from), 8*int(t.Size))
		if !n.DecimalComma {
			return out, nil
		}
		if point := bytes.IndexByte(out[len(dst):], '.'); point >= 0 {
			out[len(dst)+point] = ','
		}
		return out, nil
	case Complex:
		return append(dst, strconv.FormatComplex(from.Value(t.Go).Complex(), 'g', -1, 8*int(t.Size))...), nil
	case Time:
		when := *mem.At[time.Time](from)
		if t.Date {
			return appendDate(dst, when, cmp.Or(t.Layout, n.Layout))
		}
		if n.plain && offsetOf(when)%60 != 0 {
			when = when.UTC() // RFC 3339 cannot hold the offset, and this keeps the instant.
		}
		return appendTime(dst, when, cmp.Or(t.Layout, n.Layout))
	case Duration:
		if n.plain {
			return appendInt(dst, *mem.At[int64](from)), nil
		}
		return append(dst, mem.At[time.Duration](from).String()...), nil
	}
	text, err := t.text.Append(from, dst[len(dst):])
	return append(dst, text...), err
}

// Float returns the float at an address.
func (t *Type) Float(from mem.Address) float64 {
	if t.Size == 8 {
		return *mem.At[float64](from)
	}
	return float64(*mem.At[float32](from))
}

// SetFloat stores the nearest float that the type has.
func (t *Type) SetFloat(to mem.Address, f float64) {
	if t.Size == 8 {
		*mem.At[float64](to) = f
	} else {
		*mem.At[float32](to) = float32(f)
	}
}

// A Parser reads scalars in a notation, for one goroutine. It is quickest if it has one column to itself.
type Parser struct {
	Notation
	Copies mem.Slab
	// recentLayout is the index of the clear layout that fitted last.
	recentLayout int
}

// Parse sets a scalar, whatever it held before. Only a string keeps the text.
// The error reads on from the text.
func (p *Parser) Parse(t *Type, to mem.Address, text string) (err error) {
	switch t.Reads {
	case Int, Uint, Decimal:
		return p.parseAmount(t, to, text)
	case Float:
		value, err := p.parseFloat(text, t)
		t.SetFloat(to, value)
		return err
	case String:
		*mem.At[string](to) = text
	case Bytes:
		*mem.At[[]byte](to) = p.Copies.Bytes(mem.BytesOf(text))
	case Bool:
		*mem.At[bool](to), err = parseBool(text)
	case Complex:
		value, err := strconv.ParseComplex(text, 8*int(t.Size))
		if err != nil {
			return fmt.Errorf("is not a %s", t.Go)
		}
		to.Value(t.Go).SetComplex(value)
	case Time:
		*mem.At[time.Time](to), err = parseTime(text, cmp.Or(t.Layout, p.Layout), &p.recentLayout)
		if err != nil && p.plain {
			return errors.New("is not a valid ISO date or time; read another form into a string, or a type with UnmarshalText")
		}
		if err == nil && t.Date && !p.plain && !isMidnight(*mem.At[time.Time](to)) {
			return errNotDate
		}
	case Duration:
		if p.plain {
			return p.parseAmount(t, to, text)
		}
		*mem.At[time.Duration](to), err = time.ParseDuration(text)
		return lo.Ternary(err == nil, nil, errNoUnits)
	default:
		to.Value(t.Go).SetZero() // UnmarshalText might reuse memory that an earlier record holds.
		if err := t.text.Decode(to, p.Copies.Bytes(mem.BytesOf(text))); err != nil {
			return fmt.Errorf("is not a %s: %w", t.Go, err)
		}
	}
	return err
}

var errNoUnits = errors.New("is not a duration with units, such as 1h30m or 2.5s")
