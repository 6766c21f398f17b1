// Package hive names the column=value folders of a partitioned dataset.
package hive

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
	"github.com/thence/thence/internal/schema/codec"
)

const (
	// nullPartition is what Hive calls the folder of a null.
	nullPartition = "__HIVE_DEFAULT_PARTITION__"
	// maxFolderName is the longest name that local file systems and HDFS take.
	maxFolderName = 255
)

var columnName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_-]*$`)

// A Level names the folders of one column, for one goroutine.
type Level struct {
	column string
	goType reflect.Type
	value  schema.Column
	// form writes a list or a map, and is nil for a scalar.
	form *codec.TextForm
	// text is that of the last value, and is empty for a null.
	text []byte
}

// NewLevel returns the level of a column whose values are of a type.
func NewLevel(column string, t reflect.Type) (*Level, error) {
	form, err := codec.Text(t)
	switch {
	case err != nil:
		return nil, err
	case !slices.Equal(form.Columns(), []string{"value"}):
		return nil, fmt.Errorf("%v is not a single value: call PartitionBy once for each field", t)
	case !columnName.MatchString(column):
		return nil, errors.New("a column's name is a letter or digit, then letters, digits, _ and -")
	}
	columns, err := schema.Of(t, schema.Lines).Columns(false)
	return &Level{column: column, goType: t, value: columns[0], form: lo.Ternary(columns[0].Writes.IsScalar(), nil, form)}, err
}

// Clone returns the level for another goroutine.
func (l *Level) Clone() *Level { return lo.Must(NewLevel(l.column, l.goType)) }

// AppendName appends the name of the folder for the value at an address.
func (l *Level) AppendName(dst []byte, from mem.Address) ([]byte, error) {
	out, err := l.appendValue(append(append(dst, l.column...), '='), from)
	if name := out[len(dst):]; err == nil && len(name) > maxFolderName {
		err = fmt.Errorf("the folder name %.60q... has %d bytes, and %d is the most", name, len(name), maxFolderName)
	}
	if err != nil {
		return dst, fmt.Errorf("PartitionBy(%q): %w", l.column, err)
	}
	return out, nil
}

func (l *Level) appendValue(dst []byte, from mem.Address) (_ []byte, err error) {
	value, present := l.value.Locate(from)
	switch {
	case !present || l.value.IsNull(value):
		l.text = l.text[:0]
		return append(dst, nullPartition...), nil
	case l.form != nil:
		l.text, err = l.form.Append(l.text[:0], from, true)
	default:
		l.text, err = schema.Plain.Append(l.text[:0], l.value.Type, value)
	}
	switch {
	case err != nil:
		return dst, err
	case !utf8.Valid(l.text):
		return dst, fmt.Errorf("%.60q is not UTF-8", l.text)
	case len(l.text) > 0:
		return appendEscaped(dst, l.text), nil
	case l.nullable():
		return dst, errEmptyOrNil
	}
	return append(dst, nullPartition...), nil
}

func (l *Level) nullable() bool { return l.value.Hops != nil || l.value.Nullable() }

var errEmptyOrNil = errors.New("an empty value would share the folder " + nullPartition +
	" with nil: return nil for it if they mean the same, or else a text that is not empty")

// special marks the bytes that Hive escapes.
var special = func() (special [256]bool) {
	for c := range special {
		special[c] = c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^"+lo.Ternary(runtime.GOOS == "windows", " <>|", ""), byte(c)) >= 0
	}
	return special
}()

// appendEscaped writes as %XX the special bytes, and the first byte of a text that would otherwise be read as a null.
func appendEscaped(dst, text []byte) []byte {
	const hex = "0123456789ABCDEF"
	likeNull := string(text) == nullPartition || len(text) == len("null") && bytes.EqualFold(text, []byte("null"))
	for i, c := range text {
		if special[c] || i == 0 && likeNull || runtime.GOOS == "windows" && c == '.' && i == len(text)-1 {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}
