package json

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format/scan"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A Decoder reads values of one type, for one goroutine. They share no memory with the text.
type Decoder struct {
	// Room, if set, is for the names of wide objects.
	Room *source.Room
	scanner
	parser  schema.Parser
	readers map[*schema.Type]*reader
	root    *reader
	objects []*object
	arenas  mem.Arenas
	// isRecord is set if the root is a struct, for which null will not do.
	isRecord bool
}

// A reader passes a value, whatever it is, and stores it at an address that holds a zero.
// A fault in the syntax is the scanner's, and outranks the reader's error.
type reader func(to mem.Address) error

// NewDecoder takes a type that has passed [Check].
func NewDecoder(t *schema.Type) *Decoder {
	d := &Decoder{parser: schema.Parser{Notation: schema.Plain}, readers: map[*schema.Type]*reader{}}
	d.root, d.isRecord = d.readerOf(t), t.Reads == schema.Struct && !t.Nullable()
	return d
}

// Layout is the advice for a file that may be JSON, but is not JSON Lines.
const Layout = "JSON Lines has one whole record a line: read an array, or records that are laid out otherwise, with io.JSONInput"

// Decode reads one value into an address that holds a zero. It finds nothing in a blank text.
// With isLine, its errors speak of JSON Lines.
func (d *Decoder) Decode(line string, isLine bool, to mem.Address) (found bool, _ error) {
	// Files that were joined together have a byte order mark on later lines too.
	text := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	if text == "" {
		return false, nil
	}
	d.start(text)
	d.arenas.Made += int64(len(text))
	d.depth, d.fault = 0, nil
	err := (*d.root)(to)
	d.peek()
	if d.at < len(text) {
		d.fail("it follows the record")
	}
	switch wrong, _ := errors.AsType[*misfit](err); {
	case isLine && (text[0] == '#' || strings.HasPrefix(text, "//")):
		return false, errors.New("the line is a comment, which JSON does not have; to pass over such lines give io.Comments")
	case isLine && (d.fault != nil || wrong != nil && wrong.path == "" && text[0] == '['):
		return false, fmt.Errorf("%w; %s", cmp.Or(d.fault, err), Layout)
	case d.fault != nil:
		return false, d.fault
	case err == nil && text == "null" && d.isRecord:
		return false, errors.New("null is no record: null needs a pointer")
	}
	return err == nil, err
}

// A misfit is a value that its field cannot hold.
type misfit struct {
	// path is a JSON Pointer.
	path  string
	cause error
}

func (m *misfit) Unwrap() error { return m.cause }

func (m *misfit) Error() string {
	if m.path == "" {
		return m.cause.Error()
	}
	return fmt.Sprintf("at %.200q: %.500v", m.path, m.cause)
}

// within puts a step before the path of a reader's error.
func within(step string, err error) error {
	if m, ok := errors.AsType[*misfit](err); ok && len(m.path) < 1000 {
		m.path = "/" + step + m.path
	}
	return err
}

func misfitf(format string, args ...any) error { return &misfit{cause: fmt.Errorf(format, args...)} }

// refuse passes a value of the wrong kind.
func (d *Decoder) refuse(t *schema.Type) error {
	value := d.skip()
	switch isNumber := schema.Int <= t.Reads && t.Reads <= schema.Float || t.Reads == schema.Duration; {
	case value == "null":
		return misfitf("null does not fit %v: null needs a pointer", t.Go)
	case isNumber && strings.HasPrefix(value, `"`):
		return misfitf("%.100s does not fit %v: a number in quotes needs the tag `json:\",string\"`", value, t.Go)
	}
	return misfitf("%.100s does not fit %v", value, t.Go)
}

// readerOf returns where the type's reader is, or will be once a type that holds itself is done.
func (d *Decoder) readerOf(t *schema.Type) *reader {
	if d.readers[t] == nil {
		d.readers[t] = new(reader)
		*d.readers[t] = d.compile(t, false)
	}
	return d.readers[t]
}

