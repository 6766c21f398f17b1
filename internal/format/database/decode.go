package database

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
	"github.com/thence/thence/internal/schema/decimal"
)

// A fieldDecoder fills one field from one column of a result.
type fieldDecoder struct {
	*schema.Column
	// index and name are the column's, and isDate says that its type is DATE.
	index   int
	name    string
	isDate  bool
	reach   func(record mem.Address) mem.Address
	parser  schema.Parser
	scanner mem.Methods[sql.Scanner]
}

type decoder []*fieldDecoder

// decoder matches the fields with a result's columns. A type that is no struct takes a lone column, whatever its name.
func (cs Columns) decoder(types []*sql.ColumnType, isStruct bool) (d decoder, _ error) {
	header := lo.Map(types, func(t *sql.ColumnType, _ int) string { return t.Name() })
	found, err := schema.Match(cs.names(), header)
	if err != nil {
		return nil, err
	}
	if !isStruct && len(header) == 1 {
		found[0] = 0
	}
	var missing []string
	for i, index := range found {
		c := &cs[i]
		if index < 0 {
			if !c.Omissible() || lo.Max(found) < 0 {
				missing = append(missing, c.Name)
			}
			continue
		}
		f := &fieldDecoder{
			Column: c, index: index, name: header[index], isDate: strings.EqualFold(types[index].DatabaseTypeName(), "DATE"),
			reach: c.Reacher(), parser: schema.Parser{Notation: schema.Plain},
		}
		if c.Reads == schema.Custom {
			f.scanner = mem.MethodsOf[sql.Scanner](c.Go)
		}
		d = append(d, f)
	}
	return d, schema.NoColumn(missing, header)
}

// decode fills a zero record. Nulls come last, as the other columns say whether a struct round them is nil.
func (d decoder) decode(record mem.Address, row []any) error {
	for _, f := range d {
		if value := row[f.index]; value != nil {
			if err := f.set(f.reach(record), value); err != nil {
				return fmt.Errorf("the column %q: %s %w", f.name, schema.Excerpt(textOf(value)), err)
			}
		}
	}
	for _, f := range d {
		if row[f.index] != nil {
			continue
		}
		switch at, present := f.Locate(record); {
		case !present:
		case f.Reads == schema.Custom:
			if err := f.scanner.On(at).Scan(nil); err != nil {
				return fmt.Errorf("the column %q: NULL is not a %s: %w", f.name, f.Go, err)
			}
		case !f.HasNil():
			return fmt.Errorf("the column %q is NULL, and the field %s cannot be: make it a pointer or a chain.Maybe", f.name, f.Path)
		}
	}
	return nil
}

// set stores a value exactly. What is not of the field's own kind goes by way of its text. The error reads on from the value.
func (f *fieldDecoder) set(to mem.Address, value any) error {
	if f.Reads == schema.Custom {
		if err := f.scanner.On(to).Scan(value); err != nil {
			return fmt.Errorf("is not a %s: %w", f.Go, err)
		}
		return nil
	}
	switch v := value.(type) {
	case int64:
		if f.Reads != schema.Decimal && (f.Kind == schema.Int || f.Kind == schema.Uint) {
			if !f.SetInteger(to, v, false) {
				return fmt.Errorf("%w for %s", decimal.ErrRange, f.Go)
			}
			return nil
		}
		if f.Reads == schema.Float {
			nearest, exact := decimal.Of(v, false, 0).Float(8 * int(f.Size))
			return f.setFloat(to, nearest, exact)
		}
	case float64:
		if f.Reads == schema.Float {
			return f.setFloat(to, v, f.Size == 8 || fitsFloat32(v))
		}
		if (f.Kind == schema.Int || f.Kind == schema.Uint) && v == math.Trunc(v) {
			value = strconv.FormatFloat(v, 'f', 0, 64) // The shortest text of a large float is another number.
		}
	case bool:
		if f.Reads == schema.Bool {
			*mem.At[bool](to) = v
			return nil
		}
	case []byte:
		if f.Reads == schema.Bytes {
			*mem.At[[]byte](to) = v
			return nil
		}
	case time.Time:
		if f.Reads == schema.Time {
			return f.setTime(to, v)
		}
		if f.isDate && isMidnight(v) {
			value = v.Format(time.DateOnly)
		}
	}
	if err := f.parser.Parse(f.Type, to, textOf(value)); err != nil || f.Reads != schema.Time {
		return err
	}
	return f.setTime(to, *mem.At[time.Time](to))
}

func (f *fieldDecoder) setFloat(to mem.Address, value float64, exact bool) error {
	if !exact {
		return fmt.Errorf("has more digits than a %s holds", f.Go)
	}
	f.SetFloat(to, value)
	return nil
}

// fitsFloat32 reports whether a float32 has the same value, or prints as the same number.
func fitsFloat32(f float64) bool {
	narrow := float64(float32(f))
	return narrow == f || math.IsNaN(f) || strconv.FormatFloat(narrow, 'g', -1, 32) == strconv.FormatFloat(f, 'g', -1, 64)
}

// setTime stores it in UTC, as a driver's own zone is the machine's or the session's. A date keeps its day.
func (f *fieldDecoder) setTime(to mem.Address, when time.Time) error {
	if f.isDate && isMidnight(when) {
		when = time.Date(when.Year(), when.Month(), when.Day(), 0, 0, 0, 0, time.UTC)
	}
	if f.Date && !isMidnight(when.UTC()) {
		return errors.New("is not at midnight, as a date must be")
	}
	*mem.At[time.Time](to) = when.UTC()
	return nil
}

func isMidnight(t time.Time) bool {
	hour, minute, second := t.Clock()
	return hour|minute|second|t.Nanosecond() == 0
}

// textOf shares the memory of bytes, which nothing else may change.
func textOf(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case string:
		return v
	case []byte:
		return mem.StringOf(v)
	case float64:
		text, _ := schema.Plain.Append(nil, plainFloat, mem.AddressOf(&v))
		return mem.StringOf(text)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}
