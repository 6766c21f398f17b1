package io

import (
	"cmp"
	"encoding"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/delimited"
)

// JSONLinesInput reads one JSON value a line into T, keyed by the line's byte
// offset, and skips blank lines. It follows encoding/json/v2, with names matched
// in any case. An absent key leaves the zero value. A record is bad if it has
// null for a number, bool or time that is no pointer, or nests more than 10,000
// deep. In an interface, an integer beyond 2^53 is an int64 or a uint64.
// A time is an ISO date, with or without a time, and in UTC if it has no offset.
// Paths and options are as for [TextInput].
func JSONLinesInput[T any](path string, options ...Option) chain.Chain[int64, T] {
	careful := needsInspection(reflect.TypeFor[T](), map[reflect.Type]bool{})
	return chainOf[int64, T](lineInput("JSONLinesInput", path, 0, options, func(to anyFeed) lineParser {
		feed, value := to.(*chain.Feed[int64, T]), new(T)
		decoder := &jsonDecoder{careful: careful, pointer: value, clear: func() { *value = *new(T) }}
		return func(offset int64, line string) bool {
			feed.At(offset)
			found, err := decoder.decode(line)
			if err != nil {
				return feed.Reject(line, err)
			}
			return !found || feed.Emit(offset, *value)
		}
	}))
}

var (
	quickJSON = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsonv1.FormatDurationAsNano(true))
	// carefulJSON looks at every value, so it is kept for the lines that need it.
	carefulJSON = json.JoinOptions(quickJSON, json.WithUnmarshalers(
		json.JoinUnmarshalers(json.UnmarshalFromFunc(unmarshalMaybe), json.UnmarshalFromFunc(checkJSON))))
)

// A jsonDecoder reads lines into the variable that pointer points at.
type jsonDecoder struct {
	careful bool // for every line
	text    []byte
	pointer any
	clear   func()
}

// decode finds no record in a blank line.
func (d *jsonDecoder) decode(line string) (found bool, _ error) {
	// Files that were joined together have a byte order mark on later lines too.
	text := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	if text == "" {
		return false, nil
	}
	d.text = append(d.text[:0], text...)
	if !d.careful && !strings.Contains(text, "null") && d.unmarshal(quickJSON) == nil {
		return true, nil
	}
	if err := d.unmarshal(carefulJSON); err != nil {
		return false, jsonError{err}
	}
	return true, nil
}

// A jsonError puts the library's errors in words of its own, because the library
// varies its wording from run to run, and a trap's output must not.
type jsonError struct{ error }

func (e jsonError) Unwrap() error { return e.error }

func (e jsonError) Error() string {
	const layout = "JSON Lines has one whole record a line, with no array round them"
	wrong, ok := errors.AsType[*json.SemanticError](e.error)
	switch {
	case !ok && errors.Is(e.error, io.ErrUnexpectedEOF):
		return "the JSON value is unfinished: " + layout
	case !ok:
		return "invalid JSON: " + strings.TrimPrefix(e.error.Error(), "jsontext: ")
	}
	kinds := map[jsontext.Kind]string{'n': "null", 't': "true", 'f': "false", '"': "a string", '0': "a number", '[': "an array", '{': "an object"}
	message := fmt.Sprintf("%.100s does not fit %v", cmp.Or(string(wrong.JSONValue), kinds[wrong.JSONKind], "the value"), wrong.GoType)
	if wrong.JSONPointer != "" {
		message = fmt.Sprintf("at %.200q: %s", wrong.JSONPointer, message)
	}
	switch {
	case wrong.Err != nil:
		return fmt.Sprintf("%s: %.300v", message, wrong.Err)
	case wrong.JSONKind == '[' && wrong.JSONPointer == "":
		return message + ": " + layout
	case wrong.JSONKind == '"' && wrong.GoType != nil && isNumber(reflect.Zero(wrong.GoType)):
		return message + ": a number in quotes needs the tag `json:\",string\"`"
	}
	return message
}

func isNumber(value reflect.Value) bool { return value.CanInt() || value.CanUint() || value.CanFloat() }

