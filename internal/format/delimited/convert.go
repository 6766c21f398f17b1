package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// A converter turns cells into the values of fields.
type converter struct {
	notation Notation
	missing  []string
	slabs    slabs
}

// store sets a field of a record, whatever it held before. Its error reads on from the cell's text.
func (c *converter) store(record address, s *step, cell Cell) error {
	f, to := s.field, record.plus(s.offset)
	if f.kind == stringKind && !f.optional {
		*as[string](to) = cell.Text
		return nil
	}
	text, missing := cell.Text, cell.Missing
	if f.kind != stringKind && f.kind != bytesKind && f.kind != textKind {
		text = trim(text)
		missing = missing || text == "" || slices.Contains(c.missing, text)
	}
	switch {
	case missing && f.optional:
		f.setAbsent(record)
		return nil
	case missing && f.kind == bytesKind:
		*as[[]byte](to) = nil
		return nil
	case missing && f.kind != textKind:
		return fmt.Errorf("is a missing value, which %s cannot hold; make it a *%s", f.path, f.typ)
	case f.pointer:
		value := c.slabs.newValue(f)
		to.pointAt(value)
		to = value
	case f.optional:
		*as[bool](record.plus(f.flags[0])) = true
	}
	switch err := c.parse(to, s, text); {
	case err == nil:
		return nil
	case f.kind == textKind:
		return c.retryText(record, s, to, cell, err)
	case f.optional && errors.Is(err, errNotNumber):
		return fmt.Errorf("%w; if it stands for a missing value, give io.Missing(%s)", err, excerpt(text))
	default:
		return err
	}
}

// setAbsent makes a pointer nil, or a Maybe zero.
func (f *field) setAbsent(record address) {
	if f.pointer {
		record.plus(f.offset).pointAt(address{})
		return
	}
	record.plus(f.offset).zero(f.typ)
	*as[bool](record.plus(f.flags[0])) = false
}

func (c *converter) parse(to address, s *step, text string) (err error) {
	switch f := s.field; f.kind {
	case intKind, uintKind:
		var bits uint64
		bits, err = c.notation.parseInteger(text, f)
		to.setBits(f.size, bits)
	case decimalKind:
		var bits uint64
		bits, err = c.notation.parseDecimal(text, f)
		to.setBits(f.size, bits)
	case floatKind:
		var value float64
		value, err = c.notation.parseFloat(text, f)
		if f.size == 8 {
			*as[float64](to) = value
		} else {
			*as[float32](to) = float32(value)
		}
	case complexKind:
		value, parseErr := strconv.ParseComplex(text, 8*int(f.size))
		if parseErr != nil {
			return fmt.Errorf("is not a %s", f.typ)
		}
		if f.size == 16 {
			*as[complex128](to) = value
		} else {
			*as[complex64](to) = complex64(value)
		}
	case boolKind:
		*as[bool](to), err = parseBool(text)
	case stringKind:
		*as[string](to) = text
	case bytesKind:
		*as[[]byte](to) = c.slabs.copyOf(text)
	case timeKind:
		*as[time.Time](to), err = parseTime(text, c.notation.layoutOf(f), &s.recentLayout)
		if err == nil && f.option.Date && !isMidnight(*as[time.Time](to)) {
			return errNotDate
		}
	case durationKind:
		*as[time.Duration](to), err = time.ParseDuration(text)
		if err != nil {
			return errors.New("is not a duration with units, such as 1h30m or 2.5s")
		}
	default:
		to.clear(f) // UnmarshalText might reuse memory that an earlier record holds.
		if err := aimed(f.methods.unmarshaler, to).UnmarshalText(c.slabs.copyOf(text)); err != nil {
			return fmt.Errorf("is not a %s: %w", f.typ, err)
		}
	}
	return err
}

// retryText gives a type that refused a cell the tolerances of the built-in
// ones: spaces round the text, and a blank cell for nil.
func (c *converter) retryText(record address, s *step, to address, cell Cell, refusal error) error {
	text := trim(cell.Text)
	if s.optional && text == "" {
		s.setAbsent(record)
		return nil
	}
	if text == cell.Text {
		return refusal
	}
	return c.parse(to, s, text)
}

func (n *Notation) layoutOf(f *field) string {
	if f.layout != "" {
		return f.layout
	}
	return n.Layout
}
