package database

import (
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema/decimal"
)

// checkOf returns the check of a column. Databases refuse what is too large or too long, but round what is too fine.
func checkOf(d dialect, typeName string, t *sql.ColumnType) func(cell) error {
	if d == sqlite {
		return sqliteCheck(typeName)
	}
	_, scale, sized := t.DecimalSize()
	switch name := strings.TrimPrefix(typeName, "UNSIGNED "); name {
	case "NUMERIC", "DECIMAL":
		// PostgreSQL has eleven bits for a scale, which may be negative.
		if sized && scale < 1<<11 {
			return hasPlaces(int(scale << 53 >> 53))
		}
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "INTEGER", "BIGINT":
		return hasPlaces(0)
	case "VARCHAR":
		if length, sized := t.Length(); sized && length > 0 {
			return keepsSpaces(length)
		}
	case "MONEY":
		return hasPlaces(2)
	case "FLOAT4", "FLOAT8", "FLOAT", "DOUBLE":
		return isFloat(lo.Ternary(name == "FLOAT4" || name == "FLOAT" && d == mysql, 32, 64))
	case "TIMESTAMP", "TIMESTAMPTZ", "DATETIME":
		return hasTimePlaces(lo.Ternary(sized, int(scale), 6))
	case "DATE":
		return isDate
	case "INTERVAL", "TIME", "TIMETZ":
		return isText
	}
	return nil
}

func hasPlaces(places int) func(cell) error {
	return func(c cell) error {
		if amount, err := decimal.Parse(strings.TrimSpace(c.text)); err == nil {
			if _, exact := amount.Rescale(places); !exact {
				return fmt.Errorf("would be rounded to %d decimal places: round it in the job, or widen the column", places)
			}
		}
		return nil
	}
}

// keepsSpaces is for the one kind of text that is cut to fit, and not refused.
func keepsSpaces(length int64) func(cell) error {
	return func(c cell) error {
		if strings.HasSuffix(c.text, " ") && int64(utf8.RuneCountInString(c.text)) > length {
			return fmt.Errorf("is too long for %d characters: trim it in the job, or widen the column", length)
		}
		return nil
	}
}

var errDigits = errors.New("would lose digits: round it in the job, or widen the column")

func isFloat(bits int) func(cell) error {
	return func(c cell) error {
		if c.kind == floatCell {
			return lo.Ternary(bits == 64 || fitsFloat32(c.value().(float64)), nil, errDigits)
		}
		if amount, err := decimal.Parse(strings.TrimSpace(c.text)); err == nil {
			if _, exact := amount.Float(bits); !exact {
				return errDigits
			}
		}
		return nil
	}
}

func hasTimePlaces(places int) func(cell) error {
	return func(c cell) error {
		_, fraction, _ := strings.Cut(c.text, ".")
		digits := len(fraction) - len(strings.TrimLeft(fraction, "0123456789"))
		if len(strings.TrimRight(fraction[:digits], "0")) > places {
			return fmt.Errorf("is finer than the column's %d decimal places: Truncate or Round it in the job", places)
		}
		return nil
	}
}

func isDate(c cell) error {
	if c.kind == timeCell && !strings.HasSuffix(c.text, "T00:00:00Z") {
		return errors.New(`is not at midnight in UTC: if it is in its own zone, tag the field db:",date"`)
	}
	return nil
}

func isText(c cell) error {
	if c.kind != textCell && c.kind != bytesCell {
		return errors.New("would be read as something else: give the column a string, in the database's own form")
	}
	return nil
}

// An affinity is what SQLite turns a column's values into.
type affinity int

const (
	numericAffinity affinity = iota
	realAffinity
	textAffinity
	noAffinity
)

func affinityOf(typeName string) affinity {
	switch {
	case mentions(typeName, "INT"):
		return numericAffinity
	case mentions(typeName, "CHAR", "CLOB", "TEXT"):
		return textAffinity
	case mentions(typeName, "BLOB") || typeName == "":
		return noAffinity
	case mentions(typeName, "REAL", "FLOA", "DOUB"): //nolint:misspell // It is SQLite's own rule.
		return realAffinity
	}
	return numericAffinity
}

func mentions(typeName string, words ...string) bool {
	return lo.SomeBy(words, func(word string) bool { return strings.Contains(typeName, word) })
}

// isRespelled reports whether a text is a number that is not in its shortest form, as 007 is not.
func isRespelled(text string) bool {
	amount, err := decimal.Parse(strings.TrimSpace(text))
	return err == nil && (amount.String() != text || amount.Scale > 0 && strings.HasSuffix(text, "0"))
}

// sqliteCheck knows that SQLite keeps 15 digits of a number that is no int64, and makes NULL of NaN.
func sqliteCheck(typeName string) func(cell) error {
	affinity := affinityOf(typeName)
	if affinity == textAffinity {
		return nil
	}
	// A type that SQLite does not know, such as STRING or JSON, counts as numeric.
	byDefault := affinity == numericAffinity && !mentions(typeName, "INT", "NUM", "DEC", "BOOL")
	return func(c cell) error {
		switch {
		case c.kind == floatCell && c.text == "NaN":
			return errors.New("would become NULL in SQLite: make it nil in the job")
		case byDefault && c.kind == textCell && isRespelled(c.text):
			return errors.New("would become a number in SQLite, and be spelled another way: make the column TEXT")
		case affinity == noAffinity || len(c.text) <= 15 || c.kind != intCell && c.kind != decimalCell && c.kind != textCell:
			return nil
		}
		if _, err := strconv.ParseInt(c.text, 10, 64); err == nil && affinity != realAffinity {
			return nil
		}
		amount, err := decimal.Parse(c.text)
		if err == nil && len(strings.Trim(strings.Replace(amount.String(), ".", "", 1), "-0")) > 15 {
			return errors.New("would lose digits, as SQLite keeps 15: make the column TEXT")
		}
		return nil
	}
}
