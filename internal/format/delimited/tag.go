package delimited

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// MaxPrecision is that of the widest decimal that an int64 always holds.
const MaxPrecision = 18

// An Option is what a csv tag and a parquet tag can both say after a column's name.
type Option struct {
	Date bool
	// Precision is 0 unless the field is an integer that counts units of 10^-Scale.
	Precision, Scale int
}

var (
	decimalOption = regexp.MustCompile(`^decimal\((\d{1,2}), ?(\d{1,2})\)$`)
	// A column's name may hold commas, so only a known ending is an option.
	optionEnding = regexp.MustCompile(`,(date| ?decimal(\(.*)?)$`)
)

// ParseOption reads date or decimal(precision,scale). Any other word is the zero Option.
func ParseOption(text string) (option Option, err error) {
	if !strings.HasPrefix(text, "decimal") {
		return Option{Date: text == "date"}, nil
	}
	match := decimalOption.FindStringSubmatch(text)
	if match == nil {
		return option, fmt.Errorf("the tag option %q is not of the form decimal(precision,scale)", text)
	}
	option.Precision, _ = strconv.Atoi(match[1])
	option.Scale, _ = strconv.Atoi(match[2])
	if option.Precision < max(option.Scale, 1) || option.Precision > MaxPrecision {
		return option, fmt.Errorf("%s needs a precision from 1 to %d, and a scale no greater", text, MaxPrecision)
	}
	return option, nil
}

// SplitTag returns the column's name and the option in a field's csv tag. Either may be empty.
func SplitTag(tag reflect.StructTag) (name, option string) {
	name = strings.TrimSuffix(tag.Get("csv"), ",omitempty")
	if at := optionEnding.FindStringIndex(name); at != nil {
		return strings.TrimSuffix(name[:at[0]], ",omitempty"), strings.TrimSpace(name[at[0]+1:])
	}
	return name, ""
}

// applyOption follows the option of a field's csv tag or, failing that, of its
// parquet tag. The latter yields to a type's own text form.
func (f *field) applyOption() error {
	_, text := SplitTag(f.tag)
	own := text != ""
	if !own {
		_, text, _ = strings.Cut(f.tag.Get("parquet"), ",")
	}
	option, err := ParseOption(text)
	zero := reflect.Zero(f.typ)
	switch {
	case err != nil:
		return fmt.Errorf("the field %s: %w", f.path, err)
	case option.Date && f.kind == timeKind:
		f.option = option
	case option.Precision > 0 && (f.kind == intKind || f.kind == uintKind || own && f.kind == textKind && (zero.CanInt() || zero.CanUint())):
		f.option, f.kind, f.unsigned = option, decimalKind, zero.CanUint()
	case own:
		return fmt.Errorf("the field %s: %s does not apply to %s; date is for a time.Time, and decimal for an integer", f.path, text, f.typ)
	}
	return nil
}

// MaybeParts returns the fields of a chain.Maybe, which formats treat as they do a pointer.
func MaybeParts(t reflect.Type) (value, ok reflect.StructField, isMaybe bool) {
	if t.Kind() != reflect.Struct || !strings.HasPrefix(t.Name(), "Maybe[") || !strings.HasSuffix(t.PkgPath(), "/thence/chain") {
		return value, ok, false
	}
	return t.Field(0), t.Field(1), true
}