// compile returns the reader of a type. If quoted, a number is in quotes.
func (d *Decoder) compile(t *schema.Type, quoted bool) reader {
	read, zeroIsAValue := d.compilePresent(t, quoted), t.ZeroIsAValue()
	if t.Reads == schema.Custom {
		return read
	}
	return func(to mem.Address) error {
		if d.peek() != 'n' {
			return read(to)
		}
		if zeroIsAValue && !t.IsNull(to) {
			return d.refuse(t)
		}
		d.word()
		return nil
	}
}

func (d *Decoder) compilePresent(t *schema.Type, quoted bool) reader {
	var element *reader
	if t.Elem != nil && t.Reads >= schema.Pointer {
		element = d.readerOf(t.Elem)
		if quoted && t.Elem.Reads.IsScalar() {
			element = new(d.compile(t.Elem, true))
		}
	}
	switch t.Reads {
	case schema.Bool:
		return func(to mem.Address) error {
			if c := d.peek(); c != 't' && c != 'f' {
				return d.refuse(t)
			}
			*mem.At[bool](to) = d.word() == "true"
			return nil
		}
	case schema.Int, schema.Uint, schema.Float, schema.Duration, schema.Decimal:
		return d.number(t, quoted)
	case schema.String, schema.Time, schema.Text:
		return d.textual(t)
	case schema.Pointer:
		targets := d.arenas.New(t.Elem.Go)
		return func(to mem.Address) error {
			*mem.At[mem.Address](to) = targets.New()
			return (*element)(*mem.At[mem.Address](to))
		}
	case schema.Maybe:
		return func(to mem.Address) error {
			t.SetPresent(to)
			return (*element)(to)
		}
	case schema.List, schema.Array:
		if t.Reads == schema.List || t.Elem.Go != reflect.TypeFor[byte]() {
			return d.list(t, element)
		}
	case schema.Map:
		return d.entries(t, element)
	case schema.Struct:
		return d.object(t)
	case schema.Opaque:
		if t.Go.Kind() == reflect.Interface && t.Go.NumMethod() == 0 {
			return d.untyped()
		}
	}
	return d.byLibrary(t)
}

func (d *Decoder) byLibrary(t *schema.Type) reader {
	return func(to mem.Address) error {
		value := d.skip()
		if d.fault != nil {
			return nil
		}
		err := json.Unmarshal([]byte(value), to.Value(t.Go).Addr().Interface(), libraryOptions)
		if cause := causeOf(err); cause != nil {
			return misfitf("%.100s does not fit %v: %w", value, t.Go, cause)
		}
		if err != nil {
			return misfitf("%.100s does not fit %v", value, t.Go)
		}
		return nil
	}
}

func (d *Decoder) number(t *schema.Type, quoted bool) reader {
	// A count of a decimal's last places is a bare integer too, where the tag is not for JSON.
	needsPoint := t.Carried && t.Scale > 0 && (t.Kind == schema.Int || t.Kind == schema.Uint)
	// bound is above every value that may be read straight from the text.
	var bound uint64
	if (t.Reads == schema.Int || t.Reads == schema.Uint) && !quoted && !needsPoint {
		bound = min(t.Largest(), 1e15-1) + 1
	}
	return func(to mem.Address) (err error) {
		if bound > 0 {
			value, end := scan.Digits(d.text, d.at)
			if value < bound && end > d.at && (d.text[d.at] != '0' || end == d.at+1) && end < len(d.text) && d.text[end] != '.' && d.text[end]|0x20 != 'e' {
				to.SetBits(t.Size, value)
				d.at = end
				return nil
			}
		}
		var text string
		switch c := d.peek(); {
		case c == '"' && (quoted || t.Reads == schema.Decimal):
			text, _ = d.content()
			if numberLength(text) != len(text) {
				return misfitf("%s is not a number", schema.Excerpt(text))
			}
		case !quoted && (c == '-' || c-'0' <= 9 || c == 'N' || c == 'I'):
			text = d.word()
		default:
			return d.refuse(t)
		}
		if needsPoint && !strings.ContainsAny(text, ".eE") && strings.Trim(text, "-0") != "" {
			return misfitf(`%.100s has no point, so it could be an amount or a count of the decimal's last places: for whole amounts `+
				`tag the field decimal:"%d,%d", and for counts read a field with no decimal in its tags`, text, t.Precision, t.Scale)
		}
		if err := d.parser.Parse(t, to, text); err != nil {
			return misfitf("%.100s %w", text, err)
		}
		return nil
	}
}

