package schema

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/thence/thence/internal/schema/decimal"
)

// A Tag is what a field's tags say of its values. On a pointer, a Maybe, a list or a map, it speaks of the elements.
type Tag struct {
	// Precision is 0 unless the field is tagged as a decimal, with Scale places.
	Precision, Scale int
	Date             bool
	// Unit is Parquet's for a time or a duration, and Layout CSV's for a time.
	Unit   time.Duration
	Layout string
	// Carried marks a decimal or a date that comes from another format's tag.
	Carried bool
}

// A Field is a field of a struct.
type Field struct {
	*Type
	// Name is the column's. Path is the field's own, or in a [Column] the way to it.
	Name, Path string
	Offset     uintptr
	// Embedded marks an embedded field whose tag gives it no name, and Blank one called _.
	Embedded, Blank bool
	// Open marks a value whose own names stand beside those of the other fields.
	Open bool
	// These are set by the options omitempty, omitzero, string and case:strict.
	OmitEmpty, OmitZero, Quoted, CaseStrict bool

	tagged, descending bool
}

func (b builder) fieldsOf(t reflect.Type, format Format) (fields []Field) {
	for member := range t.Fields() {
		text, blank := member.Tag.Get(string(format)), member.Name == "_"
		hidden := !member.IsExported() && !member.Anonymous && format != Lines && !b.unexported && !blank
		if text == "-" || hidden && text == "" || blank && format != CSV || format == Lines && member.Type.Size() == 0 {
			continue
		}
		name, options := splitTag(member.Tag, format)
		f := Field{
			Name: cmp.Or(name, member.Name), Path: member.Name, Offset: member.Offset, Embedded: member.Anonymous && name == "", Blank: blank,
			tagged: name != "", descending: IsDescending(member),
		}
		tag, err := f.readOptions(member.Tag, options, format)
		f.Type = b.build(typeKey{member.Type, format, tag})
		if hidden {
			err = fmt.Errorf(`it has a %s tag but is not exported: export it, or tag it %[1]s:"-"`, format)
		}
		if err != nil {
			f.Type = &Type{Go: member.Type, Err: err}
		} else if f.Embedded && f.Kind == Maybe && format == JSON {
			// Go's JSON takes the fields of any embedded struct for the outer one's.
			f.Type = &Type{Go: f.Go, Kind: Struct, Reads: Struct, Writes: Struct, Fields: b.fieldsOf(f.Go, format)}
		}
		fields = append(fields, f)
	}
	return fields
}

// IsDescending recognises the field of a writable.Desc, also in a type declared from one.
func IsDescending(f reflect.StructField) bool { return f.Tag.Get("writable") == "descending" }

var (
	// A CSV column's name may hold commas, so only known endings are options.
	csvOptions    = regexp.MustCompile(`(,(date|omitempty|omitzero| ?decimal(\(.*)?))+$`)
	oneOption     = regexp.MustCompile(`[^, (][^,(]*(\([^)]*\)?)?`)
	decimalOption = regexp.MustCompile(`^decimal\((\d{1,2}), ?(\d{1,2})\)$`)
	units         = map[string]time.Duration{"millis": time.Millisecond, "micros": time.Microsecond, "nanos": time.Nanosecond}
)

// splitTag returns the column's name, which may be empty, and the options in a format's tag.
func splitTag(tags reflect.StructTag, format Format) (name string, options []string) {
	text := tags.Get(string(format))
	switch format {
	case Lines:
		return "", nil
	case CSV:
		name = strings.TrimSuffix(text, csvOptions.FindString(text))
	default:
		name, _, _ = strings.Cut(text, ",")
	}
	return name, oneOption.FindAllString(text[len(name):], -1)
}

