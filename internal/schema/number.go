package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/thence/thence/internal/schema/decimal"
)

func (n *Notation) parseFloat(text string, t *Type) (float64, error) {
	if !n.DecimalComma && n.Thousands != "." {
		// A zero goes on, to keep its sign.
		if amount, ok := decimal.ParseShort(text, '.'); ok && t.Size == 8 && len(text) <= 15 {
			if value, _ := amount.Float(64); value != 0 {
				return value, nil
			}
		}
		if value, err := strconv.ParseFloat(text, 8*int(t.Size)); err == nil && !hasGoSyntax(text) {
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
	value, err := strconv.ParseFloat(plain, 8*int(t.Size))
	if err != nil {
		return 0, fmt.Errorf("is out of range for %s", t.Go)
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

var (
	decimalNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	oneGroup      = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2}[.,]\d{3}$`)
	typography    = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")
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
	for _, point := range []string{",", "."} {
		for _, thousands := range []string{"", ",", ".", " ", "'"} {
			if plain, ok := respell(text, point, thousands); ok && point != thousands {
				if point == "," && thousands != "." && !strings.Contains(text, ",") {
					break // nothing speaks for a decimal comma
				}
				advice = append(advice, fmt.Sprintf("for %s give %s", plain, notationAdvice(point, thousands)))
				break
			}
		}
	}
	switch {
	case advice == nil && strings.ContainsAny(text, "0123456789"):
		return "", errors.New("is not a number as it stands: units, currency signs, brackets and a trailing minus are not read")
	case advice == nil:
		return "", decimal.ErrSyntax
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
		if !wellGrouped(strings.Split(strings.TrimLeft(whole, "+-"), thousands)) {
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

func parseBool(text string) (bool, error) {
	if text == "true" || text == "false" {
		return text == "true", nil
	}
	for i, word := range [...]string{"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"} {
		if len(text) == len(word) && strings.EqualFold(text, word) {
			return i%2 == 1, nil
		}
	}
	return false, errors.New("is not true or false")
}

// PointMayGroup reports whether a number's one point could stand for thousands, as in 2.450.
func PointMayGroup(text string) bool {
	return len(text) > 4 && text[len(text)-4] == '.' && oneGroup.MatchString(text)
}

// IsNegativeNumber reports whether a text is a number with a minus, in either notation.
func IsNegativeNumber(text string) bool {
	return strings.HasPrefix(text, "-") && decimalNumber.MatchString(strings.Replace(text, ",", ".", 1))
}

// appendFloat adds to dst the shortest text that reads back as f, a float of
// the given size in bits (32 or 64). Magnitudes from 1e-6 up to 1e21 are plain
// digits, whole ones ending in ".0"; others have an exponent. The rest are
// "NaN", "Infinity" and "-Infinity".
func appendFloat(dst []byte, f float64, bits int) []byte {
	smallest := 1e-6
	if bits == 32 {
		f, smallest = float64(float32(f)), float64(float32(smallest))
	} else if out, ok := appendShortFloat(dst, f); ok {
		return out
	}
	switch magnitude := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f != 0 && (magnitude < smallest || magnitude >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	out := strconv.AppendFloat(dst, f, 'f', -1, bits)
	if bytes.IndexByte(out[len(dst):], '.') < 0 {
		out = append(out, ".0"...)
	}
	return out
}