func (d *Decoder) textual(t *schema.Type) reader {
	return func(to mem.Address) error {
		if d.peek() != '"' {
			return d.refuse(t)
		}
		text, err := d.content()
		if err == nil && t.Reads == schema.String {
			*mem.At[string](to) = d.parser.Copies.String(mem.BytesOf(text))
		} else if err == nil {
			err = d.parser.Parse(t, to, text)
		}
		if err != nil {
			return misfitf("%s %w", schema.Excerpt(text), err)
		}
		return nil
	}
}

func (d *Decoder) list(t *schema.Type, element *reader) reader {
	// A list inside an element of its own type needs another arena.
	var idle []*mem.Arena
	return func(to mem.Address) (err error) {
		if d.peek() != '[' {
			return d.refuse(t)
		}
		if len(idle) == 0 {
			idle = append(idle, d.arenas.New(t.Elem.Go))
		}
		elements := idle[len(idle)-1]
		idle = idle[:len(idle)-1]
		for i, more := 0, d.enter(']'); more; i, more = i+1, d.next(']') {
			if wrong := (*element)(elements.Add()); wrong != nil && err == nil {
				err = within(strconv.Itoa(i), wrong)
			}
		}
		list := elements.Cut()
		idle = append(idle, elements)
		switch {
		case t.Kind == schema.List:
			*mem.At[mem.Slice](to) = list
		case list.Len != t.Go.Len():
			return misfitf("%d elements do not fit %v", list.Len, t.Go)
		default:
			to.Value(t.Go).Set(list.Data.Value(t.Go))
		}
		return err
	}
}

func (d *Decoder) entries(t *schema.Type, element *reader) reader {
	readKey := d.compile(t.Key, true)
	keys, values := d.arenas.New(t.Key.Go), d.arenas.New(t.Elem.Go)
	return func(to mem.Address) (err error) {
		if d.peek() != '{' {
			return d.refuse(t)
		}
		entries := reflect.MakeMap(t.Go)
		to.Value(t.Go).Set(entries)
		for more := d.enter('}'); more && d.expect('"', "a quote"); more = d.next('}') {
			key, value, start, before := keys.New(), values.New(), d.at, entries.Len()
			wrong := readKey(key)
			name := strings.Trim(d.text[start:d.at], `"`)
			d.colon()
			wrong = cmp.Or(wrong, (*element)(value))
			if wrong == nil {
				entries.SetMapIndex(key.Value(t.Key.Go), value.Value(t.Elem.Go))
			}
			if wrong == nil && entries.Len() == before {
				wrong = &misfit{cause: errTwice}
			}
			if wrong != nil && err == nil {
				err = within(name, wrong)
			}
		}
		return err
	}
}

var errTwice = errors.New("the name is given twice")

// untyped reads into an any. An integer that a float64 would round is an int64 or a uint64.
func (d *Decoder) untyped() reader {
	object, list := d.readerOf(schema.Of(reflect.TypeFor[map[string]any](), schema.JSON)), d.readerOf(schema.Of(reflect.TypeFor[[]any](), schema.JSON))
	text := d.readerOf(schema.Of(reflect.TypeFor[string](), schema.JSON))
	return func(address mem.Address) (err error) {
		to := mem.At[any](address)
		switch d.peek() {
		case '{':
			*to, err = readAs[map[string]any](object)
		case '[':
			*to, err = readAs[[]any](list)
		case '"':
			*to, err = readAs[string](text)
		case 't', 'f':
			*to = d.word() == "true"
		default:
			*to, err = untypedNumber(d.word())
		}
		return err
	}
}

func readAs[T any](read *reader) (value T, err error) {
	err = (*read)(mem.AddressOf(&value))
	return value, err
}

func untypedNumber(text string) (any, error) {
	const exactDigits, exactInFloat = 15, 1 << 53
	if len(text) > exactDigits {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && (n > exactInFloat || n < -exactInFloat) {
			return n, nil
		}
		if n, err := strconv.ParseUint(text, 10, 64); err == nil && n > exactInFloat {
			return n, nil
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, misfitf("%.100s is out of range for float64", text)
	}
	return f, nil
}
