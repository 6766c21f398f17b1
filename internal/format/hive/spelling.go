package hive

import (
	"fmt"
	"math/big"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema"
)

// A Layout is the levels of a dataset's folders, outermost first.
type Layout []*Level

// Partition gives the ways in which tools spell a folder, such as "month=01/city=New%20York",
// one name. It reports false if the folder has other columns.
func (l Layout) Partition(folder string) (string, bool) {
	names := strings.Split(folder, "/")
	if len(names) != len(l) {
		return "", false
	}
	for i, level := range l {
		column, value, _ := strings.Cut(names[i], "=")
		if unescape(column) != level.column {
			return "", false
		}
		names[i] = level.meaning(value)
	}
	return strings.Join(names, "/"), true
}

// Conflict returns an error if, of a column's folders such as "day=mon", some hold a value and none holds one of the level's type.
func (l *Level) Conflict(folders []string) (err error) {
	for _, folder := range folders {
		_, value, _ := strings.Cut(folder, "=")
		_, notFloat := strconv.ParseFloat(value, 64)
		switch meaning := l.meaning(value); {
		case meaning == nullPartition, value == "":
		case !strings.HasPrefix(meaning, "="), l.value.Writes == schema.Float && notFloat == nil:
			return nil
		default:
			err = fmt.Errorf("%s holds no %v: have PartitionBy(%q) return the dataset's type", folder, l.goType, l.column)
		}
	}
	return err
}

var (
	escaped = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	numeral = regexp.MustCompile(`^[-+]?\d+(\.\d*)?([eE][-+]?\d{1,3})?$`)
	// timeLayouts have no zone where Spark, DuckDB and pyarrow write none.
	timeLayouts = []string{"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07", time.DateTime, time.DateOnly}
)

// unescape leaves a stray % alone, as Hive does.
func unescape(text string) string {
	return escaped.ReplaceAllStringFunc(text, func(code string) string { return lo.Must(url.PathUnescape(code)) })
}

// meaning returns the same text for the spellings of one value. It starts with "=" for what is no value of the type.
func (l *Level) meaning(spelling string) string {
	text, kind := unescape(spelling), l.value.Writes
	switch {
	case spelling == nullPartition, text == "" && !l.nullable():
		return nullPartition
	case kind == schema.Bool:
		if truth, err := strconv.ParseBool(text); err == nil {
			return strconv.FormatBool(truth)
		}
	case kind == schema.Time:
		for _, layout := range timeLayouts {
			if at, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
				return at.UTC().Format(time.RFC3339Nano)
			}
		}
	case kind == schema.Int, kind == schema.Uint, kind == schema.Float, kind == schema.Decimal:
		if numeral.MatchString(text) {
			return strings.Replace(lo.Must(new(big.Rat).SetString(text)).String(), "/", ":", 1)
		}
	default:
		return string(appendEscaped(nil, []byte(text)))
	}
	// Some versions of DuckDB write a null so, and it is no value of these types.
	return lo.Ternary(text == "NULL", nullPartition, "="+string(appendEscaped(nil, []byte(text))))
}