func (d *jsonDecoder) unmarshal(options json.Options) error {
	d.clear()
	return json.Unmarshal(d.text, d.pointer, options)
}

// checkJSON decodes the values that the library would bend or needlessly refuse,
// and leaves it the rest. The target is a pointer.
func checkJSON(decoder *jsontext.Decoder, target any) error {
	kind := decoder.PeekKind()
	if when, ok := target.(*time.Time); ok && kind == '"' {
		return decodeTime(decoder, when)
	}
	if kind != 'n' && kind != '0' {
		return errors.ErrUnsupported
	}
	switch target := target.(type) {
	case *any:
		if kind == '0' {
			return decodeUntypedNumber(decoder, target)
		}
	case *time.Time:
		if kind == 'n' {
			return needsPointer(reflect.TypeFor[time.Time]())
		}
	case json.Unmarshaler, json.UnmarshalerFrom:
		return errors.ErrUnsupported
	}
	value := reflect.ValueOf(target).Elem()
	integer := value.CanInt() || value.CanUint()
	_, textual := target.(encoding.TextUnmarshaler)
	switch record := decoder.StackDepth() == 0; {
	case kind == '0' && integer && !textual:
		return decodeInteger(decoder, value)
	case kind == 'n' && (isNumber(value) || value.Kind() == reflect.Bool || record && value.Kind() == reflect.Struct):
		return needsPointer(value.Type())
	}
	return errors.ErrUnsupported
}

func needsPointer(t reflect.Type) error {
	return &json.SemanticError{JSONKind: 'n', GoType: t, Err: errors.New("null needs a pointer")}
}

// decodeTime takes more than RFC 3339, since Python and databases leave out the T, the zone or the time.
func decodeTime(decoder *jsontext.Decoder, target *time.Time) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	text := token.String()
	if target.UnmarshalText([]byte(text)) == nil {
		return nil
	}
	var ok bool
	*target, ok = delimited.ClearTime(text)
	if !ok {
		err = fmt.Errorf("%.40q is not a valid ISO date or time; read another form into a string, or a type with UnmarshalText", text)
		return &json.SemanticError{JSONKind: '"', GoType: reflect.TypeFor[time.Time](), Err: err}
	}
	return nil
}

// decodeInteger also takes 4.0, as pandas writes the integers of a column with gaps.
func decodeInteger(decoder *jsontext.Decoder, value reflect.Value) error {
	number, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	digits, fraction, _ := strings.Cut(string(number), ".")
	switch {
	case strings.Trim(fraction, "0") != "":
		err = strconv.ErrSyntax
	case value.CanInt():
		var n int64
		n, err = strconv.ParseInt(digits, 10, value.Type().Bits())
		value.SetInt(n)
	default:
		var n uint64
		n, err = strconv.ParseUint(digits, 10, value.Type().Bits())
		value.SetUint(n)
	}
	if err != nil {
		return &json.SemanticError{JSONKind: '0', JSONValue: number.Clone(), GoType: value.Type()}
	}
	return nil
}

func decodeUntypedNumber(decoder *jsontext.Decoder, target *any) error {
	const exactDigits, exactInFloat = 15, 1 << 53
	number, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	if len(number) > exactDigits {
		if n, err := strconv.ParseInt(string(number), 10, 64); err == nil {
			if n > exactInFloat || n < -exactInFloat {
				*target = n
				return nil
			}
		} else if n, err := strconv.ParseUint(string(number), 10, 64); err == nil {
			*target = n
			return nil
		}
	}
	*target, err = strconv.ParseFloat(string(number), 64)
	if err != nil {
		return strconv.ErrRange
	}
	return nil
}

// needsInspection reports whether a type holds an interface or a Maybe, which the library alone gets wrong.
func needsInspection(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return needsInspection(t.Elem(), seen)
	case reflect.Struct:
		if isMaybe(t) {
			return true
		}
		for field := range t.Fields() {
			if needsInspection(field.Type, seen) {
				return true
			}
		}
		return false
	default:
		return t.Kind() == reflect.Interface
	}
}