// readOptions follows the format's own options. Without any that says what the values
// mean, it follows a decimal tag, or failing that the decimal or date of another format.
func (f *Field) readOptions(tags reflect.StructTag, options []string, format Format) (tag Tag, err error) {
	for _, option := range options {
		switch {
		case option == "omitempty":
			f.OmitEmpty = true
		case option == "omitzero":
			f.OmitZero = true
		case format == JSON && strings.HasPrefix(option, "decimal"):
			return tag, errors.New(`other JSON code refuses a json tag with decimal: give it a tag of its own, as in decimal:"12,2"`)
		case format == JSON:
			f.Quoted, f.CaseStrict, f.Embedded = f.Quoted || option == "string", f.CaseStrict || option == "case:strict", f.Embedded || option == "embed"
		case units[option] > 0:
			tag.Unit = units[option]
		case option == "date" || strings.HasPrefix(option, "decimal"):
			err = cmp.Or(err, tag.set(option))
		default:
			return tag, fmt.Errorf("the tag option %q is not one of date, millis, micros, nanos, omitempty, omitzero and decimal(precision,scale)", option)
		}
	}
	switch shared, ok := tags.Lookup("decimal"); {
	case err != nil || tag != Tag{}:
	case ok:
		err = tag.set("decimal(" + shared + ")")
	default:
		tag, err = carriedTag(tags)
	}
	if format == CSV {
		tag.Layout = tags.Get("layout")
	}
	return tag, err
}

func carriedTag(tags reflect.StructTag) (tag Tag, _ error) {
	for _, format := range []Format{CSV, Parquet, DB} {
		_, options := splitTag(tags, format)
		for _, option := range options {
			if option != "date" && !strings.HasPrefix(option, "decimal") {
				continue
			}
			earlier := tag
			if err := tag.set(option); err != nil {
				return tag, err
			}
			if earlier.Precision > 0 && earlier.Scale != tag.Scale {
				return tag, errors.New(`its tags give different scales: say which holds elsewhere, as in decimal:"12,2"`)
			}
			tag.Precision, tag.Carried = max(tag.Precision, earlier.Precision), true
		}
	}
	return tag, nil
}

// set takes date or decimal(precision,scale).
func (t *Tag) set(option string) error {
	if option == "date" {
		t.Date = true
		return nil
	}
	match := decimalOption.FindStringSubmatch(option)
	if match == nil {
		return fmt.Errorf("the tag option %q is not of the form decimal(precision,scale)", option)
	}
	t.Precision, _ = strconv.Atoi(match[1])
	t.Scale, _ = strconv.Atoi(match[2])
	if t.Precision < max(t.Scale, 1) || t.Precision > decimal.MaxDigits {
		return fmt.Errorf("%s needs a precision from 1 to %d, and a scale no greater", option, decimal.MaxDigits)
	}
	return nil
}

// applyTag makes a decimal of a type, or refuses a tag that does not suit it.
// A carried tag yields to the type's own methods, except in Parquet, which has decimal columns.
func (t *Type) applyTag() error {
	isTime, holdsDigits := t.Kind == Time || t.Writes == Time, t.Kind == Int || t.Kind == Uint || t.Kind == String || t.Kind == Decimal
	hasMethods := t.Reads != t.Kind || t.Writes != t.Kind
	switch {
	case t.Elem != nil && !hasMethods:
	case t.Layout != "" && !isTime:
		return errors.New("it has a layout tag but is no time.Time")
	case t.Precision > 0 && t.Writes == Decimal:
	case t.Carried && hasMethods && t.Writes != Time && t.format != Parquet:
		t.Tag = Tag{}
	case t.Precision > 0 && holdsDigits:
		t.Reads, t.Writes = Decimal, Decimal
	case t.Precision == 0 && isTime && t.Tag != Tag{}:
		t.Reads, t.Writes = Time, Time
		return CheckLayout(t.Layout)
	case t.Carried:
		t.Tag = Tag{}
	case t.Precision > 0 || t.Date || t.Unit > 0 && t.Kind != Duration:
		return fmt.Errorf("its tag's option does not apply to %v: date is for a time.Time, a unit for a time or a duration, and decimal for an integer, a string or a writable.Decimal", t.Go)
	}
	return nil
}
